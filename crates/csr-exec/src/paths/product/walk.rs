//! Depth-first listing of the paths in the product.

use hashbrown::HashSet;

use super::STRIDE;
use super::graph::{Move, Moves, Product, Vertex};
use crate::Direction;
use crate::paths::ids::Id;

/// A cursor over the paths from one vertex, up to some length.
pub(super) struct Walk<'g> {
    product: &'g Product,
    pub direction: Direction,
    repeats_relationships: bool,
    /// As they were walked, like the next two.
    pub nodes: Vec<Id<'g>>,
    pub relationships: Vec<Id<'g>>,
    /// The segment of each relationship.
    pub segments: Vec<usize>,
    /// The relationships after the first [`SHALLOW`].
    deep: HashSet<Id<'g>>,
    pub frames: Vec<Frame<'g>>,
    limit: usize,
    /// Once it is done: the least limit that might admit a path that this one does not.
    pub next_limit: Option<usize>,
    /// The moves tried since this was last taken.
    pub work: usize,
}

/// A vertex of the current path.
pub(super) struct Frame<'g> {
    pub vertex: Vertex<'g>,
    /// The hops up to it.
    pub length: usize,
    untried: Moves<'g>,
    /// As [`Walk::next_limit`], for the paths that went on from here.
    next_limit: Option<usize>,
}

pub(super) enum Advance<'g> {
    /// The path is a new one, and ends here.
    Arrived(Vertex<'g>),
    /// [`STRIDE`] moves were tried: take [`Walk::work`].
    Tired,
    Done,
}

/// Up to this depth, comparing relationships is faster than hashing them.
const SHALLOW: usize = 16;

impl<'g> Walk<'g> {
    pub fn new(product: &'g Product, direction: Direction, repeats_relationships: bool) -> Self {
        let (nodes, relationships, segments, deep, frames) = Default::default();
        let (limit, next_limit, work) = (0, None, 0);
        Self {
            product,
            direction,
            repeats_relationships,
            nodes,
            relationships,
            segments,
            deep,
            frames,
            limit,
            next_limit,
            work,
        }
    }

    /// Puts the cursor on the empty path at `origin`.
    pub fn start(&mut self, origin: Vertex<'g>, limit: usize) -> Advance<'g> {
        self.cut(0, None);
        self.nodes.clear();
        self.nodes.push(origin.0);
        (self.limit, self.next_limit) = (limit, None);
        self.work += 1;
        self.enter(origin)
    }

    /// Moves on to the next path. `least_rest` bounds the hops still needed from a vertex; none rules the vertex out.
    #[inline]
    pub fn advance(&mut self, least_rest: impl Fn(Vertex<'g>) -> Option<usize>) -> Advance<'g> {
        while let Some(frame) = self.frames.last_mut() {
            if self.work >= STRIDE {
                return Advance::Tired;
            }
            self.work += 1;
            let Some(next) = frame.untried.next() else {
                let next_limit = frame.next_limit;
                self.cut(self.frames.len() - 1, next_limit);
                continue;
            };
            let Some(rest) = least_rest(next.to).filter(|_| !self.repeats(&next)) else { continue };
            let least = self.relationships.len() + next.transition.width + rest;
            if least > self.limit {
                self.note(Some(least));
                continue;
            }
            for (relationship, node) in next.steps() {
                if self.relationships.len() >= SHALLOW {
                    self.deep.insert(relationship);
                }
                self.relationships.push(relationship);
                self.segments.push(next.transition.segment);
                self.nodes.push(node);
            }
            return self.enter(next.to);
        }
        Advance::Done
    }

    /// Leaves the frames from `depth` on. The paths through them that have not been listed have at least `least` hops.
    #[inline]
    pub fn cut(&mut self, depth: usize, least: Option<usize>) {
        self.frames.truncate(depth);
        let length = self.frames.last().map_or(0, |frame| frame.length);
        for relationship in self.relationships.iter().skip(length.max(SHALLOW)) {
            self.deep.remove(relationship);
        }
        self.relationships.truncate(length);
        self.segments.truncate(length);
        self.nodes.truncate(length + 1);
        self.note(least);
    }

    pub fn bytes(&self) -> usize {
        self.frames.capacity() * size_of::<Frame>()
            + self.nodes.capacity() * size_of::<(Id, Id, usize)>()
            + self.deep.allocation_size()
    }

    #[inline]
    fn enter(&mut self, vertex: Vertex<'g>) -> Advance<'g> {
        let (automaton, length) = (&self.product.automaton, self.relationships.len());
        let (mut transitions, mut next_limit) = (automaton.transitions(vertex.1, self.direction), None);
        if length == self.limit {
            let (tests, hops) = automaton.split_transitions(vertex.1, self.direction);
            (transitions, next_limit) = (tests, hops.first().map(|hop| length + hop.width));
        }
        let untried = Moves::new(self.product, vertex.0, transitions, self.direction);
        self.frames.push(Frame { vertex, length, untried, next_limit });
        Advance::Arrived(vertex)
    }

    /// Notes that a path of at least this length was left out.
    #[inline]
    fn note(&mut self, least: Option<usize>) {
        let known = self.frames.last_mut().map_or(&mut self.next_limit, |frame| &mut frame.next_limit);
        *known = known.iter().copied().chain(least).min();
    }

    #[inline]
    fn repeats(&self, next: &Move<'g>) -> bool {
        let (shallow, later) = self.relationships.split_at(self.relationships.len().min(SHALLOW));
        let is_used = |(taken, _)| shallow.contains(&taken) || !later.is_empty() && self.deep.contains(&taken);
        !self.repeats_relationships && next.steps().any(is_used)
    }
}
