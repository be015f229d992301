#![doc = include_str!("../README.md")]

mod bound_batches;
mod chain_partitions;
mod checkpoint;
mod column_pushdown;
mod deadline;
mod deadline_check;
mod deadline_joins;
mod deadline_sort;
mod distinct_counts;
mod filter_pushdown;
mod nan_pruning;
mod restore_sorts;
mod rule_sets;

use datafusion::physical_plan::ExecutionPlan;

pub use bound_batches::BoundBatches;
pub use deadline::with_execution_deadline;
pub use deadline_joins::DeadlineJoins;
pub use distinct_counts::state_for_distinct_counts;
pub use restore_sorts::RestoreSorts;
pub use rule_sets::{
    with_chained_partitions, with_guarded_pushdown, with_rule_before_exchanges, with_rules_for_ordered_plans,
    with_workarounds, without_leaf_pushdown,
};

/// Whether `plan` is an operator that these rules add, and keeps nothing from one execution to the next.
pub fn is_pass_through(plan: &dyn ExecutionPlan) -> bool {
    plan.is::<checkpoint::CheckpointExec>()
        || plan.is::<chain_partitions::ChainExec>()
        || plan.is::<bound_batches::PiecewiseExec>()
        || plan.is::<bound_batches::PropertiesExec>()
        || plan.is::<bound_batches::RebatchExec>()
}
