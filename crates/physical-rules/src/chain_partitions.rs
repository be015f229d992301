//! Keeps a plan for one partition on one thread.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning, PlanProperties,
};
use futures::{StreamExt, TryStreamExt, stream};

/// Reads the partitions of a union or a scan one after another, where DataFusion would spawn a task for each.
///
/// ```text
/// SortExec           SortExec
///   UnionExec   =>     ChainExec
///                        UnionExec
/// ```
///
/// It must come before `EnforceDistribution`, which then finds nothing to exchange.
#[derive(Debug)]
pub(crate) struct ChainPartitions;

impl PhysicalOptimizerRule for ChainPartitions {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        if config.execution.target_partitions > 1 {
            return Ok(plan);
        }
        plan.transform_up(|plan| match plan.output_partitioning().partition_count() {
            1 => Ok(Transformed::no(plan)),
            _ => Ok(Transformed::yes(ChainExec::above(plan))),
        })
        .data()
    }

    fn name(&self) -> &str {
        "ChainPartitions"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

#[derive(Debug)]
pub(crate) struct ChainExec {
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl ChainExec {
    fn above(input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let (known, one) = (EquivalenceProperties::new(input.schema()), Partitioning::UnknownPartitioning(1));
        let properties = Arc::new(PlanProperties::new(known, one, input.pipeline_behavior(), input.boundedness()));
        Arc::new(Self { input, properties })
    }
}

impl ExecutionPlan for ChainExec {
    fn execute(&self, _partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = Arc::clone(&self.input);
        let partitions = stream::iter(0..input.output_partitioning().partition_count());
        let batches = partitions.map(move |partition| input.execute(partition, Arc::clone(&task))).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn name(&self) -> &str {
        "ChainExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Self::above(input))
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn partition_statistics(&self, _partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.input.partition_statistics(None)
    }
}

impl DisplayAs for ChainExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
