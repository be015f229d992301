//! Shortest paths between two nodes, searched from both.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::Sink;
use super::levels::{Levels, Predecessors, Route};
use crate::Direction;
use crate::paths::graph::{Graph, Node, Path};

/// A search from the start and one from the target. Each is kept for as long as its root stays the same.
pub(super) struct BothEnds<'g, G> {
    pub forward: Levels<'g, G>,
    pub backward: Levels<'g, G>,
    predecessors: Predecessors,
    /// Nodes of both searches. Each shortest path passes through exactly one.
    meetings: Vec<Node>,
    routes: (Route, Route),
    path: Path,
}

impl<'g, G: Graph> BothEnds<'g, G> {
    pub fn new(graph: &'g G, predecessors: Predecessors, memory: &MemoryReservation) -> Self {
        Self {
            forward: Levels::new(graph, Direction::Forward, predecessors, memory),
            backward: Levels::new(graph, Direction::Backward, predecessors, memory),
            predecessors,
            meetings: Vec::new(),
            routes: Default::default(),
            path: Path::default(),
        }
    }

    /// The distance from `start` to `target` without the relationships of `avoid`, if it is at most `limit`.
    pub async fn distance(
        &mut self,
        (start, target): (Node, Node),
        limit: usize,
        avoid: &Path,
        sink: &mut impl Sink,
    ) -> Result<Option<usize>> {
        let Self { forward, backward, meetings, .. } = self;
        forward.start(start, avoid)?;
        backward.start(target, avoid)?;
        // With one side at its root alone, one look-up tells whether the sides overlap.
        if forward.depth() > 0 && backward.depth() > 0 {
            if forward.nodes().len() < backward.nodes().len() {
                forward.restart(start)?;
            } else {
                backward.restart(target)?;
            }
        }
        meetings.clear();
        for (side, other_root) in [(&*forward, target), (&*backward, start)] {
            if let Some(index) = side.index_of(other_root) {
                meetings.push(other_root);
                return Ok(Some(side.depth_of(index)).filter(|&distance| distance <= limit));
            }
        }
        while forward.depth() + backward.depth() < limit && !forward.is_exhausted() && !backward.is_exhausted() {
            // A side that has served many rows is likely to serve as many more, which share the cost of growing it.
            let forward_is_cheaper =
                forward.next_work().saturating_mul(backward.uses) <= backward.next_work().saturating_mul(forward.uses);
            let (grown, other) =
                if forward_is_cheaper { (&mut *forward, &*backward) } else { (&mut *backward, &*forward) };
            grown.grow(avoid, sink).await?;
            for nodes in grown.nodes()[grown.level(grown.depth())].chunks(super::QUANTUM) {
                meetings.extend(nodes.iter().filter(|&&node| other.index_of(node).is_some()));
                if sink.spend(nodes.len()) {
                    sink.pause().await?;
                }
            }
            if !meetings.is_empty() {
                return Ok(Some(forward.depth() + backward.depth()));
            }
        }
        Ok(None)
    }

    /// Emits one or all of the paths that [`distance`](Self::distance) found, each after `prefix`.
    pub async fn emit_between(&mut self, prefix: &Path, distance: usize, sink: &mut impl Sink) -> Result<()> {
        let count = if self.predecessors == Predecessors::All { self.meetings.len() } else { 1 };
        for meeting in 0..count {
            let node = self.meetings[meeting];
            if let Some((forward, backward)) = self.forward.index_of(node).zip(self.backward.index_of(node)) {
                self.emit_through(prefix, forward, Some(backward), distance, sink).await?;
            }
        }
        Ok(())
    }

    /// Emits the paths from the start to the node at the index `forward`, and on from `backward` to the target.
    pub async fn emit_through(
        &mut self,
        prefix: &Path,
        forward: usize,
        backward: Option<usize>,
        distance: usize,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let middle = self.forward.nodes()[forward];
        let end = if backward.is_some() { self.backward.nodes()[0] } else { middle };
        let length = prefix.edges.len() + distance;
        if self.predecessors == Predecessors::None {
            return sink.emit_end(end, length).await;
        }
        self.forward.first_route(forward, &mut self.routes.0);
        loop {
            self.backward.first_route(backward.unwrap_or(0), &mut self.routes.1);
            loop {
                if sink.wants_paths() {
                    self.assemble(prefix, middle);
                }
                if sink.push(end, length, &self.path) {
                    sink.pause().await?;
                }
                if !self.backward.next_route(&mut self.routes.1) {
                    break;
                }
            }
            if !self.forward.next_route(&mut self.routes.0) {
                return Ok(());
            }
        }
    }

    fn assemble(&mut self, prefix: &Path, middle: Node) {
        let Path { nodes, edges } = &mut self.path;
        nodes.clear();
        edges.clear();
        nodes.extend(&prefix.nodes[..prefix.edges.len()]);
        edges.extend(&prefix.edges);
        let (to_middle, from_middle) =
            (|| self.forward.steps(&self.routes.0).rev(), || self.backward.steps(&self.routes.1));
        nodes.extend(to_middle().map(|step| step.0).chain([middle]).chain(from_middle().map(|step| step.0)));
        edges.extend(to_middle().chain(from_middle()).map(|step| step.1));
    }
}
