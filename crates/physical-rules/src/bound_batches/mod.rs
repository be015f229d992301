//! The rule that bounds batches by bytes as well as by rows.

mod coalesce;
mod constant_keys;
mod piecewise;
mod rebatch;

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion_cypher_slot::ExecutionSlot;

pub(crate) use constant_keys::PropertiesExec;
pub(crate) use piecewise::PiecewiseExec;
pub(crate) use rebatch::RebatchExec;
use rebatch::Role;

type Plan = Arc<dyn ExecutionPlan>;

/// Keeps DataFusion's operators from building a full batch of large values, which no memory pool would see.
///
/// ```text
/// ProjectionExec: [a + b]               PiecewiseProjectionExec: [a + b]
///
/// RepartitionExec                  =>   RebatchExec: after an exchange
///                                         RepartitionExec
///                                           RebatchExec: before an exchange
/// ```
///
/// - A projection or filter that builds strings or lists takes fewer rows at a time when a function asks for that.
/// - Filters and exchanges gather small batches into full ones, whatever their bytes, and then copy each batch's whole
///   dictionary. Ours stop at a size, and only join batches that have the same dictionaries.
/// - A join or a sort gets its dictionaries in few batches, since it counts or copies them once for each.
/// - A partial grouping with a constant key hands its groups on when memory is short, as any other does.
///
/// Without an [`ExecutionSlot`] in the options it changes nothing.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct BoundBatches;

impl BoundBatches {
    /// The rule.
    pub fn new() -> Self {
        Self
    }
}

impl PhysicalOptimizerRule for BoundBatches {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        if ExecutionSlot::of(config).is_none() {
            return Ok(plan);
        }
        // Until something computes or shares large values, rows are as large as the tables have them.
        let mut may_be_large = false;
        plan.transform_up(|plan| {
            if let Some(piecewise) = PiecewiseExec::instead_of(&plan) {
                may_be_large = true;
                return Ok(Transformed::yes(piecewise));
            }
            if let Some(grouping) = constant_keys::without_constant_keys(&plan)? {
                return Ok(Transformed::yes(grouping));
            }
            let is_new = !plan.children().iter().any(|input| input.is::<RebatchExec>());
            if let Some(exchange) = plan.downcast_ref::<RepartitionExec>()
                && is_new
                && may_be_large
                && !exchange.preserve_order()
                && plan.schema().fields().iter().any(|field| is_unbounded(field.data_type()))
            {
                let input = RebatchExec::above(Arc::clone(exchange.input()), Role::BeforeExchange);
                return Ok(Transformed::yes(RebatchExec::above(
                    plan.with_new_children(vec![input])?,
                    Role::AfterExchange,
                )));
            }
            let gathered = |plan: Plan| match has_dictionaries(&plan) && !plan.is::<RebatchExec>() {
                true => Ok(Transformed::yes(RebatchExec::above(plan, Role::Alone))),
                false => Ok(Transformed::no(plan)),
            };
            if !may_be_large {
                Ok(Transformed::no(plan))
            } else if plan.is::<HashJoinExec>() || plan.is::<NestedLoopJoinExec>() || plan.is::<SortExec>() {
                plan.map_children(gathered)
            } else if plan.is::<CrossJoinExec>() {
                // It makes a new dictionary for each batch.
                plan.map_children(gathered)?.transform_data(gathered)
            } else {
                Ok(Transformed::no(plan))
            }
        })
        .data()
    }

    fn name(&self) -> &str {
        "BoundBatches"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Whether one value may be of any size. A `Binary` is taken to be an id or a key.
fn is_unbounded(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(fields) => fields.iter().any(|field| is_unbounded(field.data_type())),
        other => matches!(other, DataType::Utf8 | DataType::LargeBinary | DataType::List(_) | DataType::Dictionary(..)),
    }
}

fn has_dictionaries(plan: &Plan) -> bool {
    plan.schema().fields().iter().any(|field| matches!(field.data_type(), DataType::Dictionary(..)))
}
