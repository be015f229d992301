//! The first and the last physical rule of a fragment, which spread its scans over all tasks.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, Partitioning};
use datafusion_cypher_udfs::{CypherError, ErrorKind};

use crate::share::{ShareExec, as_parquet_scan, whole_files};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) enum Scans {
    /// Gives each scan several partitions and no order. Over one partition, DataFusion would plan a join or a grouping
    /// with no shuffle, and each task would do it to its own share.
    Widen,
    /// Turns each scan into a [`ShareExec`].
    Share,
    /// The same, with each in a stage of its own, for a plan that would otherwise run one on the coordinator.
    ShareAndGather,
}

impl PhysicalOptimizerRule for Scans {
    fn optimize(&self, plan: Plan, options: &ConfigOptions) -> Result<Plan> {
        let rewrite = |node: Plan| {
            if !node.children().is_empty() || node.is::<EmptyExec>() || node.is::<PlaceholderRowExec>() {
                return Ok(Transformed::no(node));
            }
            let scan = match self {
                Self::Widen => widened(&node, options.execution.target_partitions),
                // `datafusion-distributed` makes no stage of a lone leaf.
                _ => ShareExec::of(&node)?.map(|share| Arc::new(CooperativeExec::new(share)) as Plan),
            };
            let scan = scan.ok_or_else(|| {
                let message = format!("Workers read only Parquet, but a table is read by {}", node.name());
                CypherError::new(ErrorKind::Unsupported, "UnsupportedTable", message)
            })?;
            Ok(Transformed::yes(if matches!(self, Self::ShareAndGather) { gathered(scan)? } else { scan }))
        };
        plan.transform_up(rewrite).data()
    }

    fn name(&self) -> &str {
        "Scans"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn widened(scan: &Plan, partitions: usize) -> Option<Plan> {
    let config = as_parquet_scan(scan)?;
    let mut groups = vec![FileGroup::new(whole_files(config).collect())];
    groups.resize(partitions, FileGroup::default());
    let config = FileScanConfigBuilder::from(config.clone()).with_file_groups(groups);
    Some(DataSourceExec::from_data_source(
        config.with_output_ordering(Vec::new()).with_partitioned_by_file_group(false).build(),
    ))
}

fn gathered(scan: Plan) -> Result<Plan> {
    let partitions = Partitioning::RoundRobinBatch(scan.output_partitioning().partition_count());
    let dealt = RepartitionExec::try_new(Arc::new(CoalescePartitionsExec::new(scan)), partitions)?;
    // At the head of a stage, the repartition would be taken for a shuffle and removed.
    Ok(Arc::new(CooperativeExec::new(Arc::new(dealt))))
}
