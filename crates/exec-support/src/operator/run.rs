//! One partition of one execution of an operator.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::common::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::{Count, Time};
use datafusion_cypher_slot::ExecutionSlot;

use super::OperatorExec;

pub struct Run {
    pub plan: OperatorExec,
    pub partition: usize,
    pub task: Arc<TaskContext>,
    pub batch_size: usize,
    pub pace: Pace,
    /// For the operator's own work, without that of its inputs.
    pub time: Time,
    pub(super) rows: Count,
    pub(super) reservation: Option<MemoryReservation>,
}

impl Run {
    pub(super) fn new(plan: OperatorExec, partition: usize, task: Arc<TaskContext>) -> Result<Self> {
        let (rows, time) = plan.meters(partition)?.clone();
        let batch_size = task.session_config().batch_size().clamp(1, i32::MAX as usize);
        Ok(Self { plan, partition, pace: Pace::new(&task), task, batch_size, time, rows, reservation: None })
    }

    pub fn partitions(&self) -> usize {
        self.plan.properties().partitioning.partition_count()
    }

    /// For what the operator holds beyond one batch. It is registered with the pool on first use.
    pub fn reservation(&mut self) -> &MemoryReservation {
        self.reservation.get_or_insert_with(|| MemoryConsumer::new(self.plan.name()).register(self.task.memory_pool()))
    }

    /// Reserves `bytes` for what the operator can also do without.
    pub fn try_hold(&mut self, bytes: usize) -> bool {
        /// So little is not worth the pool's lock, which would show in the time of a small query.
        const UNCOUNTED_BYTES: usize = 32 << 10;
        if bytes <= UNCOUNTED_BYTES && self.reservation.is_none() {
            return true;
        }
        let (held, partitions) = (self.reservation().size(), self.partitions());
        bytes <= share_of_pool(&self.task, partitions)
            && (bytes <= held || leaves_room(self.task.memory_pool().as_ref(), bytes - held, bytes * partitions))
            && self.reservation().try_resize(bytes).is_ok()
    }

    /// What was reserved so far, for an owner that outlives the operator's use of it.
    pub fn take_reservation(&mut self) -> MemoryReservation {
        let reservation = self.reservation();
        reservation.split(reservation.size())
    }

    /// Starts this partition of the first input.
    pub fn input(&self) -> Result<SendableRecordBatchStream> {
        self.plan.input(0)?.execute(self.partition, Arc::clone(&self.task))
    }

    /// The columns of a batch of the first input that are passed on.
    pub fn carried<'a>(&'a self, input: &'a RecordBatch) -> impl Iterator<Item = &'a ArrayRef> {
        self.plan.carried().iter().map(|&position| input.column(position))
    }

    /// An output batch.
    pub fn batch(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.plan.schema(), columns, &options)?)
    }

    /// The rows of `input`, with `own` after the columns that are passed on.
    pub fn extended(&self, input: &RecordBatch, own: impl IntoIterator<Item = ArrayRef>) -> Result<RecordBatch> {
        self.batch(self.carried(input).cloned().chain(own).collect(), input.num_rows())
    }
}

/// What one partition may hold of data that it can also spill or forget. Most of the pool is left to those that cannot.
pub(crate) fn share_of_pool(task: &TaskContext, partitions: usize) -> usize {
    const SHARES: usize = 4;
    match task.memory_pool().memory_limit() {
        MemoryLimit::Finite(limit) => limit / SHARES / partitions,
        _ => usize::MAX,
    }
}

/// Whether `pool`, with `more` bytes in use, still has twice what an operator's partitions then hold together. An index
/// may have taken much of it, and an operator that spills needs room to do so.
fn leaves_room(pool: &dyn MemoryPool, more: usize, held_by_all: usize) -> bool {
    match pool.memory_limit() {
        MemoryLimit::Finite(limit) => limit.saturating_sub(pool.reserved() + more) / 2 >= held_by_all,
        _ => true,
    }
}

/// Lets long work be interrupted, and other tasks run.
pub struct Pace {
    slot: Option<ExecutionSlot>,
    /// When the work last got its thread back, if that is known.
    slice_start: Option<Instant>,
}

impl Pace {
    /// How long work may hold its thread before it lets other tasks run.
    const TIME_SLICE: Duration = Duration::from_micros(500);

    pub fn new(task: &TaskContext) -> Self {
        Self { slot: ExecutionSlot::of(task.session_config().options()).cloned(), slice_start: None }
    }

    /// Yields if the time slice is used up, and fails past the deadline.
    pub async fn check(&mut self) -> Result<()> {
        std::future::poll_fn(|cx| self.poll_turn(cx, Instant::now())).await
    }

    pub(super) fn poll_turn(&mut self, cx: &mut std::task::Context<'_>, now: Instant) -> Poll<Result<()>> {
        if now - *self.slice_start.get_or_insert(now) > Self::TIME_SLICE {
            self.end_slice();
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(self.check_deadline())
    }

    pub(super) fn end_slice(&mut self) {
        self.slice_start = None;
    }

    /// For work that cannot yield.
    pub fn check_deadline(&self) -> Result<()> {
        self.slot.as_ref().map_or(Ok(()), ExecutionSlot::check)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HeadroomPool;

    #[test]
    fn an_operator_holds_less_beside_a_large_index() {
        let pool: Arc<dyn MemoryPool> = Arc::new(HeadroomPool::new(1000));
        assert!(leaves_room(pool.as_ref(), 250, 250));
        let index = MemoryConsumer::new("index").register(&pool);
        index.try_grow(700).unwrap();
        assert!(leaves_room(pool.as_ref(), 100, 100));
        assert!(!leaves_room(pool.as_ref(), 101, 101));
    }
}
