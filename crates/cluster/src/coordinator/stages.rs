//! Has `datafusion-distributed` cut a fragment into stages, and readies them for the journey.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{LogicalPlan, UserDefinedLogicalNode};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use datafusion_csr_exec::CsrPlanner;
use datafusion_cypher_rules::{BoundBatches, DeadlineJoins};
use datafusion_distributed::{
    BroadcastExec, DesiredTaskCountEvent, DesiredTaskCountEventResponse, DistributedConfig, DistributedExt,
    NetworkBoundaryExt, SessionStateBuilderExt,
};
use recursive::recursive;

use super::exec::WorkersExec;
use super::gathering::Gathering;
use super::scans::Scans;
use super::split::Fragment;
use super::windows::with_full_sorts;
use crate::WorkerCodec;
use crate::share::ShareExec;
use crate::wire::{SealedExec, Terms};

type Plan = Arc<dyn ExecutionPlan>;

/// Plans the fragments of one query.
#[derive(Debug, Clone)]
pub(super) struct Stages {
    pub session: Arc<SessionState>,
    pub workers: usize,
}

impl Stages {
    pub fn new(coordinator: &SessionState, mut config: SessionConfig, workers: usize) -> Self {
        // A stage of one task or one partition would be folded into the coordinator's, so even one worker gets two.
        let tasks = workers.max(2);
        let options = config.options_mut();
        options.execution.target_partitions = options.execution.target_partitions.max(2);
        // Both sides of every join are shuffled: to send one to all workers would have each of them hold it whole.
        options.optimizer.repartition_joins = true;
        options.optimizer.hash_join_single_partition_threshold = 0;
        options.optimizer.hash_join_single_partition_threshold_rows = 0;
        options.optimizer.enable_sort_pushdown = false;
        // A shuffle over the network keeps no order, and a worker cannot tell that two inputs are dealt out alike.
        options.optimizer.prefer_existing_sort = false;
        options.optimizer.prefer_existing_union = true;
        let mut distributed = options.extensions.get::<DistributedConfig>().cloned().unwrap_or_default();
        distributed.max_tasks_per_stage = tasks;
        distributed.cardinality_task_count_factor = 1.0;
        distributed.children_isolator_unions = false;
        distributed.dynamic_task_count = false;
        options.extensions.insert(distributed);
        let on_all_tasks = move |event: DesiredTaskCountEvent| {
            event.plan.is::<ShareExec>().then(|| Ok(DesiredTaskCountEventResponse::desired(tasks)))
        };

        // Their operators cannot be sent.
        let (deadlines, batches) = (DeadlineJoins::new(), BoundBatches::new());
        let own = coordinator.physical_optimizers().iter();
        let own = own.filter(|rule| ![deadlines.name(), batches.name()].contains(&rule.name()));
        let rules = [Arc::new(Scans::Widen) as _].into_iter().chain(own.cloned()).collect();
        let session = SessionStateBuilder::new_with_default_features()
            .with_config(config.with_create_default_catalog_and_schema(false))
            .with_runtime_env(Arc::clone(coordinator.runtime_env()))
            .with_table_options(coordinator.table_options().clone())
            .with_physical_optimizer_rules(rules)
            .with_query_planner(Arc::new(CsrPlanner))
            .with_distributed_user_codec(WorkerCodec::new())
            .with_distributed_desired_task_count_handler(on_all_tasks);
        Self { session: Arc::new(session.build()), workers }
    }

    /// A plan can run once: it has its query's id in it.
    pub async fn cut(&self, fragment: &LogicalPlan) -> Result<Plan> {
        let plan = self.cut_with(Scans::Share, fragment).await?;
        if scans_here(&plan) { self.cut_with(Scans::ShareAndGather, fragment).await } else { Ok(plan) }
    }

    async fn cut_with(&self, scans: Scans, fragment: &LogicalPlan) -> Result<Plan> {
        let session = SessionStateBuilder::new_from_existing(SessionState::clone(&self.session));
        let session =
            session.with_physical_optimizer_rule(Arc::new(Gathering)).with_physical_optimizer_rule(Arc::new(scans));
        let session = session.with_distributed_planner().build();
        QueryPlanner::create_physical_plan(session.query_planner().as_ref(), fragment, &session).await
    }

    /// The plan as it is run, and the settings for that.
    pub fn seal(&self, plan: Plan) -> Result<(Plan, SessionConfig)> {
        let session = SessionStateBuilder::new_from_existing(SessionState::clone(&self.session));
        let config = session.with_distributed_planner().build().config().clone();
        let terms = Terms::of(&config);
        let seal_input = |node: Plan| {
            if !node.is_network_boundary() {
                return Ok(Transformed::no(node));
            }
            node.map_children(|stage| sealed(stage, &terms).map(Transformed::yes))
        };
        // The sealed stages have only each other as children, so this rule finds just the coordinator's operators.
        let plan =
            DeadlineJoins::new().optimize(with_full_sorts(plan)?.transform_up(seal_input).data()?, config.options())?;
        Ok((plan, config))
    }
}

#[recursive]
fn scans_here(plan: &Plan) -> bool {
    plan.is::<ShareExec>() || !plan.is_network_boundary() && plan.children().into_iter().any(scans_here)
}

/// The operator that deals a stage's rows out stays in sight, since workers look for it.
fn sealed(stage: Plan, terms: &Terms) -> Result<Plan> {
    let is_shuffle = |head: &RepartitionExec| matches!(head.partitioning(), Partitioning::Hash(..));
    if stage.is::<BroadcastExec>() || stage.downcast_ref().is_some_and(is_shuffle) {
        return stage.map_children(|body| SealedExec::seal(&body, terms).map(Transformed::yes)).data();
    }
    SealedExec::seal(&stage, terms)
}

#[async_trait]
impl ExtensionPlanner for Stages {
    async fn plan_extension(
        &self,
        _planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _logical_inputs: &[&LogicalPlan],
        _inputs: &[Plan],
        _session: &SessionState,
    ) -> Result<Option<Plan>> {
        let Some(Fragment(fragment)) = node.as_any().downcast_ref() else { return Ok(None) };
        Ok(Some(Arc::new(WorkersExec::new(self.clone(), fragment.clone(), self.cut(fragment).await?))))
    }
}
