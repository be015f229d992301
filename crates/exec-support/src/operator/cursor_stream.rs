//! The stream that drives a [`Cursor`] over one partition.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::execution::{RecordBatchStream, SendableRecordBatchStream};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_cypher_slot::Splitter;
use futures::{FutureExt, Stream, StreamExt};

use super::{Cursor, CursorOperator, Input, Loading, Run, Selection, Step};

pub(super) struct CursorStream {
    run: Run,
    operator: Arc<dyn CursorOperator>,
    source: Source,
    /// The batch that the cursor is working through, and its arguments.
    batch: Option<RecordBatch>,
    input: Input,
    /// The rows after that batch, if the arguments were too large for all of them.
    rest: Option<RecordBatch>,
    splitter: Splitter,
    prepared: bool,
    loading: Option<Loading>,
    cursor: Option<Box<dyn Cursor>>,
}

enum Source {
    Stream(SendableRecordBatchStream),
    OneRow,
    Ended,
}

impl CursorStream {
    pub fn new(operator: Arc<dyn CursorOperator>, run: Run) -> Result<Self> {
        let source = if run.plan.is_leaf() { Source::OneRow } else { Source::Stream(run.input()?) };
        Ok(Self {
            run,
            operator,
            source,
            batch: None,
            input: Input { rows: 0, arguments: Vec::new() },
            rest: None,
            splitter: Splitter::default(),
            prepared: false,
            loading: None,
            cursor: None,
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
            let start = Instant::now();
            ready!(self.run.pace.poll_turn(cx, start))?;
            let output = self.step()?;
            self.run.time.add_elapsed(start);
            if let Some(batch) = output {
                self.run.rows.add(batch.num_rows());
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
                let one_row = RecordBatchOptions::new().with_row_count(Some(1));
                Poll::Ready(Ok(Some(RecordBatch::try_new_with_options(
                    NO_COLUMNS.with(Arc::clone),
                    Vec::new(),
                    &one_row,
                )?)))
            }
            Source::Ended => Poll::Ready(Ok(None)),
        }
    }

    fn step(&mut self) -> Result<Option<RecordBatch>> {
        let Some(mut batch) = self.batch.take().filter(|batch| batch.num_rows() > 0) else { return Ok(None) };
        if !std::mem::replace(&mut self.prepared, true) {
            self.loading = Arc::clone(&self.operator).prepare();
            if self.loading.is_some() {
                self.batch = Some(batch);
                return Ok(None);
            }
        }
        if self.input.rows == 0 {
            self.rest = Some(batch);
            let evaluated =
                self.splitter.next_piece(&mut self.rest, |piece| Ok((piece.clone(), self.run.plan.evaluate(piece)?)));
            let Some(evaluated) = evaluated else { return Ok(None) };
            (batch, self.input.arguments) = evaluated?;
            self.input.rows = batch.num_rows();
        }
        let cursor = match &mut self.cursor {
            Some(cursor) => cursor,
            none => none.insert(Arc::clone(&self.operator).cursor(&mut self.run)?),
        };
        let (output, finished) = match cursor.step(&self.input, &mut self.run)? {
            Step::Output { rows, columns, finished } => (assemble(&self.run, &batch, rows, columns)?, finished),
            Step::Wait(loading) => {
                self.loading = Some(loading);
                (None, false)
            }
        };
        if finished {
            self.input.rows = 0;
            self.input.arguments.clear();
            self.batch = self.rest.take();
        } else {
            self.batch = Some(batch);
        }
        Ok(output)
    }

    /// Frees the input and all memory at once, rather than when the stream is dropped.
    fn end(&mut self) {
        (self.source, self.rest) = (Source::Ended, None);
        (self.batch, self.loading, self.cursor, self.run.reservation) = (None, None, None, None);
    }
}

fn assemble(run: &Run, input: &RecordBatch, mut rows: Selection, own: Vec<ArrayRef>) -> Result<Option<RecordBatch>> {
    let count = rows.len();
    if count == 0 {
        return Ok(None);
    }
    let mut columns = Vec::with_capacity(run.plan.carried().len() + own.len());
    for column in run.carried(input) {
        columns.push(rows.select(column)?);
    }
    columns.extend(own);
    run.batch(columns, count).map(Some)
}

impl Stream for CursorStream {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let poll = self.poll_batch(cx);
        match poll {
            Poll::Pending => self.run.pace.end_slice(),
            Poll::Ready(Ok(Some(_))) => {}
            Poll::Ready(_) => self.end(),
        }
        poll.map(Result::transpose)
    }
}

impl RecordBatchStream for CursorStream {
    fn schema(&self) -> SchemaRef {
        self.run.plan.schema()
    }
}
