//! The stream that drives a [`Cursor`] over one partition.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{RecordBatchStream, SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_cypher_slot::ExecutionSlot;
use futures::{FutureExt, Stream, StreamExt};

use super::exec::Shared;
use super::{Cursor, Input, Loading, Rows, Step};

/// How long a stream may hold its thread before it lets other tasks run.
const TIME_SLICE: Duration = Duration::from_micros(500);

/// One partition of one execution.
pub(crate) struct Run {
    pub batch_size: usize,
    pub partition: usize,
    pub task: Arc<TaskContext>,
    shared: Arc<Shared>,
    reservation: Option<MemoryReservation>,
}

impl Run {
    pub fn partitions(&self) -> usize {
        self.shared.partitions()
    }

    /// The plan's inputs after the first.
    pub fn side_inputs(&self) -> &[Arc<dyn ExecutionPlan>] {
        self.shared.inputs.get(1..).unwrap_or_default()
    }

    /// For what a cursor holds beyond one batch. It is registered with the pool on first use.
    pub fn reservation(&mut self) -> &MemoryReservation {
        self.reservation
            .get_or_insert_with(|| MemoryConsumer::new(self.shared.operator.name()).register(self.task.memory_pool()))
    }
}

pub(super) struct OperatorStream {
    run: Run,
    slot: Option<ExecutionSlot>,
    source: Source,
    /// The batch that the cursor is working through, and its arguments.
    batch: Option<RecordBatch>,
    input: Input,
    prepared: bool,
    loading: Option<Loading>,
    cursor: Option<Box<dyn Cursor>>,
    slice_start: Option<Instant>,
}

enum Source {
    Stream(SendableRecordBatchStream),
    OneRow,
    Ended,
}

impl OperatorStream {
    pub fn new(shared: Arc<Shared>, partition: usize, task: Arc<TaskContext>) -> Result<Self> {
        let source = match shared.inputs.first() {
            Some(input) => Source::Stream(input.execute(partition, Arc::clone(&task))?),
            None => Source::OneRow,
        };
        let slot = ExecutionSlot::of(task.session_config().options()).cloned();
        let batch_size = task.session_config().batch_size().clamp(1, i32::MAX as usize);
        Ok(Self {
            run: Run { batch_size, partition, task, shared, reservation: None },
            slot,
            source,
            batch: None,
            input: Input { rows: 0, arguments: Vec::new() },
            prepared: false,
            loading: None,
            cursor: None,
            slice_start: None,
        })
    }

    fn poll_batch(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<RecordBatch>>> {
        loop {
            if let Some(loading) = &mut self.loading {
                ready!(loading.poll_unpin(cx))?;
                self.loading = None;
            }
            if self.batch.is_none() {
                match ready!(self.poll_input(cx))? {
                    Some(batch) => self.batch = Some(batch),
                    None => return Poll::Ready(Ok(None)),
                }
            }
            if let Some(slot) = &self.slot {
                slot.check()?;
            }
            let start = Instant::now();
            if start - *self.slice_start.get_or_insert(start) > TIME_SLICE {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            let output = self.step()?;
            let meters = self.run.shared.meters(self.run.partition)?;
            meters.time.add_elapsed(start);
            if let Some(batch) = output {
                meters.rows.add(batch.num_rows());
                return Poll::Ready(Ok(Some(batch)));
            }
        }
    }

    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<RecordBatch>>> {
        match &mut self.source {
            Source::Stream(stream) => stream.poll_next_unpin(cx).map(Option::transpose),
            Source::OneRow => {
                thread_local!(static NO_COLUMNS: SchemaRef = Arc::new(Schema::empty()));
                self.source = Source::Ended;
                Poll::Ready(batch_of(NO_COLUMNS.with(Arc::clone), Vec::new(), 1).map(Some))
            }
            Source::Ended => Poll::Ready(Ok(None)),
        }
    }

    fn step(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.batch.take().filter(|batch| batch.num_rows() > 0) else { return Ok(None) };
        if !std::mem::replace(&mut self.prepared, true) {
            self.loading = Arc::clone(&self.run.shared.operator).prepare();
            if self.loading.is_some() {
                self.batch = Some(batch);
                return Ok(None);
            }
        }
        if self.input.rows == 0 {
            self.input.rows = batch.num_rows();
            for argument in &self.run.shared.arguments {
                self.input.arguments.push(argument.evaluate(&batch)?.into_array(batch.num_rows())?);
            }
        }
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            none => none.insert(Arc::clone(&self.run.shared.operator).cursor(&mut self.run)?),
        };
        let (output, finished) = match cursor.step(&self.input, &mut self.run)? {
            Step::Output { rows, columns, finished } => (assemble(&self.run.shared, &batch, rows, columns)?, finished),
            Step::Wait(loading) => {
                self.loading = Some(loading);
                (None, false)
            }
        };
        if finished {
            self.input.rows = 0;
            self.input.arguments.clear();
        } else {
            self.batch = Some(batch);
        }
        Ok(output)
    }

    /// Frees the input and all memory at once, rather than when the stream is dropped.
    fn end(&mut self) {
        self.source = Source::Ended;
        (self.batch, self.loading, self.cursor, self.run.reservation) = (None, None, None, None);
    }
}

fn assemble(shared: &Shared, input: &RecordBatch, mut rows: Rows, own: Vec<ArrayRef>) -> Result<Option<RecordBatch>> {
    let count = rows.len();
    if count == 0 {
        return Ok(None);
    }
    let mut columns = Vec::with_capacity(shared.schema.fields().len());
    for &position in &shared.carried {
        columns.push(rows.select(input.column(position))?);
    }
    columns.extend(own);
    batch_of(Arc::clone(&shared.schema), columns, count).map(Some)
}

fn batch_of(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

impl Stream for OperatorStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let poll = self.poll_batch(cx);
        match poll {
            Poll::Pending => self.slice_start = None,
            Poll::Ready(Ok(Some(_))) => {}
            Poll::Ready(_) => self.end(),
        }
        poll.map(Result::transpose)
    }
}

impl RecordBatchStream for OperatorStream {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.run.shared.schema)
    }
}
