//! Runs a subquery once for each element, where many outer rows have the same one.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int64Type;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use crate::operator::IdMap;

/// The counts or truth values found so far in one execution, by id.
pub(super) struct Memo {
    /// Each is one more than its value, so that 0 is unknown.
    known: IdMap<u64>,
    of_null: u64,
    rows: usize,
    misses: usize,
}

/// It is given up if, after this many rows, nearly all have been new.
const TRIAL_ROWS: usize = 1 << 16;

impl Memo {
    pub fn new(memory: MemoryReservation) -> Self {
        Self { known: IdMap::new(memory), of_null: 0, rows: 0, misses: 0 }
    }

    pub fn pays(&self) -> bool {
        self.rows < TRIAL_ROWS || self.misses < self.rows - self.rows / 8
    }

    /// Each id without a value, once. [`learn`](Self::learn) must follow.
    pub fn unknown(&mut self, ids: &UInt64Array) -> Result<UInt64Array> {
        let mut unknown = Vec::new();
        for id in ids {
            let cell = self.cell(id)?;
            if *cell == 0 {
                *cell = 1;
                unknown.push(id);
            }
        }
        self.rows += ids.len();
        self.misses += unknown.len();
        Ok(unknown.into())
    }

    /// `values` are Boolean, or Int64 and not negative.
    pub fn learn(&mut self, ids: &UInt64Array, values: &ArrayRef) -> Result<()> {
        for (row, id) in ids.iter().enumerate() {
            *self.cell(id)? = 1 + match values.as_boolean_opt() {
                Some(truths) => u64::from(truths.value(row)),
                None => values.as_primitive::<Int64Type>().value(row).cast_unsigned(),
            };
        }
        Ok(())
    }

    pub fn values(&mut self, ids: &UInt64Array, as_truths: bool) -> Result<ArrayRef> {
        let mut counts = Vec::with_capacity(ids.len());
        for id in ids {
            counts.push((*self.cell(id)? - 1).cast_signed());
        }
        Ok(match as_truths {
            true => Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(ids.len(), |row| counts[row] > 0), None)),
            false => Arc::new(Int64Array::from(counts)),
        })
    }

    #[inline]
    fn cell(&mut self, id: Option<u64>) -> Result<&mut u64> {
        match id {
            Some(id) => self.known.cell(id),
            None => Ok(&mut self.of_null),
        }
    }
}
