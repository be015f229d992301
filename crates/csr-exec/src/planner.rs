//! Turns this crate's logical nodes into execution plans.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::execution::SessionState;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};

use crate::operator::{OperatorExec, OperatorNode};
use crate::stage::{StageExec, StageNode};

/// Plans every operator of this crate.
///
/// Install it as a session's `QueryPlanner`, or add it as an `ExtensionPlanner` to your own.
#[derive(Debug, Clone, Copy, Default)]
pub struct CsrPlanner;

#[async_trait]
impl ExtensionPlanner for CsrPlanner {
    async fn plan_extension(
        &self,
        _planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _logical_inputs: &[&LogicalPlan],
        inputs: &[Arc<dyn ExecutionPlan>],
        session: &SessionState,
    ) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        if let Some(node) = node.as_any().downcast_ref::<OperatorNode>() {
            return Ok(Some(Arc::new(OperatorExec::plan(node, inputs, session)?)));
        }
        if let Some(node) = node.as_any().downcast_ref::<StageNode>() {
            let stage = StageExec::plan(node, inputs, session)?;
            return Ok(Some(stage.without_spreading()?.unwrap_or_else(|| Arc::new(stage))));
        }
        Ok(None)
    }
}

#[async_trait]
impl QueryPlanner for CsrPlanner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &SessionState) -> Result<Arc<dyn ExecutionPlan>> {
        DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(Self)]).create_physical_plan(plan, session).await
    }
}

/// Whether this is an operator of this crate that can be executed again without a reset.
/// It says nothing of the operator's inputs.
pub fn is_stateless(plan: &dyn ExecutionPlan) -> bool {
    plan.is::<OperatorExec>() || plan.downcast_ref::<StageExec>().is_some_and(|stage| !stage.is_stateful())
}
