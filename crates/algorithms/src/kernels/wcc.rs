//! Weakly connected components by Afforest: a union-find over two relationships of each node reveals the largest
//! component, whose other relationships need then not be read.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::Graph;
use super::support::{BLOCK, blocks, for_each_node, renumber};
use crate::Result;
use crate::budget::Budget;

const SAMPLES: usize = 1024;

/// Each node's component. The graph is undirected.
pub(crate) fn wcc(graph: &Graph, budget: &Budget) -> Result<Vec<u32>> {
    let (nodes, lists) = (graph.nodes, &graph.out);
    let _memory = budget.reserve(12 * nodes)?;
    let forest = Forest((0..nodes as u32).into_par_iter().map(AtomicU32::new).collect());
    let each_node = |visit: &(dyn Fn(u32) + Sync)| {
        blocks(nodes, BLOCK).try_for_each(|nodes| budget.check().map(|()| nodes.for_each(visit)))
    };
    each_node(&|node| {
        let mut lanes = lists.lanes(node).iter().map(|lane| (lane.base, lane.list(node)));
        if let Some((base, list)) = lanes.find(|(_, list)| !list.is_empty()) {
            forest.unite(node, base + list[0]);
            forest.unite(node, base + list[list.len() - 1]);
        }
    })?;

    let mut sample: Vec<u32> = (0..nodes as u32).step_by(nodes / SAMPLES + 1).map(|node| forest.root(node)).collect();
    sample.sort_unstable();
    let Some(&[largest, ..]) = sample.chunk_by(|a, b| a == b).max_by_key(|run| run.len()) else { return Ok(sample) };
    each_node(&|node| {
        if forest.root(node) != forest.root(largest) {
            lists.each(node, |neighbour| forest.unite(node, neighbour));
        }
    })?;
    let mut components = for_each_node(nodes, budget, |node| forest.root(node))?;
    renumber(&mut components);
    Ok(components)
}

/// Each node's parent, which is never a larger node.
struct Forest(Vec<AtomicU32>);

impl Forest {
    #[inline]
    fn root(&self, mut node: u32) -> u32 {
        loop {
            let parent = self.0[node as usize].load(Relaxed);
            let grandparent = self.0[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            // Path halving. The node is no root and never will be one again, so no union is overwritten.
            self.0[node as usize].store(grandparent, Relaxed);
            node = grandparent;
        }
    }

    #[inline]
    fn unite(&self, mut a: u32, mut b: u32) {
        loop {
            (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if low == high || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }
}
