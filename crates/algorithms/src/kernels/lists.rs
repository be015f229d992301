//! Neighbour lists that are put together from those of several tables, without copying them.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::support::{BLOCK, Scratch, blocks};
use crate::budget::{Budget, Held};
use crate::{Result, Shared, invalid};

/// Stands for no node.
pub(crate) const NONE: u32 = u32::MAX;

/// A graph as an algorithm walks it. If it is undirected, `out` and `into` are the same and list a loop once.
#[derive(Clone)]
pub(crate) struct Graph {
    pub nodes: usize,
    pub out: Lists,
    pub into: Lists,
    pub is_undirected: bool,
}

/// The lists of one relationship table in one direction, as compressed sparse rows.
#[derive(Clone)]
pub(crate) struct Lane {
    /// The node that owns the first list.
    pub first: u32,
    /// Empty if no node has two neighbours. Each then has one position, which may hold [`NONE`].
    pub offsets: Shared<u32>,
    pub neighbours: Shared<u32>,
    /// Added to an entry of `neighbours`, it gives the node.
    pub base: u32,
    /// Which of the graph's relationship tables this is.
    pub table: u32,
    /// The row of each relationship in that table. If it is empty, a position is its own row.
    pub rows: Shared<u32>,
    /// By row. If it is empty, all weigh 1.
    pub weights: Shared<f64>,
}

/// A relationship's table and row.
pub(crate) type Relationship = (u32, u32);

impl Lane {
    /// The nodes that have a list.
    pub fn owners(&self) -> Range<u32> {
        self.first..self.first + self.offsets.len().checked_sub(1).unwrap_or(self.neighbours.len()) as u32
    }

    /// Where the list of one of its owners is.
    #[inline(always)]
    pub fn positions(&self, node: u32) -> Range<usize> {
        let at = (node - self.first) as usize;
        match self.offsets.get(at..at + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => at..at + usize::from(self.neighbours[at] != NONE),
        }
    }

    /// The list of one of its owners, without `base`.
    #[inline(always)]
    pub fn list(&self, node: u32) -> &[u32] {
        &self.neighbours[self.positions(node)]
    }

    #[inline(always)]
    pub fn row(&self, position: usize) -> u32 {
        self.rows.get(position).map_or(position as u32, |&row| row)
    }

    #[inline(always)]
    pub fn weight(&self, position: usize) -> f64 {
        if self.weights.is_empty() { 1.0 } else { self.weights[self.row(position) as usize] }
    }
}

/// All lanes in one direction, found by node.
#[derive(Clone)]
pub(crate) struct Lists {
    /// The nodes, in ascending order, at which other lanes begin to apply.
    bounds: Vec<u32>,
    /// The lanes before, between and after the bounds.
    segments: Vec<Vec<Lane>>,
    pub is_weighted: bool,
    _memory: Option<Arc<Held>>,
}

/// The lists of some consecutive nodes, while they are made.
#[derive(Default)]
pub(super) struct Block {
    pub neighbours: Vec<u32>,
    pub weights: Vec<f64>,
    ends: Vec<u32>,
}

impl Lists {
    pub fn new(nodes: usize, lanes: &[Lane]) -> Self {
        let bounds = lanes.iter().flat_map(|lane| [lane.owners().start, lane.owners().end]);
        let mut bounds: Vec<u32> = bounds.filter(|&node| node > 0 && (node as usize) < nodes).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let segment = |start| lanes.iter().filter(|lane| lane.owners().contains(start)).cloned().collect();
        Self {
            segments: [0].iter().chain(&bounds).map(segment).collect(),
            bounds,
            is_weighted: lanes.iter().any(|lane| !lane.weights.is_empty()),
            _memory: None,
        }
    }

    /// New lists, to which `fill` appends the entries of each node, either all with weights or all without.
    pub(super) fn collect<S: Send>(
        nodes: usize,
        budget: &Budget,
        scratch: &Scratch<S>,
        fill: impl Fn(&mut S, u32, &mut Block) + Sync,
    ) -> Result<Self> {
        let (of_blocks, memory) = (budget.reserve(4 * nodes)?, budget.reserve(4 * nodes)?);
        let made = blocks(nodes, BLOCK / 4).map(|nodes| {
            let mut block = Block::default();
            scratch.with(|scratch| {
                nodes.for_each(|node| {
                    fill(scratch, node, &mut block);
                    block.ends.push(block.neighbours.len() as u32);
                })
            })?;
            of_blocks.try_grow(4 * block.neighbours.capacity() + 8 * block.weights.capacity())?;
            Ok(block)
        });
        let made: Vec<Block> = made.collect::<Result<_>>()?;
        let entries: usize = made.iter().map(|block| block.neighbours.len()).sum();
        let weighted: usize = made.iter().map(|block| block.weights.len()).sum();
        if entries >= NONE as usize {
            return Err(invalid(format!("This algorithm takes fewer than {} relationships", NONE / 2)));
        }
        memory.try_grow(4 * entries + 8 * weighted)?;
        let mut offsets = Vec::with_capacity(nodes + 1);
        let (mut neighbours, mut weights) = (Vec::with_capacity(entries), Vec::with_capacity(weighted));
        offsets.push(0);
        for block in made {
            budget.check()?;
            offsets.extend(block.ends.iter().map(|end| end + neighbours.len() as u32));
            neighbours.extend(block.neighbours);
            weights.extend(block.weights);
        }
        let (offsets, neighbours, weights) = (offsets.into(), neighbours.into(), weights.into());
        let lane = Lane { first: 0, offsets, neighbours, base: 0, table: 0, rows: Vec::new().into(), weights };
        Ok(Self { _memory: Some(Arc::new(memory)), ..Self::new(nodes, &[lane]) })
    }

    /// Lists with the weights beside their entries. An algorithm that reads them often saves a cache miss each time.
    pub(super) fn with_weights_in_order(&self, nodes: usize, budget: &Budget) -> Result<Self> {
        if !self.is_weighted {
            return Ok(self.clone());
        }
        Self::collect(nodes, budget, &Scratch::new(budget, 0, || ()), |(), node, block| {
            self.each_weighted(node, |neighbour, weight| {
                block.neighbours.push(neighbour);
                block.weights.push(weight);
            })
        })
    }

    #[inline(always)]
    pub fn lanes(&self, node: u32) -> &[Lane] {
        match self.segments.as_slice() {
            [only] => only,
            segments => &segments[self.bounds.partition_point(|&bound| bound <= node)],
        }
    }

    #[inline(always)]
    pub fn degree(&self, node: u32) -> usize {
        self.lanes(node).iter().map(|lane| lane.positions(node).len()).sum()
    }

    /// The sum of a node's weights.
    #[inline]
    pub fn strength(&self, node: u32) -> f64 {
        if !self.is_weighted {
            return self.degree(node) as f64;
        }
        let mut sum = 0.0;
        self.each_weighted(node, |_, weight| sum += weight);
        sum
    }

    /// Reads a little of the lists of some nodes, so that their cache misses overlap.
    #[inline]
    pub fn prefetch(&self, nodes: &[u32]) {
        let mut read = 0;
        for &node in nodes {
            for lane in self.lanes(node) {
                let positions = lane.positions(node);
                let entry = |position: usize| lane.neighbours.get(position).copied().unwrap_or(0);
                read ^= entry(positions.start) ^ entry(positions.end.min(positions.start + 16));
            }
        }
        std::hint::black_box(read);
    }

    /// Visits a neighbour once for each relationship to it.
    #[inline(always)]
    pub fn each(&self, node: u32, mut visit: impl FnMut(u32)) {
        for lane in self.lanes(node) {
            let base = lane.base;
            lane.list(node).iter().for_each(|&entry| visit(base + entry));
        }
    }

    #[inline(always)]
    pub fn each_weighted(&self, node: u32, mut visit: impl FnMut(u32, f64)) {
        for lane in self.lanes(node) {
            let (positions, base) = (lane.positions(node), lane.base);
            let list = &lane.neighbours[positions.clone()];
            if lane.weights.is_empty() {
                list.iter().for_each(|&entry| visit(base + entry, 1.0));
            } else if lane.rows.is_empty() {
                list.iter().zip(&lane.weights[positions]).for_each(|(&entry, &weight)| visit(base + entry, weight));
            } else {
                let rows = list.iter().zip(&lane.rows[positions]);
                rows.for_each(|(&entry, &row)| visit(base + entry, lane.weights[row as usize]));
            }
        }
    }

    #[inline(always)]
    pub fn any(&self, node: u32, mut test: impl FnMut(u32) -> bool) -> bool {
        self.lanes(node).iter().any(|lane| lane.list(node).iter().any(|&entry| test(lane.base + entry)))
    }
}
