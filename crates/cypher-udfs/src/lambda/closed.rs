//! A lambda as an ordinary scalar function.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray};
use arrow::buffer::{BooleanBuffer, OffsetBuffer};
use arrow::compute::filter;
use arrow::datatypes::DataType;
use datafusion_common::config::ConfigOptions;
use datafusion_common::{Result, internal_err, plan_err};
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use super::Quantifier;
use super::body::{Body, Compiled};
use super::fold::{fold, sum};
use super::items::{Items, Piece};
use super::quantify::quantify;
use crate::Type;
use crate::budget::{Budget, offset, total_weight};
use crate::kernel::Column;
use crate::kernel::lists::concatenated;
use crate::shared::arrays::{plain_type, share};
use crate::shared::{Invocation, Memo};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Map,
    Filter,
    Quantify(Quantifier),
    Fold,
    /// A fold that adds up what the body gives for each item, with the types of the accumulator and of those terms.
    Sum([Type; 2]),
}

impl Operation {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Map => "cypher_transform",
            Self::Filter => "cypher_filter",
            Self::Quantify(Quantifier::All) => "cypher_all",
            Self::Quantify(Quantifier::Any) => "cypher_any",
            Self::Quantify(Quantifier::None) => "cypher_none",
            Self::Quantify(Quantifier::Single) => "cypher_single",
            Self::Fold => "cypher_reduce",
            Self::Sum(_) => "cypher_reduce_sum",
        }
    }

    /// How many arguments come before the captures.
    pub fn inputs(&self) -> usize {
        if matches!(self, Self::Fold | Self::Sum(_)) { 2 } else { 1 }
    }
}

/// Takes the list, for a fold the initial value, and then what the body captures.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Closed {
    /// Spells out the body, because DataFusion tells expressions apart by name.
    name: String,
    pub operation: Operation,
    pub body: Body,
    result: DataType,
    signature: Signature,
    memo: Memo,
}

impl Closed {
    pub(super) fn call(
        operation: Operation,
        parameters: Vec<String>,
        mut inputs: Vec<Expr>,
        body: Expr,
        result: DataType,
    ) -> Result<Expr> {
        // A volatile function is never run during planning, however constant its arguments. A map or a fold can
        // build a value that is far larger than their arguments, which the plan would then hold.
        let volatile = operation == Operation::Map || operation.inputs() == 2 || body.is_volatile();
        let signature = Signature::variadic_any(if volatile { Volatility::Volatile } else { Volatility::Immutable });
        let (body, captures) = Body::close(parameters, body)?;
        inputs.extend(captures);
        let name = format!("{}[{body}]", operation.name());
        Ok(ScalarUDF::from(Self { name, operation, body, result, signature, memo: Memo::default() }).call(inputs))
    }

    /// Whether equal arguments may give different results within one query.
    pub(super) fn is_random(&self) -> bool {
        self.body.is_random
    }

    fn run(&self, args: &[Column], rows: usize, options: &Arc<ConfigOptions>, budget: &Budget) -> Result<ArrayRef> {
        let (items, result) = (Items::new(&args[0], rows)?, plain_type(&self.result));
        let mut parameters = vec![items.values().data_type().clone()];
        if self.operation == Operation::Fold {
            parameters.insert(0, result.clone());
        }
        let body = self.body.compile(parameters, &args[self.operation.inputs()..], options)?;
        match &self.operation {
            Operation::Fold => fold(&items, &args[1], &result, &body, budget),
            Operation::Sum(types) => sum(&items, &args[1], types, &body, budget),
            Operation::Quantify(quantifier) => quantify(*quantifier, &items, &body),
            Operation::Map | Operation::Filter => self.build_lists(&items, result, &body, budget),
        }
    }

    fn build_lists(&self, items: &Items, result: DataType, body: &Compiled, budget: &Budget) -> Result<ArrayRef> {
        let DataType::List(field) = result else { return internal_err!("{} must give a list", self.name) };
        let (mut lengths, mut parts) = (vec![0; items.rows()], Vec::new());
        items.for_each_piece(body, |Piece { rows, values, results }| {
            let part = if self.operation == Operation::Map {
                rows.into_iter().for_each(|(row, within)| lengths[row] += within.len());
                results
            } else {
                let passed = passed(&results)?;
                rows.into_iter().for_each(|(row, within)| lengths[row] += count_set(&passed, within));
                filter(&values, &BooleanArray::new(passed, None))?
            };
            budget.reserve(total_weight(&part))?;
            parts.push(part);
            Ok(())
        })?;
        offset(lengths.iter().sum())?;
        let values = concatenated(parts, field.data_type(), budget)?;
        Ok(Arc::new(ListArray::try_new(field, OffsetBuffer::from_lengths(lengths), values, items.nulls())?))
    }
}

/// Which results are true, and not false or null.
pub(super) fn passed(results: &ArrayRef) -> Result<BooleanBuffer> {
    let Some(truths) = results.as_boolean_opt() else {
        return plan_err!("expected a Boolean condition, found {}", results.data_type());
    };
    Ok(truths.nulls().map_or_else(|| truths.values().clone(), |nulls| nulls.inner() & truths.values()))
}

pub(super) fn count_set(bits: &BooleanBuffer, within: Range<usize>) -> usize {
    bits.inner().count_set_bits_offset(bits.offset() + within.start, within.len())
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
        let is_capture = |position: usize| position >= self.operation.inputs();
        let is_dictionary =
            |arg: &ColumnarValue| matches!(arg.data_type(), DataType::Dictionary(key, _) if *key == DataType::Int32);
        let are_shared: Vec<bool> = args.args.iter().map(is_dictionary).collect();
        let invocation = Invocation {
            result: &self.result,
            is_deterministic: !self.is_random(),
            reads_dictionary: &|position| position == 0 || is_capture(position),
            memo: &self.memo,
            options: &args.config_options,
        };
        let options = &args.config_options;
        invocation.run(args.args, args.number_rows, &|mut columns, rows, budget| {
            // The body takes a shared capture as a dictionary, even if all rows have the same value.
            for position in (0..columns.len()).filter(|position| is_capture(*position) && are_shared[*position]) {
                columns[position].array = share(&columns[position].array)?;
            }
            self.run(&columns, rows, options, budget)
        })
    }
}
