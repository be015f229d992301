//! Running sums of [exact numbers](crate::decimal). A total is such a number too, so merging totals is adding them.

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::i256;
use datafusion_common::Result;
use datafusion_expr::{EmitTo, GroupsAccumulator};

use super::gather::counted_rows;
use crate::decimal::{array_of, decode};

#[derive(Default)]
pub(super) struct DecimalSum {
    totals: Vec<i256>,
}

impl GroupsAccumulator for DecimalSum {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.totals.resize(total, i256::ZERO);
        let numbers = values[0].as_binary::<i32>();
        let add =
            |row: usize| self.totals[groups[row]] = self.totals[groups[row]].wrapping_add(decode(numbers.value(row)));
        match counted_rows(&values[0], filter) {
            Some(rows) => rows.set_indices().for_each(add),
            None => (0..groups.len()).for_each(add),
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
        self.update_batch(states, groups, filter, total)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        if let EmitTo::First(groups) = emit_to {
            self.totals.resize(groups.max(self.totals.len()), i256::ZERO);
        }
        Ok(array_of(emit_to.take_needed(&mut self.totals).into_iter().map(Some)))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit_to)?])
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<i256>()
    }
}
