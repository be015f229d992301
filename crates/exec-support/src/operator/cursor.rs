//! Operators that map input batches to output batches, one bounded step at a time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use futures::future::BoxFuture;
use tokio::sync::oneshot;

use super::cursor_stream::CursorStream;
use super::{Flow, Operator, RowMapping, Run, Selection};

/// Work to await before an operator can go on.
pub type Loading = BoxFuture<'static, Result<()>>;

/// An [`Operator`] whose work is done by a [`Cursor`]. Without an input, every partition is given one row.
pub trait CursorOperator: fmt::Display + Send + Sync + 'static {
    fn name(&self) -> &'static str;

    fn flow(&self) -> Flow {
        Flow::of(RowMapping::InOrder)
    }

    /// Loads what cursors need, or gives `None` if it is all there. Runs when the first row arrives.
    fn prepare(self: Arc<Self>) -> Option<Loading> {
        None
    }

    /// The state of one partition in one execution. Called after [`prepare`](Self::prepare).
    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>>;
}

impl<T: CursorOperator> Operator for T {
    fn name(&self) -> &'static str {
        CursorOperator::name(self)
    }

    fn flow(&self) -> Flow {
        CursorOperator::flow(self)
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        Ok(Box::pin(CursorStream::new(self, run)?))
    }
}

/// Works through input batches, one bounded step at a time.
pub trait Cursor: Send {
    /// Does the next piece of `input`, which is never empty. The same input comes again until a step
    /// finishes it, so a cursor rewinds itself then. A step gives at most `run.batch_size` rows, in
    /// input order, and should take no more than about a millisecond.
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step>;
}

/// One input batch, as the values of the operator's argument expressions.
pub struct Input {
    pub rows: usize,
    pub arguments: Vec<ArrayRef>,
}

impl Input {
    /// An argument that holds ids.
    pub fn ids(&self, argument: usize) -> Result<&UInt64Array> {
        let ids = self.arguments.get(argument).and_then(|array| array.as_primitive_opt::<UInt64Type>());
        ids.ok_or_else(|| internal_datafusion_err!("argument {argument} does not hold ids"))
    }
}

/// What a cursor did.
pub enum Step {
    /// Output, which may have no rows: the input row each came from, and the operator's own columns.
    Output { rows: Selection, columns: Vec<ArrayRef>, finished: bool },
    /// Await this, then step again.
    Wait(Loading),
}

/// What a cursor has waited for, until its next step takes it.
pub struct Awaited<T>(Option<oneshot::Receiver<T>>);

impl<T> Default for Awaited<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Awaited<T> {
    /// `work` gets a task, since the thread that polls a plan may have a small stack. It ends with the query.
    pub fn wait_for(&mut self, work: impl Future<Output = Result<T>> + Send + 'static) -> Step {
        let (sender, receiver) = oneshot::channel();
        self.0 = Some(receiver);
        Step::Wait(Box::pin(async {
            let outcome = SpawnedTask::spawn(work).join().await;
            drop(sender.send(outcome.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))??));
            Ok(())
        }))
    }

    pub fn take(&mut self) -> Option<T> {
        self.0.take()?.try_recv().ok()
    }
}

impl Step {
    /// A step without output.
    pub fn nothing(finished: bool) -> Self {
        Self::Output { rows: Selection::Range(0..0), columns: Vec::new(), finished }
    }
}

/// The progress of a filter through an input batch that may be larger than an output batch.
#[derive(Default)]
pub struct Filtering {
    next_row: usize,
}

impl Filtering {
    /// Gives `filter` the next rows, and outputs those that it returns.
    pub fn step(
        &mut self,
        input: &Input,
        run: &mut Run,
        filter: impl FnOnce(Range<usize>, &mut Run) -> Result<Vec<u32>>,
    ) -> Result<Step> {
        let rows = self.next_row..input.rows.min(self.next_row + run.batch_size);
        let finished = rows.end == input.rows;
        self.next_row = if finished { 0 } else { rows.end };
        Ok(Step::Output { rows: Selection::filtered(filter(rows, run)?), columns: Vec::new(), finished })
    }
}
