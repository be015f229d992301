//! Shares the rows of few partitions among many.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, execute_stream_partitioned};
use futures::TryStreamExt;
use futures::stream::{SelectAll, select_all};

use crate::operator::{Flow, Keep, Operator, Producer, RowMapping, Run, Shape, Slices};

/// Morsel dispatch: shares its input among the session's target number of partitions, in slices of batches.
///
/// A partition takes the next slice when it is ready for one, so even a few rows that each cause much work keep all
/// cores busy. An input that has enough partitions passes unchanged.
#[derive(Debug, Clone, Default)]
pub struct Spread {
    keep: Keep,
}

/// Into how many slices for each partition a batch is cut.
const SLICES_EACH: usize = 4;

impl Spread {
    /// Spreads all columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that spreads the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        Shape { inputs: vec![input], keep: self.keep, ..Default::default() }.plan(MorselDispatch)
    }
}

struct MorselDispatch;

/// The input, with what is left of its last batch.
struct MorselQueue {
    input: SelectAll<SendableRecordBatchStream>,
    left: Slices,
    slice_rows: usize,
    slices: usize,
}

#[derive(Clone)]
struct Morsels(Arc<futures::lock::Mutex<MorselQueue>>);

/// The handles that no partition has taken. The plan lets go of the input once all are.
type Unclaimed = parking_lot::Mutex<Vec<Option<Morsels>>>;

impl Morsels {
    fn new(streams: Vec<SendableRecordBatchStream>, slices: usize) -> Self {
        let queue = MorselQueue { input: select_all(streams), left: Slices::default(), slice_rows: 1, slices };
        Self(Arc::new(queue.into()))
    }
}

impl Operator for MorselDispatch {
    fn name(&self) -> &'static str {
        "SpreadExec"
    }

    fn flow(&self) -> Flow {
        Flow { parallel: true, stateful: true, ..Flow::of(RowMapping::Moved) }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        let (input, partitions) = (run.plan.input(0)?, run.plan.properties().partitioning.partition_count());
        if input.output_partitioning().partition_count() == partitions {
            let morsels = Morsels::new(vec![run.input()?], 1);
            return Ok(run.stream(morsels));
        }
        let mut unclaimed = run.plan.state(Unclaimed::default)?.lock();
        let morsels = match unclaimed.get_mut(run.partition).and_then(Option::take) {
            Some(morsels) => morsels,
            None => {
                let streams = execute_stream_partitioned(Arc::clone(input), Arc::clone(&run.task))?;
                let morsels = Morsels::new(streams, partitions * SLICES_EACH);
                *unclaimed = (0..partitions).map(|other| (other != run.partition).then(|| morsels.clone())).collect();
                morsels
            }
        };
        drop(unclaimed);
        Ok(run.stream(morsels))
    }
}

impl Producer for Morsels {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        let queue = &mut *self.0.lock().await;
        loop {
            if let Some(slice) = queue.left.next(queue.slice_rows) {
                return run.extended(&slice, None).map(Some);
            }
            let Some(batch) = queue.input.try_next().await? else { return Ok(None) };
            queue.slice_rows = batch.num_rows().div_ceil(queue.slices).min(run.batch_size);
            queue.left = Slices::new(batch);
        }
    }
}

impl fmt::Display for MorselDispatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("slices on demand")
    }
}
