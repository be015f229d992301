//! The memory pool of a graph that stands alone.

use std::fmt;

use datafusion::common::{Result, human_readable_size, resources_err};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use parking_lot::Mutex;

/// Like DataFusion's fair pool, but with room kept for small consumers. There, a sort that merges its spilled runs takes
/// all that it can get, and the next partition or query fails for want of a few bytes.
#[derive(Debug)]
pub(super) struct HeadroomPool {
    limit: usize,
    usage: Mutex<Usage>,
}

#[derive(Debug, Default)]
struct Usage {
    total: usize,
    spillable: usize,
    spillers: usize,
}

impl HeadroomPool {
    pub fn new(limit: usize) -> Self {
        Self { limit, usage: Mutex::default() }
    }

    /// Whether a consumer may come to hold `held` bytes by growing by `more`.
    fn admits(&self, usage: &Usage, can_spill: bool, held: usize, more: usize) -> bool {
        let for_large = self.limit - self.limit / 5;
        let total = usage.total.saturating_add(more);
        if can_spill {
            // Spilling takes memory too, so those that can spill share only a part of what is left.
            let left = for_large.saturating_sub(usage.total - usage.spillable) / 4 * 3;
            return total <= self.limit && held <= (left / usage.spillers.max(1)).max(self.limit / 64);
        }
        total <= if held <= self.limit / 8 { self.limit } else { for_large }
    }
}

impl Usage {
    fn add(&mut self, reservation: &MemoryReservation, bytes: usize) {
        self.total += bytes;
        self.spillable += if reservation.consumer().can_spill() { bytes } else { 0 };
    }
}

impl MemoryPool for HeadroomPool {
    fn name(&self) -> &str {
        "headroom"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        if consumer.can_spill() {
            self.usage.lock().spillers += 1;
        }
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        if consumer.can_spill() {
            self.usage.lock().spillers -= 1;
        }
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.usage.lock().add(reservation, bytes);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut usage = self.usage.lock();
        usage.total -= bytes;
        usage.spillable -= if reservation.consumer().can_spill() { bytes } else { 0 };
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let (consumer, held) = (reservation.consumer(), reservation.size().saturating_add(bytes));
        let mut usage = self.usage.lock();
        if self.admits(&usage, consumer.can_spill(), held, bytes) {
            usage.add(reservation, bytes);
            return Ok(());
        }
        let [more, used, limit] = [bytes, usage.total, self.limit].map(human_readable_size);
        resources_err!("{} needs {more} more, with {used} of {limit} in use", consumer.name())
    }

    fn reserved(&self) -> usize {
        self.usage.lock().total
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

impl fmt::Display for HeadroomPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.name(), human_readable_size(self.limit))
    }
}
