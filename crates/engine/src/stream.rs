//! A running query's rows.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use futures::Stream;

use crate::execution::{Execution, block_on};
use crate::{QueryResult, Result, Type};

/// A running query: an iterator of batches in the types of [`QueryResult::to_arrow`].
///
/// It ends after its first error. Dropping it stops the query.
pub struct QueryStream {
    execution: Execution,
}

impl QueryStream {
    pub(crate) fn new(mut execution: Execution) -> Result<Self> {
        execution.count_as_stream(None).map(|()| Self { execution })
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        self.execution.header.columns.names()
    }

    /// The Cypher type of each column.
    pub fn types(&self) -> &[Type] {
        self.execution.header.columns.types()
    }

    /// What looks mistaken in the query, such as a label that the graph does not have. A procedure may add more
    /// as the batches are read.
    pub fn warnings(&self) -> &[String] {
        &self.execution.header.warnings
    }

    /// Has `listener` called with each warning that is added from now on.
    #[must_use]
    pub fn on_warning(mut self, listener: impl FnMut(&str) + Send + Sync + 'static) -> Self {
        self.execution.on_warning = Some(Box::new(listener));
        self
    }

    /// After [`Query::stream_with_plan`](crate::Query::stream_with_plan), the plan of an `EXPLAIN`, or of a `PROFILE`
    /// with the rows and times so far.
    pub fn plan(&self) -> Option<String> {
        self.execution.plan_lines().map(|lines| lines.join("\n"))
    }

    /// Whether [`plan`](Self::plan) is that of a `PROFILE`.
    pub fn is_profiled(&self) -> bool {
        self.execution.report.as_ref().is_some_and(|report| report.profile)
    }

    /// The schema of the batches.
    pub fn schema(&self) -> Result<SchemaRef> {
        self.execution.header.columns.arrow_schema()
    }

    /// The next batch as a result of its own, whose [`rows`](QueryResult::rows) keep each value's type.
    pub fn next_result(&mut self) -> Option<Result<QueryResult>> {
        block_on(self.next_result_async())
    }

    /// [`next_result`](Self::next_result) without blocking.
    pub async fn next_result_async(&mut self) -> Option<Result<QueryResult>> {
        let batch = self.execution.next_streamed().await.transpose()?;
        let header = Arc::clone(&self.execution.header);
        Some(batch.map(|batch| QueryResult { header, batches: vec![batch], _reservation: None }))
    }

    /// The same batches, read without blocking.
    pub fn into_async(self) -> impl Stream<Item = Result<RecordBatch>> + Send + Unpin + 'static {
        Box::pin(futures::stream::try_unfold(self, |mut stream| async move {
            Ok(stream.next_exported().await?.map(|batch| (batch, stream)))
        }))
    }

    async fn next_exported(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.execution.next_streamed().await? else { return Ok(None) };
        self.execution.header.columns.to_arrow(&batch).map(Some)
    }
}

impl Iterator for QueryStream {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        block_on(self.next_exported()).transpose()
    }
}

impl fmt::Debug for QueryStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("QueryStream").field("columns", &self.columns()).finish_non_exhaustive()
    }
}
