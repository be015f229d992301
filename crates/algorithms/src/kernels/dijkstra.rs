//! Dijkstra's search, a step at a time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::hash::{BuildHasherDefault, Hasher};

use super::{Lists, NONE, Relationship};

/// The cheapest known way to a node.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub cost: f64,
    pub previous: u32,
    pub relationship: Relationship,
    pub weight: f64,
}

/// Dijkstra's search from one end. Its labels are hashed, so that a short search costs nothing for each node of the graph.
pub(super) struct Side<'a> {
    pub lists: &'a Lists,
    pub labels: HashMap<u32, Label, ByNode>,
    /// Costs are not negative, so they order as their bits do.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    pub work: usize,
}

impl<'a> Side<'a> {
    pub fn new(lists: &'a Lists, end: u32) -> Self {
        let mut side = Self { lists, labels: HashMap::default(), queue: BinaryHeap::new(), work: 0 };
        side.lower(end, Label { cost: 0.0, previous: NONE, relationship: (0, 0), weight: 0.0 });
        side
    }

    pub fn least(&self) -> f64 {
        self.queue.peek().map_or(f64::INFINITY, |Reverse((cost, _))| f64::from_bits(*cost))
    }

    /// The first in the queue, unless a cheaper way to it has been found since.
    pub fn settle(&mut self) -> Option<(f64, u32)> {
        let Reverse((cost, node)) = self.queue.pop()?;
        (self.labels[&node].cost.to_bits() == cost).then_some((f64::from_bits(cost), node))
    }

    /// Whether `label` is cheaper than the node's, which it then replaces.
    pub fn lower(&mut self, node: u32, label: Label) -> bool {
        let known = self.labels.entry(node).or_insert(Label { cost: f64::INFINITY, ..label });
        let is_cheaper = label.cost < known.cost;
        if is_cheaper {
            *known = label;
            self.queue.push(Reverse((label.cost.to_bits(), node)));
        }
        is_cheaper
    }

    pub fn steps_back(&self, node: u32) -> Vec<Label> {
        let labels = std::iter::successors(self.labels.get(&node), |label| self.labels.get(&label.previous));
        labels.filter(|label| label.previous != NONE).copied().collect()
    }

    pub fn bytes(&self) -> usize {
        self.labels.capacity() * (size_of::<(u32, Label)>() + 8) + self.queue.capacity() * size_of::<(u64, u32)>()
    }
}

pub(super) type ByNode = BuildHasherDefault<NodeHasher>;

/// Fibonacci hashing, which is enough for row numbers.
#[derive(Default)]
pub(super) struct NodeHasher(u64);

impl Hasher for NodeHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u32(byte.into()));
    }

    fn write_u32(&mut self, node: u32) {
        self.0 = (self.0 ^ u64::from(node)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0 ^ (self.0 >> 32)
    }
}
