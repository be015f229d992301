//! Metrics that an operator keeps only when asked to.

use arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};

/// Clones add to the same metrics.
#[derive(Debug, Clone)]
pub(super) struct Measure(Option<ExecutionPlanMetricsSet>);

/// The share of one execution.
pub(crate) struct Meter(Option<BaselineMetrics>);

impl Measure {
    pub fn new(is_on: bool) -> Self {
        Self(is_on.then(ExecutionPlanMetricsSet::new))
    }

    pub fn meter(&self, partition: usize) -> Meter {
        Meter(self.0.as_ref().map(|metrics| BaselineMetrics::new(metrics, partition)))
    }

    /// Counts as its own the metrics of an operator that has taken over its work.
    pub fn include(&self, other: impl FnOnce() -> Option<MetricsSet>) {
        if let Some(own) = &self.0 {
            other().iter().flat_map(MetricsSet::iter).for_each(|metric| own.register(metric.clone()));
        }
    }

    pub fn metrics(&self) -> Option<MetricsSet> {
        self.0.as_ref().map(ExecutionPlanMetricsSet::clone_inner)
    }
}

impl Meter {
    /// Counts the time of `work`.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let _timer = self.0.as_ref().map(|metrics| metrics.elapsed_compute().timer());
        work()
    }

    /// Counts the time of `work`, and the rows that it gives.
    pub fn record(&self, work: impl FnOnce() -> Result<RecordBatch>) -> Result<RecordBatch> {
        let Some(metrics) = &self.0 else { return work() };
        let _timer = metrics.elapsed_compute().timer();
        work().inspect(|batch| metrics.record_output(batch.num_rows()))
    }
}
