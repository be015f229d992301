//! Distances and similarities of vectors, for SQL and for Cypher.
//!
//! | metric | `vector_distance` | `vector_similarity` |
//! |---|---|---|
//! | `'l2'` | Euclidean distance `d` | `1 / (1 + d)` |
//! | `'cosine'` | `1 - cos` | `cos` |
//! | `'dot'` | `-dot` | `dot` |
//!
//! The cosine of a zero vector is null. `vector.similarity.cosine` is `(1 + cos) / 2` and rejects a zero vector;
//! `vector.similarity.euclidean` is `1 / (1 + d²)`.

mod column;
mod metric;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};
use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::error::Result;
use crate::kernel::Column;
use crate::kernel::conversion::Conversion;
use crate::shared::{Invocation, Memo};
use crate::value::{read_values, write_values};
use crate::{CypherError, Type, Typed, Value, signature};
use column::Vectors;
use metric::Metric;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum VectorFunction {
    Distance,
    Similarity,
    CosineScore,
    EuclideanScore,
}

/// The functions for SQL.
pub(crate) fn udfs() -> Vec<Arc<ScalarUDF>> {
    [VectorFunction::Distance, VectorFunction::Similarity].map(|function| Arc::new(function.udf())).into()
}

impl VectorFunction {
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name().eq_ignore_ascii_case(name))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Distance, Self::Similarity, Self::CosineScore, Self::EuclideanScore].into_iter()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Distance => "vector_distance",
            Self::Similarity => "vector_similarity",
            Self::CosineScore => "vector.similarity.cosine",
            Self::EuclideanScore => "vector.similarity.euclidean",
        }
    }

    fn arity(self) -> usize {
        if matches!(self, Self::Distance | Self::Similarity) { 3 } else { 2 }
    }

    pub fn result_type(self, arguments: &[Type]) -> Result<Type> {
        signature::check(self.name(), self.arity()..=self.arity(), arguments, |position, ty| match (position, ty) {
            (0 | 1, Type::List(item)) => item.is_number() || item.is_open(),
            _ => position == 2 && *ty == Type::String,
        })?;
        Ok(Type::Float)
    }

    pub fn call(self, arguments: Vec<Typed>) -> Result<Typed> {
        let result = self.result_type(&arguments.iter().map(|argument| argument.ty.clone()).collect::<Vec<_>>())?;
        let exprs = arguments.into_iter().enumerate().map(|(position, argument)| match position {
            2 => Ok(argument.cast(&Type::String)?.expr),
            _ => Ok(as_vector(argument)),
        });
        Ok(Typed::new(self.udf().call(exprs.collect::<Result<_>>()?), result))
    }

    pub fn udf(self) -> ScalarUDF {
        VectorUdf {
            function: self,
            signature: Signature::any(self.arity(), Volatility::Immutable),
            memo: Memo::default(),
        }
        .into()
    }

    /// `measure` is what [`Metric::measure`] gives.
    fn score(self, metric: Metric, measure: Option<f64>) -> Result<Option<f64>> {
        let Some(measure) = measure else {
            let rejected = || CypherError::wrong_value(format!("{}() cannot take a zero vector", self.name()));
            return if self == Self::CosineScore { Err(rejected()) } else { Ok(None) };
        };
        Ok(Some(match (self, metric) {
            (Self::Distance, Metric::L2) => measure.sqrt(),
            (Self::Distance, Metric::Cosine) => 1.0 - measure,
            (Self::Distance, Metric::Dot) => 0.0 - measure,
            (Self::Similarity, Metric::L2) => 1.0 / (1.0 + measure.sqrt()),
            (Self::Similarity, _) => measure,
            (Self::CosineScore, _) => (1.0 + measure) / 2.0,
            (Self::EuclideanScore, _) => 1.0 / (1.0 + measure),
        }))
    }

    fn evaluate(self, arguments: &[Column], rows: usize, budget: &Budget) -> Result<ArrayRef> {
        let (left, right) = (Vectors::new(&arguments[0].array)?, Vectors::new(&arguments[1].array)?);
        let metrics: Vec<Option<Metric>> = match arguments.get(2) {
            Some(names) => {
                let names = cast(&names.array, &DataType::Utf8)?;
                names.as_string::<i32>().iter().map(|name| name.map(str::parse).transpose()).collect::<Result<_>>()?
            }
            None => vec![Some(if self == Self::CosineScore { Metric::Cosine } else { Metric::L2 })],
        };
        // Every metric is symmetric, and the length of a constant is computed once.
        let constant = (0..2).find(|side| arguments[*side].constant);
        let query = constant.map(|side| [&left, &right][side].get(0)).transpose()?.flatten();
        let squares = query.map(|query| Metric::Dot.measure(query, query, None)).transpose()?.flatten();
        let score = |row: usize| match (left.get(row)?, right.get(row)?, metrics[row.min(metrics.len() - 1)]) {
            (Some(left), Some(right), Some(metric)) => {
                budget.scan(left.len())?;
                let swaps = constant == Some(0) && left.len() == right.len();
                let (left, right) = if swaps { (right, left) } else { (left, right) };
                self.score(metric, metric.measure(left, right, squares)?)
            }
            _ => Ok(None),
        };
        Ok(Arc::new((0..rows).map(score).collect::<Result<Float64Array>>()?))
    }
}

/// An expression for an Arrow list of numbers.
fn as_vector(argument: Typed) -> Expr {
    if argument.ty.item().is_number() {
        return match argument.into_operand() {
            // A user's column is read as it is stored, without first being widened to Cypher's floats.
            Expr::ScalarFunction(mut import) if import.name() == "as_list<float>" => import.args.swap_remove(0),
            expr => expr,
        };
    }
    Conversion::Vector.apply(argument)
}

/// Lists of any numbers as lists of floats.
pub(crate) fn as_floats(array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    let widen = |value: Value| match value {
        Value::List(items) => {
            Value::List(items.into_iter().map(|item| item.as_f64().map_or(item, Value::Float)).collect())
        }
        other => other,
    };
    let vectors: Vec<_> = read_values(array, ty, budget)?.into_iter().map(widen).collect();
    write_values(&vectors, &Type::list(Type::Float), budget)
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct VectorUdf {
    pub function: VectorFunction,
    signature: Signature,
    memo: Memo,
}

impl ScalarUDFImpl for VectorUdf {
    fn name(&self) -> &str {
        self.function.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(DataType::Float64)
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        let (result, memo, options) = (&DataType::Float64, &self.memo, &*args.config_options);
        let invocation = Invocation { result, is_deterministic: true, reads_dictionary: &|_| false, memo, options };
        invocation
            .run(args.args, args.number_rows, &|args, rows, budget| Ok(self.function.evaluate(&args, rows, budget)?))
    }
}
