//! One task of a stage, on a worker.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion::common::{Result, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::{RecordBatchReceiverStream, RecordBatchStreamAdapter};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_cypher_slot::ExecutionSlot;
use futures::{FutureExt, TryStreamExt};
use tokio::runtime::Handle;

use crate::wire::to_wire;

/// Runs each partition in a task of its own, so that it sees its readers leave even while an operator does not return.
#[derive(Debug)]
pub(crate) struct TaskExec {
    stage: Arc<dyn ExecutionPlan>,
    task: Arc<TaskContext>,
    runtime: Option<Handle>,
    readers: Arc<Readers>,
}

#[derive(Debug)]
struct Readers {
    left: AtomicUsize,
    slot: ExecutionSlot,
}

/// The last one to be dropped cancels whatever still runs.
struct Reader(Arc<Readers>);

impl Drop for Reader {
    fn drop(&mut self) {
        if self.0.left.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.0.slot.cancel();
        }
    }
}

impl TaskExec {
    pub fn new(stage: Arc<dyn ExecutionPlan>, task: TaskContext, slot: ExecutionSlot, runtime: Option<Handle>) -> Self {
        let left = stage.properties().partitioning.partition_count().into();
        Self { stage, task: Arc::new(task), runtime, readers: Arc::new(Readers { left, slot }) }
    }
}

impl ExecutionPlan for TaskExec {
    fn name(&self) -> &str {
        "TaskExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.stage.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.stage]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let (task, runtime, readers) = (Arc::clone(&self.task), self.runtime.clone(), Arc::clone(&self.readers));
        Ok(Arc::new(Self { stage: children.swap_remove(0), task, runtime, readers }))
    }

    fn execute(&self, partition: usize, _task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut receiver = RecordBatchReceiverStream::builder(self.schema(), 1);
        let (stage, task, output) = (Arc::clone(&self.stage), Arc::clone(&self.task), receiver.tx());
        let forward = async move {
            let mut batches = stage.execute(partition, task)?;
            while let Some(batch) = batches.try_next().await?
                && output.send(Ok(batch)).await.is_ok()
            {}
            Ok(())
        };
        // A panic must reach the reader as an error, and never as the end of the rows.
        let forward = AssertUnwindSafe(forward).catch_unwind();
        let forward = forward.map(|outcome| outcome.unwrap_or_else(|_| internal_err!("a task panicked")));
        receiver.spawn_on(forward, &self.runtime.clone().unwrap_or_else(Handle::current));
        let reader = Reader(Arc::clone(&self.readers));
        let batches = receiver.build().map_err(move |error| {
            let _lives_as_long_as_the_stream = &reader;
            to_wire(error)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl DisplayAs for TaskExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
