//! The time and the memory that a procedure may use.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_cypher_slot::{ExecutionSlot, Interrupted};

/// Memory that is given back when this is dropped.
pub(crate) type Held = MemoryReservation;

/// Clones are the same budget.
#[derive(Clone)]
pub(crate) struct Budget {
    slot: Option<ExecutionSlot>,
    is_stopped: Arc<AtomicBool>,
    memory: Arc<MemoryReservation>,
}

impl Budget {
    /// A message about memory names `consumer`.
    pub fn new(consumer: &str, task: &TaskContext) -> Self {
        Self {
            slot: ExecutionSlot::of(task.session_config().options()).cloned(),
            is_stopped: Arc::default(),
            memory: Arc::new(MemoryConsumer::new(consumer).register(task.memory_pool())),
        }
    }

    /// Fails past the deadline, or once nobody waits for the result.
    pub fn check(&self) -> Result<()> {
        if self.is_stopped.load(Ordering::Relaxed) {
            return Err(Interrupted::Cancelled.into());
        }
        self.slot.as_ref().map_or(Ok(()), ExecutionSlot::check)
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn reserve(&self, bytes: usize) -> Result<Held> {
        let held = self.memory.new_empty();
        if bytes > 0 {
            held.try_grow(bytes)?;
        }
        Ok(held)
    }

    pub fn warn(&self, message: String) {
        // The slot of work that was stopped may serve another execution by now.
        if let Some(slot) = self.slot.as_ref().filter(|_| !self.is_stopped.load(Ordering::Relaxed)) {
            slot.warn(message);
        }
    }
}
