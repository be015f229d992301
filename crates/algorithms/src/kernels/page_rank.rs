//! PageRank by power iteration. Each node pulls from the nodes that point to it, so no two threads write to one place.

use rayon::prelude::*;

use super::Graph;
use super::support::{BLOCK, blocks, for_each_node};
use crate::Result;
use crate::budget::Budget;

pub(crate) struct PageRank {
    pub damping: f64,
    /// It ends once an iteration changes the scores by no more than this in all.
    pub tolerance: f64,
    pub max_iterations: usize,
    /// Where a walk restarts, each node once. If it is empty, anywhere.
    pub sources: Vec<u32>,
}

/// Lists from this length on are long enough that a mispredicted end does not matter.
const LONG_LIST: usize = 32;

impl PageRank {
    /// The scores, and by how much the last iteration changed them.
    pub fn run(&self, graph: &Graph, budget: &Budget) -> Result<(Vec<f64>, f64)> {
        let nodes = graph.nodes;
        let _memory = budget.reserve(35 * nodes)?;
        let into = graph.into.with_weights_in_order(nodes, budget)?;
        let mut is_source = vec![self.sources.is_empty(); nodes];
        self.sources.iter().for_each(|&source| is_source[source as usize] = true);
        let sources = if self.sources.is_empty() { nodes } else { self.sources.len() } as f64;

        // The part of a node's score that goes along one unit of weight.
        let parts = for_each_node(nodes, budget, |node| match graph.out.strength(node) {
            strength if strength.is_normal() => 1.0 / strength,
            _ => 0.0,
        })?;
        // Visiting a block's nodes by degree lets the processor predict where each list ends.
        let mut order = vec![0_u16; nodes];
        order.par_chunks_mut(BLOCK).zip(blocks(nodes, BLOCK)).for_each(|(order, nodes)| {
            let degrees: Vec<u8> = nodes.map(|node| into.degree(node).min(LONG_LIST) as u8).collect();
            order.iter_mut().zip(0..).for_each(|(slot, at)| *slot = at);
            order.sort_by_key(|&at| degrees[at as usize]);
        });

        let mut scores = for_each_node(nodes, budget, |node| f64::from(is_source[node as usize]) / sources)?;
        let mut shares = for_each_node(nodes, budget, |node| scores[node as usize] * parts[node as usize])?;
        let mut next_shares = vec![0.0; nodes];
        let mut stranded: f64 = scores.iter().zip(&parts).filter(|(_, part)| **part == 0.0).map(|pair| pair.0).sum();
        let mut change = f64::INFINITY;
        for _ in 0..self.max_iterations {
            let restart = (1.0 - self.damping + self.damping * stranded) / sources;
            let tasks = scores.par_chunks_mut(BLOCK).zip(next_shares.par_chunks_mut(BLOCK)).enumerate();
            let sums = tasks.map(|(block, (scores, pulled))| {
                let nodes = block * BLOCK..block * BLOCK + scores.len();
                for &at in &order[nodes.clone()] {
                    let mut sum = 0.0;
                    let node = nodes.start as u32 + u32::from(at);
                    into.each_weighted(node, |from, weight| sum += shares[from as usize] * weight);
                    pulled[at as usize] = sum;
                }
                let (mut change, mut stranded) = (0.0, 0.0);
                let fixed = parts[nodes.clone()].iter().zip(&is_source[nodes]);
                for ((score, pulled), (&part, &is_source)) in scores.iter_mut().zip(pulled).zip(fixed) {
                    let new = self.damping * *pulled + restart * f64::from(is_source);
                    change += (new - *score).abs();
                    stranded += new * f64::from(part == 0.0);
                    (*score, *pulled) = (new, new * part);
                }
                budget.check().map(|()| (change, stranded))
            });
            let sums: Vec<(f64, f64)> = sums.collect::<Result<_>>()?;
            (change, stranded) = sums.iter().fold((0.0, 0.0), |all, block| (all.0 + block.0, all.1 + block.1));
            std::mem::swap(&mut shares, &mut next_shares);
            if change <= self.tolerance {
                break;
            }
        }
        Ok((scores, change))
    }
}
