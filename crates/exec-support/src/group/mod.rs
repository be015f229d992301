//! Hash aggregation on packed keys, which uses what is known of where equal keys lie.

mod distinct_count;
mod first_value;
mod groups;
mod locality;
mod numbering;
mod operator;
mod pair_set;
mod spill;

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use distinct_count::DistinctCount;
use first_value::FirstValue;
use locality::Locality;
use operator::{Grouping, Phase};

use crate::keys::MOST_KEYS;

type Plan = Arc<dyn ExecutionPlan>;

/// Replaces DataFusion's grouping by one that packs its keys into a word, and that needs no exchange where equal keys
/// are in one partition already. Groups that do not fit in memory are handed over to DataFusion's, which spills.
///
/// It must run before `EnforceDistribution`.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct PackedGrouping;

impl PackedGrouping {
    /// The rule.
    pub fn new() -> Self {
        Self
    }
}

impl PhysicalOptimizerRule for PackedGrouping {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(|plan| Ok(replacement(&plan, config)?.map_or(Transformed::no(plan), Transformed::yes))).data()
    }

    fn name(&self) -> &str {
        "PackedGrouping"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn replacement(plan: &Plan, config: &ConfigOptions) -> Result<Option<Plan>> {
    let is_final =
        |last: &&AggregateExec| matches!(last.mode(), AggregateMode::Final | AggregateMode::FinalPartitioned);
    let Some(last) = plan.downcast_ref().filter(is_final) else { return Ok(None) };
    let Some(first) = last.input().downcast_ref().filter(|first| is_supported(first)) else { return Ok(None) };
    if last.limit_options().is_some() {
        return Ok(None);
    }
    let (input, is_serial) = (first.input(), config.execution.target_partitions == 1);
    // A round-robin exchange, which is added later, would scatter equal keys.
    let is_undisturbed = is_serial || !config.optimizer.enable_round_robin_repartition;
    let keys = first.group_expr().expr().iter().enumerate().filter(|_| is_undisturbed);
    let localities =
        keys.filter_map(|(at, (key, _))| Some((Locality::of(input, key.downcast_ref::<Column>()?.index())?, at)));
    let local_key = localities.max();
    let phase = |phase, input| Grouping::plan(phase, first, last, input);
    if local_key.is_some() || is_serial {
        return phase(Phase::Whole { local_key }, Arc::clone(input)).map(Some);
    }
    phase(Phase::Final, phase(Phase::Partial, Arc::clone(input))?).map(Some)
}

fn is_supported(first: &AggregateExec) -> bool {
    let (keys, schema) = (first.group_expr(), first.schema());
    let has_accumulator = |call: &AggregateFunctionExpr| {
        let rows = first.input_schema();
        call.groups_accumulator_supported()
            || DistinctCount::item_of(call, &rows).is_some()
            || FirstValue::computes(call, &rows)
    };
    *first.mode() == AggregateMode::Partial
        && keys.is_single()
        && (1..=MOST_KEYS).contains(&keys.expr().len())
        && schema.fields()[..keys.expr().len()].iter().all(|key| is_flat(key.data_type()))
        && first.filter_expr().iter().all(Option::is_none)
        && first.aggr_expr().iter().all(|call| has_accumulator(call) && call.order_bys().is_empty())
}

fn is_flat(data_type: &DataType) -> bool {
    !data_type.is_nested() && !matches!(data_type, DataType::Dictionary(..))
}
