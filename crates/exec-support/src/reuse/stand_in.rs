//! An operator that does the work of one of DataFusion's in its place, and keeps nothing from one run to the next.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::utils::take_function_args;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

use super::measure::Measure;
use super::reset::without_inputs;

type Plan = Arc<dyn ExecutionPlan>;

/// How a [`StandInExec`] gets its rows.
pub(super) trait Work: fmt::Debug + Send + Sync {
    fn name(&self) -> &'static str;

    /// What `EXPLAIN` shows before the description of the original.
    fn prefix(&self) -> &'static str;

    fn execute(
        self: Arc<Self>,
        exec: &StandInExec,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream>;
}

/// It must see no optimizer rule: its properties stay as they are, whatever input it gets.
#[derive(Debug, Clone)]
pub(super) struct StandInExec {
    pub input: Plan,
    /// Lends its properties and its description. It never runs itself, so it holds no state.
    pub original: Plan,
    pub measure: Measure,
    work: Arc<dyn Work>,
}

impl StandInExec {
    /// `None` unless `plan` has one input.
    pub fn instead_of(plan: &Plan, work: Arc<dyn Work>, measure: Measure) -> Option<Plan> {
        let [input] = plan.children()[..] else { return None };
        Some(Arc::new(Self { input: Arc::clone(input), original: without_inputs(plan)?, measure, work }))
    }
}

impl ExecutionPlan for StandInExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Arc::clone(&self.work).execute(self, partition, task)
    }

    fn name(&self) -> &str {
        self.work.name()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Arc::new(Self { input, ..Self::clone(&self) }))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(self)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.measure.metrics()
    }
}

impl DisplayAs for StandInExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.work.prefix())?;
        self.original.fmt_as(format, f)
    }
}
