//! Answers each kind of search by combining the breadth-first and depth-first ones.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use hashbrown::HashSet;

use super::Sink;
use super::both_ends::BothEnds;
use super::cycle::Cycles;
use super::halves::Halves;
use super::levels::Predecessors;
use super::trail::{Advance, STRIDE, Trail};
use crate::Direction;
use crate::paths::builder::{PathSearch, Request};
use crate::paths::graph::{Graph, NO_PATH, Neighbors, Node};

/// Searches from one start node after another, with the same scratch space.
///
/// A shortest path is a trail, so breadth-first search settles every node that is at least `min` hops away. A nearer
/// node needs a detour: a trail of `min` hops, then a shortest path that avoids that trail's relationships.
pub(in crate::paths) struct Searcher<'g, G> {
    graph: &'g G,
    search: PathSearch,
    counts: bool,
    min: usize,
    max: usize,
    end_tables: Option<&'g [u32]>,
    predecessors: Predecessors,
    sides: BothEnds<'g, G>,
    trail: Trail<'g, G>,
    cycles: Cycles<'g, G>,
    /// None if the steps must be in some order.
    halves: Option<Halves<'g, G>>,
    memory: MemoryReservation,
}

/// Up to this many nodes, one search from both ends for each is taken to cost less than one search for all.
const FEW_TARGETS: usize = 16;
/// Trails up to this long meet in the middle. Nothing prunes their halves, so longer ones would have too many.
const LONGEST_HALVED: usize = 6;

impl<'g, G: Graph> Searcher<'g, G> {
    pub fn new(graph: &'g G, request: &'g Request, wants_paths: bool, memory: MemoryReservation) -> Self {
        let predecessors = match request.search {
            PathSearch::AllShortest => Predecessors::All,
            PathSearch::Shortest if wants_paths => Predecessors::First,
            _ => Predecessors::None,
        };
        Self {
            graph,
            search: request.search,
            counts: request.counts,
            min: request.min,
            max: request.max.unwrap_or(usize::MAX),
            end_tables: request.end_tables.as_deref(),
            predecessors,
            sides: BothEnds::new(graph, predecessors, &memory),
            trail: Trail::new(graph, request.order, &memory),
            cycles: Cycles::new(graph, &memory),
            halves: request.order.is_none().then(|| Halves::new(graph, &memory)),
            memory,
        }
    }

    /// Gives `sink` the paths from `start` to `target`, or to any node.
    pub async fn run(&mut self, start: Node, target: Option<Node>, sink: &mut impl Sink) -> Result<()> {
        if self.min > self.max || target.is_some_and(|target| !self.may_end_at(target)) {
            return Ok(());
        }
        // Most starts in a forest are leaves.
        if Neighbors::new(self.graph, start, Direction::Forward).next().is_none() {
            self.trail.start(start, 0);
            let has_path = self.min == 0 && target.map_or_else(|| self.may_end_at(start), |target| target == start);
            if has_path && sink.push(start, self.counts.into(), &self.trail.path) {
                sink.pause().await?;
            }
            return Ok(());
        }
        match (self.search, target) {
            _ if self.counts => self.count_trails(start, sink).await,
            (PathSearch::Trails | PathSearch::TrailsByLength, _) => self.trails(start, target, sink).await,
            (_, Some(target)) => self.shortest_between(start, target, sink).await,
            (_, None) => self.shortest_from(start, sink).await,
        }
    }

    #[inline]
    fn may_end_at(&self, node: Node) -> bool {
        self.end_tables.is_none_or(|tables| tables.contains(&self.graph.table(node)))
    }

    async fn trails(&mut self, start: Node, target: Option<Node>, sink: &mut impl Sink) -> Result<()> {
        let mut max = self.max;
        let mut least = self.min;
        if let Some(target) = target {
            let Some(distance) = self.sides.distance((start, target), max, &NO_PATH, sink).await? else {
                return Ok(());
            };
            least = least.max(distance);
            if start == target && max > 0 && self.cycles.shortest(start, max, sink).await?.is_none() {
                max = 0;
            }
            // Where hardly a detour fits, the distances to the target prune better than halves do.
            if let Some(halves) = &mut self.halves
                && self.search == PathSearch::Trails
                && (3..=LONGEST_HALVED).contains(&max)
                && (max <= 4 || distance + 2 <= max)
                && halves.list((start, target), max / 2, sink).await?
            {
                return halves.join(&mut self.trail, start, (least, max), sink).await;
            }
        }
        if self.search == PathSearch::Trails {
            return self.trails_within(start, target, least, max, sink).await;
        }
        let mut next = Some(least);
        while let Some(length) = next.filter(|&length| length <= max) {
            self.trails_within(start, target, length, length, sink).await?;
            next = self.trail.next_limit;
        }
        Ok(())
    }

    /// Lists the trails that are one step short of the longest, and counts their last steps from the degrees.
    async fn count_trails(&mut self, start: Node, sink: &mut impl Sink) -> Result<()> {
        self.trail.start(start, self.max.saturating_sub(1));
        let (mut step, mut count) = (Advance::Arrived, 0);
        loop {
            match step {
                Advance::Arrived => {
                    let (end, length) = (self.trail.end(), self.trail.length());
                    count += usize::from(length >= self.min && self.may_end_at(end));
                    for lane in self.graph.lanes(end, Direction::Forward).filter(|_| length + 1 == self.max) {
                        let lane = self.graph.run(end, lane);
                        // A lane leads into one table.
                        if lane.rows.first().is_some_and(|row| self.may_end_at(lane.base + row)) {
                            count += self.trail.extensions(lane);
                        }
                    }
                }
                Advance::Tired => self.trail.rest(sink).await?,
                Advance::Done if count == 0 => return Ok(()),
                Advance::Done => return sink.emit_end(start, count).await,
            }
            step = self.trail.advance(|_| Some(0));
        }
    }

    async fn trails_within(
        &mut self,
        start: Node,
        target: Option<Node>,
        min: usize,
        max: usize,
        sink: &mut impl Sink,
    ) -> Result<()> {
        self.trail.start(start, max);
        let mut step = Advance::Arrived;
        let mut credit = 0;
        loop {
            match step {
                Advance::Arrived => {
                    let (end, length) = (self.trail.end(), self.trail.length());
                    let is_wanted = length >= min && target.map_or_else(|| self.may_end_at(end), |node| node == end);
                    if is_wanted && sink.push(end, length, &self.trail.path) {
                        sink.pause().await?;
                    }
                }
                Advance::Tired => {
                    self.trail.rest(sink).await?;
                    // Distances to the target prune the search. They get as much work as the search itself has had.
                    credit += STRIDE;
                    let near = &mut self.sides.backward;
                    while target.is_some()
                        && near.depth() + 1 < max
                        && !near.is_exhausted()
                        && near.next_work() <= credit
                    {
                        credit -= near.next_work();
                        near.grow(&NO_PATH, sink).await?;
                    }
                }
                Advance::Done => return Ok(()),
            }
            step = match target {
                Some(_) => self.trail.advance(|node| self.sides.backward.least_distance(node)),
                None => self.trail.advance(|_| Some(0)),
            };
        }
    }

    async fn shortest_from(&mut self, start: Node, sink: &mut impl Sink) -> Result<()> {
        self.sides.forward.start(start, &NO_PATH)?;
        let mut near_count = 0;
        for depth in 0..=self.max {
            if self.sides.forward.depth() < depth {
                self.sides.forward.grow(&NO_PATH, sink).await?;
            }
            let level = self.sides.forward.level(depth);
            if level.is_empty() {
                break;
            } else if depth < self.min {
                near_count = level.end;
                continue;
            }
            for index in level {
                let node = self.sides.forward.nodes()[index];
                if !self.may_end_at(node) {
                    if sink.spend(1) {
                        sink.pause().await?;
                    }
                } else if self.predecessors != Predecessors::None {
                    self.sides.emit_through(&NO_PATH, index, None, depth, sink).await?;
                } else if sink.push(node, depth, &NO_PATH) {
                    sink.pause().await?;
                }
            }
        }
        // The start comes first, and is no end unless some edge leads back to it.
        let first = usize::from(!self.sides.forward.returns);
        let near = self.sides.forward.nodes().get(first..near_count).unwrap_or_default();
        let near: Vec<Node> = near.iter().copied().filter(|&node| self.may_end_at(node)).collect();
        if near.is_empty() {
            return Ok(());
        }
        self.memory.try_resize(near.len() * 4 * size_of::<Node>())?;
        if self.search == PathSearch::Ends && self.min > 1 {
            return self.ends_of_detours(start, near.into_iter().collect(), sink).await;
        }
        for target in near {
            self.shortest_between(start, target, sink).await?;
        }
        Ok(())
    }

    async fn shortest_between(&mut self, start: Node, target: Node, sink: &mut impl Sink) -> Result<()> {
        let needs_cycle = start == target && self.min > 0;
        let least = if needs_cycle {
            self.cycles.shortest(start, self.max, sink).await?
        } else {
            self.sides.distance((start, target), self.max, &NO_PATH, sink).await?
        };
        let rest = match least {
            None => return Ok(()),
            Some(length) if length >= self.min && !needs_cycle => {
                return self.sides.emit_between(&NO_PATH, length, sink).await;
            }
            Some(length) if length >= self.min && self.predecessors == Predecessors::None => {
                return sink.emit_end(target, length).await;
            }
            Some(length) if length >= self.min => Some(length - self.min),
            Some(_) if self.search == PathSearch::Ends => Some(self.max - self.min),
            Some(_) => self.least_rest_of_detour(start, target, sink).await?,
        };
        let Some(rest) = rest else { return Ok(()) };
        self.trail.start(start, self.min);
        while self.trail.next_full(sink).await? {
            let prefix = &self.trail.path;
            if let Some(distance) = self.sides.distance((self.trail.end(), target), rest, prefix, sink).await? {
                self.sides.emit_between(prefix, distance, sink).await?;
                if self.search != PathSearch::AllShortest {
                    break;
                }
            }
        }
        Ok(())
    }

    /// By how many hops the shortest trail of at least `min` hops exceeds `min`.
    async fn least_rest_of_detour(&mut self, start: Node, target: Node, sink: &mut impl Sink) -> Result<Option<usize>> {
        let mut best = None;
        self.trail.start(start, self.min);
        while best != Some(0) && self.trail.next_full(sink).await? {
            let limit = best.map_or(self.max - self.min, |best| best - 1);
            best = self.sides.distance((self.trail.end(), target), limit, &self.trail.path, sink).await?.or(best);
        }
        Ok(best)
    }

    async fn ends_of_detours(&mut self, start: Node, mut pending: HashSet<Node>, sink: &mut impl Sink) -> Result<()> {
        let rest = self.max - self.min;
        self.trail.start(start, self.min);
        while !pending.is_empty() && self.trail.next_full(sink).await? {
            let (from, prefix) = (self.trail.end(), &self.trail.path);
            if rest > 1 && pending.len() <= FEW_TARGETS {
                pending.shrink_to(FEW_TARGETS);
                for target in pending.iter().copied().collect::<Vec<_>>() {
                    if self.sides.distance((from, target), rest, prefix, sink).await?.is_some() {
                        pending.remove(&target);
                        sink.emit_end(target, 0).await?;
                    }
                }
                continue;
            }
            let levels = &mut self.sides.forward;
            levels.start(from, prefix)?;
            loop {
                for &node in &levels.nodes()[levels.level(levels.depth())] {
                    let must_pause = if pending.remove(&node) { sink.push(node, 0, &NO_PATH) } else { sink.spend(1) };
                    if must_pause {
                        sink.pause().await?;
                    }
                }
                if levels.depth() == rest || levels.is_exhausted() || pending.is_empty() {
                    break;
                }
                levels.grow(prefix, sink).await?;
            }
        }
        Ok(())
    }
}
