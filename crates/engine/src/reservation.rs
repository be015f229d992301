//! Lets a front end count its own buffers towards a graph's memory limit.

use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};

use crate::{Graph, Result};

/// Bytes of a graph's memory limit, which return to it when this is dropped.
#[derive(Debug)]
pub struct Reservation(MemoryReservation);

impl Reservation {
    /// One of no bytes yet. An error names the `purpose`.
    pub fn new(graph: &Graph, purpose: &str) -> Self {
        Self(MemoryConsumer::new(purpose).register(graph.snapshot().setup.sessions.memory_pool()))
    }

    /// If the limit has no room, it keeps its size.
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        Ok(self.0.try_resize(bytes)?)
    }
}
