//! Rewrites the operators that gather partitions into forms that stay right across the network.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct Gathering;

impl PhysicalOptimizerRule for Gathering {
    fn optimize(&self, plan: Plan, _options: &ConfigOptions) -> Result<Plan> {
        let rewrite = |node: Plan| {
            let safe = node.downcast_ref().map(as_sort).or_else(|| limited_once(&node));
            Ok(safe.map_or(Transformed::no(node), Transformed::yes))
        };
        plan.transform_up(rewrite).data()
    }

    fn name(&self) -> &str {
        "Gathering"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// A worker's partitions share one connection and its buffer. A merge that waits for one, while another fills the buffer,
/// would wait for ever.
fn as_sort(merge: &SortPreservingMergeExec) -> Plan {
    let whole_sort = merge.input().downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_none());
    let gathered = CoalescePartitionsExec::new(Arc::clone(whole_sort.map_or(merge.input(), SortExec::input)));
    Arc::new(SortExec::new(merge.expr().clone(), Arc::new(gathered)).with_fetch(merge.fetch()))
}

/// Below a join, `datafusion-distributed` would move this limit past the broadcast, and each worker would keep other rows.
fn limited_once(node: &Plan) -> Option<Plan> {
    let fetch = node.downcast_ref::<CoalescePartitionsExec>()?.fetch()?;
    Some(Arc::new(GlobalLimitExec::new(Arc::clone(node), 0, Some(fetch))))
}
