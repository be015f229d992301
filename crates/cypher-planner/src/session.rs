//! Readies a session for this crate's plans.

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion_csr_exec::CsrPlanner;
use datafusion_cypher_exec::PackedGrouping;
use datafusion_cypher_rules::{
    with_chained_partitions, with_rule_before_exchanges, with_rules_for_ordered_plans, with_workarounds,
    without_leaf_pushdown,
};

use crate::Result;

/// What a session will run. The less that is, the fewer rules a plan passes, and the quicker it is planned.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionUse {
    /// The plans of any [`Planner`](crate::Planner), and SQL. The session keeps all its rules.
    #[default]
    General,
    /// Only the plans of a planner without an index. They need the session's rules to push filters into scans.
    Joins,
    /// Only the plans of [`Planner::indexed`](crate::Planner::indexed), which has ordered the work already.
    Indexed,
}

/// Gives `builder` the query planner, rules and options that Cypher's plans need. Call it after `with_config`.
///
/// A session with a query planner of its own sets that afterwards, with `CsrPlanner` among its extension planners.
///
/// # Errors
/// If the builder's physical rules lack one of DataFusion's that these are placed by.
pub fn configure_session(mut builder: SessionStateBuilder, usage: SessionUse) -> Result<SessionStateBuilder> {
    let options = builder.config().get_or_insert_default().options_mut();
    // They keep what they have learnt when a plan runs again, as a reused plan or a subquery does.
    options.set("datafusion.optimizer.enable_dynamic_filter_pushdown", "false")?;
    // The planner has chosen the sides. DataFusion takes any join's output to be small, and would build tables from it.
    options.optimizer.join_reordering = false;
    // Logical plans prove more `CASE` expressions to be never null than physical ones, and the check takes that for a fault.
    options.execution.skip_physical_aggregate_schema_check = true;
    let builder = match usage {
        SessionUse::General => builder,
        SessionUse::Joins => with_chained_partitions(without_leaf_pushdown(builder))?,
        SessionUse::Indexed => {
            let builder = with_rules_for_ordered_plans(builder);
            with_chained_partitions(with_rule_before_exchanges(builder, Arc::new(PackedGrouping::new()))?)?
        }
    };
    Ok(with_workarounds(builder)?.with_query_planner(Arc::new(CsrPlanner)))
}
