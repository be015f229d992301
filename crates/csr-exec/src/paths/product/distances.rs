//! Breadth-first search in the product. It lets relationships repeat, so its distances are lower bounds for trails.

use std::collections::VecDeque;

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::STRIDE;
use super::graph::{Moves, Product, Vertex};
use crate::Direction;
use crate::paths::ids::Id;

/// The hops from one vertex to the others, as far as the search has been grown.
pub(super) struct Distances<'g> {
    product: &'g Product,
    direction: Direction,
    /// The relationships that it must not take.
    pub avoided: HashSet<Id<'g>>,
    /// The nodes that were reached in the last state, nearer ones first.
    pub ends: Vec<Id<'g>>,
    known: HashMap<Vertex<'g>, usize>,
    /// The distance of the vertices that are being expanded. All nearer ones have been.
    level: usize,
    max: usize,
    /// The vertices to expand at `level` and at each greater distance. A move can take several hops.
    buckets: VecDeque<Vec<Vertex<'g>>>,
    expanding: Option<Moves<'g>>,
    reached: Vec<Vertex<'g>>,
}

impl<'g> Distances<'g> {
    pub fn new(product: &'g Product, direction: Direction) -> Self {
        let (avoided, ends, known, buckets, reached) = Default::default();
        Self { product, direction, avoided, ends, known, level: 0, max: 0, buckets, expanding: None, reached }
    }

    /// Starts again at `origin`, for distances up to `max`.
    pub fn start(&mut self, origin: Vertex<'g>, max: usize) {
        // Clearing takes as long as the table is large, so small searches must not inherit that of a large one.
        let used = self.known.len();
        self.known.clear();
        self.known.shrink_to(4 * used);
        self.ends.clear();
        self.buckets.clear();
        (self.level, self.max, self.expanding) = (0, max, None);
        self.reach(origin, 0);
    }

    pub fn is_exhausted(&self) -> bool {
        self.buckets.is_empty()
    }

    /// A lower bound on the distance, or `None` if the vertex is out of reach.
    #[inline]
    pub fn least(&self, vertex: Vertex<'g>) -> Option<usize> {
        let known = self.known.get(&vertex).copied();
        if self.is_exhausted() { known } else { Some(known.unwrap_or(usize::MAX).min(self.level + 1)) }
    }

    /// Whether growing would leave [`least`](Self::least) as it is.
    pub fn is_settled(&self, vertex: Vertex<'g>) -> bool {
        self.is_exhausted() || self.known.get(&vertex).is_some_and(|&distance| distance <= self.level + 1)
    }

    /// Tries about [`STRIDE`] more moves, and returns how many.
    pub fn grow(&mut self) -> usize {
        let mut work = 0;
        while work < STRIDE && !self.is_exhausted() {
            work += 1;
            match self.expanding.as_mut().and_then(Iterator::next) {
                Some(next) => {
                    if self.avoided.is_empty() || !next.steps().any(|(taken, _)| self.avoided.contains(&taken)) {
                        work += self.reach(next.to, self.level + next.transition.width);
                    }
                }
                None => self.take_next_vertex(),
            }
        }
        work
    }

    pub fn bytes(&self) -> usize {
        let waiting: usize = self.buckets.iter().map(Vec::capacity).sum();
        let lists = waiting + self.ends.capacity() + self.reached.capacity();
        self.known.allocation_size() + self.avoided.allocation_size() + lists * size_of::<Vertex>()
    }

    fn take_next_vertex(&mut self) {
        match self.buckets.front_mut().and_then(Vec::pop) {
            // A vertex is listed again when a shorter way to it is found.
            Some(vertex) if self.known.get(&vertex) != Some(&self.level) => {}
            Some((node, state)) => {
                let (_, hops) = self.product.automaton.split_transitions(state, self.direction);
                self.expanding = Some(Moves::new(self.product, node, hops, self.direction));
            }
            None => {
                self.buckets.pop_front();
                self.level += 1;
            }
        }
    }

    /// Notes a way to `vertex`, and to all that follow from it without a hop. Returns how many those are.
    #[inline]
    fn reach(&mut self, vertex: Vertex<'g>, distance: usize) -> usize {
        let (product, mut followers) = (self.product, 0);
        let mut next = (distance <= self.max).then_some(vertex);
        while let Some((node, state)) = next.take().or_else(|| self.reached.pop()) {
            match self.known.entry((node, state)) {
                Entry::Occupied(known) if *known.get() <= distance => continue,
                Entry::Occupied(mut known) => *known.get_mut() = distance,
                Entry::Vacant(unknown) => {
                    unknown.insert(distance);
                    self.ends.extend((state == product.automaton.last).then_some(node));
                }
            }
            let (tests, hops) = product.automaton.split_transitions(state, self.direction);
            self.reached.extend(Moves::new(product, node, tests, self.direction).map(|next| next.to));
            followers += tests.len();
            if !hops.is_empty() && distance < self.max {
                let bucket = distance - self.level;
                self.buckets.resize_with(self.buckets.len().max(bucket + 1), Vec::new);
                self.buckets[bucket].push((node, state));
            }
        }
        followers
    }
}
