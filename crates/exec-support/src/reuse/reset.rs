//! Makes a plan that has run fit to run again.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion_cypher_rules::is_pass_through;

use super::stack_guard::StackGuardExec;
use super::stand_in::StandInExec;
use super::started::StartedExec;
use crate::is_stateless;

type Plan = Arc<dyn ExecutionPlan>;

/// What an execution leaves behind in an operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Residue {
    Nothing,
    /// A few more metrics each time. They change no answer.
    Metrics,
    /// Something that the next execution must not see.
    State,
}

impl Residue {
    pub fn of_plan(plan: &Plan) -> Self {
        plan.children().into_iter().map(Self::of_plan).fold(Self::of_operator(plan.as_ref()), Self::max)
    }

    fn of_operator(plan: &dyn ExecutionPlan) -> Self {
        if is_stateless(plan)
            || plan.is::<StandInExec>()
            || plan.is::<StackGuardExec>()
            || plan.is::<CooperativeExec>()
            || plan.is::<PlaceholderRowExec>()
            || plan.is::<EmptyExec>()
            || is_pass_through(plan)
        {
            Self::Nothing
        } else if plan.is::<FilterExec>()
            || plan.is::<AggregateExec>()
            || plan.is::<UnionExec>()
            || plan.is::<GlobalLimitExec>()
            || plan.is::<LocalLimitExec>()
            || plan.is::<CoalescePartitionsExec>()
            || plan.is::<SortPreservingMergeExec>()
            || plan.is::<SortExec>() && plan.fetch().is_none()
        {
            Self::Metrics
        } else {
            Self::State
        }
    }
}

/// Renews the operators that hold at least `least`, and those above them. The rest is shared with `plan`.
pub(super) fn reset(plan: &Plan, least: Residue) -> Result<Plan> {
    let old = plan.children();
    let new = old.iter().map(|input| reset(input, least)).collect::<Result<Vec<_>>>()?;
    let is_same = old.iter().zip(&new).all(|(old, new)| Arc::ptr_eq(old, new));
    let renewed = if is_same { Arc::clone(plan) } else { Arc::clone(plan).with_new_children(new)? };
    if Residue::of_operator(plan.as_ref()) >= least { renewed.reset_state() } else { Ok(renewed) }
}

/// A copy of one operator, to keep beside the plan. With its inputs it would keep alive what they hold after a reset.
pub(super) fn without_inputs(plan: &Plan) -> Option<Plan> {
    let leaves = plan.children().into_iter().map(|input| StartedExec::instead_of(input, None));
    Arc::clone(plan).with_new_children(leaves.collect()).ok()
}
