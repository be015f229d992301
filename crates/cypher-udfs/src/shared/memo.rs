//! What a function computed from large values, kept for the later batches that bring the same values.

use std::any::Any;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::ArrayRef;
use datafusion_execution::memory_pool::{MemoryConsumer, MemoryReservation};
use parking_lot::Mutex;

use super::arrays::are_identical;
use crate::budget::{Budget, total_weight};

/// One function's results. They are in the execution slot, so that a cached plan holds none of them.
#[derive(Debug)]
pub(crate) struct Memo {
    id: u64,
    without_slot: Results,
}

#[derive(Debug, Default)]
struct Results(Mutex<foldhash::HashMap<u64, VecDeque<Arc<Entry>>>>);

#[derive(Debug)]
struct Entry {
    arguments: Vec<ArrayRef>,
    result: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    _reservation: Option<MemoryReservation>,
}

impl Default for Memo {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT.fetch_add(1, Ordering::Relaxed), without_slot: Results::default() }
    }
}

impl Memo {
    /// Enough for the partitions of a query to work on a value each.
    pub const ENTRIES: usize = 16;
    /// What the entries before the latest may hold.
    const OLDER_BYTES: usize = 8 << 20;

    pub fn get<T: Any + Send + Sync>(&self, arguments: &[ArrayRef], budget: &Budget) -> Option<Arc<T>> {
        let entries = self.with_entries(budget, |entries| entries.clone());
        let matches = |entry: &&Arc<Entry>| entry.arguments.iter().zip(arguments).all(|(a, b)| are_identical(a, b));
        entries.iter().filter(matches).find_map(|entry| Arc::clone(&entry.result).downcast().ok())
    }

    /// Keeps a result of `bytes` bytes, if the pool has room for it.
    pub fn keep(&self, arguments: &[ArrayRef], result: Arc<dyn Any + Send + Sync>, bytes: usize, budget: &Budget) {
        let bytes = bytes + arguments.iter().map(|argument| total_weight(argument)).sum::<usize>();
        let pool = budget.slot().and_then(|slot| slot.memory_pool());
        let reservation = pool.map(|pool| MemoryConsumer::new("Results for shared values").register(pool));
        self.with_entries(budget, |entries| {
            while entries.len() >= Self::ENTRIES
                || entries.iter().map(|entry| entry.bytes).sum::<usize>() > Self::OLDER_BYTES.max(bytes * 2)
            {
                entries.pop_back();
            }
            if reservation.as_ref().is_none_or(|reservation| reservation.try_grow(bytes).is_ok()) {
                let arguments = arguments.to_vec();
                entries.push_front(Arc::new(Entry { arguments, result, bytes, _reservation: reservation }));
            }
        });
    }

    fn with_entries<T>(&self, budget: &Budget, work: impl FnOnce(&mut VecDeque<Arc<Entry>>) -> T) -> T {
        let in_slot = budget.slot().map(|slot| slot.cache::<Results>());
        let mut results = in_slot.as_deref().unwrap_or(&self.without_slot).0.lock();
        work(results.entry(self.id).or_default())
    }
}

/// It is no part of what a function is.
impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Memo {}

impl Hash for Memo {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
