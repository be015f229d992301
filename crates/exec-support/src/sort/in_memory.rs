//! Sorts a whole partition at once, for as long as it fits in memory.

use arrow::array::RecordBatch;
use arrow::compute::{concat_batches, take_record_batch};
use datafusion::common::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_cypher_slot::weight;
use futures::{TryStreamExt, stream};

use super::sorted_rows;
use crate::operator::{Pace, share_of_pool};
use crate::reuse::Meter;

/// The batches become one, whose offsets have 32 bits. Less than that also keeps each step short.
const MOST_BYTES: usize = 512 << 20;
/// A row's entry while it is sorted, and its place afterwards.
const BYTES_PER_ROW: usize = 20;

/// The rows of a partition, each batch of which is counted twice: all are copied into one.
pub(crate) struct HeldRows {
    batches: Vec<RecordBatch>,
    memory: MemoryReservation,
    most_bytes: usize,
}

impl HeldRows {
    pub fn new(batches: Vec<RecordBatch>, sort: &SortExec, task: &TaskContext) -> Self {
        let most_bytes = share_of_pool(task, sort.properties().partitioning.partition_count()).min(MOST_BYTES);
        Self { batches, memory: MemoryConsumer::new("InMemorySort").register(task.memory_pool()), most_bytes }
    }

    /// Reads `input` for as long as its rows fit. True if it has ended.
    pub async fn fill(&mut self, input: &mut SendableRecordBatchStream) -> Result<bool> {
        for at in 0.. {
            if at == self.batches.len() {
                let Some(batch) = input.try_next().await? else { return Ok(true) };
                self.batches.push(batch);
            }
            let (columns, rows) = (self.batches[at].columns(), self.batches[at].num_rows());
            let bytes = 2 * columns.iter().map(|column| weight(column, 0..rows)).sum::<usize>() + rows * BYTES_PER_ROW;
            if self.memory.size() + bytes > self.most_bytes || self.memory.try_grow(bytes).is_err() {
                break;
            }
        }
        Ok(false)
    }

    pub fn into_batches(self) -> Vec<RecordBatch> {
        self.batches
    }

    pub fn sorted(self, sort: &SortExec, task: &TaskContext, meter: Meter) -> Result<SendableRecordBatchStream> {
        let (Self { batches, memory, .. }, pace) = (self, Pace::new(task));
        let (all, order) = meter.time(|| {
            let all = concat_batches(&sort.schema(), &batches)?;
            drop(batches);
            let keys = sort.expr().iter().map(|key| key.evaluate_to_sort_column(&all));
            let order = sorted_rows(&keys.collect::<Result<Vec<_>>>()?, all.num_rows(), &pace)?;
            Result::<_>::Ok((all, order))
        })?;
        let batch_size = task.session_config().batch_size().max(1);
        let batches = (0..all.num_rows()).step_by(batch_size).map(move |start| {
            let _held = &memory;
            pace.check_deadline()?;
            meter.record(|| Ok(take_record_batch(&all, &order.slice(start, batch_size.min(order.len() - start)))?))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(sort.schema(), stream::iter(batches))))
    }
}
