//! The planned queries of one snapshot.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::Arc;

use datafusion_cypher_exec::Stack;
use datafusion_cypher_planner::{Lifting, PlannedQuery, QueryShape};
use lru::LruCache;
use parking_lot::Mutex;

use crate::Parameters;
use crate::execution::Prepared;

/// Enough for an application's distinct queries, and no more, since each also keeps its idle physical plans.
const MAX_ENTRIES: usize = 128;
/// A longer text has data written into it, so it will hardly come again, and its plan is as large.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// The texts of the cached plans may take so small a part of the memory limit. A plan holds each constant in several
/// forms, and takes some 60 times the bytes of its text, so the plans take about a sixteenth.
const LIMIT_PER_TEXT_BYTE: usize = 1024;
/// A shape is found on the caller's thread, where no deadline can stop it. This much takes about a millisecond.
const MAX_SHAPED_BYTES: usize = 32 << 10;
/// Within this factor, two estimates of a query's work tell nothing about which plan is better.
const MAX_LOSS: f64 = 1.5;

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
    /// By a shape's key or else by a text. Each has a plan for each set of parameter types and kept literals, the most
    /// recently used last.
    plans: LruCache<Box<str>, Vec<Arc<Prepared>>>,
    /// Saves a text that comes again from being parsed. `None` is for a text whose plan is its own.
    shapes: LruCache<Box<str>, Option<Arc<QueryShape>>>,
    stats: CacheStats,
    text_bytes: usize,
    most_text_bytes: usize,
}

/// A plan, and all the parameters with which it answers one text.
pub(crate) type Found<'a> = (Arc<Prepared>, Cow<'a, Parameters>);

impl PlanCache {
    pub fn new(memory_limit: usize) -> Self {
        let shapes = LruCache::new(const { NonZero::new(2 * MAX_ENTRIES).unwrap() });
        let (plans, most_text_bytes) = (LruCache::unbounded(), memory_limit / LIMIT_PER_TEXT_BYTE);
        Self(Mutex::new(Entries { plans, shapes, stats: CacheStats::default(), text_bytes: 0, most_text_bytes }))
    }

    pub fn shape_of(&self, text: &str) -> Option<Arc<QueryShape>> {
        if text.len() > MAX_SHAPED_BYTES {
            return None;
        }
        if let Some(shape) = self.0.lock().shapes.get(text) {
            return shape.clone();
        }
        let shape = Stack::SMALLEST.run(|| QueryShape::of(text)).map(Arc::new);
        self.0.lock().shapes.put(text.into(), shape.clone());
        shape
    }

    /// From now on the plan of `text` is found by that text alone.
    pub fn stop_sharing(&self, text: &str) {
        self.0.lock().shapes.put(text.into(), None);
    }

    pub fn get<'a>(&self, text: &str, shape: Option<&QueryShape>, given: &'a Parameters) -> Option<Found<'a>> {
        let Entries { plans, stats, .. } = &mut *self.0.lock();
        let plans = plans.get_mut(shape.map_or(text, QueryShape::key))?;
        let (position, parameters) =
            plans.iter().enumerate().rev().find_map(|(at, plan)| Some((at, plan.parameters_for(shape, given)?)))?;
        plans[position..].rotate_left(1);
        stats.hits += 1;
        Some((Arc::clone(plans.last()?), parameters))
    }

    /// The literals that a new plan of this shape should read as parameters.
    pub fn lifting(&self, shape: &QueryShape) -> Lifting {
        let entries = self.0.lock();
        shape.lifting(entries.plans.peek(shape.key()).into_iter().flatten().filter_map(|plan| plan.lifting.as_ref()))
    }

    /// Whether `query` is about as good as the earlier plans of its shape. With a parameter in place of a literal, the
    /// planner may no longer know that a condition cannot fail, and so apply it later.
    pub fn is_worth_sharing(&self, shape: &QueryShape, query: &PlannedQuery) -> bool {
        let entries = self.0.lock();
        let mut earlier = entries.plans.peek(shape.key()).into_iter().flatten();
        query.is_small() || earlier.all(|plan| query.estimated_work() <= MAX_LOSS * plan.query.estimated_work())
    }

    pub fn insert(&self, text: &str, shape: Option<&QueryShape>, given: &Parameters, plan: &Arc<Prepared>) {
        if plan.query.calls_procedures() {
            return;
        }
        let mut entries = self.0.lock();
        entries.stats.misses += 1;
        if text.len() > MAX_TEXT_BYTES {
            return;
        }
        let key = shape.map_or(text, QueryShape::key);
        let plans = entries.plans.get_or_insert_mut(key.into(), Vec::new);
        // Another thread may have planned the same query meanwhile.
        if plans.iter().any(|other| other.parameters_for(shape, given).is_some()) {
            return;
        }
        plans.push(Arc::clone(plan));
        entries.stats.entries += 1;
        entries.text_bytes += key.len();
        let _freed_after_the_lock: Vec<_> = std::iter::from_fn(|| entries.evict()).collect();
        drop(entries);
    }

    pub fn stats(&self) -> CacheStats {
        self.0.lock().stats
    }
}

impl Entries {
    fn evict(&mut self) -> Option<Arc<Prepared>> {
        if self.stats.entries <= if self.text_bytes > self.most_text_bytes { 1 } else { MAX_ENTRIES } {
            return None;
        }
        let (key, plans) = self.plans.iter_mut().next_back()?;
        self.text_bytes -= key.len();
        let oldest = plans.remove(0);
        if plans.is_empty() {
            self.plans.pop_lru();
        }
        self.stats.entries -= 1;
        Some(oldest)
    }
}
