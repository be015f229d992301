//! Splits each community into connected parts. Every node starts alone, and one that still is may join the part of a
//! neighbour in its community. Communities do not affect each other, so threads share them out.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::{Level, Members};
use crate::Result;
use crate::kernels::support::{BLOCK, Meter, SparseSums};

/// A part, which is known by the place in its community of the node that it began with.
#[derive(Clone, Copy)]
struct Part {
    total: f64,
    is_alone: bool,
}

impl Level<'_> {
    /// For each node, one node of its part.
    pub(super) fn refine(&self, communities: &[u32], count: usize) -> Result<Vec<u32>> {
        let members = Members::new(communities, count);
        // Each node's part, as a position in `members.nodes`. So the parts of one community are one range.
        let mut parts = vec![0; communities.len()];
        members.nodes.iter().zip(0..).for_each(|(&node, position)| parts[node as usize] = position);
        let parts: Vec<AtomicU32> = parts.into_iter().map(AtomicU32::new).collect();
        // Tasks have about the same number of nodes, and begin at the start of a community.
        let firsts = (0..communities.len().div_ceil(BLOCK) + 1)
            .map(|task| members.starts[..count].partition_point(|&start| (start as usize) < task * BLOCK) as u32);
        firsts.collect::<Vec<_>>().par_windows(2).with_max_len(1).try_for_each(|task| {
            let (mut meter, mut states) = (Meter::new(self.budget), Vec::new());
            self.sums.with(|sums| {
                (task[0]..task[1]).try_for_each(|community| {
                    let (first, nodes) = (members.starts[community as usize], members.of(community));
                    let alone = |&node: &u32| Part { total: self.degrees[node as usize], is_alone: true };
                    states.clear();
                    states.extend(nodes.iter().map(alone));
                    nodes.iter().try_for_each(|&node| {
                        self.merge(node, first, &parts, &mut states, sums);
                        meter.add(self.lists.degree(node))
                    })
                })
            })?
        })?;
        Ok(parts.into_iter().map(AtomicU32::into_inner).collect())
    }

    /// Puts a node that is alone into the best part of its community, whose parts are `states`, from `first` on.
    #[inline]
    fn merge(&self, node: u32, first: u32, parts: &[AtomicU32], states: &mut [Part], sums: &mut SparseSums) {
        let own = parts[node as usize].load(Relaxed) - first;
        if !states[own as usize].is_alone {
            return;
        }
        sums.add_list(&self.lists, node, |other, weight| {
            let part = parts[other as usize].load(Relaxed).wrapping_sub(first);
            // A neighbour in another community counts for the node's own part, which is no candidate.
            (std::hint::select_unpredictable((part as usize) < states.len(), part, own), weight)
        });
        let degree = self.degrees[node as usize];
        let (mut best, mut to) = (0.0, own);
        sums.drain(|part, weight| {
            let gain = weight - self.penalty * degree * states[part as usize].total;
            if gain > best && part != own {
                (best, to) = (gain, part);
            }
        });
        if to != own {
            parts[node as usize].store(first + to, Relaxed);
            states[to as usize] = Part { total: states[to as usize].total + degree, is_alone: false };
        }
    }
}
