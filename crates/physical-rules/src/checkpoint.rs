//! The operator that checks the deadline and yields between batches.

use std::fmt;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_cypher_slot::ExecutionSlot;
use futures::{StreamExt, stream};

/// How long a task may keep its thread. Tokio's own budget counts batches, however slow they are.
const TURN: Duration = Duration::from_millis(2);

/// Passes its input on unchanged.
#[derive(Debug)]
pub(crate) struct CheckpointExec {
    input: Arc<dyn ExecutionPlan>,
    slot: ExecutionSlot,
}

impl CheckpointExec {
    pub fn above(input: Arc<dyn ExecutionPlan>, slot: &ExecutionSlot) -> Arc<dyn ExecutionPlan> {
        Arc::new(Self { input, slot: slot.clone() })
    }

    /// The input, if it is a checkpoint too.
    pub fn repeated(&self) -> Option<Arc<dyn ExecutionPlan>> {
        self.input.is::<Self>().then(|| Arc::clone(&self.input))
    }
}

impl ExecutionPlan for CheckpointExec {
    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut input = self.input.execute(partition, context)?;
        let slot = self.slot.clone();
        let mut turn_start: Option<Instant> = None;
        let batches = stream::poll_fn(move |cx| {
            slot.check()?;
            let start = turn_start.take();
            if start.is_some_and(|start| start.elapsed() >= TURN) {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            let batch = ready!(input.poll_next_unpin(cx));
            turn_start = start.or_else(|| Some(Instant::now()));
            Poll::Ready(batch)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn name(&self) -> &str {
        "CheckpointExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Self::above(input, &self.slot))
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn supports_limit_pushdown(&self) -> bool {
        true
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.input.partition_statistics(partition)
    }
}

impl DisplayAs for CheckpointExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
