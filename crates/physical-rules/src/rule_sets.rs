//! Which optimizer rules a session has, and in what order.

use std::sync::Arc;

use datafusion::common::{Result, config_datafusion_err};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::optimizer::extract_leaf_expressions::{ExtractLeafExpressions, PushDownLeafProjections};
use datafusion::optimizer::{self as logical, OptimizerRule};
use datafusion::physical_optimizer::enforce_distribution::EnforceDistribution;
use datafusion::physical_optimizer::filter_pushdown::FilterPushdown;
use datafusion::physical_optimizer::projection_pushdown::ProjectionPushdown;
use datafusion::physical_optimizer::sanity_checker::SanityCheckPlan;
use datafusion::physical_optimizer::{self as physical, PhysicalOptimizerRule};

use crate::chain_partitions::ChainPartitions;
use crate::column_pushdown::ColumnPushdown;
use crate::distinct_counts::GuardedAggregateStatistics;
use crate::filter_pushdown::GuardedFilterPushdown;
use crate::nan_pruning::NoPruningByFloats;
use crate::{BoundBatches, DeadlineJoins, RestoreSorts};

type PhysicalRule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;
type PhysicalRules = Vec<PhysicalRule>;

/// Adds every rule and option of this crate that keeps DataFusion from a wrong answer, a refused plan, a missed
/// deadline or a huge batch. The builder keeps its own rules. Call it after `with_config`, which would undo the options.
///
/// # Errors
/// If the builder's rules lack DataFusion's `SanityCheckPlan`, which [`RestoreSorts`] replaces.
pub fn with_workarounds(mut builder: SessionStateBuilder) -> Result<SessionStateBuilder> {
    // A grouped top-k loses the groups whose `min` or `max` is null.
    builder.config().get_or_insert_default().options_mut().optimizer.enable_topk_aggregation = false;

    let rules = physical_rules(&mut builder);
    let last_check = position(rules, &RestoreSorts).or_else(|_| position(rules, &SanityCheckPlan::new()))?;
    rules[last_check] = Arc::new(RestoreSorts);
    rules.iter_mut().for_each(GuardedAggregateStatistics::guard);
    for rule in rules.iter_mut() {
        *rule = guarded_pushdown(rule).unwrap_or_else(|| Arc::clone(rule));
    }
    let last: PhysicalRules = vec![Arc::new(NoPruningByFloats), Arc::new(BoundBatches), Arc::new(DeadlineJoins)];
    rules.retain(|rule| last.iter().all(|last| last.name() != rule.name()));
    rules.extend(last);
    Ok(builder)
}

/// A copy of `session` whose rules move no expression past the filter that guards it, unless its own do not either.
pub fn with_guarded_pushdown(session: &SessionState) -> Option<SessionState> {
    let rules = session.physical_optimizers();
    rules.iter().find_map(guarded_pushdown)?;
    let rules = rules.iter().map(|rule| guarded_pushdown(rule).unwrap_or_else(|| Arc::clone(rule))).collect();
    Some(SessionStateBuilder::new_from_existing(session.clone()).with_physical_optimizer_rules(rules).build())
}

/// What stands in for `rule`, if it is one of DataFusion's that do.
fn guarded_pushdown(rule: &PhysicalRule) -> Option<PhysicalRule> {
    match rule.name() {
        name if name == ProjectionPushdown::new().name() => Some(Arc::new(ColumnPushdown)),
        name if name == FilterPushdown::new().name() => Some(Arc::new(GuardedFilterPushdown)),
        _ => None,
    }
}

/// Replaces the builder's rules by the few that a plan needs whose work is ordered, and whose filters are placed,
/// already. Planning is then much quicker, but SQL cannot be planned.
#[must_use]
pub fn with_rules_for_ordered_plans(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let options = &mut builder.config().get_or_insert_default().options_mut().optimizer;
    options.max_passes = 1;
    options.enable_round_robin_repartition = false;
    *builder.optimizer_rules() = None;
    *builder.physical_optimizer_rules() = None;
    builder
        .with_optimizer_rules(vec![
            Arc::new(logical::optimize_unions::OptimizeUnions::new()),
            Arc::new(logical::simplify_expressions::SimplifyExpressions::new()),
            Arc::new(logical::replace_distinct_aggregate::ReplaceDistinctWithAggregate::new()),
            Arc::new(logical::extract_equijoin_predicate::ExtractEquijoinPredicate::new()),
            Arc::new(logical::eliminate_limit::EliminateLimit::new()),
            Arc::new(logical::push_down_limit::PushDownLimit::new()),
            Arc::new(logical::optimize_projections::OptimizeProjections::new()),
        ])
        .with_physical_optimizer_rules(vec![
            Arc::new(physical::output_requirements::OutputRequirements::new_add_mode()),
            Arc::new(physical::join_selection::JoinSelection::new()),
            Arc::new(physical::limited_distinct_aggregation::LimitedDistinctAggregation::new()),
            Arc::new(EnforceDistribution::new()),
            Arc::new(physical::combine_partial_final_agg::CombinePartialFinalAggregate::new()),
            Arc::new(physical::enforce_sorting::EnforceSorting::new()),
            Arc::new(physical::update_aggr_exprs::OptimizeAggregateOrder::new()),
            Arc::new(physical::output_requirements::OutputRequirements::new_remove_mode()),
            Arc::new(physical::limit_pushdown::LimitPushdown::new()),
            Arc::new(ProjectionPushdown::new()),
            Arc::new(physical::ensure_coop::EnsureCooperative::new()),
            Arc::new(SanityCheckPlan::new()),
        ])
}

/// Drops the two rules that serve only `get_field`, yet walk every expression.
#[must_use]
pub fn without_leaf_pushdown(mut builder: SessionStateBuilder) -> SessionStateBuilder {
    let unused: [&dyn OptimizerRule; 2] = [&ExtractLeafExpressions::new(), &PushDownLeafProjections::new()];
    let rules = &mut builder.optimizer().get_or_insert_default().rules;
    rules.retain(|rule| unused.iter().all(|unused| unused.name() != rule.name()));
    builder
}

/// Where `target_partitions` is 1, has the partitions of a union or a scan read one after another. DataFusion would
/// spawn a task for each. No input may be endless.
///
/// # Errors
/// If the builder's rules lack DataFusion's `EnforceDistribution`, before which this one must come.
pub fn with_chained_partitions(builder: SessionStateBuilder) -> Result<SessionStateBuilder> {
    with_rule_before_exchanges(builder, Arc::new(ChainPartitions))
}

/// Adds a rule that must see a plan just before it gets its exchanges, in place of any rule of the same name.
///
/// # Errors
/// If the builder's rules lack DataFusion's `EnforceDistribution`, which adds those.
pub fn with_rule_before_exchanges(
    mut builder: SessionStateBuilder,
    rule: Arc<dyn PhysicalOptimizerRule + Send + Sync>,
) -> Result<SessionStateBuilder> {
    let rules = physical_rules(&mut builder);
    rules.retain(|other| other.name() != rule.name());
    rules.insert(position(rules, &EnforceDistribution::new())?, rule);
    Ok(builder)
}

/// All of them as one list. A builder keeps the rules that were added singly apart, and would put them last.
fn physical_rules(builder: &mut SessionStateBuilder) -> &mut PhysicalRules {
    let added = builder.physical_optimizer_rules().take().unwrap_or_default();
    let rules = &mut builder.physical_optimizers().get_or_insert_default().rules;
    rules.extend(added);
    rules
}

fn position(rules: &PhysicalRules, wanted: &dyn PhysicalOptimizerRule) -> Result<usize> {
    let found = rules.iter().position(|rule| rule.name() == wanted.name());
    found.ok_or_else(|| config_datafusion_err!("the session lacks the physical optimizer rule {}", wanted.name()))
}
