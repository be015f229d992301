//! The workaround for `count(DISTINCT)` being answered from wrong statistics.

use std::borrow::Cow;

use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan};

/// The state to plan `plan` with: `state` itself, or a copy without `aggregate_statistics` if it holds a distinct count.
///
/// A filter such as `a = 2` reports exactly one distinct `a` even when no row passes, and that rule trusts it.
pub fn state_for_distinct_counts<'a>(state: &'a SessionState, plan: &LogicalPlan) -> Result<Cow<'a, SessionState>> {
    let mut rules = state.physical_optimizers().to_vec();
    rules.retain(|rule| rule.name() != "aggregate_statistics");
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
