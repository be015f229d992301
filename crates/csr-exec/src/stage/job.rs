//! One partition of one execution of a stage.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::common::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::{Count, Time};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_cypher_slot::ExecutionSlot;

use super::StageExec;

pub(crate) struct Job {
    pub plan: StageExec,
    pub partition: usize,
    pub task: Arc<TaskContext>,
    pub batch_size: usize,
    pub pace: Pace,
    /// For the stage's own work, without that of its inputs.
    pub time: Time,
    rows: Count,
}

/// Gives the batches of a [`Job`].
pub(crate) trait Producer: Send + 'static {
    /// The next batch, of any size: empty ones are dropped and large ones are sliced.
    fn next(&mut self, job: &mut Job) -> impl Future<Output = Result<Option<RecordBatch>>> + Send;
}

impl Job {
    pub(super) fn new(plan: StageExec, partition: usize, task: Arc<TaskContext>) -> Result<Self> {
        let (rows, time) = plan.meters(partition)?.clone();
        let batch_size = task.session_config().batch_size().max(1);
        Ok(Self { plan, partition, pace: Pace::new(&task), task, batch_size, time, rows })
    }

    /// Starts this partition of the first input.
    pub fn input(&self) -> Result<SendableRecordBatchStream> {
        self.plan.input(0)?.execute(self.partition, Arc::clone(&self.task))
    }

    pub fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(self.plan.name()).register(self.task.memory_pool())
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

    pub fn stream(self, producer: impl Producer) -> SendableRecordBatchStream {
        let schema = self.plan.schema();
        let batches =
            futures::stream::try_unfold(Box::new((self, producer, Slices::default())), |mut state| async move {
                let (job, producer, ready) = &mut *state;
                loop {
                    job.pace.check().await?;
                    if let Some(batch) = ready.next(job.batch_size) {
                        job.rows.add(batch.num_rows());
                        return Ok(Some((batch, state)));
                    }
                    let Some(batch) = producer.next(job).await? else { return Ok(None) };
                    *ready = Slices::new(batch);
                }
            });
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }
}

/// Lets long work be interrupted, and other tasks run.
pub(crate) struct Pace {
    slot: Option<ExecutionSlot>,
    last_yield: Instant,
}

impl Pace {
    const SLICE: Duration = Duration::from_millis(1);

    pub fn new(task: &TaskContext) -> Self {
        Self { slot: ExecutionSlot::of(task.session_config().options()).cloned(), last_yield: Instant::now() }
    }

    pub async fn check(&mut self) -> Result<()> {
        if self.last_yield.elapsed() > Self::SLICE {
            let mut has_yielded = false;
            std::future::poll_fn(|cx| {
                if std::mem::replace(&mut has_yielded, true) {
                    return Poll::Ready(());
                }
                cx.waker().wake_by_ref();
                Poll::Pending
            })
            .await;
            self.last_yield = Instant::now();
        }
        self.slot.as_ref().map_or(Ok(()), ExecutionSlot::check)
    }
}

/// What is left of a batch that is handed out in slices.
#[derive(Default)]
pub(crate) struct Slices(Option<RecordBatch>);

impl Slices {
    pub fn new(batch: RecordBatch) -> Self {
        Self(Some(batch).filter(|batch| batch.num_rows() > 0))
    }

    pub fn next(&mut self, most_rows: usize) -> Option<RecordBatch> {
        let batch = self.0.take()?;
        if batch.num_rows() <= most_rows {
            return Some(batch);
        }
        self.0 = Some(batch.slice(most_rows, batch.num_rows() - most_rows));
        Some(batch.slice(0, most_rows))
    }
}

/// The size of an array's own rows, where it is a slice of larger buffers.
pub(crate) fn held_bytes(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
}
