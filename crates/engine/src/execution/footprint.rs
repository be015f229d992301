//! The memory that a query holds outside its operators: its parameters, and its rows on their way to the caller.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_cypher_exec::ReusablePlan;
use datafusion_cypher_slot::weight;

use super::Sessions;
use crate::{Parameters, Result, Value};

/// Less is not worth the pool's lock.
const UNCOUNTED_BYTES: usize = 32 << 10;
/// What an array takes besides its values: its own fields, its buffers' and the allocator's rounding.
const BYTES_OF_AN_ARRAY: usize = 256;
/// What a plan that has started takes, whatever its rows: its operators, their streams and their tasks.
const BYTES_OF_AN_OPEN_STREAM: usize = 128 << 10;
/// What scans hold is only estimated, so it counts as at most this part of the limit, and never refuses the first stream.
const LIMIT_PER_BYTE_OF_FILES: usize = 10;

/// Its bytes return to the pool when it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Footprint {
    parameters: usize,
    rows: usize,
    reservation: Option<MemoryReservation>,
}

impl Footprint {
    /// The query will hold a copy of the parameters, as values while it is planned and as arrays while it runs.
    pub fn of_parameters(parameters: &Parameters, sessions: &Sessions) -> Result<Self> {
        let mut footprint = Self { parameters: value_bytes(parameters.values()), ..Self::default() };
        footprint.reserve("the query's parameters", sessions).map(|()| footprint)
    }

    /// Counts a batch that is kept.
    pub fn add(&mut self, batch: &RecordBatch, sessions: &Sessions) -> Result<()> {
        self.rows += batch_bytes(batch);
        self.reserve("the result", sessions)
    }

    /// Counts a stream whose partitions make batches like `latest` ahead of their reader.
    pub fn count_stream(
        &mut self,
        latest: Option<&RecordBatch>,
        plan: &ReusablePlan,
        sessions: &Sessions,
    ) -> Result<()> {
        let files = plan.bytes_of_open_files().min(sessions.memory_limit() / LIMIT_PER_BYTE_OF_FILES);
        self.rows = BYTES_OF_AN_OPEN_STREAM + files + plan.batches_ahead() * latest.map_or(0, batch_bytes);
        self.reserve("an open stream", sessions)
    }

    /// What is left once the query has ended: the share of the rows that were kept.
    pub fn into_rows(self) -> Option<Arc<MemoryReservation>> {
        self.reservation.inspect(|reservation| reservation.resize(self.rows)).map(Arc::new)
    }

    fn reserve(&mut self, purpose: &str, sessions: &Sessions) -> Result<()> {
        let bytes = self.parameters + self.rows;
        if bytes > UNCOUNTED_BYTES {
            // An error names the consumer.
            self.reservation.take_if(|reservation| reservation.consumer().name() != purpose);
            let register = || MemoryConsumer::new(purpose).register(sessions.memory_pool());
            self.reservation.get_or_insert_with(register).try_resize(bytes)?;
        }
        Ok(())
    }
}

/// Without recursion, since nothing has checked the depth of the values yet.
fn value_bytes<'a>(values: impl Iterator<Item = &'a Value>) -> usize {
    let (mut bytes, mut left) = (0, Vec::new());
    let mut count = |value: &'a Value, left: &mut Vec<&'a Value>| {
        bytes += size_of::<Value>();
        match value {
            Value::String(text) => bytes += text.len(),
            Value::Bytes(data) => bytes += data.len(),
            Value::List(_) | Value::Map(_) => left.push(value),
            _ => {}
        }
    };
    values.for_each(|value| count(value, &mut left));
    while let Some(value) = left.pop() {
        match value {
            Value::List(items) => items.iter().for_each(|item| count(item, &mut left)),
            Value::Map(entries) => entries.values().for_each(|item| count(item, &mut left)),
            _ => {}
        }
    }
    bytes
}

fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(own_bytes).sum()
}

/// A slice of a stored column, or of an aggregate's one large batch, must not count all of it each time. But a buffer
/// that was filled by doubling has up to as much again to spare.
fn own_bytes(column: &ArrayRef) -> usize {
    let (whole, used) = (column.get_buffer_memory_size(), weight(column, 0..column.len()));
    BYTES_OF_AN_ARRAY + if whole <= 2 * used + BYTES_OF_AN_ARRAY { whole } else { used }
}
