//! What several algorithms need: blocks of nodes, memory for each thread, sparse sums and random numbers.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::{Lists, NONE};
use crate::Result;
use crate::budget::{Budget, Held};

/// The nodes of one task. Its size is fixed, so that sums of floats are the same for any number of threads.
pub(super) const BLOCK: usize = 4096;

pub(super) fn blocks(nodes: usize, size: usize) -> impl IndexedParallelIterator<Item = Range<u32>> {
    (0..nodes.div_ceil(size)).into_par_iter().map(move |at| (at * size) as u32..nodes.min((at + 1) * size) as u32)
}

/// A value for each node, computed in parallel. The caller has reserved its memory.
pub(super) fn for_each_node<T: Default + Clone + Send>(
    nodes: usize,
    budget: &Budget,
    value: impl Fn(u32) -> T + Sync,
) -> Result<Vec<T>> {
    let mut values = vec![T::default(); nodes];
    values.par_chunks_mut(BLOCK).zip(blocks(nodes, BLOCK)).try_for_each(|(values, nodes)| {
        values.iter_mut().zip(nodes).for_each(|(slot, node)| *slot = value(node));
        budget.check()
    })?;
    Ok(values)
}

/// Numbers the labels from 0, in the order in which they first occur, and counts them. All are below `labels.len()`.
pub(super) fn renumber(labels: &mut [u32]) -> usize {
    let (mut numbers, mut count) = (vec![NONE; labels.len()], 0);
    for label in labels {
        let number = &mut numbers[*label as usize];
        if *number == NONE {
            (*number, count) = (count, count + 1);
        }
        *label = *number;
    }
    count as usize
}

/// Checks the deadline after a fixed amount of work, in a loop whose turns differ much in length.
pub(super) struct Meter<'a> {
    budget: &'a Budget,
    work: usize,
}

impl<'a> Meter<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { budget, work: 0 }
    }

    #[inline]
    pub fn add(&mut self, work: usize) -> Result<()> {
        self.work += work + 1;
        if self.work < 1 << 16 {
            return Ok(());
        }
        self.work = 0;
        self.budget.check()
    }
}

/// Working memory that tasks borrow in turn, so that there is one for each thread at most.
pub(super) struct Scratch<T> {
    budget: Budget,
    bytes: usize,
    make: Box<dyn Fn() -> T + Send + Sync>,
    idle: Mutex<Vec<(T, Held)>>,
}

impl<T> Scratch<T> {
    /// `bytes` are reserved for each one that is made.
    pub fn new(budget: &Budget, bytes: usize, make: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self { budget: budget.clone(), bytes, make: Box::new(make), idle: Mutex::default() }
    }

    /// Also checks the deadline.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.budget.check()?;
        let idle = self.idle().pop();
        let mut own = match idle {
            Some(own) => own,
            None => self.budget.reserve(self.bytes).map(|memory| ((self.make)(), memory))?,
        };
        let outcome = work(&mut own.0);
        self.idle().push(own);
        Ok(outcome)
    }

    pub fn into_all(self) -> Vec<(T, Held)> {
        std::mem::take(&mut self.idle())
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(T, Held)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sums of weights by node or community, of which few are in use at a time. A sum of zero is not listed.
pub(super) struct SparseSums {
    sums: Vec<f64>,
    keys: Vec<u32>,
    len: usize,
}

impl SparseSums {
    pub fn for_each_thread(keys: usize, budget: &Budget) -> Scratch<Self> {
        Scratch::new(budget, 12 * keys, move || Self { sums: vec![0.0; keys], keys: vec![0; keys + 1], len: 0 })
    }

    /// Adds something for each relationship of a node: `entry` turns its other end and weight into a key and a weight.
    #[inline(always)]
    pub fn add_list(&mut self, lists: &Lists, node: u32, entry: impl Fn(u32, f64) -> (u32, f64)) {
        let (sums, keys, mut len) = (self.sums.as_mut_slice(), self.keys.as_mut_slice(), self.len);
        lists.each_weighted(node, |other, weight| {
            let (key, weight) = entry(other, weight);
            let sum = &mut sums[key as usize];
            // Whether a key is new cannot be predicted, so it is written in any case.
            keys[len] = key;
            len += usize::from((sum.to_bits() == 0) & (weight > 0.0));
            *sum += weight;
        });
        self.len = len;
    }

    #[inline(always)]
    pub fn get(&self, key: u32) -> f64 {
        self.sums[key as usize]
    }

    /// Visits the sums in the order in which their keys first came, and forgets them.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        for &key in &self.keys[..std::mem::take(&mut self.len)] {
            visit(key, std::mem::take(&mut self.sums[key as usize]));
        }
    }
}

/// The SplitMix64 generator. A library's may change with its version, and a seed's results should not.
pub(super) struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ (mixed >> 31)) * bound as u128) >> 64) as usize
    }

    /// Puts a random choice of `count` items first, in random order.
    pub fn shuffle<T>(&mut self, items: &mut [T], count: usize) {
        for at in 0..count.min(items.len()) {
            items.swap(at, at + self.below(items.len() - at));
        }
    }
}
