//! Answers each kind of search by iterative deepening, with the distances from the start as its lower bounds.
//!
//! A path to a known end is walked backward from that end. Those distances ignore which relationships it has used, so it
//! can stray into a part of the graph that has no way back, and whose trails are countless. A walk that finds nothing
//! for a while is therefore *probed*: a breadth-first search without the used relationships shows where it went wrong.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::STRIDE;
use super::automaton::FIRST;
use super::distances::Distances;
use super::graph::{Product, Vertex};
use super::operator::PatternRequest;
use super::output::Output;
use super::walk::{Advance, Walk};
use crate::Direction;
use crate::paths::PathSearch;
use crate::paths::ids::Id;

/// Searches from one start node after another, with the same scratch space.
pub(super) struct Searcher<'g> {
    product: &'g Product,
    request: &'g PatternRequest,
    min: usize,
    max: usize,
    /// Where `distances` are from, which rows with the same start share.
    start: Option<Id<'g>>,
    distances: Distances<'g>,
    walk: Walk<'g>,
    probe: Distances<'g>,
    /// The moves tried since the last path or probe.
    idle: usize,
    /// How many moves may be idle, and how many a probe may try. It doubles when a probe needs more.
    patience: usize,
    memory: &'g MemoryReservation,
}

const FIRST_PATIENCE: usize = 4 * STRIDE;

impl<'g> Searcher<'g> {
    pub fn new(product: &'g Product, request: &'g PatternRequest, memory: &'g MemoryReservation) -> Self {
        let PatternRequest { paths, repeats_relationships, .. } = request;
        let lists_all = matches!(paths.search, PathSearch::Trails | PathSearch::TrailsByLength);
        let direction =
            if lists_all && paths.bound_target.is_none() { Direction::Forward } else { Direction::Backward };
        Self {
            product,
            request,
            min: paths.min.max(product.automaton.min),
            max: paths.max.unwrap_or(usize::MAX).min(product.automaton.max),
            start: None,
            distances: Distances::new(product, Direction::Forward),
            walk: Walk::new(product, direction, *repeats_relationships),
            probe: Distances::new(product, Direction::Backward),
            idle: 0,
            patience: FIRST_PATIENCE,
            memory,
        }
    }

    /// Gives `output` the paths from `start` to `target`, or to any node.
    pub async fn run(&mut self, start: Id<'g>, target: Option<Id<'g>>, output: &mut Output<'g>) -> Result<()> {
        if self.min > self.max || self.request.count == 0 {
            return Ok(());
        }
        if self.walk.direction == Direction::Forward {
            return self.deepen((start, FIRST), None, output).await;
        }
        if self.start.replace(start) != Some(start) {
            self.distances.start((start, FIRST), self.max);
        }
        if let Some(target) = target {
            return self.between(start, target, output).await;
        }
        let mut next = 0;
        loop {
            if let Some(&end) = self.distances.ends.get(next) {
                next += 1;
                self.between(start, end, output).await?;
                self.rest(1, output).await?;
            } else if self.distances.is_exhausted() {
                return Ok(());
            } else {
                let work = self.distances.grow();
                self.rest(work, output).await?;
            }
        }
    }

    fn may_end_at(&self, node: Id<'_>) -> bool {
        self.request.paths.end_tables.as_ref().is_none_or(|tables| tables.contains(&node.table()))
    }

    async fn between(&mut self, start: Id<'g>, end: Id<'g>, output: &mut Output<'g>) -> Result<()> {
        if !self.may_end_at(end) {
            return Ok(());
        }
        self.deepen((end, self.product.automaton.last), Some((start, FIRST)), output).await
    }

    /// Lists the wanted paths from `origin` to `goal`, or without one to the last state.
    async fn deepen(&mut self, origin: Vertex<'g>, goal: Option<Vertex<'g>>, output: &mut Output<'g>) -> Result<()> {
        (self.idle, self.patience) = (0, FIRST_PATIENCE);
        let (search, mut wanted) = (self.request.paths.search, self.request.count);
        let mut next = Some(self.min);
        while let Some(mut least) = next {
            if goal.is_some() {
                let Some(distance) = self.distances.least(origin) else { break };
                least = least.max(distance);
            }
            if least > self.max {
                break;
            }
            let lengths = (least, if search == PathSearch::Trails { self.max } else { least });
            let counts_paths = matches!(search, PathSearch::Shortest | PathSearch::Ends);
            let found =
                self.list(origin, goal, lengths, if counts_paths { wanted } else { usize::MAX }, output).await?;
            match search {
                PathSearch::Trails => break,
                PathSearch::TrailsByLength => {}
                PathSearch::AllShortest => wanted -= found.min(1),
                PathSearch::Shortest | PathSearch::Ends => wanted -= found,
            }
            next = self.walk.next_limit.filter(|_| wanted > 0);
        }
        Ok(())
    }

    /// Lists up to `most` paths whose lengths are within these bounds, and returns how many.
    async fn list(
        &mut self,
        origin: Vertex<'g>,
        goal: Option<Vertex<'g>>,
        (least, limit): (usize, usize),
        most: usize,
        output: &mut Output<'g>,
    ) -> Result<usize> {
        let (mut step, mut found) = (self.walk.start(origin, limit), 0);
        loop {
            match step {
                Advance::Arrived(vertex) => {
                    let is_last = || vertex.1 == self.product.automaton.last && self.may_end_at(vertex.0);
                    if self.walk.relationships.len() >= least && goal.map_or_else(is_last, |goal| goal == vertex) {
                        (found, self.idle) = (found + 1, 0);
                        if output.push(&self.walk) {
                            output.hand_over(false).await?;
                        }
                        if found == most {
                            return Ok(found);
                        }
                    }
                }
                Advance::Tired => {
                    let mut work = std::mem::take(&mut self.walk.work);
                    self.idle += work;
                    // The distances get as much work as the walk has had, so the two meet in the middle.
                    work += if goal.is_some() { self.distances.grow() } else { 0 };
                    self.rest(work, output).await?;
                    if let Some(goal) = goal.filter(|_| self.idle >= self.patience) {
                        self.leave_dead_end(goal, limit, output).await?;
                    }
                }
                Advance::Done => return Ok(found),
            }
            step = match goal {
                Some(_) => self.walk.advance(|vertex| self.distances.least(vertex)),
                None => self.walk.advance(|_| Some(0)),
            };
        }
    }

    /// Takes the walk back to before the first of its vertices from which `goal` cannot be reached within `limit`.
    async fn leave_dead_end(&mut self, goal: Vertex<'g>, limit: usize, output: &mut Output<'g>) -> Result<()> {
        self.idle = 0;
        if self.request.repeats_relationships {
            return Ok(());
        }
        // The frames before `open` may still lead there, and those from `closed` on cannot. The last is tried first.
        let (mut open, mut closed, mut least) = (0, self.walk.frames.len(), None);
        let (mut depth, mut needs_patience) = (closed.saturating_sub(1), false);
        while open < closed {
            let (vertex, length) = (self.walk.frames[depth].vertex, self.walk.frames[depth].length);
            self.probe.avoided.clear();
            self.probe.avoided.extend(self.walk.relationships[..length].iter().copied());
            self.probe.start(vertex, self.max - length);
            self.rest(length, output).await?;
            let mut spent = 0;
            while !self.probe.is_settled(goal) && spent < self.patience {
                let work = self.probe.grow();
                spent += work;
                self.rest(work, output).await?;
            }
            needs_patience |= !self.probe.is_settled(goal);
            match self.probe.least(goal).map(|rest| length + rest) {
                Some(total) if total <= limit => open = depth + 1,
                total => (closed, least) = (depth, total),
            }
            depth = open.midpoint(closed);
        }
        self.walk.cut(closed, least);
        self.patience = self.patience.saturating_mul(if needs_patience { 2 } else { 1 });
        Ok(())
    }

    /// Accounts for memory and work.
    async fn rest(&mut self, work: usize, output: &mut Output<'g>) -> Result<()> {
        let bytes = self.distances.bytes() + self.probe.bytes() + self.walk.bytes();
        if bytes > self.memory.size() {
            self.memory.try_resize(bytes)?;
        }
        if output.spend(work) { output.hand_over(false).await } else { Ok(()) }
    }
}
