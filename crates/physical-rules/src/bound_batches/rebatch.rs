//! The operator that gathers batches, also in place of an exchange's own gathering.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use super::Plan;
use super::coalesce::coalesced;

#[derive(Debug)]
pub(crate) struct RebatchExec {
    input: Plan,
    role: Role,
}

/// An exchange gathers as many rows as its task's batch size. Told that this is 1, it passes each batch on as it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Alone,
    /// Runs its input with a batch size of 1.
    AfterExchange,
    /// Runs its input with the query's own task again.
    BeforeExchange,
}

struct OwnTask(Arc<TaskContext>);

impl RebatchExec {
    pub(super) fn above(input: Plan, role: Role) -> Plan {
        Arc::new(Self { input, role })
    }
}

impl ExecutionPlan for RebatchExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let own = task.session_config().get_extension::<OwnTask>().map_or(task, |own| Arc::clone(&own.0));
        // An exchange deals out whole batches, so fewer of them would keep fewer cores busy.
        let batch_size = if self.role == Role::BeforeExchange { 1 } else { own.session_config().batch_size() };
        let task = if self.role == Role::AfterExchange { for_exchange(own) } else { own };
        Ok(coalesced(self.input.execute(partition, task)?, batch_size, true))
    }

    fn name(&self) -> &str {
        "RebatchExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.input.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Self::above(input, self.role))
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::Equal
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.input.partition_statistics(partition)
    }
}

/// An exchange looks up no functions.
fn for_exchange(own: Arc<TaskContext>) -> Arc<TaskContext> {
    let (task_id, session_id, runtime) = (own.task_id(), own.session_id(), own.runtime_env());
    let config = own.session_config().clone().with_batch_size(1).with_extension(Arc::new(OwnTask(own)));
    let (scalars, lambdas, aggregates, windows) = (HashMap::new(), HashMap::new(), HashMap::new(), HashMap::new());
    Arc::new(TaskContext::new(task_id, session_id, config, scalars, lambdas, aggregates, windows, runtime))
}

impl DisplayAs for RebatchExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.role {
            Role::Alone => "RebatchExec",
            Role::AfterExchange => "RebatchExec: after an exchange",
            Role::BeforeExchange => "RebatchExec: before an exchange",
        })
    }
}
