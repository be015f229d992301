//! Filter push-down that stops at a volatile column.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, internal_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};

type Plan = Arc<dyn ExecutionPlan>;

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
    Transformed::yes(Arc::new(BarrierExec(plan)))
}

fn remove_barrier(plan: Plan) -> Transformed<Plan> {
    match plan.downcast_ref::<BarrierExec>().map(|barrier| Arc::clone(&barrier.0)) {
        Some(input) => Transformed::yes(input),
        None => Transformed::no(plan),
    }
}

/// No filter is moved below a plan that DataFusion does not know.
#[derive(Debug)]
struct BarrierExec(Plan);

impl ExecutionPlan for BarrierExec {
    fn name(&self) -> &str {
        "BarrierExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.0]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Arc::new(Self(input)))
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        internal_err!("a barrier was left in a plan")
    }
}

impl DisplayAs for BarrierExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
