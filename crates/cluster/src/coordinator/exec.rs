//! The leaf of the coordinator's plan that runs a fragment on the workers.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, execute_stream,
};
use datafusion_distributed::{DistributedExt, TaskMetrics, get_distributed_channel_resolver};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use url::Url;

use super::report::Work;
use super::stages::Stages;
use crate::wire::{Observer, Watched, from_wire};

#[derive(Debug)]
pub(super) struct WorkersExec {
    pub stages: Stages,
    /// For the first run. A subquery may need more, and each has to be planned anew.
    pub first_plan: Arc<dyn ExecutionPlan>,
    pub work: Arc<Mutex<Work>>,
    fragment: LogicalPlan,
    has_run: AtomicBool,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl WorkersExec {
    pub fn new(stages: Stages, fragment: LogicalPlan, first_plan: Arc<dyn ExecutionPlan>) -> Self {
        let known = EquivalenceProperties::new(first_plan.schema());
        let one = Partitioning::UnknownPartitioning(1);
        let properties = Arc::new(PlanProperties::new(known, one, EmissionType::Incremental, Boundedness::Bounded));
        let (work, has_run, metrics) = Default::default();
        Self { stages, first_plan, work, fragment, has_run, properties, metrics }
    }
}

struct Run {
    failures: mpsc::UnboundedSender<Arc<DataFusionError>>,
    work: Arc<Mutex<Work>>,
}

impl Observer for Run {
    fn failed(&self, error: Arc<DataFusionError>) {
        drop(self.failures.send(error));
    }

    fn finished(&self, worker: &Url, metrics: &TaskMetrics) {
        self.work.lock().add_task(worker, &metrics.pre_order_plan_metrics);
    }

    fn reads(&self, metrics: &ExecutionPlanMetricsSet) {
        self.work.lock().add_reader(metrics);
    }
}

/// The fragment's rows. They end in an error as soon as any worker fails, also one that nothing is waiting for.
fn start(stages: &Stages, plan: Arc<dyn ExecutionPlan>, work: Arc<Mutex<Work>>) -> Result<SendableRecordBatchStream> {
    let (plan, config) = stages.seal(plan)?;
    let (failures, mut failed) = mpsc::unbounded_channel();
    let connections = get_distributed_channel_resolver(&stages.session.task_ctx());
    let watched = Watched { connections, observer: Some(Arc::new(Run { failures, work })) };
    let task = TaskContext::from(stages.session.as_ref());
    let task = task.with_session_config(config.with_distributed_channel_resolver(watched));
    let (schema, mut batches) = (plan.schema(), execute_stream(plan, Arc::new(task))?);
    let guarded = stream::poll_fn(move |cx| match failed.poll_recv(cx) {
        std::task::Poll::Ready(Some(error)) => Some(Err(DataFusionError::Shared(error))).into(),
        _ => batches.poll_next_unpin(cx),
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, guarded)))
}

impl ExecutionPlan for WorkersExec {
    fn name(&self) -> &str {
        "WorkersExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, _task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let first = (!self.has_run.swap(true, Ordering::Relaxed)).then(|| Arc::clone(&self.first_plan));
        let (stages, fragment, work) = (self.stages.clone(), self.fragment.clone(), Arc::clone(&self.work));
        let starting = async move {
            match first {
                Some(plan) => start(&stages, plan, work),
                None => start(&stages, stages.cut(&fragment).await?, work),
            }
        };
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let batches = stream::once(starting).try_flatten().map_ok(move |batch| batch.record_output(&metrics));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.map_err(from_wire))))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

impl DisplayAs for WorkersExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: gathers on the coordinator", self.name())
    }
}
