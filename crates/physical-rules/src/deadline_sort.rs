//! The deadline check inside a sort.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::{Result, Statistics, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{Distribution, LexOrdering};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_cypher_slot::ExecutionSlot;

use crate::deadline_check::DeadlineCheck;

type Plan = Arc<dyn ExecutionPlan>;

/// A sort whose first key checks the deadline. A sort does not return while it sorts its batches, spills them or merges
/// its spills, but it evaluates its keys for every batch of each of these.
///
/// The check would hide the order from the rest of the plan, so the plan sees the original sort, and a copy runs.
#[derive(Debug)]
pub(crate) struct DeadlineSortExec {
    original: SortExec,
    slot: ExecutionSlot,
    checked: OnceLock<SortExec>,
}

impl DeadlineSortExec {
    pub fn instead_of(original: &SortExec, slot: &ExecutionSlot) -> Plan {
        Arc::new(Self { original: original.clone(), slot: slot.clone(), checked: OnceLock::new() })
    }

    fn with_check(&self) -> SortExec {
        let mut keys = self.original.expr().to_vec();
        keys[0].expr = DeadlineCheck::before(Arc::clone(&keys[0].expr), &self.slot);
        let keys = LexOrdering::new(keys).expect("a sort has a key");
        SortExec::new(keys, Arc::clone(self.original.input()))
            .with_preserve_partitioning(self.original.preserve_partitioning())
    }
}

impl ExecutionPlan for DeadlineSortExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.checked.get_or_init(|| self.with_check()).execute(partition, task)
    }

    fn name(&self) -> &str {
        self.original.name()
    }

    fn downcast_delegate(&self) -> Option<&dyn ExecutionPlan> {
        Some(&self.original)
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.original.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let renewed = Arc::new(self.original.clone()).with_new_children(children)?;
        let sort = renewed.downcast_ref().ok_or_else(|| internal_datafusion_err!("a sort became another operator"))?;
        Ok(Self::instead_of(sort, &self.slot))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(Self::instead_of(&self.original, &self.slot))
    }

    fn required_input_distribution(&self) -> Vec<Distribution> {
        self.original.required_input_distribution()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        self.original.benefits_from_input_partitioning()
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.original.partition_statistics(partition)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.checked.get().unwrap_or(&self.original).metrics()
    }
}

impl DisplayAs for DeadlineSortExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        self.original.fmt_as(format, f)
    }
}
