//! Which of DataFusion's optimizer rules a Cypher plan goes through.

use std::sync::Arc;

use datafusion::optimizer::{self as logical, OptimizerRule};
use datafusion::physical_optimizer::{self as physical, PhysicalOptimizerRule};
use datafusion_cypher_rules::DeadlineJoins;

use super::chain::ChainPartitions;
use super::restore_sorts::RestoreSorts;

type LogicalRules = Vec<Arc<dyn OptimizerRule + Send + Sync>>;
type PhysicalRules = Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>>;

/// The planner has already ordered the work and placed the filters.
pub(super) fn indexed_logical() -> LogicalRules {
    vec![
        Arc::new(logical::optimize_unions::OptimizeUnions::new()),
        Arc::new(logical::simplify_expressions::SimplifyExpressions::new()),
        Arc::new(logical::replace_distinct_aggregate::ReplaceDistinctWithAggregate::new()),
        Arc::new(logical::extract_equijoin_predicate::ExtractEquijoinPredicate::new()),
        Arc::new(logical::eliminate_limit::EliminateLimit::new()),
        Arc::new(logical::push_down_limit::PushDownLimit::new()),
        Arc::new(logical::optimize_projections::OptimizeProjections::new()),
    ]
}

pub(super) fn indexed_physical() -> PhysicalRules {
    vec![
        Arc::new(physical::output_requirements::OutputRequirements::new_add_mode()),
        Arc::new(physical::join_selection::JoinSelection::new()),
        Arc::new(physical::limited_distinct_aggregation::LimitedDistinctAggregation::new()),
        Arc::new(physical::enforce_distribution::EnforceDistribution::new()),
        Arc::new(physical::combine_partial_final_agg::CombinePartialFinalAggregate::new()),
        Arc::new(physical::enforce_sorting::EnforceSorting::new()),
        Arc::new(physical::update_aggr_exprs::OptimizeAggregateOrder::new()),
        Arc::new(physical::output_requirements::OutputRequirements::new_remove_mode()),
        Arc::new(physical::limit_pushdown::LimitPushdown::new()),
        Arc::new(physical::projection_pushdown::ProjectionPushdown::new()),
        Arc::new(physical::ensure_coop::EnsureCooperative::new()),
        Arc::new(RestoreSorts),
    ]
}

/// Joins need the session's own rules, to push filters and projections into scans.
pub(super) fn joins_logical(of_session: &[Arc<dyn OptimizerRule + Send + Sync>]) -> LogicalRules {
    // These serve only `get_field`, which Cypher's plans do not use, yet walk every expression.
    const UNUSED: [&str; 2] = ["extract_leaf_expressions", "push_down_leaf_projections"];
    of_session.iter().filter(|rule| !UNUSED.contains(&rule.name())).cloned().collect()
}

pub(super) fn joins_physical(of_session: &[Arc<dyn PhysicalOptimizerRule + Send + Sync>]) -> PhysicalRules {
    let mut rules = of_session.to_vec();
    rules.iter_mut().filter(|rule| rule.name() == "SanityCheckPlan").for_each(|rule| *rule = Arc::new(RestoreSorts));
    rules
}

pub(super) fn with_deadlines(mut rules: PhysicalRules) -> PhysicalRules {
    rules.push(Arc::new(DeadlineJoins::new()));
    rules
}

pub(super) fn on_one_thread(mut rules: PhysicalRules) -> PhysicalRules {
    let position = rules.iter().position(|rule| rule.name() == "EnforceDistribution").unwrap_or(0);
    rules.insert(position, Arc::new(ChainPartitions));
    rules
}
