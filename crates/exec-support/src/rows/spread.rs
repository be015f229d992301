//! Shares the rows of few partitions among many.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::SortOptions;
use arrow::datatypes::UInt64Type;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, execute_stream_partitioned};
use futures::TryStreamExt;
use futures::stream::{SelectAll, select_all};

use crate::operator::{Flow, Keep, Operator, Producer, RowMapping, Run, Shape, held_bytes, id_column};

/// Morsel dispatch: shares its input among the session's target number of partitions, in slices of batches.
///
/// A partition takes the next slice when it is ready for one, so even a few rows that each cause much work keep all
/// cores busy. An input that has enough partitions passes unchanged.
#[derive(Debug, Clone, Default)]
pub struct Spread {
    keep: Keep,
    by: Option<String>,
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

    /// Sorts the rows by this column of ids first, and gives those of one id to one partition, one after another.
    pub fn by(mut self, ids: impl Into<String>) -> Self {
        self.by = Some(ids.into());
        self
    }

    /// The plan that spreads the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let arguments = self.by.iter().map(|name| id_column(&input, name)).collect::<Result<_>>()?;
        Shape::new(vec![input], arguments, Vec::new(), &self.keep).plan(MorselDispatch { by: self.by })
    }
}

struct MorselDispatch {
    by: Option<String>,
}

/// The input, with what is left of its last batch.
struct MorselQueue {
    input: SelectAll<SendableRecordBatchStream>,
    left: Option<RecordBatch>,
    slice_rows: usize,
    slices: usize,
}

#[derive(Clone)]
struct Morsels {
    queue: Arc<futures::lock::Mutex<MorselQueue>>,
    /// The later slices of this partition's morsel, if its last id has more rows than a batch.
    taken: VecDeque<RecordBatch>,
}

/// The handles that no partition has taken. The plan lets go of the input once all are.
type Unclaimed = parking_lot::Mutex<Vec<Option<Morsels>>>;

impl Morsels {
    fn new(streams: Vec<SendableRecordBatchStream>, slices: usize) -> Self {
        let queue = MorselQueue { input: select_all(streams), left: None, slice_rows: 1, slices };
        Self { queue: Arc::new(queue.into()), taken: VecDeque::new() }
    }
}

impl Operator for MorselDispatch {
    fn name(&self) -> &'static str {
        "SpreadExec"
    }

    fn flow(&self) -> Flow {
        let (serial, clustered) = (self.by.is_some(), self.by.clone());
        let order = Vec::from_iter(serial.then(|| (0, SortOptions::default())));
        Flow { parallel: true, stateful: true, serial, order, clustered, ..Flow::of(RowMapping::Moved) }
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

impl MorselQueue {
    async fn fill(&mut self, batch_size: usize) -> Result<Option<&RecordBatch>> {
        while self.left.as_ref().is_none_or(|batch| batch.num_rows() == 0) {
            self.left = self.input.try_next().await?;
            let Some(batch) = &self.left else { break };
            self.slice_rows = batch.num_rows().div_ceil(self.slices).min(batch_size);
        }
        Ok(self.left.as_ref())
    }

    fn split_off(&mut self, rows: usize) -> Option<RecordBatch> {
        let batch = self.left.take()?;
        let rows = rows.min(batch.num_rows());
        self.left = Some(batch.slice(rows, batch.num_rows() - rows));
        Some(batch.slice(0, rows))
    }
}

impl Producer for Morsels {
    async fn next(&mut self, run: &mut Run) -> Result<Option<RecordBatch>> {
        if let Some(slice) = self.taken.pop_front() {
            return run.extended(&slice, None).map(Some);
        }
        let queue = &mut *self.queue.lock().await;
        queue.fill(run.batch_size).await?;
        let Some(slice) = queue.split_off(queue.slice_rows) else { return Ok(None) };
        if let Some(ids) = run.plan.evaluate(&slice)?.pop() {
            let (last, mut bytes) = (ids.as_primitive::<UInt64Type>().iter().next_back(), 0);
            while let Some(batch) = queue.fill(run.batch_size).await? {
                let ids = run.plan.evaluate(batch)?.remove(0);
                let alike = ids.as_primitive::<UInt64Type>().iter().take_while(|id| Some(*id) == last).count();
                let Some(more) = queue.split_off(alike).filter(|_| alike > 0) else { break };
                if !self.taken.is_empty() {
                    bytes += more.columns().iter().map(held_bytes).sum::<usize>();
                    run.reservation().try_resize(bytes)?;
                }
                self.taken.push_back(more);
            }
        }
        run.extended(&slice, None).map(Some)
    }
}

impl fmt::Display for MorselDispatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("slices on demand")?;
        self.by.iter().try_for_each(|ids| write!(f, ", by {ids}"))
    }
}
