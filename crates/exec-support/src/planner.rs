//! Turns this crate's logical nodes into execution plans.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};
use datafusion_cypher_rules::with_guarded_pushdown;

use crate::operator::{OperatorExec, OperatorNode};

/// Plans every operator of this crate and of `datafusion-csr-exec`.
///
/// Install it as a session's `QueryPlanner`, or add it as an `ExtensionPlanner` to your own. As the former, it keeps a
/// condition behind its guard even in a session without `with_workarounds`.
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
        let guarded = with_guarded_pushdown(session);
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(Self)]);
        planner.create_physical_plan(plan, guarded.as_ref().unwrap_or(session)).await
    }
}

/// Whether this is an operator of [`OperatorPlanner`] that can be executed again without a reset.
/// It says nothing of the operator's inputs.
pub fn is_stateless(plan: &dyn ExecutionPlan) -> bool {
    plan.downcast_ref::<OperatorExec>().is_some_and(|exec| !exec.is_stateful())
}
