//! Turns the gathered values of each group into its result.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, ListArray, UInt32Array};
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::Aggregator;
use super::deviation::Moments;
use super::total::Total;
use crate::error::Result;
use crate::value::array_to_values;
use crate::value::keys::canonical;
use crate::{CypherError, Type, Value, decimal, values_to_array};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Finish {
    pub aggregator: Aggregator,
    /// The types of the value and, for a percentile, of the fraction.
    pub arguments: Vec<Type>,
    pub result: Type,
}

impl Finish {
    /// `lists` holds a list of each argument for each group, with no null values.
    pub fn apply(&self, lists: &[ListArray]) -> Result<ArrayRef> {
        let groups = lists[0].offsets().windows(2).map(|bounds| bounds[0] as usize..bounds[1] as usize);
        match self.aggregator {
            Aggregator::Collect => return Ok(Arc::new(lists[0].clone())),
            Aggregator::Min | Aggregator::Max => {
                let sole_rows: UInt32Array = groups.map(|mut rows| rows.next().map(|row| row as u32)).collect();
                return Ok(take(lists[0].values(), &sole_rows, None)?);
            }
            Aggregator::DecimalSum => {
                let numbers = lists[0].values().as_binary();
                return Ok(decimal::array_of(
                    groups.map(|rows| Some(decimal::total(&numbers.slice(rows.start, rows.len())))),
                ));
            }
            Aggregator::Count => return Ok(Arc::new(groups.map(|rows| rows.len() as i64).collect::<Int64Array>())),
            _ => {}
        }
        let results = groups.map(|rows| {
            if rows.is_empty() {
                return Ok(self.aggregator.of_no_rows(&self.result));
            }
            let mut values = array_to_values(&lists[0].values().slice(rows.start, rows.len()), &self.arguments[0])?;
            match self.aggregator {
                Aggregator::Sum | Aggregator::Avg => self.sum_or_mean(&values),
                Aggregator::StDev | Aggregator::StDevP => self.deviation(&values),
                _ => {
                    values.iter().try_for_each(|value| self.number(value).map(drop))?;
                    let fraction = Value::from_array(lists[1].values(), &self.arguments[1], rows.start)?;
                    self.percentile(&mut values, &fraction, order)
                }
            }
        });
        values_to_array(&results.collect::<Result<Vec<_>>>()?, &self.result)
    }

    fn sum_or_mean(&self, values: &[Value]) -> Result<Value> {
        let mut total = Total::default();
        values.iter().try_for_each(|value| total.add(value, self))?;
        total.result(self)
    }

    fn deviation(&self, values: &[Value]) -> Result<Value> {
        let mut moments = Moments::default();
        values.iter().try_for_each(|value| self.number(value).map(|number| moments.add(Moments::of(number))))?;
        Ok(Value::Float(moments.deviation(self.aggregator)))
    }

    /// The first argument's numbers.
    pub(super) fn floats(&self, array: &ArrayRef) -> Result<Float64Array> {
        if self.arguments[0].is_number() {
            return Ok(cast(array, &DataType::Float64)?.as_primitive().clone());
        }
        let values = array_to_values(array, &self.arguments[0])?;
        values.iter().map(|value| (!value.is_null()).then(|| self.number(value)).transpose()).collect()
    }

    /// There is at least one of `values`, and all are numbers.
    pub(super) fn percentile<T: Clone + Into<Value>>(
        &self,
        values: &mut [T],
        fraction: &Value,
        order: impl Fn(&T, &T) -> Ordering + Copy,
    ) -> Result<Value> {
        let share = self.number(fraction)?;
        if !(0.0..=1.0).contains(&share) {
            let name = self.aggregator.name();
            return Err(CypherError::out_of_range(format!("{name}() takes a percentile from 0 to 1, not {fraction}")));
        }
        if self.aggregator == Aggregator::PercentileDisc {
            let rank = ((share * values.len() as f64).ceil() as usize).max(1);
            return Ok(values.select_nth_unstable_by(rank - 1, order).1.clone().into());
        }
        let position = share * (values.len() - 1) as f64;
        let (_, below, greater) = values.select_nth_unstable_by(position as usize, order);
        let (below, weight) = (self.number(&below.clone().into())?, position.fract());
        Ok(Value::Float(
            match greater.iter().min_by(|a, b| order(a, b)).and_then(|above| above.clone().into().as_f64()) {
                Some(above) if weight > 0.0 && above != below => below * (1.0 - weight) + above * weight,
                _ => below,
            },
        ))
    }

    fn number(&self, value: &Value) -> Result<f64> {
        value.as_f64().ok_or_else(|| self.rejects(value, "numbers"))
    }

    pub(super) fn rejects(&self, value: &Value, wanted: &str) -> CypherError {
        CypherError::wrong_type(format!("{}() takes {wanted}, but found {}", self.aggregator.name(), value.type_name()))
    }
}

/// `ORDER BY`'s order of numbers, without building keys where both are of one type.
fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => canonical(*a).total_cmp(&canonical(*b)),
        _ => a.key().cmp(&b.key()),
    }
}
