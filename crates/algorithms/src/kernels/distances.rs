//! The costs from one node, by delta-stepping: nodes wait in buckets by cost, and a whole bucket is relaxed at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::dijkstra::{self, Side};
use super::support::Meter;
use super::{Graph, Lists};
use crate::Result;
use crate::budget::Budget;

/// How many buckets are at hand. Nodes beyond them wait in a heap.
const BUCKETS: u64 = 256;
/// The nodes of one task.
const CHUNK: usize = 128;
/// Delta-stepping sets up an array over all nodes. A search that reads fewer relationships than one in this many nodes
/// is quicker without, and one that reads more than [`MOST_NEAR_WORK`] has threads to gain.
const NODES_FOR_A_STEP: usize = 64;
const MOST_NEAR_WORK: usize = 1 << 13;
const SAMPLES: usize = 256;

/// A node with the bits of a cost. Costs are not negative, so they order as their bits do.
type Label = (u64, u32);

/// The nodes that cost at most `max_cost` to reach from `source`, and their costs.
pub(crate) fn distances(graph: &Graph, source: u32, max_cost: f64, budget: &Budget) -> Result<(Vec<u32>, Vec<f64>)> {
    if let Some(near) = near_distances(graph, source, max_cost) {
        return Ok(near);
    }
    let (_memory, waiting) = (budget.reserve(20 * graph.nodes)?, budget.reserve(0)?);
    // A cost is stored inverted, so that zero means not reached.
    let best: Vec<AtomicU64> = (0..graph.nodes).map(|_| AtomicU64::new(0)).collect();
    best[source as usize].store(!0, Relaxed);
    let mut buckets = Buckets::new(bucket_width(graph));
    let (mut frontier, mut meter) = (vec![(0, source)], Meter::new(budget));
    let search = Search { lists: &graph.out, best: &best, max_cost };
    loop {
        meter.add(frontier.len() * 8)?;
        if frontier.len() < 2 * CHUNK {
            buckets.extend(search.relax(&frontier));
        } else {
            let lowered = frontier.par_chunks(CHUNK).map(|labels| budget.check().map(|()| search.relax(labels)));
            lowered.collect::<Result<Vec<_>>>()?.into_iter().for_each(|labels| buckets.extend(labels));
        }
        if 2 * buckets.len * size_of::<Label>() > waiting.size() {
            waiting.try_resize(4 * buckets.len * size_of::<Label>())?;
        }
        let Some(next) = buckets.pop() else { break };
        frontier = next;
    }
    let reached = best.into_iter().map(AtomicU64::into_inner).zip(0..).filter(|(inverted, _)| *inverted != 0);
    Ok(reached.map(|(inverted, node)| (node, f64::from_bits(!inverted))).unzip())
}

/// The same by Dijkstra's algorithm, unless the search turns out to be long.
fn near_distances(graph: &Graph, source: u32, max_cost: f64) -> Option<(Vec<u32>, Vec<f64>)> {
    let (mut search, mut reached) = (Side::new(&graph.out, source), Vec::new());
    while search.least() <= max_cost.min(f64::MAX) {
        let Some((cost, node)) = search.settle() else { continue };
        search.work += 1 + graph.out.degree(node);
        if search.work > MOST_NEAR_WORK.min(graph.nodes / NODES_FOR_A_STEP) {
            return None;
        }
        reached.push((node, cost));
        graph.out.each_weighted(node, |next, weight| {
            search.lower(next, dijkstra::Label { cost: cost + weight, previous: node, relationship: (0, 0), weight });
        });
    }
    reached.sort_unstable_by_key(|&(node, _)| node);
    Some(reached.into_iter().unzip())
}

struct Search<'a> {
    lists: &'a Lists,
    best: &'a [AtomicU64],
    max_cost: f64,
}

impl Search<'_> {
    #[inline]
    fn cost(&self, node: u32) -> u64 {
        !self.best[node as usize].load(Relaxed)
    }

    /// Follows the relationships of `labels`, and gives the labels that this lowered.
    fn relax(&self, labels: &[Label]) -> Vec<Label> {
        // Lists and weights lie all over memory. Reading each in a loop of its own lets the cache misses overlap.
        let mut lists = Vec::with_capacity(labels.len());
        for &(cost, node) in labels.iter().filter(|&&(cost, node)| self.cost(node) == cost) {
            lists.extend(self.lists.lanes(node).iter().map(|lane| (lane, lane.positions(node), cost)));
        }
        let mut candidates = vec![(&1.0, 0.0, 0); lists.iter().map(|(_, positions, _)| positions.len()).sum()];
        let mut count = 0;
        for (lane, positions, cost) in lists {
            let (base, weights) = (lane.base, &*lane.weights);
            for (&entry, &row) in lane.neighbours[positions.clone()].iter().zip(&lane.rows[positions]) {
                // Which relationships lead to a costlier node cannot be predicted, so all are written.
                candidates[count] = (weights.get(row as usize).unwrap_or(&1.0), f64::from_bits(cost), base + entry);
                count += usize::from(self.cost(base + entry) > cost);
            }
        }
        candidates.truncate(count);
        let mut lowered: Vec<Label> =
            candidates.iter().map(|&(weight, cost, next)| ((cost + weight).to_bits(), next)).collect();
        lowered.retain(|&(cost, next)| {
            cost < self.cost(next)
                && f64::from_bits(cost) <= self.max_cost
                && self.best[next as usize].fetch_max(!cost, Relaxed) < !cost
        });
        lowered
    }
}

/// In wider buckets more nodes are relaxed before their cost is final, and in narrower ones threads have less to share.
fn bucket_width(graph: &Graph) -> f64 {
    let (mut weights, mut degrees, mut squares) = (Vec::new(), 1.0, 1.0);
    for node in (0..graph.nodes as u32).step_by(graph.nodes / SAMPLES + 1) {
        for lane in graph.out.lanes(node) {
            weights.extend(lane.positions(node).take(4).map(|at| lane.weight(at)).filter(|&weight| weight > 0.0));
        }
        let degree = graph.out.degree(node) as f64;
        (degrees, squares) = (degrees + degree, squares + degree * degree);
    }
    weights.sort_unstable_by(f64::total_cmp);
    // The median weight, over the degree that a relationship's node has on average.
    weights.get(weights.len() / 2).map_or(1.0, |median| median * 4.0 * degrees / squares)
}

struct Buckets {
    per_cost: f64,
    /// The bucket that is being emptied.
    current: u64,
    ring: Vec<Vec<Label>>,
    far: BinaryHeap<Reverse<Label>>,
    len: usize,
}

impl Buckets {
    fn new(width: f64) -> Self {
        let ring = vec![Vec::new(); BUCKETS as usize];
        Self { per_cost: 1.0 / width, current: 0, ring, far: BinaryHeap::new(), len: 0 }
    }

    fn bucket(&self, (cost, _): Label) -> u64 {
        (f64::from_bits(cost) * self.per_cost) as u64
    }

    fn extend(&mut self, labels: Vec<Label>) {
        self.len += labels.len();
        for label in labels {
            match self.bucket(label) {
                bucket if bucket - self.current < BUCKETS => self.ring[(bucket % BUCKETS) as usize].push(label),
                _ => self.far.push(Reverse(label)),
            }
        }
    }

    /// The labels of the first bucket that has any.
    fn pop(&mut self) -> Option<Vec<Label>> {
        let ahead = (0..BUCKETS).map(|step| self.current.saturating_add(step));
        let near = ahead.into_iter().find(|bucket| !self.ring[(bucket % BUCKETS) as usize].is_empty());
        self.current = near.into_iter().chain(self.far.peek().map(|label| self.bucket(label.0))).min()?;
        let mut labels = std::mem::take(&mut self.ring[(self.current % BUCKETS) as usize]);
        while self.far.peek().is_some_and(|label| self.bucket(label.0) == self.current) {
            labels.extend(self.far.pop().map(|label| label.0));
        }
        self.len -= labels.len();
        Some(labels)
    }
}
