//! Core numbers by peeling: for each k in turn, the nodes that have at most k neighbours left are taken away.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::support::{BLOCK, Meter, Scratch, blocks};
use super::{Graph, Lists, NONE};
use crate::Result;
use crate::budget::Budget;

/// The nodes that one task starts from. What they take with them is mostly near, and so in the cache.
const CHUNK: usize = 32;

/// Each node's core number. The graph is undirected; loops do not count, and parallel relationships count once.
pub(crate) fn k_core(graph: &Graph, budget: &Budget) -> Result<Vec<u32>> {
    let (nodes, lists) = (graph.nodes, &graph.out);
    let _memory = budget.reserve(17 * nodes)?;
    let (mut degrees, mut has_repeats) = (vec![0; nodes], vec![false; nodes]);
    let seen_by = Scratch::new(budget, 4 * nodes, move || vec![NONE; nodes]);
    let tasks = degrees.par_chunks_mut(BLOCK).zip(has_repeats.par_chunks_mut(BLOCK)).zip(blocks(nodes, BLOCK));
    tasks.try_for_each(|((degrees, has_repeats), nodes)| {
        seen_by.with(|seen_by| {
            let seen_by = seen_by.as_mut_slice();
            for ((degree, has_repeats), node) in degrees.iter_mut().zip(has_repeats).zip(nodes) {
                let mut count = 0;
                seen_by[node as usize] = node;
                lists.each(node, |other| {
                    count += u32::from(std::mem::replace(&mut seen_by[other as usize], node) != node);
                });
                (*degree, *has_repeats) = (count, count as usize != lists.degree(node));
            }
        })
    })?;
    drop(seen_by);

    let peeling = Peeling { lists, degrees: degrees.into_iter().map(AtomicU32::new).collect(), has_repeats, budget };
    let mut left: Vec<u32> = (0..nodes as u32).collect();
    let mut k = 0;
    while !left.is_empty() {
        let degree = |node: u32| peeling.degrees[node as usize].load(Relaxed);
        let frontier: Vec<u32> = left.par_iter().with_min_len(BLOCK).copied().filter(|&n| degree(n) == k).collect();
        if frontier.len() > BLOCK {
            frontier.par_chunks(CHUNK).try_for_each(|nodes| peeling.peel::<true>(nodes, k))?;
        } else {
            peeling.peel::<false>(&frontier, k)?;
        }
        left.retain(|&node| degree(node) > k);
        budget.check()?;
        k += 1;
    }
    Ok(peeling.degrees.into_iter().map(AtomicU32::into_inner).collect())
}

struct Peeling<'a> {
    lists: &'a Lists,
    /// How many neighbours are left. It stays at the core number once the node is taken away.
    degrees: Vec<AtomicU32>,
    /// Whether a node has a loop, or a neighbour twice.
    has_repeats: Vec<bool>,
    budget: &'a Budget,
}

impl Peeling<'_> {
    /// Takes away `nodes`, and all that are then left with `k` neighbours. If threads share the work they need atomic
    /// updates, which only many nodes make up for.
    fn peel<const IS_SHARED: bool>(&self, nodes: &[u32], k: u32) -> Result<()> {
        let (mut queue, mut distinct, mut meter) = (nodes.to_vec(), Vec::new(), Meter::new(self.budget));
        let (mut next, mut fetched, mut left) = (0, 0, Vec::new());
        self.budget.check()?;
        while let Some(&node) = queue.get(next) {
            if next == fetched {
                fetched = queue.len().min(next + CHUNK);
                self.lists.prefetch(&queue[next..fetched]);
            }
            let entries = self.lists.degree(node);
            meter.add(entries)?;
            if left.len() < entries {
                left.resize(entries, 0);
            }
            // Whether a neighbour is still there cannot be predicted, so each is written, and counted only if it is.
            let (mut count, slots, degrees) = (0, left.as_mut_slice(), self.degrees.as_slice());
            let mut note = |other: u32| {
                slots[count] = other;
                count += usize::from(degrees[other as usize].load(Relaxed) > k);
            };
            if self.has_repeats[node as usize] {
                self.lists.each(node, |other| distinct.push(other));
                // This sort merges the runs that the lanes are.
                distinct.sort();
                distinct.dedup();
                distinct.drain(..).for_each(note);
            } else {
                self.lists.each(node, &mut note);
            }
            for &other in &slots[..count] {
                let degree = &degrees[other as usize];
                let before = if IS_SHARED {
                    degree.fetch_update(Relaxed, Relaxed, |degree| (degree > k).then(|| degree - 1)).unwrap_or(k)
                } else {
                    let before = degree.load(Relaxed);
                    degree.store(before - 1, Relaxed);
                    before
                };
                if before == k + 1 {
                    queue.push(other);
                }
            }
            next += 1;
        }
        Ok(())
    }
}
