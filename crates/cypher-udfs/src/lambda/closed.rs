//! A lambda as an ordinary scalar function.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, filter};
use arrow::datatypes::DataType;
use datafusion_common::{Result, internal_err, plan_err};
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use super::Quantifier;
use super::body::{Body, Compiled};
use super::fold::fold;
use super::items::{Items, Piece};
use crate::budget::{Budget, offset, weight};
use crate::signature::unexpanded;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Map,
    Filter,
    Quantify(Quantifier),
    Fold,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "cypher_transform",
            Self::Filter => "cypher_filter",
            Self::Quantify(Quantifier::All) => "cypher_all",
            Self::Quantify(Quantifier::Any) => "cypher_any",
            Self::Quantify(Quantifier::None) => "cypher_none",
            Self::Quantify(Quantifier::Single) => "cypher_single",
            Self::Fold => "cypher_reduce",
        }
    }
}

/// Takes the list, for a fold the initial value, and then what the body captures.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Closed {
    /// Spells out the body, because DataFusion tells expressions apart by name.
    name: String,
    operation: Operation,
    body: Body,
    result: DataType,
    signature: Signature,
}

impl Closed {
    pub(super) fn call(
        operation: Operation,
        parameters: Vec<String>,
        mut inputs: Vec<Expr>,
        body: Expr,
        result: DataType,
    ) -> Result<Expr> {
        // A volatile function is never run during planning, however constant its arguments.
        let volatile = operation == Operation::Fold || body.is_volatile();
        let signature = Signature::variadic_any(if volatile { Volatility::Volatile } else { Volatility::Immutable });
        let (body, captures) = Body::close(parameters, body)?;
        inputs.extend(captures);
        let name = format!("{}[{body}]", operation.name());
        Ok(ScalarUDF::from(Self { name, operation, body, result, signature }).call(inputs))
    }

    /// Whether equal arguments may give different results within one query.
    pub(super) fn is_random(&self) -> bool {
        self.body.is_random
    }

    fn run(&self, args: &ScalarFunctionArgs, arrays: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let budget = Budget::new(&args.config_options);
        let inputs = if self.operation == Operation::Fold { 2 } else { 1 };
        let items = Items::new(&arrays[0], rows)?;
        let mut parameters = vec![items.values().data_type().clone()];
        if self.operation == Operation::Fold {
            parameters.insert(0, self.result.clone());
        }
        let body = self.body.compile(parameters, &arrays[inputs..], &args.config_options)?;
        match self.operation {
            Operation::Fold => fold(&items, &arrays[1], &self.result, &body, &budget),
            Operation::Quantify(quantifier) => quantify(quantifier, &items, &body),
            Operation::Map | Operation::Filter => self.build_lists(&items, &body, &budget),
        }
    }

    fn build_lists(&self, items: &Items, body: &Compiled, budget: &Budget) -> Result<ArrayRef> {
        let DataType::List(field) = &self.result else { return internal_err!("{} must give a list", self.name) };
        let mut lengths = vec![0; items.rows()];
        let mut parts = vec![new_empty_array(field.data_type())];
        items.for_each_piece(body, |Piece { rows, values, results }| {
            let part = if self.operation == Operation::Map {
                rows.iter().for_each(|row| lengths[*row as usize] += 1);
                results
            } else {
                let passed = booleans(&results)?;
                rows.iter()
                    .zip(passed)
                    .for_each(|(row, passed)| lengths[*row as usize] += usize::from(passed == Some(true)));
                filter(&values, passed)?
            };
            budget.reserve(weight(&part, 0..part.len()))?;
            parts.push(part);
            Ok(())
        })?;
        offset(lengths.iter().sum())?;
        let values = if parts.len() == 2 { parts.swap_remove(1) } else { concatenated(&parts)? };
        Ok(Arc::new(ListArray::try_new(field.clone(), OffsetBuffer::from_lengths(lengths), values, items.nulls())?))
    }
}

fn quantify(quantifier: Quantifier, items: &Items, body: &Compiled) -> Result<ArrayRef> {
    // For each row, how many items failed, passed, and gave null.
    let mut counts = vec![[0_usize; 3]; items.rows()];
    items.for_each_piece(body, |Piece { rows, results, .. }| {
        for (row, result) in rows.iter().zip(booleans(&results)?) {
            counts[*row as usize][result.map_or(2, usize::from)] += 1;
        }
        Ok(())
    })?;
    let verdict = |[failed, passed, unknown]: [usize; 3]| match quantifier {
        Quantifier::All if failed > 0 => Some(false),
        Quantifier::Any if passed > 0 => Some(true),
        Quantifier::None if passed > 0 => Some(false),
        Quantifier::Single if passed > 1 => Some(false),
        _ if unknown > 0 => None,
        Quantifier::All | Quantifier::None => Some(true),
        Quantifier::Any | Quantifier::Single => Some(passed == 1),
    };
    let verdicts = counts.into_iter().enumerate().map(|(row, counts)| items.range(row).and(verdict(counts)));
    Ok(Arc::new(verdicts.collect::<BooleanArray>()))
}

fn booleans(results: &ArrayRef) -> Result<&BooleanArray> {
    results
        .as_boolean_opt()
        .map_or_else(|| plan_err!("expected a Boolean condition, found {}", results.data_type()), Ok)
}

pub(super) fn concatenated(parts: &[ArrayRef]) -> Result<ArrayRef> {
    offset(parts.iter().map(|part| weight(part, 0..part.len())).sum())?;
    Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?)
}

impl ScalarUDFImpl for Closed {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone())
    }

    fn invoke_with_args(&self, args: ScalarFunctionArgs) -> Result<ColumnarValue> {
        crate::kernel::udf::check_typed(&self.name, &args.args)?;
        if self.is_random() {
            let arrays = args.args.iter().map(|argument| argument.to_array(1)).collect::<Result<Vec<_>>>()?;
            return self.run(&args, &arrays, args.number_rows).map(ColumnarValue::Array);
        }
        unexpanded(&args.args, args.number_rows, |arrays, rows| self.run(&args, arrays, rows))
    }
}
