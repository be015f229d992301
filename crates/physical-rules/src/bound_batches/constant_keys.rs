//! Lets a grouping with a constant key keep to its share of the memory.
//!
//! DataFusion takes such rows to be sorted by that key. A partial grouping then holds all groups until the key changes,
//! which it never does, and fails where it would otherwise hand its groups on.

use std::fmt;
use std::sync::Arc;

use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties};

use super::Plan;

/// `plan` over an input that tells of no constants, if it is such a grouping. The operators above it see no change.
pub(super) fn without_constant_keys(plan: &Plan) -> Result<Option<Plan>> {
    let Some(grouping) = plan.downcast_ref::<AggregateExec>() else { return Ok(None) };
    let input = grouping.input();
    let waits_for_a_constant = *grouping.mode() == AggregateMode::Partial
        && matches!(grouping.input_order_mode(), InputOrderMode::PartiallySorted(_))
        && input.properties().output_ordering().is_none();
    if !waits_for_a_constant {
        return Ok(None);
    }
    let plain =
        PlanProperties::clone(input.properties()).with_eq_properties(EquivalenceProperties::new(input.schema()));
    let unsorted =
        Arc::clone(plan).with_new_children(vec![PropertiesExec::above(Arc::clone(input), Arc::new(plain))])?;
    Ok(Some(PropertiesExec::above(unsorted, Arc::clone(plan.properties()))))
}

/// Passes its input on, and says other things about it.
#[derive(Debug)]
pub(crate) struct PropertiesExec {
    input: Plan,
    properties: Arc<PlanProperties>,
}

impl PropertiesExec {
    fn above(input: Plan, properties: Arc<PlanProperties>) -> Plan {
        Arc::new(Self { input, properties })
    }
}

impl ExecutionPlan for PropertiesExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.input.execute(partition, task)
    }

    fn name(&self) -> &str {
        "PropertiesExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        let mut properties = Arc::clone(&self.properties);
        // A view's plan is optimized again, and may then get more partitions.
        let partitioning = input.properties().output_partitioning();
        if partitioning.partition_count() != properties.output_partitioning().partition_count() {
            properties = Arc::clone(input.properties());
        }
        Ok(Self::above(input, properties))
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.input.partition_statistics(partition)
    }
}

impl DisplayAs for PropertiesExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
