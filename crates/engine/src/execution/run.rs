//! One run of a query.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use arrow::array::{Array, ArrayRef, RecordBatch};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryConsumer;
use futures::StreamExt;
use tokio::runtime::Handle;

use super::ready::Ready;
use super::stack::Deep;
use super::{Limits, Prepared};
use crate::result::Header;
use crate::snapshot::Snapshot;
use crate::{QueryResult, Result};

/// A smaller result is not worth measuring exactly, nor the pool's lock.
const UNCOUNTED_BYTES: usize = 1 << 20;

/// Dropping it stops the query.
pub(crate) struct Execution {
    pub header: Arc<Header>,
    source: Source,
    pub(super) limits: Limits,
    snapshot: Arc<Snapshot>,
}

pub(super) struct Planned {
    pub header: Arc<Header>,
    pub ready: Ready,
    /// Where the plan goes once it has run to its end.
    pub home: Option<Arc<Prepared>>,
}

enum Source {
    Plan { ready: Ready, home: Option<Arc<Prepared>>, stream: Option<Deep<SendableRecordBatchStream>> },
    Batch(RecordBatch),
    Ended,
}

impl Execution {
    pub(super) fn new(snapshot: Arc<Snapshot>, Planned { header, ready, home }: Planned, limits: Limits) -> Self {
        Self { header, source: Source::Plan { ready, home, stream: None }, limits, snapshot }
    }

    pub(super) fn of_batch(snapshot: Arc<Snapshot>, header: Arc<Header>, batch: RecordBatch, limits: Limits) -> Self {
        Self { header, source: Source::Batch(batch), limits, snapshot }
    }

    /// The next batch that has rows. After an error there is none.
    pub async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if matches!(self.source, Source::Ended) {
            return Ok(None);
        }
        let runtime = &self.snapshot.setup.runtime;
        let next = std::future::poll_fn(|cx| self.source.poll(&runtime.handle, cx));
        let batch = self.limits.watch(runtime, next).await;
        if batch.is_err() {
            self.source = Source::Ended;
        }
        batch
    }

    /// The rows count towards the memory limit until they are handed over.
    pub async fn collect(mut self) -> Result<QueryResult> {
        let (mut batches, mut bytes, mut reservation) = (Vec::new(), 0, None);
        while let Some(batch) = self.next_batch().await? {
            bytes += batch.get_array_memory_size();
            if bytes > UNCOUNTED_BYTES {
                let pool = self.snapshot.setup.sessions.memory_pool();
                let reservation = reservation.get_or_insert_with(|| MemoryConsumer::new("the result").register(pool));
                reservation.try_grow(batch.columns().iter().map(own_bytes).sum())?;
            }
            batches.push(batch);
        }
        Ok(QueryResult { header: self.header, batches })
    }
}

/// A slice of a stored column, or of an aggregate's one large batch, must not count all of it each time.
fn own_bytes(column: &ArrayRef) -> usize {
    use arrow::array::AsArray;
    if let Some(lists) = column.as_list_opt::<i32>() {
        let (first, last) = (lists.value_offsets()[0] as usize, lists.value_offsets()[lists.len()] as usize);
        return 4 * lists.len() + own_bytes(&lists.values().slice(first, last - first));
    }
    match column.as_struct_opt() {
        Some(fields) => fields.columns().iter().map(own_bytes).sum(),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    }
}

impl Source {
    fn poll(&mut self, runtime: &Handle, cx: &mut Context<'_>) -> Poll<Result<Option<RecordBatch>>> {
        if let Self::Plan { ready, stream, .. } = self {
            // Index loads and file reads spawn their tasks on the current runtime.
            let _inside = runtime.enter();
            let stream = match stream {
                Some(stream) => stream,
                None => stream.insert(ready.execute(runtime)?),
            };
            match ready!(stream.with(|stream| stream.poll_next_unpin(cx))).transpose()? {
                Some(batch) if batch.num_rows() > 0 => return Poll::Ready(Ok(Some(batch))),
                Some(_) => {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                None => {}
            }
        }
        Poll::Ready(Ok(match std::mem::replace(self, Self::Ended) {
            Self::Batch(batch) => Some(batch),
            Self::Plan { ready, home: Some(home), stream } => {
                drop(stream);
                home.give_back(ready);
                None
            }
            _ => None,
        }))
    }
}
