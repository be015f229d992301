//! The rule that lets a plan be stopped.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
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

/// Makes a plan stop when the [`ExecutionSlot`] in its options is cancelled or passes its deadline.
///
/// ```text
/// NestedLoopJoinExec: filter=a < b         CheckpointExec
///                                     =>     NestedLoopJoinExec: filter=within_deadline(a < b)
/// CrossJoinExec                            CheckpointExec
///                                            CrossJoinExec
/// ```
///
/// A nested-loop join does not return while nothing matches, so its filter makes the check. A checkpoint makes it
/// between batches, and yields to other tasks. One goes above each operator that can emit many batches without
/// reading one: joins, scans, sorts, grouped aggregates and unnests.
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
            if let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() {
                return Ok(Transformed::yes(CheckpointExec::above(check_in_filter(join, slot)?, slot)));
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

fn check_in_filter(join: &NestedLoopJoinExec, slot: &ExecutionSlot) -> Result<Arc<dyn ExecutionPlan>> {
    let (condition, columns, schema) = match join.filter() {
        Some(filter) => {
            (Arc::clone(filter.expression()), filter.column_indices().to_vec(), Arc::clone(filter.schema()))
        }
        None => (lit(true), Vec::new(), Arc::new(Schema::empty())),
    };
    let filter = JoinFilter::new(DeadlineCheck::before(condition, slot), columns, schema);
    Ok(Arc::new(NestedLoopJoinExecBuilder::from(join).with_filter(Some(filter)).build()?))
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
        || plan.is::<SortExec>() && plan.fetch().is_none()
        || plan.downcast_ref::<AggregateExec>().is_some_and(|aggregate| !aggregate.group_expr().is_empty())
}
