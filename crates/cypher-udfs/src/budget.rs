use std::cell::{Cell, OnceCell};

use arrow::array::Array;
use datafusion_common::config::ConfigOptions;
pub(crate) use datafusion_cypher_slot::weight;
use datafusion_cypher_slot::{ExecutionSlot, Splitter};
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};

use crate::error::Result;
use crate::{CypherError, ErrorKind};

/// The deadline and memory of one call of a function. The memory goes back to the pool when the call ends.
/// The default has no limits.
#[derive(Default)]
pub(crate) struct Budget<'a> {
    slot: Option<&'a ExecutionSlot>,
    work: Cell<usize>,
    unreserved: Cell<usize>,
    /// The bytes that a call over fewer rows would need fewer of. `None` where there cannot be fewer rows.
    divisible: Cell<Option<usize>>,
    reservation: OnceCell<MemoryReservation>,
}

const WORK_BETWEEN_CHECKS: usize = 4096;
/// Copying or searching so many bytes counts as one step.
const BYTES_PER_STEP: usize = 64;
/// Smaller amounts are not worth the pool's lock.
const RESERVATION_STEP: usize = 1 << 20;

impl<'a> Budget<'a> {
    /// For a call over `rows` rows.
    pub fn new(options: &'a ConfigOptions, rows: usize) -> Self {
        Self { slot: ExecutionSlot::of(options), divisible: Cell::new((rows > 1).then_some(0)), ..Self::default() }
    }

    pub fn slot(&self) -> Option<&'a ExecutionSlot> {
        self.slot
    }

    /// Counts one step, and checks the deadline now and then.
    #[inline]
    pub fn tick(&self) -> Result<()> {
        self.spend(1)
    }

    /// Counts `steps` steps.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.work.set(self.work.get().saturating_add(steps));
        if self.work.get() >= WORK_BETWEEN_CHECKS { self.check() } else { Ok(()) }
    }

    /// Counts a pass over `bytes` bytes.
    #[inline]
    pub fn scan(&self, bytes: usize) -> Result<()> {
        self.spend(1 + bytes / BYTES_PER_STEP)
    }

    #[cold]
    fn check(&self) -> Result<()> {
        self.work.set(0);
        Ok(self.slot.map_or(Ok(()), ExecutionSlot::check)?)
    }

    /// Accounts for `bytes` that are about to be allocated. If they are many, the call is repeated over fewer rows.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.divisible.set(self.divisible.get().map(|earlier| earlier.saturating_add(bytes)));
        self.unreserved.set(self.unreserved.get().saturating_add(bytes));
        if self.unreserved.get() >= RESERVATION_STEP {
            self.settle()?;
        }
        self.scan(bytes)
    }

    #[cold]
    fn settle(&self) -> Result<()> {
        self.divisible.get().map_or(Ok(()), Splitter::admit)?;
        let bytes = self.unreserved.take();
        if let Some(pool) = self.slot.and_then(ExecutionSlot::memory_pool) {
            self.reservation.get_or_init(|| MemoryConsumer::new("Cypher function").register(pool)).try_grow(bytes)?;
        }
        Ok(())
    }

    /// Runs `work` whose memory is the same for any number of rows, such as reading a constant.
    pub fn for_all_rows<T>(&self, work: impl FnOnce() -> T) -> T {
        let divisible = self.divisible.take();
        let result = work();
        self.divisible.set(divisible);
        result
    }

    /// Accounts for text or nested values, whose offsets have 32 bits.
    pub fn reserve_nested(&self, bytes: usize) -> Result<()> {
        self.divisible.get().map_or(Ok(()), |_| Splitter::admit(bytes))?;
        offset(bytes)?;
        self.reserve(bytes)
    }

    /// An empty vector with room for `items`.
    pub fn allocate<T>(&self, items: usize) -> Result<Vec<T>> {
        self.divisible.get().map_or(Ok(()), |_| Splitter::admit(items))?;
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
#[inline]
pub(crate) fn offset(position: usize) -> Result<i32> {
    i32::try_from(position).map_err(|_| {
        CypherError::too_large(format!(
            "A string or list is too large: a batch holds at most {} bytes or items",
            i32::MAX
        ))
    })
}

/// The [`weight`] of all rows.
pub(crate) fn total_weight(array: &dyn Array) -> usize {
    weight(array, 0..array.len())
}
