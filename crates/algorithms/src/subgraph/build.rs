//! Builds lists for one query: of scanned relationships, or of those between some of a graph's nodes.

use std::sync::Arc;

use arrow::array::UInt32Array;
use datafusion::common::Result;
use rayon::prelude::*;

use super::{Common, NodeIds, Subgraph};
use crate::Orientation;
use crate::budget::Held;
use crate::kernels::{Lane, NONE};

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: u32,
    pub to: u32,
    pub row: u32,
}

/// How many edges or nodes are handled between two checks of the deadline.
const PIECE: usize = 1 << 16;
/// With fewer than one in this many nodes chosen, searching among them is quicker than filling an array of all.
const SPARSE_CHOICE: usize = 256;

impl Common {
    /// The forward and the backward lists of a table, whose memory is added to `memory`. Each keeps the order of `edges`.
    pub(super) fn lanes(&self, table: usize, edges: &[Edge], memory: &Held) -> Result<[Lane; 2]> {
        let keeps_loops = self.orientation != Orientation::Both;
        let reversed = |edge: &Edge| {
            (keeps_loops || edge.from != edge.to).then_some(Edge { from: edge.to, to: edge.from, row: edge.row })
        };
        let (forward, backward) = rayon::join(
            || self.lane(table, edges, |edge| Some(*edge), memory),
            || self.lane(table, edges, reversed, memory),
        );
        Ok([forward?, backward?])
    }

    /// A counting sort, over the nodes from the first to the last that has a list.
    fn lane(&self, table: usize, edges: &[Edge], turn: impl Fn(&Edge) -> Option<Edge>, memory: &Held) -> Result<Lane> {
        let owners = || edges.iter().filter_map(&turn).map(|edge| edge.from);
        let (first, end) = (owners().min().unwrap_or(0), owners().max().map_or(0, |last| last + 1));
        memory.try_grow(4 * (end - first) as usize + 8 * edges.len())?;
        // Counts are two places late, so that placing the edges moves each start to where it belongs.
        let mut offsets = vec![0_u32; (end - first) as usize + 2];
        owners().for_each(|node| offsets[(node - first) as usize + 2] += 1);
        (1..offsets.len()).for_each(|at| offsets[at] += offsets[at - 1]);
        let entries = offsets[offsets.len() - 1] as usize;
        let (mut neighbours, mut rows) = (vec![0; entries], vec![0; entries]);
        for piece in edges.chunks(PIECE) {
            self.budget.check()?;
            for edge in piece.iter().filter_map(&turn) {
                let next = &mut offsets[(edge.from - first) as usize + 1];
                (neighbours[*next as usize], rows[*next as usize]) = (edge.to, edge.row);
                *next += 1;
            }
        }
        offsets.pop();
        let (offsets, neighbours, rows) = (offsets.into(), neighbours.into(), rows.into());
        Ok(Lane {
            first,
            offsets,
            neighbours,
            base: 0,
            table: table as u32,
            rows,
            weights: self.tables[table].weights(),
        })
    }
}

impl Subgraph {
    /// These nodes, in any order, and the relationships between them.
    pub(crate) fn induced(&self, mut nodes: Vec<u32>) -> Result<Self> {
        nodes.par_sort_unstable();
        nodes.dedup();
        if nodes.len() == self.node_count() {
            return Ok(self.clone());
        }
        let places = if nodes.len() < self.node_count() / SPARSE_CHOICE { 0 } else { self.node_count() };
        let _memory = self.reserve(4 * (places + nodes.len()))?;
        let mut places = vec![NONE; places];
        if !places.is_empty() {
            nodes.iter().zip(0..).for_each(|(&node, place)| places[node as usize] = place);
        }
        let place_of = |node: u32| match places.get(node as usize) {
            Some(&place) => Some(place).filter(|&place| place != NONE),
            None => nodes.binary_search(&node).ok().map(|place| place as u32),
        };
        let ids = self.0.nodes.ids(&UInt32Array::from(nodes.clone()))?;
        let memory = self.reserve(ids.get_array_memory_size())?;
        let lanes = self.0.forward.iter().enumerate().map(|(table, lane)| {
            let [start, end] = [lane.owners().start, lane.owners().end].map(|at| nodes.partition_point(|&n| n < at));
            let most: usize = nodes[start..end].iter().map(|&node| lane.positions(node).len()).sum();
            let _memory = self.reserve(most * size_of::<Edge>())?;
            let mut edges = Vec::with_capacity(most);
            for (&node, from) in nodes[start..end].iter().zip(start as u32..) {
                if (from as usize).is_multiple_of(PIECE) {
                    self.check()?;
                }
                edges.extend(lane.positions(node).filter_map(|at| {
                    Some(Edge { from, to: place_of(lane.base + lane.neighbours[at])?, row: lane.row(at) })
                }));
            }
            self.0.common.lanes(table, &edges, &memory)
        });
        let lanes = lanes.collect::<Result<_>>()?;
        Ok(Self::new(NodeIds::Listed(ids), lanes, Arc::clone(&self.0.common), memory))
    }
}
