//! What every operator that turns input batches into output batches shares: one logical node,
//! one execution plan and one stream. An operator itself is an [`Operator`] and a [`Cursor`].

mod exec;
mod node;
mod rows;
mod stream;

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::compute::SortOptions;
use arrow::datatypes::UInt64Type;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use futures::future::BoxFuture;
use tokio::sync::oneshot;

pub(crate) use exec::OperatorExec;
pub(crate) use node::{Keep, OperatorNode, column, id_column};
pub(crate) use rows::{Rows, Runs};
pub(crate) use stream::Run;

/// Work to await before an operator can go on.
pub(crate) type Loading = BoxFuture<'static, Result<()>>;

/// The fixed part of an operator, shared by all plans, partitions and executions.
/// `Display` gives the details that EXPLAIN shows after its name.
pub(crate) trait Operator: fmt::Display + Send + Sync + 'static {
    /// The name of the execution plan, such as `CsrExpandExec`. The logical node's lacks `Exec`.
    fn name(&self) -> &'static str;

    /// Loads what cursors need, or gives `None` if it is all there. Runs when the first row arrives.
    fn prepare(self: Arc<Self>) -> Option<Loading> {
        None
    }

    /// The state of one partition in one execution. Called after [`prepare`](Self::prepare).
    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>>;

    /// Without an input, every partition is given one row. This says whether to have more than one.
    fn is_parallel_leaf(&self) -> bool {
        false
    }

    /// `Some` asks for the input in one partition, sorted by these arguments (there may be none).
    fn serial_order(&self) -> Option<Vec<(usize, SortOptions)>> {
        None
    }

    /// Whether each input row gives exactly one output row.
    fn is_one_to_one(&self) -> bool {
        false
    }
}

/// Works through input batches, one bounded step at a time.
pub(crate) trait Cursor: Send {
    /// Does the next piece of `input`, which is never empty. The same input comes again until a step
    /// finishes it, so a cursor rewinds itself then. A step gives at most `run.batch_size` rows, in
    /// input order, and should take no more than about a millisecond.
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step>;
}

/// One input batch, as the values of the operator's argument expressions.
pub(crate) struct Input {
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
pub(crate) enum Step {
    /// Output, which may have no rows: the input row each came from, and the operator's own columns.
    Output { rows: Rows, columns: Vec<ArrayRef>, finished: bool },
    /// Await this, then step again.
    Wait(Loading),
}

/// What a cursor has waited for, until its next step takes it.
pub(crate) struct Awaited<T>(Option<oneshot::Receiver<T>>);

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
        Self::Output { rows: Rows::Range(0..0), columns: Vec::new(), finished }
    }
}
