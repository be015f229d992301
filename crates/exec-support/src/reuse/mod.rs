//! A physical plan that runs many times, and costs little to start each time.

mod lightweight_projection;
mod measure;
mod reset;
mod small_input;
mod stack;
mod stack_guard;
mod stand_in;
mod started;
mod threading;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion_cypher_slot::ExecutionSlot;
use futures::StreamExt;
use tokio::runtime::Handle;

use lightweight_projection::LightweightProjection;
use measure::Measure;
pub(crate) use measure::Meter;
use reset::{Residue, reset};
use small_input::SmallInput;
pub use stack::{Deep, Stack};
use stack_guard::guard_spawned_inputs;
pub(crate) use started::StartedExec;
pub use threading::Threading;

/// How many runs may add their metrics to one copy of a plan.
const RUNS_OF_ONE_COPY: u32 = 16;
/// A scan holds one row group of a file at a time, which is taken to be no larger than this.
const ROW_GROUP_BYTES: u64 = 8 << 20;
/// Beside the bytes that it has read, it holds their dictionaries and pages decompressed.
const BYTES_PER_READ_BYTE: usize = 3;

/// A physical plan with an [`ExecutionSlot`] of its own, from which each run reads its parameters and its deadline.
///
/// One run at a time has it: fill the slot, [`execute`](Self::execute), drop the stream, [`reset`](Self::reset).
/// Dropping the plan stops what is left of its run.
pub struct ReusablePlan {
    plan: Deep<Arc<dyn ExecutionPlan>>,
    slot: ExecutionSlot,
    task: Arc<TaskContext>,
    /// Whether it runs on the thread that polls it.
    is_inline: bool,
    residue: Residue,
    runs: u32,
}

impl ReusablePlan {
    /// Optimizes `plan` and makes it physical. The session's dynamic filters must be off, since they do not reset.
    pub async fn new(mut session: SessionState, plan: &LogicalPlan, slot: ExecutionSlot) -> Result<Self> {
        let stack = Stack::for_plan(plan)?;
        slot.install(session.config_mut().options_mut());
        session.mark_start_execution();
        slot.check()?;
        let optimized = session.optimize(plan)?;
        slot.check()?;
        let plan = session.query_planner().create_physical_plan(&optimized, &session).await?;
        let plan = Deep::new(guard_spawned_inputs(plan, stack)?, stack);
        Ok(Self { plan, slot, task: session.task_ctx(), is_inline: false, residue: Residue::State, runs: 0 })
    }

    /// Has a plan of one partition run on the thread that polls its stream. Otherwise each partition is a Tokio task.
    #[must_use]
    pub fn inline(mut self) -> Self {
        self.is_inline = self.plan.output_partitioning().partition_count() == 1;
        self
    }

    /// Replaces projections, and the sorts and groupings of one partition, by operators that cost less to start. In an
    /// [`inline`](Self::inline) plan it replaces the filters too; elsewhere it pays that they gather full batches.
    ///
    /// The new operators keep metrics only if they are `measured`.
    pub fn with_lightweight_operators(mut self, measured: bool) -> Result<Self> {
        let replace = |plan: Arc<dyn ExecutionPlan>| {
            let lighter = LightweightProjection::instead_of(&plan, self.is_inline, Measure::new(measured))
                .or_else(|| SmallInput::instead_of(&plan, Measure::new(measured)));
            Ok(lighter.map_or(Transformed::no(plan), Transformed::yes))
        };
        let plan = Arc::clone(&self.plan).transform_up(replace).data()?;
        self.residue = Residue::of_plan(&plan);
        self.plan = Deep::new(plan, self.plan.stack());
        Ok(self)
    }

    /// The operators.
    pub fn plan(&self) -> &Deep<Arc<dyn ExecutionPlan>> {
        &self.plan
    }

    /// Where a run reads its parameters and its deadline. Set both before each run.
    pub fn slot(&self) -> &ExecutionSlot {
        &self.slot
    }

    /// The most batches that a run makes before they are asked for: a full channel, and one in each task.
    pub fn batches_ahead(&self) -> usize {
        let partitions = self.plan.output_partitioning().partition_count();
        if self.is_inline { 0 } else { partitions.max(2) + partitions }
    }

    /// Roughly what a run's scans hold of their files. They reserve none of it themselves.
    pub fn bytes_of_open_files(&self) -> usize {
        let (mut bytes, mut left) = (0, vec![&*self.plan]);
        while let Some(plan) = left.pop() {
            left.extend(plan.children());
            let Some(scan) = plan.downcast_ref::<DataSourceExec>() else { continue };
            let Some(config) = scan.data_source().downcast_ref::<FileScanConfig>() else { continue };
            for partition in &config.file_groups {
                let largest = partition.iter().map(|file| file.effective_size()).max().unwrap_or(0);
                bytes += BYTES_PER_READ_BYTE * largest.min(ROW_GROUP_BYTES) as usize;
            }
        }
        bytes
    }

    /// Starts a run. Both this and polling the stream need a Tokio runtime to be entered.
    pub fn execute(&self) -> Result<Deep<SendableRecordBatchStream>> {
        let stack = self.plan.stack();
        let stream = match self.is_inline {
            true => stack.run(|| self.plan.execute(0, Arc::clone(&self.task)))?,
            false => self.spawn_partitions()?,
        };
        Ok(Deep::new(stream, stack))
    }

    fn spawn_partitions(&self) -> Result<SendableRecordBatchStream> {
        let runtime = Handle::try_current().map_err(|_| exec_datafusion_err!("a plan needs a Tokio runtime to run"))?;
        let partitions = self.plan.output_partitioning().partition_count();
        let mut tasks = RecordBatchReceiverStream::builder(self.plan.schema(), partitions.max(2));
        for partition in 0..partitions {
            let (plan, task, output) = (self.plan.clone(), Arc::clone(&self.task), tasks.tx());
            let forward = async move {
                let mut batches = Deep::new(plan.stack().run(|| plan.execute(partition, task))?, plan.stack());
                while let Some(batch) = batches.next().await {
                    if output.send(Ok(batch?)).await.is_err() {
                        break;
                    }
                }
                Ok(())
            };
            tasks.spawn_on(forward, &runtime);
        }
        Ok(tasks.build())
    }

    /// Forgets a run whose stream has been dropped, and frees what its operators hold.
    pub fn reset(&mut self) -> Result<()> {
        self.slot.set_watcher(None);
        if !self.is_inline {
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

impl Drop for ReusablePlan {
    fn drop(&mut self) {
        self.slot.cancel();
    }
}

impl fmt::Debug for ReusablePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReusablePlan").field("root", &self.plan.name()).finish_non_exhaustive()
    }
}
