//! Moves nodes to the communities where they raise the modularity most.
//!
//! Threads propose moves for a batch of nodes. One thread then goes through them in order, allows for the neighbours
//! that have moved since, and makes those that still gain. So the outcome is the same for any number of threads.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::Level;
use crate::Result;
use crate::kernels::NONE;
use crate::kernels::support::{Random, SparseSums};

/// A long queue is shuffled in runs of so many nodes, whose lists are then read in one go,
const RUN: usize = 8;
/// and only among so many runs, whose data then stays in the cache.
const WINDOW: usize = 2048;
const LARGEST_BATCH: usize = 2048;
/// A batch is at most one in this many nodes, so that few of them are neighbours.
const LEAST_BATCHES: usize = 32;
/// The nodes of one task.
const CHUNK: usize = 64;
/// A gain below this share of a node's degree may be a rounding error.
const LEAST_GAIN: f64 = 1e-10;
/// A round over a long queue is the last if it gains no more than this share of what all have. Later levels make up
/// for the rest.
const LEAST_PROGRESS: f64 = 0.1;

struct Proposal {
    node: u32,
    /// [`NONE`] is a new community.
    to: u32,
    /// The node's weight to that community, less its weight to its own.
    weight: f64,
    /// How many of the task's `neighbours` are this node's.
    neighbours: usize,
}

/// What one task proposes.
#[derive(Default)]
struct Proposals {
    moves: Vec<Proposal>,
    /// The neighbours that are in the same batch, each with its community and the weight to it.
    neighbours: Vec<(u32, u32, f64)>,
}

struct Partition<'a> {
    communities: &'a mut [u32],
    /// Each community's sum of degrees, and its number of nodes.
    totals: Vec<f64>,
    sizes: Vec<u32>,
    unused: Vec<u32>,
    is_in_batch: Vec<bool>,
    /// Whether a neighbour has wanted to move since the node's last turn.
    is_unsettled: Vec<AtomicBool>,
}

impl Level<'_> {
    pub(super) fn move_nodes(&self, communities: &mut [u32], random: &mut Random) -> Result<()> {
        let mut queue: Vec<u32> = (0..communities.len() as u32).filter(|&node| self.lists.degree(node) > 0).collect();
        let mut partition = Partition::new(communities, &self.degrees);
        let batch_size = (queue.len() / LEAST_BATCHES).clamp(1, LARGEST_BATCH);
        let mut all_gains = 0.0;
        loop {
            let (runs, _) = queue.as_chunks_mut::<RUN>();
            runs.chunks_mut(WINDOW).for_each(|window| random.shuffle(window, WINDOW));
            if queue.len() <= WINDOW {
                random.shuffle(&mut queue, WINDOW);
            }
            let gains = queue.chunks(batch_size).map(|batch| self.move_batch(batch, &mut partition));
            let gain = gains.sum::<Result<f64>>()?;
            all_gains += gain;
            if gain == 0.0 || queue.len() > WINDOW && gain <= LEAST_PROGRESS * all_gains {
                return Ok(());
            }
            queue.clear();
            queue.extend((0..).zip(&partition.is_unsettled).filter(|pair| pair.1.load(Relaxed)).map(|pair| pair.0));
        }
    }

    /// Gives the gain.
    fn move_batch(&self, batch: &[u32], partition: &mut Partition) -> Result<f64> {
        for &node in batch {
            partition.is_in_batch[node as usize] = true;
            partition.is_unsettled[node as usize].store(false, Relaxed);
        }
        let tasks = batch.par_chunks(CHUNK).map(|nodes| {
            let mut proposals = Proposals::default();
            self.lists.prefetch(nodes);
            self.sums
                .with(|sums| nodes.iter().for_each(|&node| self.propose(node, partition, sums, &mut proposals)))?;
            Ok(proposals)
        });
        let mut gains = 0.0;
        for Proposals { moves, neighbours } in tasks.collect::<Result<Vec<_>>>()? {
            let mut neighbours = neighbours.into_iter();
            for Proposal { node, to, mut weight, neighbours: count } in moves {
                let (own, degree) = (partition.communities[node as usize], self.degrees[node as usize]);
                let side = |community| f64::from(community == to) - f64::from(community == own);
                for (other, before, shared) in neighbours.by_ref().take(count) {
                    weight += shared * (side(partition.communities[other as usize]) - side(before));
                }
                let rest = partition.totals[own as usize] - degree;
                let gain = weight - self.penalty * degree * (partition.totals.get(to as usize).unwrap_or(&0.0) - rest);
                // A community that has become empty is among the unused ones.
                let is_open = partition.sizes.get(to as usize).map_or(partition.sizes[own as usize] > 1, |&n| n > 0);
                if is_open && gain > LEAST_GAIN * degree {
                    partition.relocate(node, to, degree);
                    gains += gain;
                } else {
                    partition.is_unsettled[node as usize].store(true, Relaxed);
                }
            }
        }
        batch.iter().for_each(|&node| partition.is_in_batch[node as usize] = false);
        Ok(gains)
    }

    #[inline]
    fn propose(&self, node: u32, partition: &Partition, sums: &mut SparseSums, proposals: &mut Proposals) {
        let (communities, totals) = (&*partition.communities, partition.totals.as_slice());
        let (own, degree) = (communities[node as usize], self.degrees[node as usize]);
        sums.add_list(&self.lists, node, |other, weight| {
            (communities[other as usize], if other == node { 0.0 } else { weight })
        });
        let (left, cost) = (sums.get(own), self.penalty * degree);
        let staying = left - cost * (totals[own as usize] - degree);
        let (mut best, mut to, mut joined) = if staying < 0.0 { (0.0, NONE, 0.0) } else { (staying, own, left) };
        // The node's own community cannot win here, since its total includes the node.
        sums.drain(|community, weight| {
            let gain = weight - cost * totals[community as usize];
            if gain > best {
                (best, to, joined) = (gain, community, weight);
            }
        });
        if to == own {
            return;
        }
        let before = proposals.neighbours.len();
        self.lists.each_weighted(node, |other, weight| {
            let community = communities[other as usize];
            let is_unsettled = &partition.is_unsettled[other as usize];
            // Threads that only read a cache line can share it.
            if (community != to) & !is_unsettled.load(Relaxed) {
                is_unsettled.store(true, Relaxed);
            }
            if partition.is_in_batch[other as usize] {
                proposals.neighbours.push((other, community, weight));
            }
        });
        let neighbours = proposals.neighbours.len() - before;
        proposals.moves.push(Proposal { node, to, weight: joined - left, neighbours });
    }
}

impl<'a> Partition<'a> {
    fn new(communities: &'a mut [u32], degrees: &[f64]) -> Self {
        let nodes = degrees.len();
        let (mut totals, mut sizes) = (vec![0.0; nodes], vec![0; nodes]);
        for (&community, degree) in communities.iter().zip(degrees) {
            totals[community as usize] += degree;
            sizes[community as usize] += 1;
        }
        let unused = (0..).zip(&sizes).filter(|(_, size)| **size == 0).map(|(community, _)| community).collect();
        let is_unsettled = (0..nodes).map(|_| AtomicBool::new(false)).collect();
        Self { communities, totals, sizes, unused, is_in_batch: vec![false; nodes], is_unsettled }
    }

    fn relocate(&mut self, node: u32, to: u32, degree: f64) {
        let from = self.communities[node as usize];
        let to = if to == NONE { self.unused.pop().unwrap_or(from) } else { to };
        self.communities[node as usize] = to;
        self.totals[to as usize] += degree;
        self.sizes[to as usize] += 1;
        self.totals[from as usize] -= degree;
        self.sizes[from as usize] -= 1;
        if self.sizes[from as usize] == 0 {
            self.totals[from as usize] = 0.0;
            self.unused.push(from);
        }
    }
}
