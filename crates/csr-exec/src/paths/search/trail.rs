//! Depth-first listing of trails.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use hashbrown::HashSet;

use super::Sink;
use crate::Direction;
use crate::paths::builder::StepOrder;
use crate::paths::graph::{Adjacent, Edge, Graph, Neighbors, Node, Path};

/// A cursor over the trails from one node, up to some length.
pub(super) struct Trail<'g, G> {
    graph: &'g G,
    direction: Direction,
    pub path: Path,
    /// The untried neighbours of the path's nodes. The last node has none until the cursor moves on from it.
    frames: Vec<Neighbors<'g, G>>,
    /// The relationships after the first [`SHALLOW`].
    deep: HashSet<u64>,
    order: Option<StepOrder>,
    limit: usize,
    /// The least limit that might admit a trail that this one does not.
    pub next_limit: Option<usize>,
    work: usize,
    memory: MemoryReservation,
}

pub(super) enum Advance {
    /// The path is a new trail.
    Arrived,
    /// [`STRIDE`] edges were tried: call [`Trail::rest`].
    Tired,
    Done,
}

/// Up to this depth, comparing nodes is faster than hashing, and reads hardly any relationship ids.
const SHALLOW: usize = 24;
pub(super) const STRIDE: usize = 512;

impl<'g, G: Graph> Trail<'g, G> {
    pub fn new(graph: &'g G, order: Option<StepOrder>, memory: &MemoryReservation) -> Self {
        Self {
            graph,
            direction: Direction::Forward,
            path: Path::default(),
            frames: Vec::new(),
            deep: HashSet::new(),
            order,
            limit: 0,
            next_limit: None,
            work: 0,
            memory: memory.new_empty(),
        }
    }

    /// A cursor that walks against the hops.
    pub fn backward(self) -> Self {
        Self { direction: Direction::Backward, ..self }
    }

    /// Puts the cursor on the empty trail at `start`.
    pub fn start(&mut self, start: Node, limit: usize) {
        self.path.nodes.clear();
        self.path.nodes.push(start);
        self.path.edges.clear();
        self.frames.clear();
        self.deep.clear();
        (self.limit, self.next_limit) = (limit, None);
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.path.edges.len()
    }

    #[inline]
    pub fn end(&self) -> Node {
        self.path.nodes[self.length()]
    }

    /// Moves on to the next trail. `least_rest` bounds the hops still needed from a node; none rules the node out.
    #[inline]
    pub fn advance(&mut self, least_rest: impl Fn(Node) -> Option<usize>) -> Advance {
        if self.frames.len() == self.length() {
            if self.length() < self.limit {
                self.frames.push(Neighbors::new(self.graph, self.end(), self.direction));
            } else {
                self.next_limit = Some(self.limit + 1);
                self.retreat();
            }
        }
        while let Some(frame) = self.frames.last_mut() {
            if self.work >= STRIDE {
                return Advance::Tired;
            }
            self.work += 1;
            let Some((node, edge)) = frame.next() else {
                self.frames.pop();
                self.retreat();
                continue;
            };
            let Some(rest) = least_rest(node).filter(|_| self.is_in_order(edge) && !self.repeats(node, edge)) else {
                continue;
            };
            let least = self.length() + 1 + rest;
            if least > self.limit {
                self.next_limit = Some(self.next_limit.map_or(least, |known| known.min(least)));
                continue;
            }
            if self.length() >= SHALLOW {
                self.deep.insert(self.graph.relationship(edge));
            }
            self.path.nodes.push(node);
            self.path.edges.push(edge);
            return Advance::Arrived;
        }
        Advance::Done
    }

    /// Moves on to the next trail that is as long as the limit, which is not 0.
    pub async fn next_full(&mut self, sink: &mut impl Sink) -> Result<bool> {
        loop {
            match self.advance(|_| Some(0)) {
                Advance::Arrived if self.length() == self.limit => return Ok(true),
                Advance::Arrived => {}
                Advance::Tired => self.rest(sink).await?,
                Advance::Done => return Ok(false),
            }
        }
    }

    pub async fn rest(&mut self, sink: &mut impl Sink) -> Result<()> {
        let step_bytes = size_of::<(Neighbors<'g, G>, Node, Edge, u64)>();
        self.memory.try_resize(self.frames.capacity() * step_bytes)?;
        if sink.spend(std::mem::take(&mut self.work)) {
            sink.pause().await?;
        }
        Ok(())
    }

    #[inline]
    fn retreat(&mut self) {
        if let Some(edge) = self.path.edges.pop() {
            self.path.nodes.pop();
            if self.length() >= SHALLOW {
                self.deep.remove(&self.graph.relationship(edge));
            }
        }
    }

    #[inline]
    fn is_in_order(&self, edge: Edge) -> bool {
        let (Some(order), Some(&last)) = (self.order, self.path.edges.last()) else { return true };
        let Some((before, key)) = self.graph.key(last).zip(self.graph.key(edge)) else { return true };
        if before == key { !order.strictly } else { (before < key) == order.rises }
    }

    /// How many trails go one step further than this one, over this lane of its end. The lane's lists must be sorted.
    #[inline]
    pub fn extensions(&self, lane: Adjacent<'_>) -> usize {
        let (graph, end) = (self.graph, self.end());
        let is_in_lane = |&(ends, &used): &(&[Node], &Edge)| {
            let other = if ends[1] == end { Some(ends[0]) } else { (ends[0] == end).then_some(ends[1]) };
            let Some(row) = other.and_then(|other| other.checked_sub(lane.base)) else { return false };
            let parallels = (lane.rows.partition_point(|&other| other < row)..lane.rows.len())
                .take_while(|&at| lane.rows[at] == row);
            parallels.into_iter().any(|at| graph.relationship(lane.edge(at)) == graph.relationship(used))
        };
        lane.rows.len() - self.path.nodes.windows(2).zip(&self.path.edges).filter(is_in_lane).count()
    }

    #[inline]
    fn repeats(&self, to: Node, edge: Edge) -> bool {
        let (graph, from) = (self.graph, self.end());
        let is_same = |(ends, &used): (&[Node], &Edge)| {
            (ends == [to, from] || ends == [from, to]) && graph.relationship(used) == graph.relationship(edge)
        };
        self.path.nodes.windows(2).zip(&self.path.edges).take(SHALLOW).any(is_same)
            || (self.length() > SHALLOW && self.deep.contains(&graph.relationship(edge)))
    }
}
