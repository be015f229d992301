//! Percentiles of integers or floats. Each group has a vector of its numbers, in which the one asked for is selected.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, PrimitiveArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{ArrowPrimitiveType, Float64Type, Int64Type};
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::finish::Finish;
use super::gather::for_counted_rows;
use super::udaf::take_groups;
use crate::budget::offset;
use crate::types::item_field;
use crate::value::keys::canonical;
use crate::{Value, values_to_array};

pub(super) trait Number: ArrowPrimitiveType<Native: Into<Value>> + Send {
    /// The order of `ORDER BY`.
    fn order(a: &Self::Native, b: &Self::Native) -> Ordering;
}

impl Number for Int64Type {
    #[inline]
    fn order(a: &i64, b: &i64) -> Ordering {
        a.cmp(b)
    }
}

impl Number for Float64Type {
    #[inline]
    fn order(a: &f64, b: &f64) -> Ordering {
        canonical(*a).total_cmp(&canonical(*b))
    }
}

/// Its state is a list of the numbers, and the fraction.
pub(super) struct Percentile<T: Number> {
    finish: Finish,
    /// The numbers of each group, and the fraction that came with the first.
    groups: Vec<(Vec<T::Native>, Value)>,
    numbers: usize,
}

impl<T: Number> Percentile<T> {
    pub fn new(finish: Finish) -> Self {
        Self { finish, groups: Vec::new(), numbers: 0 }
    }

    /// Adds the numbers that `of_row` gives for each row of `args` that counts.
    fn add<'a>(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
        of_row: impl Fn(usize) -> &'a [T::Native],
    ) -> Result<()> {
        self.groups.resize(total, Default::default());
        let mut first_rows = Vec::new();
        for_counted_rows(&args[0], filter, |row| {
            let (numbers, more) = (&mut self.groups[groups[row]].0, of_row(row));
            if numbers.is_empty() && !more.is_empty() {
                first_rows.push(row);
            }
            numbers.extend_from_slice(more);
            self.numbers += more.len();
        });
        for row in first_rows {
            self.groups[groups[row]].1 = Value::from_array(&args[1], &self.finish.arguments[1], row)?;
        }
        Ok(())
    }

    fn emit(&mut self, emit_to: EmitTo) -> Vec<(Vec<T::Native>, Value)> {
        let emitted = take_groups(&mut self.groups, emit_to);
        self.numbers -= emitted.iter().map(|(numbers, _)| numbers.len()).sum::<usize>();
        emitted
    }
}

impl<T: Number> GroupsAccumulator for Percentile<T> {
    fn update_batch(
        &mut self,
        args: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        let numbers = args[0].as_primitive::<T>().values();
        self.add(args, groups, filter, total, |row| &numbers[row..=row])
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        let lists = states[0].as_list::<i32>();
        let (numbers, offsets) = (lists.values().as_primitive::<T>().values(), lists.value_offsets());
        self.add(states, groups, filter, total, |row| &numbers[offsets[row] as usize..offsets[row + 1] as usize])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let results = self.emit(emit_to).into_iter().map(|(mut numbers, fraction)| match numbers.is_empty() {
            true => Ok(Value::Null),
            false => self.finish.percentile(&mut numbers, &fraction, T::order),
        });
        Ok(values_to_array(&results.collect::<Result<Vec<_>, _>>()?, &self.finish.result)?)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        let (lists, fractions): (Vec<_>, Vec<_>) = self.emit(emit_to).into_iter().unzip();
        let count: usize = lists.iter().map(Vec::len).sum();
        offset(count)?;
        let offsets = OffsetBuffer::from_lengths(lists.iter().map(Vec::len));
        let numbers = lists.into_iter().reduce(|mut all, list| {
            all.reserve_exact(count - all.len());
            all.extend(list);
            all
        });
        let numbers = Arc::new(PrimitiveArray::<T>::new(numbers.unwrap_or_default().into(), None));
        let lists = ListArray::try_new(item_field(numbers.data_type().clone()), offsets, numbers, None)?;
        Ok(vec![Arc::new(lists), values_to_array(&fractions, &self.finish.arguments[1])?])
    }

    fn size(&self) -> usize {
        // A vector doubles when it is full, and the state is a copy.
        2 * self.numbers * size_of::<T::Native>() + self.groups.capacity() * size_of::<(Vec<T::Native>, Value)>()
    }
}
