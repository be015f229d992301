//! The planned queries of one snapshot.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use crate::Parameters;
use crate::execution::Prepared;

const MAX_ENTRIES: usize = 128;
/// A longer text has data written into it, so it will hardly come again, and its plan is as large.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// How the plan cache has done. Queries that call procedures, or fail to plan, are not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Queries that found their plan.
    pub hits: u64,
    /// Queries that had to be planned.
    pub misses: u64,
    /// The plans that it holds.
    pub entries: usize,
}

pub(crate) struct PlanCache(Mutex<Entries>);

struct Entries {
    /// A text has a plan for each set of parameter types, the most recently used last.
    by_text: LruCache<Box<str>, Vec<Arc<Prepared>>>,
    stats: CacheStats,
}

impl PlanCache {
    pub fn new() -> Self {
        Self(Mutex::new(Entries { by_text: LruCache::unbounded(), stats: CacheStats::default() }))
    }

    pub fn get(&self, text: &str, parameters: &Parameters) -> Option<Arc<Prepared>> {
        let Entries { by_text, stats } = &mut *self.0.lock();
        let plans = by_text.get_mut(text)?;
        let position = plans.iter().rposition(|plan| plan.query.fits(parameters))?;
        plans[position..].rotate_left(1);
        stats.hits += 1;
        plans.last().cloned()
    }

    pub fn insert(&self, text: &str, parameters: &Parameters, plan: &Arc<Prepared>) {
        if plan.query.calls_procedures() {
            return;
        }
        let mut entries = self.0.lock();
        entries.stats.misses += 1;
        if text.len() > MAX_TEXT_BYTES {
            return;
        }
        let plans = entries.by_text.get_or_insert_mut(text.into(), Vec::new);
        // Another thread may have planned the same query meanwhile.
        if plans.iter().any(|other| other.query.fits(parameters)) {
            return;
        }
        plans.push(Arc::clone(plan));
        entries.stats.entries += 1;
        let _freed_after_the_lock = entries.evict();
        drop(entries);
    }

    pub fn stats(&self) -> CacheStats {
        self.0.lock().stats
    }
}

impl Entries {
    fn evict(&mut self) -> Option<Arc<Prepared>> {
        if self.stats.entries <= MAX_ENTRIES {
            return None;
        }
        let (_, plans) = self.by_text.iter_mut().next_back()?;
        let oldest = plans.remove(0);
        if plans.is_empty() {
            self.by_text.pop_lru();
        }
        self.stats.entries -= 1;
        Some(oldest)
    }
}
