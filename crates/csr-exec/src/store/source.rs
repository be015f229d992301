//! Where a stored table's rows come from.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::TableProvider;
use datafusion::common::Result;
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::physical_plan::execute_stream_partitioned;
use futures::TryStreamExt;
use futures::future::try_join_all;

use super::Part;
use super::column_data::memory_size;
use super::lazy::Lazy;

/// A table whose columns can be read one by one.
#[async_trait]
pub trait ColumnSource: Send + Sync {
    /// The table's columns.
    fn schema(&self) -> SchemaRef;

    /// All rows of the columns at these ascending positions, or only row counts if there are none.
    /// Every call gives the same rows in the same order.
    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>>;

    /// Only the rows in these ranges, which ascend and do not overlap. The default reads all rows.
    async fn read_rows(&self, columns: &[usize], rows: &[Range<usize>]) -> Result<Vec<RecordBatch>> {
        let (mut slices, mut start) = (Vec::new(), 0);
        for batch in self.read(columns).await? {
            let within = ranges_within(rows, start..start + batch.num_rows());
            slices.extend(within.map(|rows| batch.slice(rows.start, rows.len())));
            start += batch.num_rows();
        }
        Ok(slices)
    }

    /// The parts that these columns consist of, in the order of their rows, told without reading anything.
    ///
    /// A new version of a table keeps what was loaded of the parts that it shares with the one before.
    fn parts(&self, _columns: &[usize]) -> Option<Vec<Part>> {
        None
    }

    /// About how much memory all rows of these columns take, told without reading them.
    ///
    /// That much is reserved first. With [`parts`](Self::parts), a large column is then read a range of rows at a time.
    fn estimated_bytes(&self, _columns: &[usize]) -> Option<usize> {
        None
    }

    /// About how much memory one row of these columns takes where their values are longest, and none is null.
    fn estimated_dense_width(&self, _columns: &[usize]) -> Option<usize> {
        None
    }

    /// Whether [`read_rows`](Self::read_rows) of a few rows costs far less than reading all. It needs
    /// [`parts`](Self::parts).
    fn has_random_access(&self) -> bool {
        false
    }
}

/// What ascending `ranges` have of `part`, counted from its start.
pub fn ranges_within(ranges: &[Range<usize>], part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let reaching = &ranges[ranges.partition_point(|rows| rows.end <= part.start)..];
    let inside = reaching.iter().take_while(move |rows| rows.start < part.end);
    let cut = inside.map(move |rows| rows.start.saturating_sub(part.start)..rows.end.min(part.end) - part.start);
    cut.filter(|rows| !rows.is_empty())
}

impl fmt::Debug for dyn ColumnSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ColumnSource")
    }
}

/// The schema is the first batch's, so an empty table needs one empty batch.
#[async_trait]
impl ColumnSource for Vec<RecordBatch> {
    fn schema(&self) -> SchemaRef {
        self.first().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema)
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.iter().map(|batch| Ok(batch.project(columns)?)).collect()
    }
}

/// Any `TableProvider` as a [`ColumnSource`]. It is scanned once, whole, since two scans may differ in order.
pub struct ProviderSource {
    provider: Arc<dyn TableProvider>,
    session: Arc<SessionState>,
    scanned: Lazy<(Vec<RecordBatch>, MemoryReservation)>,
}

impl ProviderSource {
    /// Scans `provider` in `session` on first use, and reserves the rows from that session's pool.
    pub fn new(provider: Arc<dyn TableProvider>, session: impl Into<Arc<SessionState>>) -> Self {
        Self { provider, session: session.into(), scanned: Lazy::default() }
    }
}

#[async_trait]
impl ColumnSource for ProviderSource {
    fn schema(&self) -> SchemaRef {
        self.provider.schema()
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        let (batches, _) = self.scanned.load(scan(Arc::clone(&self.provider), Arc::clone(&self.session))).await?;
        batches.read(columns).await
    }
}

async fn scan(
    provider: Arc<dyn TableProvider>,
    session: Arc<SessionState>,
) -> Result<(Vec<RecordBatch>, MemoryReservation)> {
    let plan = LogicalPlanBuilder::scan("table", provider_as_source(provider), None)?.build()?;
    let plan = session.create_physical_plan(&plan).await?;
    let reservation = MemoryConsumer::new("scanned table").register(&session.runtime_env().memory_pool);
    let reserve = |batch: RecordBatch| {
        std::future::ready(memory_size(batch.columns()).and_then(|bytes| reservation.try_grow(bytes)).map(|()| batch))
    };
    let partitions = execute_stream_partitioned(plan, session.task_ctx())?;
    let batches =
        try_join_all(partitions.into_iter().map(|stream| stream.and_then(reserve).try_collect::<Vec<_>>())).await?;
    Ok((batches.concat(), reservation))
}

impl fmt::Debug for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderSource").finish_non_exhaustive()
    }
}
