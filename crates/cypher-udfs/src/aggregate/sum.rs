//! Running sums that start from 0, where SQL's start from null.

use std::ops::AddAssign;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, PrimitiveArray};
use arrow::compute::try_binary;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use arrow::error::ArrowError;
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::gather::counted_rows;
use crate::{CypherError, ErrorKind};

type Native<T> = <T as ArrowPrimitiveType>::Native;

pub(super) trait Summand: Send + 'static {
    type Input: ArrowPrimitiveType;
    type Total: ArrowPrimitiveType<Native: AddAssign + From<Native<Self::Input>>>;

    fn finish(totals: Vec<Native<Self::Total>>) -> Result<ArrayRef>;

    /// The values times their weights, as totals, if there is a second argument.
    fn weighted(_arguments: &[ArrayRef]) -> Result<Option<ArrayRef>> {
        Ok(None)
    }

    fn state_type() -> DataType {
        Self::Total::DATA_TYPE
    }
}

/// Totals have 128 bits, so whether a sum overflows does not depend on the order of its rows.
pub(super) struct IntegerSum;

impl Summand for IntegerSum {
    type Input = Int64Type;
    type Total = Decimal128Type;

    fn weighted(arguments: &[ArrayRef]) -> Result<Option<ArrayRef>> {
        /// Leaves a total room for billions of such terms.
        const LARGEST_TERM: u128 = 1 << 94;
        let [values, weights] = arguments else { return Ok(None) };
        let (values, weights) = (values.as_primitive::<Int64Type>(), weights.as_primitive::<Int64Type>());
        let terms = try_binary::<_, _, _, Decimal128Type>(values, weights, |value, weight| {
            let term = Some(i128::from(value) * i128::from(weight)).filter(|term| term.unsigned_abs() <= LARGEST_TERM);
            term.ok_or_else(|| ArrowError::ArithmeticOverflow(format!("Integer overflow in {value} * {weight}")))
        })?;
        Ok(Some(Arc::new(terms)))
    }

    fn finish(totals: Vec<i128>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(totals.into_iter().map(narrow).collect::<Result<Vec<_>, _>>()?)))
    }
}

pub(super) fn narrow(total: i128) -> Result<i64, CypherError> {
    let overflow = || {
        CypherError::new(
            ErrorKind::ArithmeticError,
            "IntegerOverflow",
            format!("the sum {total} does not fit in an Integer"),
        )
    };
    total.try_into().map_err(|_| overflow())
}

pub(super) struct FloatSum;

impl Summand for FloatSum {
    type Input = Float64Type;
    type Total = Float64Type;

    fn finish(totals: Vec<f64>) -> Result<ArrayRef> {
        Ok(Arc::new(Float64Array::from(totals)))
    }
}

pub(super) struct Sum<S: Summand> {
    totals: Vec<Native<S::Total>>,
}

impl<S: Summand> Sum<S> {
    pub fn new() -> Self {
        Self { totals: Vec::new() }
    }

    fn add<T>(&mut self, array: &ArrayRef, groups: &[usize], filter: Option<&BooleanArray>, total_groups: usize)
    where
        T: ArrowPrimitiveType<Native: Into<Native<S::Total>>>,
    {
        self.totals.resize(total_groups, Default::default());
        let values = array.as_primitive::<T>().values();
        match counted_rows(array, filter) {
            None if total_groups == 1 => {
                let mut total = self.totals[0];
                values.iter().for_each(|value| total += (*value).into());
                self.totals[0] = total;
            }
            None => groups.iter().zip(values).for_each(|(group, value)| self.totals[*group] += (*value).into()),
            Some(rows) => rows.set_indices().for_each(|row| self.totals[groups[row]] += values[row].into()),
        }
    }

    fn emit(&mut self, emit_to: EmitTo) -> Vec<Native<S::Total>> {
        if let EmitTo::First(groups) = emit_to {
            self.totals.resize(groups.max(self.totals.len()), Default::default());
        }
        emit_to.take_needed(&mut self.totals)
    }

    fn as_state(totals: Vec<Native<S::Total>>) -> Vec<ArrayRef> {
        vec![Arc::new(PrimitiveArray::<S::Total>::new(totals.into(), None))]
    }
}

impl<S: Summand> GroupsAccumulator for Sum<S> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        match S::weighted(values)? {
            Some(terms) => self.add::<S::Total>(&terms, groups, filter, total),
            None => self.add::<S::Input>(&values[0], groups, filter, total),
        }
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.add::<S::Total>(&states[0], groups, filter, total);
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        S::finish(self.emit(emit_to))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(Self::as_state(self.emit(emit_to)))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let (mut each, rows) = (Self::new(), values[0].len());
        each.update_batch(values, &(0..rows).collect::<Vec<_>>(), filter, rows)?;
        Ok(Self::as_state(each.totals))
    }

    fn supports_convert_to_state(&self) -> bool {
        true
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<Native<S::Total>>()
    }
}
