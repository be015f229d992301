//! Drops loaded data that no query is using, least recently used first, when memory is short.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryPool;
use parking_lot::Mutex;

use crate::HeadroomPool;

/// Something that can be made again.
pub trait Evictable: Send + Sync {
    /// The [tick](Evictor::tick) of its last use, if it holds something that nobody is using.
    fn idle_since(&self) -> Option<u64>;

    /// Drops what it holds, unless that has come into use meanwhile.
    fn evict(&self);
}

/// Knows all that can be evicted from one memory pool.
#[derive(Default)]
pub struct Evictor {
    clock: AtomicU64,
    entries: Mutex<Vec<Weak<dyn Evictable>>>,
}

impl Evictor {
    /// The one that a [`HeadroomPool`] calls for any consumer. Another pool calls none, so it gets a new one, which
    /// makes room only for those who ask it.
    pub fn of(pool: &dyn MemoryPool) -> Arc<Self> {
        pool.downcast_ref::<HeadroomPool>().map_or_else(Arc::default, |pool| Arc::clone(&pool.evictor))
    }

    /// Lets it evict `entry`, for as long as that exists.
    pub fn add(&self, entry: Weak<dyn Evictable>) {
        let mut entries = self.entries.lock();
        if entries.len() == entries.capacity() {
            entries.retain(|entry| entry.strong_count() > 0);
            let live = entries.len();
            entries.reserve(live);
        }
        entries.push(entry);
    }

    /// A number above all that it gave before.
    pub fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::Relaxed)
    }

    /// Tries `reserve` until it succeeds, or there is nothing left to evict.
    pub fn make_room(&self, mut reserve: impl FnMut() -> Result<()>) -> Result<()> {
        let start = self.clock.load(Ordering::Relaxed);
        loop {
            let outcome = reserve();
            if outcome.is_ok() || !self.evict_oldest(start) {
                return outcome;
            }
        }
    }

    /// One entry may hold another, which is idle only once the first is gone. What was used since `start` stays, so
    /// that other queries cannot keep this one evicting for ever.
    fn evict_oldest(&self, start: u64) -> bool {
        let entries: Vec<_> = self.entries.lock().iter().filter_map(Weak::upgrade).collect();
        let idle = entries.iter().filter_map(|entry| Some((entry.idle_since().filter(|&used| used < start)?, entry)));
        idle.min_by_key(|(used, _)| *used).map(|(_, entry)| entry.evict()).is_some()
    }
}

impl fmt::Debug for Evictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Evictor").finish_non_exhaustive()
    }
}
