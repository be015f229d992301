//! Where each stage runs, and what each worker did, for EXPLAIN and PROFILE.

use std::collections::BTreeMap;
use std::fmt;

use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricValue, MetricsSet};
use datafusion::physical_plan::{ExecutionPlan, displayable};
use datafusion_distributed::NetworkBoundaryExt;
use recursive::recursive;
use url::Url;

use super::exec::WorkersExec;
use crate::share::SCANNED_ROWS;
use crate::wire::Watched;

/// What `datafusion-distributed` calls the bytes that an operator has read from the network.
const RECEIVED_BYTES: &str = "bytes_transferred";

/// What the runs of one fragment have done.
#[derive(Debug, Default)]
pub(super) struct Work {
    workers: BTreeMap<Url, Totals>,
    /// The coordinator's, which still grow. Each set is listed once for every worker that it reads.
    readers: Vec<ExecutionPlanMetricsSet>,
}

#[derive(Debug, Default, Clone, Copy)]
struct Totals {
    tasks: usize,
    scanned_rows: usize,
    received_rows: usize,
    received_bytes: usize,
    nanos: usize,
}

impl Work {
    pub fn add_task(&mut self, worker: &Url, operators: &[MetricsSet]) {
        let totals = self.workers.entry(worker.clone()).or_default();
        totals.tasks += 1;
        operators.iter().flat_map(MetricsSet::iter).for_each(|metric| totals.count(metric.value()));
    }

    pub fn add_reader(&mut self, metrics: &ExecutionPlanMetricsSet) {
        self.readers.push(metrics.clone());
    }
}

impl Totals {
    fn count(&mut self, value: &MetricValue) {
        let total = match value.name() {
            SCANNED_ROWS => &mut self.scanned_rows,
            Watched::RECEIVED_ROWS => &mut self.received_rows,
            RECEIVED_BYTES => &mut self.received_bytes,
            _ if matches!(value, MetricValue::ElapsedCompute(_)) => &mut self.nanos,
            _ => return,
        };
        *total += value.as_usize();
    }

    fn add(&mut self, other: &Self) {
        self.tasks += other.tasks;
        self.scanned_rows += other.scanned_rows;
        self.received_rows += other.received_rows;
        self.received_bytes += other.received_bytes;
        self.nanos += other.nanos;
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "received_rows={}, received_bytes={}", self.received_rows, self.received_bytes)
    }
}

/// If this operator of a coordinator's plan reads from workers, the indented lines of the stages behind it.
pub fn describe_stages(operator: &dyn ExecutionPlan) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(exec) = operator.downcast_ref::<WorkersExec>() {
        describe(exec.first_plan.as_ref(), 0, exec.stages.workers, &mut lines);
    }
    lines
}

#[recursive]
fn describe(plan: &dyn ExecutionPlan, mut depth: usize, workers: usize, lines: &mut Vec<String>) {
    let text = match plan.as_network_boundary().map(|boundary| boundary.input_stage()) {
        Some(stage) => {
            let place = match (stage.task_count(), workers) {
                (1, _) | (_, 1) => "one worker".to_owned(),
                (tasks, _) => format!("{tasks} workers"),
            };
            format!("{} from stage {}, on {place}:", plan.name(), stage.num())
        }
        None => displayable(plan).one_line().to_string(),
    };
    if !matches!(plan.name(), "DistributedExec" | "CooperativeExec") {
        lines.push(format!("{}{}", "  ".repeat(depth), text.trim_end()));
        depth += 1;
    }
    plan.children().into_iter().for_each(|input| describe(input.as_ref(), depth, workers, lines));
}

/// After a coordinator's plan has run, a line for each worker that reported, and one for the coordinator.
///
/// Rows and bytes count as received only if they came from another process. The bytes are compressed.
pub fn describe_workers(plan: &dyn ExecutionPlan) -> Vec<String> {
    let (mut workers, mut coordinator) = (BTreeMap::<Url, Totals>::new(), BTreeMap::new());
    let mut pending = vec![plan];
    while let Some(operator) = pending.pop() {
        pending.extend(operator.children().into_iter().map(AsRef::as_ref));
        let Some(work) = operator.downcast_ref::<WorkersExec>().map(|exec| exec.work.lock()) else { continue };
        work.workers.iter().for_each(|(url, totals)| workers.entry(url.clone()).or_default().add(totals));
        let metrics = work.readers.iter().flat_map(ExecutionPlanMetricsSet::clone_inner);
        coordinator.extend(metrics.map(|metric| (std::sync::Arc::as_ptr(&metric), metric)));
    }
    let mut own = Totals::default();
    coordinator.values().for_each(|metric| own.count(metric.value()));
    let lines = workers.iter().map(|(url, totals @ Totals { tasks, scanned_rows, nanos, .. })| {
        let (worker, time) = (url.as_str().trim_end_matches('/'), *nanos as f64 / 1e6);
        format!("Worker {worker}: tasks={tasks}, scanned_rows={scanned_rows}, {totals}, time={time:.3}ms")
    });
    lines.chain((!coordinator.is_empty()).then(|| format!("Coordinator: {own}"))).collect()
}
