//! Operators that drive their inputs themselves, because they reorder rows, hold them back or move them between
//! partitions. They share one logical node and one execution plan.

mod exec;
mod job;
mod node;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;

pub(crate) use exec::StageExec;
pub(crate) use job::{Job, Pace, Producer, Slices, held_bytes};
pub(crate) use node::{StageNode, StageShape};

/// The fixed part of such an operator. `Display` gives the details that EXPLAIN shows after its name.
pub(crate) trait Stage: Any + fmt::Display + Send + Sync {
    /// The name of the execution plan. The logical node's lacks `Exec`.
    fn name(&self) -> &'static str;

    fn flow(&self) -> Flow;

    /// May simplify the inputs that the optimizer gave it.
    fn adopt(&self, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Vec<Arc<dyn ExecutionPlan>>> {
        Ok(inputs)
    }

    fn execute(self: Arc<Self>, job: Job) -> Result<SendableRecordBatchStream>;
}

/// How the rows of the first input pass through a stage.
#[derive(Default)]
pub(crate) struct Flow {
    /// It takes them in one partition.
    pub serial: bool,
    /// It takes them sorted by its arguments.
    pub order: Vec<SortOptions>,
    /// It gives each of them once, in order.
    pub one_to_one: bool,
    /// Its last column ascends.
    pub numbered: bool,
    /// It has at least the session's target number of partitions.
    pub spread: bool,
    /// Its partitions share [`StageExec::state`], so two executions need two plans.
    pub stateful: bool,
}
