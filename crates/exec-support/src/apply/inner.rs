//! Running one inner plan many times, also from several partitions at once.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, resources_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, Partitioning, execute_stream, execute_stream_partitioned,
};
use datafusion::prelude::SessionConfig;
use datafusion_cypher_rules::is_pass_through;

use super::SharedInput;
use super::shared_input::Leaf;
use crate::is_stateless;
use crate::operator::OperatorExec;

type Plan = Arc<dyn ExecutionPlan>;

/// The inner plan, as one outer partition runs it.
pub(super) struct Inner {
    plan: Plan,
    is_stateful: bool,
    config: SessionConfig,
    runs: usize,
}

/// DataFusion's operators add metrics at every execution, and only a copy of the plan sheds them.
const RUNS_OF_ONE_COPY: usize = 256;

impl Inner {
    pub fn new(plan: &Plan, task: &TaskContext) -> Result<Self> {
        let is_stateful = plan.exists(|node| Ok(holds_state(node)))?;
        let mut config = task.session_config().clone();
        // A reset cuts joins and sorts off from their dynamic filters, which then stay true, but not aggregates.
        if is_stateful && config.options().optimizer.enable_aggregate_dynamic_filter_pushdown {
            config.options_mut().optimizer.enable_aggregate_dynamic_filter_pushdown = false;
        }
        Ok(Self { plan: Arc::clone(plan), is_stateful, config, runs: 0 })
    }

    /// Starts the plan over `outer`. Its partitions get tasks of their own only if `in_parallel`.
    pub fn start(
        &mut self,
        shared: &SharedInput,
        outer: &RecordBatch,
        task: &TaskContext,
        in_parallel: bool,
    ) -> Result<SendableRecordBatchStream> {
        let rows = u32::try_from(outer.num_rows())
            .map_err(|_| resources_datafusion_err!("a subquery cannot take more than {} rows at once", u32::MAX))?;
        let mut columns: Vec<ArrayRef> = vec![Arc::new(UInt32Array::from_iter_values(0..rows))];
        for name in &shared.columns {
            columns.push(Arc::clone(outer.column(outer.schema_ref().index_of(name)?)));
        }
        let task = shared.context(columns, &self.config, task);

        self.runs += 1;
        if self.runs.is_multiple_of(RUNS_OF_ONE_COPY) {
            self.plan = reset_plan_states(Arc::clone(&self.plan))?;
        }
        // Stateful operators run only as copies. Other partitions share the originals, and so do dynamic filters.
        let plan = if self.is_stateful { with_fresh_state(&self.plan)? } else { Arc::clone(&self.plan) };
        if in_parallel || plan.output_partitioning().partition_count() == 1 {
            return execute_stream(plan, task);
        }
        let schema = plan.schema();
        let partitions = futures::stream::select_all(execute_stream_partitioned(plan, task)?);
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, partitions)))
    }
}

fn holds_state(plan: &Plan) -> bool {
    !(is_stateless(plan.as_ref())
        || is_pass_through(plan.as_ref())
        || plan.is::<ProjectionExec>()
        || plan.is::<FilterExec>()
        || plan.is::<UnionExec>()
        || plan.is::<CooperativeExec>()
        || plan.is::<GlobalLimitExec>()
        || plan.is::<LocalLimitExec>()
        || plan.is::<EmptyExec>())
}

fn with_fresh_state(plan: &Plan) -> Result<Plan> {
    let refresh = |node: Plan| {
        let fresh = if holds_state(&node) { Arc::clone(&node).reset_state()? } else { Arc::clone(&node) };
        Ok(if Arc::ptr_eq(&fresh, &node) { Transformed::no(node) } else { Transformed::yes(fresh) })
    };
    Arc::clone(plan).transform_up(refresh).data()
}

/// Removes the exchanges that only send a chunk to other threads, which costs more than a chunk's work saves.
pub(super) fn without_round_robin(plan: Plan) -> Result<Plan> {
    let is_leaf =
        |node: &Plan| Ok(node.downcast_ref::<OperatorExec>().is_some_and(|exec| exec.operator::<Leaf>().is_some()));
    plan.transform_up(|node| match node.downcast_ref::<RepartitionExec>() {
        Some(exchange)
            if matches!(exchange.partitioning(), Partitioning::RoundRobinBatch(_)) && node.exists(is_leaf)? =>
        {
            Ok(Transformed::yes(Arc::clone(exchange.input())))
        }
        _ => Ok(Transformed::no(node)),
    })
    .data()
}
