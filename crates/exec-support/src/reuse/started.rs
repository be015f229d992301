//! A stream that has started already, as a plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use parking_lot::Mutex;

type Plan = Arc<dyn ExecutionPlan>;

pub(crate) struct StartedExec {
    rows: Mutex<Option<SendableRecordBatchStream>>,
    properties: Arc<PlanProperties>,
}

impl StartedExec {
    /// A leaf with the properties of `plan`. Without `rows` it cannot run.
    pub fn instead_of(plan: &Plan, rows: Option<SendableRecordBatchStream>) -> Plan {
        Arc::new(Self { rows: Mutex::new(rows), properties: Arc::clone(plan.properties()) })
    }
}

impl ExecutionPlan for StartedExec {
    fn execute(&self, _partition: usize, _task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.rows.lock().take().ok_or_else(|| internal_datafusion_err!("a stream was asked for twice"))
    }

    fn name(&self) -> &str {
        "StartedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _children: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }
}

impl fmt::Debug for StartedExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for StartedExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
