//! `first_value(x)` without an order, which brings back a key that was grouped by another form of it.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::Schema;
use datafusion::common::{Result, internal_err};
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;

use super::is_flat;

/// Groups must be numbered in the order of their first rows. Its state is DataFusion's: the value, and that it is set.
#[derive(Default)]
pub(super) struct FirstValue {
    pieces: Vec<ArrayRef>,
    groups: usize,
    bytes: usize,
}

impl FirstValue {
    pub fn computes(call: &AggregateFunctionExpr, rows: &Schema) -> bool {
        let has_flat_values =
            || call.expressions().iter().all(|value| value.data_type(rows).is_ok_and(|ty| is_flat(&ty)));
        call.fun().name() == "first_value" && !call.ignore_nulls() && has_flat_values()
    }
}

fn as_state(values: ArrayRef) -> Vec<ArrayRef> {
    let are_set = BooleanArray::new(BooleanBuffer::new_set(values.len()), None);
    vec![values, Arc::new(are_set)]
}

/// A grouping with filters on its aggregates stays DataFusion's, so none is given here.
impl GroupsAccumulator for FirstValue {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        if self.groups == total {
            return Ok(());
        }
        let mut first_rows = Vec::with_capacity(total - self.groups);
        for (row, &group) in (0..).zip(groups) {
            first_rows.extend((group == self.groups + first_rows.len()).then_some(row));
        }
        let piece = take(&values[0], &UInt32Array::from(first_rows), None)?;
        (self.groups, self.bytes) = (total, self.bytes + piece.get_buffer_memory_size());
        self.pieces.push(piece);
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.update_batch(states, groups, None, total)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        match emit_to {
            EmitTo::All => Ok(concat(&std::mem::take(self).pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?),
            EmitTo::First(_) => internal_err!("the first values are emitted all at once"),
        }
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.evaluate(emit_to).map(as_state)
    }

    fn convert_to_state(&self, values: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        Ok(as_state(Arc::clone(&values[0])))
    }

    fn supports_convert_to_state(&self) -> bool {
        true
    }

    fn size(&self) -> usize {
        // Emitting them makes a copy.
        2 * self.bytes
    }
}
