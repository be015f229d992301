//! Lists the trails between two nodes by meeting in the middle: their last hops are listed once, backward from the
//! target, and each trail from the start is joined with those that go on from its end.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use hashbrown::HashMap;

use super::Sink;
use super::trail::{Advance, Trail};
use crate::Direction;
use crate::paths::graph::{Edge, Graph, Neighbors, Node, Path};

pub(super) struct Halves<'g, G> {
    graph: &'g G,
    backward: Trail<'g, G>,
    /// The target and the length of the halves that are listed.
    listed: Option<(Node, usize)>,
    /// The hops of all halves, each half in the order in which it is walked.
    hops: Vec<HalfHop>,
    /// For each half, the one listed before it that starts at the same node.
    earlier: Vec<Option<u32>>,
    last_from: HashMap<Node, u32>,
    memory: MemoryReservation,
}

struct HalfHop {
    edge: Edge,
    relationship: u64,
    to: Node,
}

/// With fewer trails of two hops from the start, a plain search has little to do.
const LEAST_TRAILS: usize = 32;
/// The halves may be so many times as many as those trails, or listing them could cost more than it saves.
const MOST_HALVES_PER_TRAIL: usize = 64;
const MOST_HALVES: usize = 1 << 20;

impl<'g, G: Graph> Halves<'g, G> {
    pub fn new(graph: &'g G, memory: &MemoryReservation) -> Self {
        let (backward, memory) = (Trail::new(graph, None, memory).backward(), memory.new_empty());
        Self { graph, backward, listed: None, hops: Vec::new(), earlier: Vec::new(), last_from: HashMap::new(), memory }
    }

    /// Lists the trails of `length` hops that end at `target`. False if that would not pay, or does not fit in memory.
    pub async fn list(&mut self, (start, target): (Node, Node), length: usize, sink: &mut impl Sink) -> Result<bool> {
        if self.listed == Some((target, length)) {
            return Ok(true);
        }
        let graph = self.graph;
        let degree = |node| graph.lanes(node, Direction::Forward).map(move |lane| graph.run(node, lane).rows.len());
        let neighbours = Neighbors::new(graph, start, Direction::Forward).take(MOST_HALVES / MOST_HALVES_PER_TRAIL);
        let trails: usize = neighbours.flat_map(|(node, _)| degree(node)).sum();
        if trails < LEAST_TRAILS {
            return Ok(false);
        }
        self.listed = None;
        self.hops.clear();
        self.earlier.clear();
        self.last_from.clear();
        self.backward.start(target, length);
        while self.backward.next_full(sink).await? {
            let Path { nodes, edges } = &self.backward.path;
            let hops = edges.iter().zip(nodes).rev();
            self.hops.extend(hops.map(|(&edge, &to)| HalfHop { edge, relationship: graph.relationship(edge), to }));
            self.earlier.push(self.last_from.insert(self.backward.end(), self.earlier.len() as u32));
            let lists =
                self.hops.capacity() * size_of::<HalfHop>() + self.earlier.capacity() * size_of::<Option<u32>>();
            let bytes = lists + self.last_from.allocation_size();
            if self.earlier.len() > MOST_HALVES.min(MOST_HALVES_PER_TRAIL * trails)
                || bytes > self.memory.size() && self.memory.try_resize(bytes).is_err()
            {
                *self = Self::new(graph, &self.memory);
                return Ok(false);
            }
        }
        self.listed = Some((target, length));
        Ok(true)
    }

    /// Gives `sink` the trails of `min` to `max` hops from `start` to the target. The halves are at most half as long.
    pub async fn join(
        &self,
        forward: &mut Trail<'g, G>,
        start: Node,
        (min, max): (usize, usize),
        sink: &mut impl Sink,
    ) -> Result<()> {
        let Some((target, half)) = self.listed else { return Ok(()) };
        let (mut used, mut whole, mut step) = (Vec::new(), Path::default(), Advance::Arrived);
        forward.start(start, max - half);
        loop {
            match step {
                Advance::Arrived => {
                    let (end, length) = (forward.end(), forward.length());
                    if end == target && (min..half).contains(&length) && sink.push(end, length, &forward.path) {
                        sink.pause().await?;
                    }
                    let mut next = self.last_from.get(&end).copied().filter(|_| length + half >= min);
                    if next.is_some() {
                        used.clear();
                        used.extend(forward.path.edges.iter().map(|&edge| self.graph.relationship(edge)));
                    }
                    while let Some(at) = next.map(|at| at as usize) {
                        let hops = &self.hops[at * half..][..half];
                        let is_trail = hops.iter().all(|hop| !used.contains(&hop.relationship));
                        if is_trail && sink.wants_paths() {
                            whole.nodes.clear();
                            whole.nodes.extend(forward.path.nodes.iter().chain(hops.iter().map(|hop| &hop.to)));
                            whole.edges.clear();
                            whole.edges.extend(forward.path.edges.iter().chain(hops.iter().map(|hop| &hop.edge)));
                        }
                        if if is_trail { sink.push(target, length + half, &whole) } else { sink.spend(1) } {
                            sink.pause().await?;
                        }
                        next = self.earlier[at];
                    }
                }
                Advance::Tired => forward.rest(sink).await?,
                Advance::Done => return Ok(()),
            }
            step = forward.advance(|_| Some(0));
        }
    }
}
