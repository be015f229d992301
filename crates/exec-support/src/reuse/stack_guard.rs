//! Gives the tasks that DataFusion spawns enough stack, on whichever runtime they run.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::utils::take_function_args;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use super::{Deep, Stack};

type Plan = Arc<dyn ExecutionPlan>;

/// Puts a guard below each operator that polls its input in tasks of its own.
pub(super) fn guard_spawned_inputs(plan: Plan, stack: Stack) -> Result<Plan> {
    plan.transform_up(|plan| {
        if plan.is::<RepartitionExec>() || plan.is::<CoalescePartitionsExec>() || plan.is::<SortPreservingMergeExec>() {
            return plan.map_children(|input| Ok(Transformed::yes(Arc::new(StackGuardExec { input, stack }) as Plan)));
        }
        Ok(Transformed::no(plan))
    })
    .data()
}

/// Passes its input on unchanged.
#[derive(Debug)]
pub(super) struct StackGuardExec {
    input: Plan,
    stack: Stack,
}

impl ExecutionPlan for StackGuardExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = self.stack.run(|| self.input.execute(partition, task))?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), Deep::new(batches, self.stack))))
    }

    fn name(&self) -> &str {
        "StackGuardExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Arc::new(Self { input, stack: self.stack }))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(self)
    }
}

impl DisplayAs for StackGuardExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
