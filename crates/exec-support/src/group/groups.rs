//! The groups that one partition holds, with their accumulators.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::{concat, take};
use datafusion::common::Result;
use datafusion::logical_expr::{EmitTo, GroupsAccumulator};

use super::distinct_count::DistinctCount;
use super::first_value::FirstValue;
use super::numbering::Numbering;
use super::operator::{Grouping, Phase};

pub(super) struct Groups {
    grouping: Arc<Grouping>,
    table: Numbering,
    /// For each key, its values in the groups, in pieces.
    keys: Vec<Vec<ArrayRef>>,
    key_bytes: usize,
    accumulators: Vec<Box<dyn GroupsAccumulator>>,
    numbers: Vec<usize>,
    /// How many rows went into these groups.
    pub rows: usize,
}

/// The columns of some groups, and how many they are.
pub(super) type Emitted = (Vec<ArrayRef>, usize);

impl Groups {
    pub fn new(grouping: Arc<Grouping>) -> Result<Self> {
        let (table, keys) = (Numbering::new(&grouping)?, vec![Vec::new(); grouping.keys]);
        let accumulators = accumulators(&grouping)?;
        Ok(Self { grouping, table, keys, key_bytes: 0, accumulators, numbers: Vec::new(), rows: 0 })
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.key_bytes + self.accumulators.iter().map(|each| each.size()).sum::<usize>()
    }

    /// `arguments` are the keys, then the arguments of each aggregate.
    pub fn add(&mut self, arguments: &[ArrayRef]) -> Result<()> {
        let (keys, rows) = (&arguments[..self.grouping.keys], arguments[0].len());
        let new_rows = UInt32Array::from(self.table.insert(keys, &mut self.numbers)?);
        for (pieces, column) in self.keys.iter_mut().zip(keys).filter(|_| !new_rows.is_empty()) {
            let piece = take(column, &new_rows, None)?;
            // Emitting them makes a copy.
            self.key_bytes += 2 * piece.get_buffer_memory_size();
            pieces.push(piece);
        }
        for (accumulator, own) in self.accumulators.iter_mut().zip(&self.grouping.arguments) {
            let values = &arguments[own.clone()];
            match self.grouping.phase {
                Phase::Final => accumulator.merge_batch(values, &self.numbers, None, self.table.len())?,
                _ => accumulator.update_batch(values, &self.numbers, None, self.table.len())?,
            }
        }
        self.rows += rows;
        Ok(())
    }

    /// Whether so few rows share a group that a later phase had better get them as they are.
    pub fn is_futile(&self) -> bool {
        const TRIAL_ROWS: usize = 1 << 17;
        self.rows >= TRIAL_ROWS
            && self.len() > self.rows / 5 * 4
            && self.accumulators.iter().all(|each| each.supports_convert_to_state())
    }

    /// Each row as a group of its own.
    pub fn states_of_rows(&self, arguments: &[ArrayRef]) -> Result<Emitted> {
        let mut columns = arguments[..self.grouping.keys].to_vec();
        for (accumulator, own) in self.accumulators.iter().zip(&self.grouping.arguments) {
            columns.extend(accumulator.convert_to_state(&arguments[own.clone()], None)?);
        }
        Ok((columns, arguments[0].len()))
    }

    /// Gives the groups, with their results or else their states, and forgets them.
    pub fn emit(&mut self, as_states: bool) -> Result<Option<Emitted>> {
        let count = self.len();
        if count == 0 {
            return Ok(None);
        }
        self.table.clear()?;
        let mut columns = Vec::new();
        for pieces in self.keys.iter_mut().map(std::mem::take) {
            columns.push(concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        }
        for mut accumulator in std::mem::replace(&mut self.accumulators, accumulators(&self.grouping)?) {
            match as_states {
                true => columns.extend(accumulator.state(EmitTo::All)?),
                false => columns.push(accumulator.evaluate(EmitTo::All)?),
            }
        }
        (self.key_bytes, self.rows) = (0, 0);
        Ok(Some((columns, count)))
    }
}

fn accumulators(grouping: &Grouping) -> Result<Vec<Box<dyn GroupsAccumulator>>> {
    let accumulators = grouping.calls.iter().map(|call| match DistinctCount::item_of(call, &grouping.rows_schema) {
        Some(item) => Ok(Box::new(DistinctCount::new(item)?) as _),
        None if FirstValue::computes(call, &grouping.rows_schema) => Ok(Box::<FirstValue>::default() as _),
        None => call.create_groups_accumulator(),
    });
    accumulators.collect()
}
