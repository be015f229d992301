use std::cell::{Cell, OnceCell};
use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;
use datafusion_common::config::ConfigOptions;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};

use crate::error::Result;
use crate::{CypherError, ErrorKind};

/// The deadline and memory of one call of a function. The memory goes back to the pool when the call ends.
pub(crate) struct Budget<'a> {
    slot: Option<&'a ExecutionSlot>,
    work: Cell<usize>,
    unreserved: Cell<usize>,
    reservation: OnceCell<MemoryReservation>,
}

const WORK_BETWEEN_CHECKS: usize = 4096;
/// Smaller amounts are not worth the pool's lock.
const RESERVATION_STEP: usize = 1 << 20;

impl<'a> Budget<'a> {
    pub fn new(options: &'a ConfigOptions) -> Self {
        let slot = ExecutionSlot::of(options);
        Self { slot, work: Cell::new(0), unreserved: Cell::new(0), reservation: OnceCell::new() }
    }

    /// Counts one step, and checks the deadline now and then.
    pub fn tick(&self) -> Result<()> {
        self.spend(1)
    }

    /// Counts `steps` steps.
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(steps));
        if self.work.get() >= WORK_BETWEEN_CHECKS {
            self.work.set(0);
            self.slot.map_or(Ok(()), ExecutionSlot::check)?;
        }
        Ok(())
    }

    /// Accounts for `bytes` that are about to be allocated.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.unreserved.set(self.unreserved.get().saturating_add(bytes));
        if self.unreserved.get() >= RESERVATION_STEP {
            let bytes = self.unreserved.take();
            if let Some(pool) = self.slot.and_then(ExecutionSlot::memory_pool) {
                self.reservation
                    .get_or_init(|| MemoryConsumer::new("Cypher function").register(pool))
                    .try_grow(bytes)?;
            }
        }
        self.spend(bytes / 64)
    }

    /// Accounts for text or nested values, whose offsets have 32 bits.
    pub fn reserve_nested(&self, bytes: usize) -> Result<()> {
        offset(bytes)?;
        self.reserve(bytes)
    }

    /// An empty vector with room for `items`.
    pub fn allocate<T>(&self, items: usize) -> Result<Vec<T>> {
        offset(items)?;
        self.reserve(items * size_of::<T>())?;
        let mut vector = Vec::new();
        vector.try_reserve_exact(items).map_err(|_| {
            CypherError::new(ErrorKind::MemoryLimit, "MemoryLimit", format!("No memory for a list of {items} items"))
        })?;
        Ok(vector)
    }
}

/// A position in a batch of strings or lists.
pub(crate) fn offset(position: usize) -> Result<i32> {
    i32::try_from(position).map_err(|_| {
        CypherError::too_large(format!(
            "A string or list is too large: a batch holds at most {} bytes or items",
            i32::MAX
        ))
    })
}

/// Roughly how many bytes a copy of these rows takes; never less than any offset inside the copy.
pub(crate) fn weight(array: &dyn Array, rows: Range<usize>) -> usize {
    let span = |offsets: &[i32]| offsets[rows.start] as usize..offsets[rows.end] as usize;
    match array.data_type() {
        DataType::Utf8 => 4 * rows.len() + span(array.as_string::<i32>().value_offsets()).len(),
        DataType::Binary => 4 * rows.len() + span(array.as_binary::<i32>().value_offsets()).len(),
        DataType::LargeBinary => {
            let offsets = array.as_binary::<i64>().value_offsets();
            8 * rows.len() + (offsets[rows.end] - offsets[rows.start]) as usize
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            4 * rows.len() + weight(lists.values(), span(lists.value_offsets()))
        }
        DataType::Struct(_) => array.as_struct().columns().iter().map(|column| weight(column, rows.clone())).sum(),
        other => other.primitive_width().unwrap_or(1) * rows.len(),
    }
}
