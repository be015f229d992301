//! Operators that poll their inputs themselves.

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;

use super::Run;

/// Gives the batches of a [`Run`].
pub trait Producer: Send + 'static {
    /// The next batch, of any size: empty ones are dropped and large ones are sliced.
    fn next(&mut self, run: &mut Run) -> impl Future<Output = Result<Option<RecordBatch>>> + Send;
}

impl Run {
    pub fn stream(self, producer: impl Producer) -> SendableRecordBatchStream {
        let schema = self.plan.schema();
        let batches =
            futures::stream::try_unfold(Box::new((self, producer, Slices::default())), |mut state| async move {
                let (run, producer, ready) = &mut *state;
                loop {
                    run.pace.check().await?;
                    if let Some(batch) = ready.next(run.batch_size) {
                        run.rows.add(batch.num_rows());
                        return Ok(Some((batch, state)));
                    }
                    let Some(batch) = producer.next(run).await? else { return Ok(None) };
                    *ready = Slices::new(batch);
                }
            });
        Box::pin(RecordBatchStreamAdapter::new(schema, batches))
    }
}

/// What is left of a batch that is handed out in slices.
#[derive(Default)]
pub struct Slices(Option<RecordBatch>);

impl Slices {
    pub fn new(batch: RecordBatch) -> Self {
        Self(Some(batch).filter(|batch| batch.num_rows() > 0))
    }

    pub fn next(&mut self, most_rows: usize) -> Option<RecordBatch> {
        let batch = self.0.take()?;
        if batch.num_rows() <= most_rows {
            return Some(batch);
        }
        self.0 = Some(batch.slice(most_rows, batch.num_rows() - most_rows));
        Some(batch.slice(0, most_rows))
    }
}

/// The size of an array's own rows, where it is a slice of larger buffers.
pub fn held_bytes(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
}

/// A copy of a slice that shares no buffer with the rest of its batch.
pub fn compacted(slice: &RecordBatch) -> Result<RecordBatch> {
    Ok(take_record_batch(slice, &UInt32Array::from_iter_values(0..slice.num_rows() as u32))?)
}
