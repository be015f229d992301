//! Puts back a sort that DataFusion has dropped and then misses.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;

/// Stands in for DataFusion's last check. A sort by a constant is dropped; the constant's projection then moves below a
/// cross join, which forgets that it is one; and the check refuses the plan for want of that sort.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct RestoreSorts;

impl PhysicalOptimizerRule for RestoreSorts {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, options: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let check = |plan| SanityCheckPlan::new().optimize(plan, options);
        check(Arc::clone(&plan)).or_else(|_| check(plan.transform_up(sort_inputs).data()?))
    }

    fn name(&self) -> &str {
        "RestoreSorts"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn sort_inputs(plan: Arc<dyn ExecutionPlan>) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
    let mut required = plan.required_input_ordering().into_iter();
    plan.map_children(|input| {
        let Some(order) = required.next().flatten().map(|order| order.into_single()) else {
            return Ok(Transformed::no(input));
        };
        if input.properties().equivalence_properties().ordering_satisfy_requirement(order.clone())? {
            return Ok(Transformed::no(input));
        }
        Ok(Transformed::yes(Arc::new(SortExec::new(order.into(), input).with_preserve_partitioning(true)) as _))
    })
}
