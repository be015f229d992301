//! A physical plan with all that it needs to run.

use std::sync::Arc;
use std::time::Instant;

use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_cypher_rules::state_for_distinct_counts;
use datafusion_cypher_slot::ExecutionSlot;
use futures::StreamExt;
use tokio::runtime::Handle;

use super::lean::without_metrics;
use super::reset::{Residue, reset};
use super::stack::{Deep, Stack};
use crate::Result;

/// How many runs may add their metrics to one copy of a plan.
const RUNS_OF_ONE_COPY: u32 = 16;

/// One query at a time has it.
pub(super) struct Ready {
    pub plan: Deep<Arc<dyn ExecutionPlan>>,
    pub slot: ExecutionSlot,
    /// Whether it was planned for one thread.
    pub planned_small: bool,
    /// When the current run took it from a pool.
    pub reused_at: Option<Instant>,
    task: Arc<TaskContext>,
    /// Whether it runs on the thread that polls it.
    is_small: bool,
    residue: Residue,
    runs: u32,
}

impl Ready {
    pub async fn plan(
        mut state: SessionState,
        plan: &LogicalPlan,
        slot: ExecutionSlot,
        planned_small: bool,
    ) -> Result<Self> {
        let stack = Stack::for_plan(plan)?;
        slot.install(state.config_mut().options_mut());
        state.mark_start_execution();
        let state = state_for_distinct_counts(&state, plan)?;
        slot.check()?;
        let optimized = state.optimize(plan)?;
        slot.check()?;
        let plan = state.query_planner().create_physical_plan(&optimized, &state).await?;
        let is_small = planned_small && plan.output_partitioning().partition_count() == 1;
        Ok(Self {
            plan: Deep::new(plan, stack),
            slot,
            planned_small,
            reused_at: None,
            task: state.task_ctx(),
            is_small,
            residue: Residue::State,
            runs: 0,
        })
    }

    /// The same plan, for running many times. It no longer shows what it does.
    pub fn for_reuse(mut self) -> Result<Self> {
        let plan = without_metrics(Arc::clone(&self.plan), self.is_small)?;
        self.residue = Residue::of_plan(&plan);
        self.plan = Deep::new(plan, self.plan.stack);
        Ok(self)
    }

    /// Both this and polling the stream need `runtime` to be entered.
    pub fn execute(&self, runtime: &Handle) -> Result<Deep<SendableRecordBatchStream>> {
        let stack = self.plan.stack;
        let stream = match self.is_small {
            true => stack.run(|| self.plan.execute(0, Arc::clone(&self.task)))?,
            false => self.spawn(runtime),
        };
        Ok(Deep::new(stream, stack))
    }

    fn spawn(&self, runtime: &Handle) -> SendableRecordBatchStream {
        let partitions = self.plan.output_partitioning().partition_count();
        let mut tasks = RecordBatchReceiverStream::builder(self.plan.schema(), partitions.max(2));
        for partition in 0..partitions {
            let (plan, task, output) = (Arc::clone(&self.plan), Arc::clone(&self.task), tasks.tx());
            let forward = async move {
                let mut batches = plan.execute(partition, task)?;
                while let Some(batch) = batches.next().await {
                    if output.send(Ok(batch?)).await.is_err() {
                        break;
                    }
                }
                Ok(())
            };
            tasks.spawn_on(forward, runtime);
        }
        tasks.build()
    }

    /// Forgets a run that came to its end.
    pub fn reset(&mut self) -> Result<()> {
        self.slot.set_watcher(None);
        if !self.is_small {
            // Stops partitions that a limit has left running, without spoiling the slot as cancelling would.
            self.slot.set_deadline(Some(Instant::now()));
        }
        self.slot.set_parameters(Vec::new());
        self.runs = (self.runs + 1) % RUNS_OF_ONE_COPY;
        let least = if self.runs == 0 { Residue::Metrics } else { Residue::State };
        if self.residue >= least {
            self.plan.with(|plan| reset(plan, least).map(|renewed| *plan = renewed))?;
        }
        Ok(())
    }
}

impl Drop for Ready {
    fn drop(&mut self) {
        self.slot.cancel();
    }
}
