//! Gathers small batches into ones of bounded rows and bytes, without copying a dictionary.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, Int32Array, RecordBatch, RecordBatchOptions,
};
use datafusion::arrow::compute::{concat_batches, take};
use datafusion::arrow::datatypes::Int32Type;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_cypher_slot::{Splitter, weight};
use futures::{StreamExt, stream};

/// A dictionary of more entries than this, and than twice a batch's rows, belongs to many batches.
const FEW_ENTRIES: usize = 8192;

/// With `waits`, it holds rows back while the input has none ready. Otherwise the first rows go on at once too, since a
/// limit may need no more.
pub(super) fn coalesced(
    mut input: SendableRecordBatchStream,
    batch_size: usize,
    waits: bool,
) -> SendableRecordBatchStream {
    let (schema, mut coalescer, mut has_ended) = (input.schema(), Coalescer::default(), false);
    let mut is_urgent = !waits;
    let batches = stream::poll_fn(move |cx| {
        while coalescer.ready.is_empty() && !has_ended {
            match input.poll_next_unpin(cx) {
                Poll::Ready(Some(batch)) => {
                    coalescer.push(batch?, if is_urgent { 1 } else { batch_size })?;
                    is_urgent &= coalescer.ready.is_empty();
                }
                Poll::Pending if waits || coalescer.waiting.is_empty() => return Poll::Pending,
                poll => {
                    has_ended = poll.is_ready();
                    coalescer.flush()?;
                }
            }
        }
        Poll::Ready(coalescer.ready.pop_front().map(Ok))
    });
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}

#[derive(Default)]
struct Coalescer {
    waiting: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
    /// For each column that is a dictionary, its values in the last batch.
    dictionaries: Vec<Option<ArrayRef>>,
    ready: VecDeque<RecordBatch>,
}

impl Coalescer {
    fn push(&mut self, batch: RecordBatch, batch_size: usize) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let (batch, has_same_dictionaries) = self.with_known_dictionaries(batch)?;
        let bytes: usize = batch.columns().iter().map(|column| weight(column, 0..column.len())).sum();
        let is_large = |rows: usize, bytes: usize| 2 * rows > batch_size || 2 * bytes > Splitter::PIECE_BYTES;
        if !has_same_dictionaries || is_large(batch.num_rows(), bytes) {
            self.flush()?;
        }
        (self.rows, self.bytes) = (self.rows + batch.num_rows(), self.bytes + bytes);
        self.waiting.push(batch);
        if is_large(self.rows, self.bytes) { self.flush() } else { Ok(()) }
    }

    /// Where a dictionary's values are a copy of the last batch's, the batch gets those instead.
    fn with_known_dictionaries(&mut self, batch: RecordBatch) -> Result<(RecordBatch, bool)> {
        self.dictionaries.resize(batch.num_columns(), None);
        let (mut replaced, mut are_same) = (Vec::new(), true);
        for (position, (column, last)) in batch.columns().iter().zip(&mut self.dictionaries).enumerate() {
            let Some(dictionary) = column.as_any_dictionary_opt() else { continue };
            let values = dictionary.values();
            match last {
                Some(last) if Arc::ptr_eq(last, values) || last.to_data().ptr_eq(&values.to_data()) => {}
                Some(last) if last.len() == values.len() && last == values => {
                    replaced.push((position, dictionary.with_values(Arc::clone(last))));
                }
                _ => (*last, are_same) = (Some(Arc::clone(values)), false),
            }
        }
        Ok((with_columns(batch, replaced)?, are_same))
    }

    fn flush(&mut self) -> Result<()> {
        let batch = match &std::mem::take(&mut self.waiting)[..] {
            [] => return Ok(()),
            [only] => only.clone(),
            several => concat_batches(several[0].schema_ref(), several)?,
        };
        (self.rows, self.bytes) = (0, 0);
        self.ready.push_back(without_unused_entries(batch)?);
        Ok(())
    }
}

/// A grouping gives all its batches one dictionary. Each would be counted, and spilled, with the whole of it.
fn without_unused_entries(batch: RecordBatch) -> Result<RecordBatch> {
    let mut replaced = Vec::new();
    for (position, column) in batch.columns().iter().enumerate() {
        let Some(dictionary) = column.as_dictionary_opt::<Int32Type>() else { continue };
        if dictionary.values().len() <= FEW_ENTRIES.max(2 * batch.num_rows()) {
            continue;
        }
        let mut used: Vec<i32> = dictionary.keys().iter().flatten().collect();
        used.sort_unstable();
        used.dedup();
        let keys = dictionary.keys().unary::<_, Int32Type>(|key| used.binary_search(&key).unwrap_or(0) as i32);
        let values = take(dictionary.values(), &Int32Array::from(used), None)?;
        replaced.push((position, Arc::new(DictionaryArray::try_new(keys, values)?) as _));
    }
    with_columns(batch, replaced)
}

fn with_columns(batch: RecordBatch, replaced: Vec<(usize, ArrayRef)>) -> Result<RecordBatch> {
    if replaced.is_empty() {
        return Ok(batch);
    }
    let (schema, mut columns, rows) = batch.into_parts();
    replaced.into_iter().for_each(|(position, column)| columns[position] = column);
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}
