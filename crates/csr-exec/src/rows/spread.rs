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

use crate::operator::Keep;
use crate::stage::{Flow, Job, Producer, Slices, Stage, StageShape};

/// Deals its input out to the session's target number of partitions, in slices of batches.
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
        StageShape { inputs: vec![(input, Vec::new())], keep: self.keep, ..Default::default() }.plan(Spreading)
    }
}

struct Spreading;

/// The input, with what is left of its last batch.
struct Deck {
    input: SelectAll<SendableRecordBatchStream>,
    left: Slices,
    slice_rows: usize,
    slices: usize,
}

#[derive(Clone)]
struct Hand(Arc<futures::lock::Mutex<Deck>>);

/// The hands that no partition has taken. The plan lets go of the input once all are.
type Hands = parking_lot::Mutex<Vec<Option<Hand>>>;

impl Hand {
    fn new(streams: Vec<SendableRecordBatchStream>, slices: usize) -> Self {
        let deck = Deck { input: select_all(streams), left: Slices::default(), slice_rows: 1, slices };
        Self(Arc::new(deck.into()))
    }
}

impl Stage for Spreading {
    fn name(&self) -> &'static str {
        "SpreadExec"
    }

    fn flow(&self) -> Flow {
        Flow { spread: true, stateful: true, ..Flow::default() }
    }

    fn execute(self: Arc<Self>, job: Job) -> Result<SendableRecordBatchStream> {
        let (input, partitions) = (job.plan.input(0)?, job.plan.properties().partitioning.partition_count());
        if input.output_partitioning().partition_count() == partitions {
            let hand = Hand::new(vec![job.input()?], 1);
            return Ok(job.stream(hand));
        }
        let mut hands = job.plan.state(Hands::default)?.lock();
        let hand = match hands.get_mut(job.partition).and_then(Option::take) {
            Some(hand) => hand,
            None => {
                let streams = execute_stream_partitioned(Arc::clone(input), Arc::clone(&job.task))?;
                let hand = Hand::new(streams, partitions * SLICES_EACH);
                *hands = (0..partitions).map(|other| (other != job.partition).then(|| hand.clone())).collect();
                hand
            }
        };
        drop(hands);
        Ok(job.stream(hand))
    }
}

impl Producer for Hand {
    async fn next(&mut self, job: &mut Job) -> Result<Option<RecordBatch>> {
        let deck = &mut *self.0.lock().await;
        loop {
            if let Some(slice) = deck.left.next(deck.slice_rows) {
                return job.extended(&slice, None).map(Some);
            }
            let Some(batch) = deck.input.try_next().await? else { return Ok(None) };
            deck.slice_rows = batch.num_rows().div_ceil(deck.slices).min(job.batch_size);
            deck.left = Slices::new(batch);
        }
    }
}

impl fmt::Display for Spreading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("slices on demand")
    }
}
