//! A memory pool that many sorts and queries can share.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, human_readable_size, resources_err};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use parking_lot::Mutex;

use crate::Evictor;

/// Like DataFusion's fair pool, but with room kept for small consumers. There, a sort that merges its spilled runs takes
/// all that it can get, and the next partition or query fails for want of a few bytes.
///
/// Before it refuses a consumer, it evicts the columns and indexes that no query is using.
#[derive(Debug)]
pub struct HeadroomPool {
    limit: usize,
    usage: Mutex<Usage>,
    pub(crate) evictor: Arc<Evictor>,
}

#[derive(Debug, Default)]
struct Usage {
    total: usize,
    spillable: usize,
    spillers: usize,
    merging: usize,
    mergers: usize,
    /// The most that one spiller has held, since the last time that nothing was sorted.
    largest_run: usize,
}

#[derive(Clone, Copy)]
enum Role {
    Spiller,
    /// The part of a sort that merges. It must get what one run needs, and asks for all spilled runs but can do with two.
    Merger,
    Other,
}

impl Role {
    fn of(consumer: &MemoryConsumer) -> Self {
        match consumer.can_spill() {
            true => Self::Spiller,
            false if consumer.name().starts_with("ExternalSorterMerge") => Self::Merger,
            false => Self::Other,
        }
    }
}

impl HeadroomPool {
    /// A pool of `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { limit, usage: Mutex::default(), evictor: Arc::default() }
    }

    fn for_large(&self) -> usize {
        self.limit - self.limit / 5
    }

    /// Not for what can never fit, nor for more than a sort needs to spill at a good pace.
    fn is_worth_evicting(&self, role: Role, held: usize) -> bool {
        held <= if matches!(role, Role::Other) { self.for_large() } else { self.limit / 8 }
    }

    /// Whether a consumer may come to hold `held` bytes by growing by `more`.
    fn admits(&self, usage: &Usage, role: Role, held: usize, more: usize) -> bool {
        let for_large = self.for_large();
        let total = usage.total.saturating_add(more);
        let Some(free) = self.limit.checked_sub(total) else { return false };
        match role {
            Role::Spiller => {
                // Spilling takes memory too, so those that can spill share only a part of what is left.
                let left = for_large.saturating_sub(usage.total - usage.spillable) / 4 * 3;
                held <= (left / usage.spillers.max(1)).max(self.limit / 32)
            }
            Role::Merger => held <= (usage.largest_run / 2 * 3).max(self.limit / 32) || usage.merging + more <= free,
            Role::Other => held <= self.limit / 8 || total <= for_large,
        }
    }
}

impl Usage {
    fn add(&mut self, reservation: &MemoryReservation, bytes: usize) {
        self.total += bytes;
        match Role::of(reservation.consumer()) {
            Role::Spiller => {
                self.spillable += bytes;
                self.largest_run = self.largest_run.max(reservation.size() + bytes);
            }
            Role::Merger => self.merging += bytes,
            Role::Other => {}
        }
    }
}

impl MemoryPool for HeadroomPool {
    fn name(&self) -> &str {
        "headroom"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        match Role::of(consumer) {
            Role::Spiller => self.usage.lock().spillers += 1,
            Role::Merger => {
                let mut usage = self.usage.lock();
                if usage.mergers == 0 {
                    usage.largest_run = 0;
                }
                usage.mergers += 1;
            }
            Role::Other => {}
        }
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        match Role::of(consumer) {
            Role::Spiller => self.usage.lock().spillers -= 1,
            Role::Merger => self.usage.lock().mergers -= 1,
            Role::Other => {}
        }
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.usage.lock().add(reservation, bytes);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        let mut usage = self.usage.lock();
        usage.total -= bytes;
        match Role::of(reservation.consumer()) {
            Role::Spiller => usage.spillable -= bytes,
            Role::Merger => usage.merging -= bytes,
            Role::Other => {}
        }
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> Result<()> {
        let (consumer, held) = (reservation.consumer(), reservation.size().saturating_add(bytes));
        let role = Role::of(consumer);
        let grow = || {
            let mut usage = self.usage.lock();
            if self.admits(&usage, role, held, bytes) {
                usage.add(reservation, bytes);
                return Ok(());
            }
            let [more, used, limit] = [bytes, usage.total, self.limit].map(human_readable_size);
            resources_err!("{} needs {more} more, with {used} of {limit} in use", consumer.name())
        };
        if self.is_worth_evicting(role, held) { self.evictor.make_room(grow) } else { grow() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_that_merges_its_spills_leaves_room_for_the_other() {
        let pool: Arc<dyn MemoryPool> = Arc::new(HeadroomPool::new(1000));
        let [(first, greedy), (second, merger)] = [0, 1].map(|partition| {
            let sorter = MemoryConsumer::new(format!("ExternalSorter[{partition}]")).with_can_spill(true);
            (sorter.register(&pool), MemoryConsumer::new(format!("ExternalSorterMerge[{partition}]")).register(&pool))
        });
        let take_all = |reservation: &MemoryReservation| while reservation.try_grow(10).is_ok() {};
        take_all(&first);
        drop(first);
        take_all(&greedy);
        take_all(&second);
        let run = second.free();
        assert!(run >= 200, "{run}");
        merger.try_grow(run / 2 * 3).unwrap();
    }
}
