//! Filter push-down that stops at a volatile column.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;

type Plan = Arc<dyn ExecutionPlan>;

/// A limit of so many rows drops none, and no filter is moved below it.
const ALL_ROWS: usize = usize::MAX;

/// Stands in for DataFusion's `FilterPushdown`, which replaces a filter's column by its definition even if that is
/// volatile, and puts the result in front of the conditions of a filter below. A random number is then drawn twice, and
/// a condition that can fail runs before its guard.
///
/// ```text
/// FilterExec: r < 0.5                         ProjectionExec: [random() as r]
///   ProjectionExec: [random() as r]   is not    FilterExec: random() < 0.5 AND a > 0
///     FilterExec: a > 0
/// ```
#[derive(Debug)]
pub(crate) struct GuardedFilterPushdown;

impl PhysicalOptimizerRule for GuardedFilterPushdown {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let guarded = plan.transform_up(|plan| Ok(add_barrier(plan))).data()?;
        FilterPushdown::new().optimize(guarded, config)?.transform_up(|plan| Ok(remove_barrier(plan))).data()
    }

    fn name(&self) -> &str {
        "GuardedFilterPushdown"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn add_barrier(plan: Plan) -> Transformed<Plan> {
    let projection = plan.downcast_ref::<ProjectionExec>();
    if !projection.is_some_and(|projection| projection.expr().iter().any(|column| is_volatile(&column.expr))) {
        return Transformed::no(plan);
    }
    let barrier: Plan = Arc::new(LocalLimitExec::new(plan, ALL_ROWS));
    Transformed::yes(barrier)
}

fn remove_barrier(plan: Plan) -> Transformed<Plan> {
    let barrier = plan.downcast_ref::<LocalLimitExec>().filter(|limit| LocalLimitExec::fetch(limit) == ALL_ROWS);
    match barrier.map(|barrier| Arc::clone(barrier.input())) {
        Some(input) => Transformed::yes(input),
        None => Transformed::no(plan),
    }
}
