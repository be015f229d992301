//! Running sums and means of durations, and of values whose type is not known, such as a mix of integers and floats.

use std::num::NonZeroI64;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Float64Array, Int64Array};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion_common::Result as DataFusionResult;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::Aggregator;
use super::finish::Finish;
use super::gather::counted_row_numbers;
use super::sum::narrow;
use super::udaf::take_groups;
use crate::error::Result;
use crate::temporal::{Duration, Layout};
use crate::value::array_to_values;
use crate::{Value, values_to_array};

#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    count: i64,
    integers: i128,
    floats: Option<f64>,
    durations: Option<Duration>,
}

impl Total {
    pub fn state_types() -> Vec<DataType> {
        vec![DataType::Int64, Decimal128Type::DATA_TYPE, DataType::Float64, Duration::data_type()]
    }

    #[inline]
    pub fn add(&mut self, value: &Value, finish: &Finish) -> Result<()> {
        match (value, self.durations) {
            (Value::Integer(integer), None) => self.integers += i128::from(*integer),
            (Value::Float(float), None) => *self.floats.get_or_insert(0.0) += float,
            (Value::Duration(duration), None) if self.count == 0 => self.durations = Some(*duration),
            (Value::Duration(duration), Some(total)) => self.durations = Some(total.plus(*duration)?),
            (other, None) => return Err(finish.rejects(other, "only numbers, or only durations")),
            (other, Some(_)) => return Err(finish.rejects(other, "only durations, or only numbers")),
        }
        self.count += 1;
        Ok(())
    }

    fn merge(&mut self, other: Self, finish: &Finish) -> Result<()> {
        let count = self.count + other.count;
        if other.count > 0 {
            self.add(&other.durations.map_or(Value::Integer(0), Value::Duration), finish)?;
            other.floats.map(|floats| self.add(&Value::Float(floats), finish)).transpose()?;
        }
        (self.count, self.integers) = (count, self.integers + other.integers);
        Ok(())
    }

    pub fn result(self, finish: &Finish) -> Result<Value> {
        let Some(count) = NonZeroI64::new(self.count) else { return Ok(finish.aggregator.of_no_rows(&finish.result)) };
        let is_mean = finish.aggregator == Aggregator::Avg;
        Ok(match (self.durations, self.floats) {
            (Some(total), _) => if is_mean { total.divided_by(count)? } else { total }.into(),
            (_, floats) if is_mean => Value::Float((self.integers as f64 + floats.unwrap_or(0.0)) / self.count as f64),
            (_, Some(floats)) => Value::Float(self.integers as f64 + floats),
            (_, None) => Value::Integer(narrow(self.integers)?),
        })
    }
}

pub(super) struct Totals {
    finish: Finish,
    groups: Vec<Total>,
}

impl Totals {
    pub fn new(finish: Finish) -> Self {
        Self { finish, groups: Vec::new() }
    }
}

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> DataFusionResult<()> {
        self.groups.resize(total, Total::default());
        let values = array_to_values(&args[0], &self.finish.arguments[0])?;
        for row in counted_row_numbers(&args[0], filter) {
            self.groups[groups[row as usize]].add(&values[row as usize], &self.finish)?;
        }
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> DataFusionResult<()> {
        self.groups.resize(total, Total::default());
        let (counts, integers) = (states[0].as_primitive::<Int64Type>(), states[1].as_primitive::<Decimal128Type>());
        let (floats, durations) = (states[2].as_primitive::<Float64Type>(), Duration::reader(&states[3])?);
        for row in counted_row_numbers(&states[0], filter).into_iter().map(|row| row as usize) {
            let (floats, durations) = (floats.is_valid(row).then(|| floats.value(row)), durations(row));
            let other = Total { count: counts.value(row), integers: integers.value(row), floats, durations };
            self.groups[groups[row]].merge(other, &self.finish)?;
        }
        Ok(())
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> DataFusionResult<ArrayRef> {
        let results = take_groups(&mut self.groups, emit_to).into_iter().map(|total| total.result(&self.finish));
        Ok(values_to_array(&results.collect::<Result<Vec<_>>>()?, &self.finish.result)?)
    }

    fn state(&mut self, emit_to: EmitTo) -> DataFusionResult<Vec<ArrayRef>> {
        let totals = take_groups(&mut self.groups, emit_to);
        Ok(vec![
            Arc::new(Int64Array::from_iter_values(totals.iter().map(|total| total.count))),
            Arc::new(Decimal128Array::from_iter_values(totals.iter().map(|total| total.integers))),
            Arc::new(totals.iter().map(|total| total.floats).collect::<Float64Array>()),
            Duration::to_array(totals.iter().map(|total| total.durations)),
        ])
    }

    fn size(&self) -> usize {
        self.groups.capacity() * size_of::<Total>()
    }
}
