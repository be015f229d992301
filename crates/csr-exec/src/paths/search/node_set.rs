//! A set of nodes that costs nothing to clear.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;
use parking_lot::Mutex;

use crate::paths::graph::Node;

/// Nodes in the order of their insertion. It must be cleared before its first use.
pub(super) struct NodeSet {
    node_count: usize,
    stamps: Stamps,
    members: Vec<Node>,
    memory: MemoryReservation,
}

/// A member's cell holds `base` plus its index. Every other cell is below `base`.
#[derive(Default)]
struct Stamps {
    cells: Vec<u32>,
    base: u32,
}

/// Stamps outlive their query, so that a small search does not pay for the size of the graph.
static SPARE: Mutex<Vec<Stamps>> = Mutex::new(Vec::new());
const MOST_SPARE: usize = 16;

impl NodeSet {
    pub fn new(node_count: usize, memory: &MemoryReservation) -> Self {
        Self { node_count, stamps: Stamps::default(), members: Vec::new(), memory: memory.new_empty() }
    }

    #[inline]
    pub fn clear(&mut self) -> Result<()> {
        if self.stamps.cells.is_empty() {
            self.reserve(0)?;
            let spare = SPARE.lock().pop().filter(|spare| spare.cells.len() >= self.node_count);
            self.stamps = spare.unwrap_or_else(|| Stamps { cells: vec![0; self.node_count], base: 1 });
        }
        self.forget_members();
        if self.stamps.base as usize + self.node_count > u32::MAX as usize {
            self.stamps.cells.fill(0);
            self.stamps.base = 1;
        }
        Ok(())
    }

    fn forget_members(&mut self) {
        self.stamps.base += self.members.len() as u32;
        self.members.clear();
    }

    #[inline]
    pub fn index_of(&self, node: Node) -> Option<usize> {
        self.stamps.cells[node as usize].checked_sub(self.stamps.base).map(|index| index as usize)
    }

    /// Adds a new node, or gives the index of a member.
    #[inline]
    pub fn insert(&mut self, node: Node) -> Option<usize> {
        let cell = &mut self.stamps.cells[node as usize];
        if *cell >= self.stamps.base {
            return Some((*cell - self.stamps.base) as usize);
        }
        *cell = self.stamps.base + self.members.len() as u32;
        self.members.push(node);
        None
    }

    #[inline]
    pub fn members(&self) -> &[Node] {
        &self.members
    }

    /// Reserves the set's memory and `extra` bytes that its owner holds.
    #[inline]
    pub fn reserve(&mut self, extra: usize) -> Result<()> {
        let bytes = (self.node_count + self.members.capacity()) * size_of::<u32>() + extra;
        if bytes > self.memory.size() { self.memory.try_resize(bytes + SLACK) } else { Ok(()) }
    }
}

/// Spares a small search most of its calls to the memory pool.
const SLACK: usize = 4096;

impl Drop for NodeSet {
    fn drop(&mut self) {
        if !self.stamps.cells.is_empty() {
            self.forget_members();
            let mut spare = SPARE.lock();
            if spare.len() < MOST_SPARE {
                spare.push(std::mem::take(&mut self.stamps));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, UnboundedMemoryPool};

    use super::*;

    #[test]
    fn stays_right_when_the_stamps_run_out() -> Result<()> {
        let pool: Arc<dyn MemoryPool> = Arc::new(UnboundedMemoryPool::default());
        let mut set = NodeSet::new(4, &MemoryConsumer::new("test").register(&pool));
        set.stamps = Stamps { cells: vec![0; 4], base: u32::MAX - 9 };
        for _ in 0..8 {
            set.clear()?;
            assert_eq!([3, 1, 3, 1].map(|node| set.insert(node)), [None, None, Some(0), Some(1)]);
            assert_eq!(set.index_of(0), None);
        }
        Ok(())
    }
}
