//! Weakly connected components by Afforest: a union-find over two relationships of each node reveals the largest
//! component, whose other relationships need then not be read.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::Graph;
use super::support::{BLOCK, blocks, for_each_node};
use crate::Result;
use crate::budget::Budget;

const SAMPLES: usize = 1024;

/// Each node's component. The graph is undirected.
pub(crate) fn wcc(graph: &Graph, budget: &Budget) -> Result<Vec<u32>> {
    let (nodes, lists) = (graph.nodes, &graph.out);
    let _memory = budget.reserve(4 * nodes)?;
    // A node's first relationship needs no union: any smaller neighbour can be its parent.
    let first_parent = |node| {
        let firsts = lists.lanes(node).iter().filter_map(|lane| Some(lane.base + lane.list(node).first()?));
        firsts.fold(node, u32::min)
    };
    let forest = Forest(for_each_node(nodes, budget, first_parent)?.into_iter().map(AtomicU32::new).collect());
    let each_node = |visit: &(dyn Fn(u32) + Sync)| {
        blocks(nodes, BLOCK).try_for_each(|nodes| budget.check().map(|()| nodes.for_each(visit)))
    };
    // In ascending order a parent is done before its children, so this nearly flattens the trees.
    each_node(&|node| forest.0[node as usize].store(forest.parent(forest.parent(node)), Relaxed))?;
    each_node(&|node| {
        if let Some(last) = lists.lanes(node).iter().find_map(|lane| Some(lane.base + lane.list(node).last()?)) {
            forest.unite(forest.parent(node), forest.parent(last));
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
    Ok(forest.into_components())
}

/// Each node's parent, which is never a larger node.
struct Forest(Vec<AtomicU32>);

impl Forest {
    #[inline]
    fn parent(&self, node: u32) -> u32 {
        self.0[node as usize].load(Relaxed)
    }

    #[inline]
    fn root(&self, mut node: u32) -> u32 {
        loop {
            let parent = self.parent(node);
            let grandparent = self.parent(parent);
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

    /// Numbers the trees from 0, in the order of their roots. A node's parent has its number by then.
    fn into_components(self) -> Vec<u32> {
        let (mut labels, mut count): (Vec<u32>, _) = (self.0.into_iter().map(AtomicU32::into_inner).collect(), 0);
        for node in 0..labels.len() {
            let parent = labels[node] as usize;
            labels[node] = if parent == node { count } else { labels[parent] };
            count += u32::from(parent == node);
        }
        labels
    }
}
