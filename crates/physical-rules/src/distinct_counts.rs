//! The workaround for `count(DISTINCT)` being answered from wrong statistics.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::aggregate_statistics::AggregateStatistics;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::AggregateExec;

type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

/// The state to plan `plan` with: `state` itself, or a copy without `aggregate_statistics` if it holds a distinct count.
///
/// A filter such as `a = 2` reports exactly one distinct `a` even when no row passes, and that rule trusts it.
pub fn state_for_distinct_counts<'a>(state: &'a SessionState, plan: &LogicalPlan) -> Result<Cow<'a, SessionState>> {
    let mut rules = state.physical_optimizers().to_vec();
    rules.retain(|rule| rule.name() != AggregateStatistics::new().name());
    if rules.len() == state.physical_optimizers().len() || !holds_distinct_count(plan)? {
        return Ok(Cow::Borrowed(state));
    }
    let copy = SessionStateBuilder::new_from_existing(state.clone()).with_session_id(state.session_id().to_owned());
    Ok(Cow::Owned(copy.with_physical_optimizer_rules(rules).build()))
}

fn holds_distinct_count(plan: &LogicalPlan) -> Result<bool> {
    let is_distinct_count = |expr: &Expr| {
        Ok(matches!(expr, Expr::AggregateFunction(call) if call.params.distinct && call.func.name() == "count"))
    };
    let search = plan.apply_with_subqueries(|node| {
        node.apply_expressions(|expr| {
            Ok(if expr.exists(is_distinct_count)? { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        })
    })?;
    Ok(search == TreeNodeRecursion::Stop)
}

/// The same for every plan of a session: `aggregate_statistics`, but not for a plan that holds a distinct aggregate.
#[derive(Debug)]
pub(crate) struct GuardedAggregateStatistics(Rule);

impl GuardedAggregateStatistics {
    /// Leaves any other rule as it is.
    pub fn guard(rule: &mut Rule) {
        if rule.name() == AggregateStatistics::new().name() {
            *rule = Arc::new(Self(Arc::clone(rule)));
        }
    }
}

impl PhysicalOptimizerRule for GuardedAggregateStatistics {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let is_distinct = |grouping: &AggregateExec| grouping.aggr_expr().iter().any(|call| call.is_distinct());
        if plan.exists(|node| Ok(node.downcast_ref().is_some_and(is_distinct)))? {
            return Ok(plan);
        }
        self.0.optimize(plan, config)
    }

    fn name(&self) -> &str {
        "GuardedAggregateStatistics"
    }

    fn schema_check(&self) -> bool {
        self.0.schema_check()
    }
}
