//! The length of the shortest cycle through a node.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::Sink;
use super::node_set::NodeSet;
use crate::Direction;
use crate::paths::graph::{Graph, Neighbors, Node};

/// A breadth-first search that visits a node up to twice, by walks that begin with different relationships.
///
/// A shortest walk that does not pass the start again can only repeat a relationship by ending with the one it began
/// with. Whichever relationship leads back to the start, one of two visits began with another.
pub(super) struct Cycles<'g, G> {
    graph: &'g G,
    seen: NodeSet,
    /// For each node, the relationship that its first visit began with; none after a second visit.
    only_beginning: Vec<Option<u64>>,
    visits: Vec<(Node, u64)>,
}

impl<'g, G: Graph> Cycles<'g, G> {
    pub fn new(graph: &'g G, memory: &MemoryReservation) -> Self {
        Self { graph, seen: NodeSet::new(graph.node_count(), memory), only_beginning: Vec::new(), visits: Vec::new() }
    }

    /// The length of the shortest trail from `start` to itself, if it is from 1 to `limit`, which is not 0.
    pub async fn shortest(&mut self, start: Node, limit: usize, sink: &mut impl Sink) -> Result<Option<usize>> {
        let graph = self.graph;
        self.seen.clear()?;
        self.only_beginning.clear();
        self.visits.clear();
        for (node, edge) in Neighbors::new(graph, start, Direction::Forward) {
            if node == start {
                return Ok(Some(1));
            }
            self.visit(node, graph.relationship(edge));
            if sink.spend(1) {
                self.pause(sink).await?;
            }
        }
        let mut level = 0..self.visits.len();
        let mut length = 2;
        while length <= limit && !level.is_empty() {
            for (node, edge) in Neighbors::new(graph, start, Direction::Backward) {
                let closes = |index: usize| self.only_beginning[index] != Some(graph.relationship(edge));
                if self.seen.index_of(node).is_some_and(closes) {
                    return Ok(Some(length));
                }
                if sink.spend(1) {
                    self.pause(sink).await?;
                }
            }
            if length == limit {
                break;
            }
            for index in level.clone() {
                let (from, beginning) = self.visits[index];
                for (node, _) in Neighbors::new(graph, from, Direction::Forward) {
                    if node != start {
                        self.visit(node, beginning);
                    }
                    if sink.spend(1) {
                        self.pause(sink).await?;
                    }
                }
            }
            level = level.end..self.visits.len();
            length += 1;
        }
        Ok(None)
    }

    #[inline]
    fn visit(&mut self, node: Node, beginning: u64) {
        match self.seen.insert(node) {
            None => self.only_beginning.push(Some(beginning)),
            Some(index) if self.only_beginning[index].is_some_and(|first| first != beginning) => {
                self.only_beginning[index] = None;
            }
            Some(_) => return,
        }
        self.visits.push((node, beginning));
    }

    async fn pause(&mut self, sink: &mut impl Sink) -> Result<()> {
        self.seen.reserve((self.only_beginning.capacity() + self.visits.capacity()) * size_of::<(Node, u64)>())?;
        sink.pause().await
    }
}
