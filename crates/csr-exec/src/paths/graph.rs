//! What the searches need to know of a graph.

use std::ops::Range;

use arrow::array::ArrayRef;
use datafusion::common::Result;

use super::ids::{Id, IdColumn};
use crate::Direction;

/// A dense node number, below [`Graph::node_count`].
pub(super) type Node = u32;

/// Half of the range of [`Node`] is left for stamps, and for start nodes that are not in the graph.
pub(super) const MOST_NODES: usize = 1 << 31;

/// A graph whose nodes have their neighbours in a few slices, one for each lane.
pub(super) trait Graph: Send + Sync + 'static {
    fn node_count(&self) -> usize;

    /// The lanes that lead out of `node`, or into it.
    fn lanes(&self, node: Node, direction: Direction) -> Range<u32>;

    fn run(&self, node: Node, lane: u32) -> Adjacent<'_>;

    /// Equal for two edges exactly when they are the same relationship.
    fn relationship(&self, edge: Edge) -> u64;

    /// What orders the edge among others, if the graph has such keys and its own is not null.
    fn key(&self, _edge: Edge) -> Option<i64> {
        None
    }

    /// The number of the node's table.
    fn table(&self, node: Node) -> u32;

    fn locate(&self, id: Id<'_>) -> Option<Node>;

    /// The ids of `nodes`. The node `node_count + row` stands for that row of `starts`, which is not in the graph.
    fn node_ids(&self, nodes: &[Node], starts: &IdColumn) -> Result<ArrayRef>;

    fn relationship_ids(&self, edges: &[Edge]) -> Result<ArrayRef>;
}

/// A relationship, walked in one direction.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Edge {
    pub lane: u32,
    pub position: u32,
}

/// Neighbours at consecutive positions of one lane.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Adjacent<'g> {
    pub rows: &'g [u32],
    /// A neighbour is `base + row`.
    pub base: Node,
    pub first: Edge,
}

impl<'g> Adjacent<'g> {
    #[inline]
    pub fn edge(&self, offset: usize) -> Edge {
        Edge { lane: self.first.lane, position: self.first.position + offset as u32 }
    }

    /// Removes and gives up to `most` neighbours from the front.
    #[inline]
    pub fn split_off(&mut self, most: usize) -> Adjacent<'g> {
        let (rows, rest) = self.rows.split_at(most.min(self.rows.len()));
        let front = Adjacent { rows, ..*self };
        (self.first, self.rows) = (self.edge(rows.len()), rest);
        front
    }
}

/// Iterates over the neighbours of a node in all its lanes.
pub(super) struct Neighbors<'g, G> {
    graph: &'g G,
    node: Node,
    lanes: Range<u32>,
    run: Adjacent<'g>,
}

impl<'g, G: Graph> Neighbors<'g, G> {
    #[inline]
    pub fn new(graph: &'g G, node: Node, direction: Direction) -> Self {
        Self { graph, node, lanes: graph.lanes(node, direction), run: Adjacent::default() }
    }
}

impl<G: Graph> Iterator for Neighbors<'_, G> {
    type Item = (Node, Edge);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let front = self.run.split_off(1);
            match front.rows.first() {
                Some(row) => return Some((front.base + row, front.first)),
                None => self.run = self.graph.run(self.node, self.lanes.next()?),
            }
        }
    }
}

/// Nodes, and the edges between them.
#[derive(Debug, Default)]
pub(super) struct Path {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub(super) static NO_PATH: Path = Path { nodes: Vec::new(), edges: Vec::new() };
