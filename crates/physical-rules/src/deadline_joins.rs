//! The rule that lets a plan be stopped.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{JoinType, Result};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source::DataSourceExec;
use datafusion::physical_expr::expressions::lit;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder, SortMergeJoinExec,
};
use datafusion::physical_plan::memory::LazyMemoryExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::streaming::StreamingTableExec;
use datafusion::physical_plan::unnest::UnnestExec;
use datafusion_cypher_slot::ExecutionSlot;

use crate::checkpoint::CheckpointExec;
use crate::deadline_check::DeadlineCheck;
use crate::deadline_sort::DeadlineSortExec;

/// Makes a plan stop when the [`ExecutionSlot`] in its options is cancelled or passes its deadline.
///
/// ```text
/// HashJoinExec: filter=a < b               CheckpointExec
///                                     =>     HashJoinExec: filter=within_deadline(a < b)
/// CrossJoinExec                            CheckpointExec
///                                            CrossJoinExec
/// ```
///
/// A join does not return while its filter rejects everything, so the filter makes the check. In a sort, the first key
/// does. A checkpoint makes it between batches, and yields to other tasks. One goes above each operator that can emit
/// many batches without reading one: joins, scans, sorts, grouped aggregates and unnests.
///
/// It must come after `EnsureCooperative`. Without a slot it changes nothing.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct DeadlineJoins;

impl DeadlineJoins {
    /// The rule.
    pub fn new() -> Self {
        Self
    }
}

impl PhysicalOptimizerRule for DeadlineJoins {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let Some(slot) = ExecutionSlot::of(config) else { return Ok(plan) };
        plan.transform_up(|plan| {
            if let Some(checked) = with_check_inside(plan.as_ref(), slot)? {
                return Ok(Transformed::yes(CheckpointExec::above(checked, slot)));
            }
            // A view's plan comes here twice.
            if let Some(inner) = plan.downcast_ref::<CheckpointExec>().and_then(CheckpointExec::repeated) {
                return Ok(Transformed::yes(inner));
            }
            Ok(if emits_without_reading(plan.as_ref()) {
                Transformed::yes(CheckpointExec::above(plan, slot))
            } else {
                Transformed::no(plan)
            })
        })
        .data()
    }

    fn name(&self) -> &str {
        "DeadlineJoins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// `None` for an operator that returns often enough without.
fn with_check_inside(plan: &dyn ExecutionPlan, slot: &ExecutionSlot) -> Result<Option<Arc<dyn ExecutionPlan>>> {
    // Without a filter these emit every pair that they find. A semi, anti or mark join only notes it.
    let emits_pairs = |kind| matches!(kind, JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full);
    Ok(Some(if let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() {
        Arc::new(NestedLoopJoinExecBuilder::from(join).with_filter(checked(join.filter(), slot)).build()?)
    } else if let Some(join) = plan.downcast_ref::<HashJoinExec>()
        && (join.filter().is_some() || !emits_pairs(*join.join_type()))
    {
        join.builder().with_filter(checked(join.filter(), slot)).build_exec()?
    } else if let Some(join) = plan.downcast_ref::<SortMergeJoinExec>()
        && join.filter().is_some()
    {
        let (left, right) = (Arc::clone(join.left()), Arc::clone(join.right()));
        let (on, filter, order) = (join.on().to_vec(), checked(join.filter().as_ref(), slot), join.sort_options());
        let (kind, nulls) = (join.join_type(), join.null_equality());
        Arc::new(SortMergeJoinExec::try_new(left, right, on, filter, kind, order.to_vec(), nulls)?)
    } else if let Some(sort) = plan.downcast_ref::<SortExec>().filter(|sort| sort.fetch().is_none()) {
        DeadlineSortExec::instead_of(sort, slot)
    } else {
        return Ok(None);
    }))
}

fn checked(filter: Option<&JoinFilter>, slot: &ExecutionSlot) -> Option<JoinFilter> {
    let (condition, columns, schema) = match filter {
        Some(filter) => {
            (Arc::clone(filter.expression()), filter.column_indices().to_vec(), Arc::clone(filter.schema()))
        }
        None => (lit(true), Vec::new(), Arc::new(Schema::empty())),
    };
    Some(JoinFilter::new(DeadlineCheck::before(condition, slot), columns, schema))
}

fn emits_without_reading(plan: &dyn ExecutionPlan) -> bool {
    plan.is::<CrossJoinExec>()
        || plan.is::<HashJoinExec>()
        || plan.is::<SortMergeJoinExec>()
        || plan.is::<UnnestExec>()
        || plan.is::<DataSourceExec>()
        || plan.is::<LazyMemoryExec>()
        || plan.is::<StreamingTableExec>()
        || plan.is::<CooperativeExec>()
        || plan.downcast_ref::<AggregateExec>().is_some_and(|aggregate| !aggregate.group_expr().is_empty())
}
