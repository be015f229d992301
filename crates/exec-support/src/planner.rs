//! Turns this crate's logical nodes into execution plans.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use datafusion_cypher_rules::{BoundBatches, with_workarounds};

use crate::operator::{OperatorExec, OperatorNode};

/// Plans every operator of this crate and of `datafusion-csr-exec`.
///
/// Install it as a session's `QueryPlanner`, or add it as an `ExtensionPlanner` to your own. As the former, it plans with
/// the rules of `with_workarounds` even if the session lacks them.
#[derive(Debug, Clone, Copy, Default)]
pub struct OperatorPlanner;

#[async_trait]
impl ExtensionPlanner for OperatorPlanner {
    async fn plan_extension(
        &self,
        _planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _logical_inputs: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &SessionState,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        node.as_any().downcast_ref::<OperatorNode>().map(|node| OperatorExec::plan(node, inputs, session)).transpose()
    }
}

#[async_trait]
impl QueryPlanner for OperatorPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &SessionState) -> Result<Arc<dyn ExecutionPlan>> {
        let is_readied = session.physical_optimizers().iter().any(|rule| rule.name() == BoundBatches::default().name());
        // Without the workarounds, DataFusion would evaluate a condition before the one that guards it.
        let readied = (!is_readied).then(|| with_workarounds(SessionStateBuilder::new_from_existing(session.clone())));
        // A session whose rules leave them no place is not DataFusion's usual one, and runs as it is.
        let readied = readied.and_then(Result::ok).map(SessionStateBuilder::build);
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(Self)]);
        planner.create_physical_plan(plan, readied.as_ref().unwrap_or(session)).await
    }
}

/// Whether this is an operator of [`OperatorPlanner`] that can be executed again without a reset.
/// It says nothing of the operator's inputs.
pub fn is_stateless(plan: &dyn ExecutionPlan) -> bool {
    plan.downcast_ref::<OperatorExec>().is_some_and(|exec| !exec.is_stateful())
}
