//! Scans a Parquet table with DataFusion's own reader, which prunes columns, row groups and pages.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use bytes::Bytes;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Statistics, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfigBuilder, ParquetFileReaderFactory, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::ChunkReader;

use super::{ParquetFile, ParquetTable};
use crate::tables::files::in_background;

#[async_trait]
impl TableProvider for ParquetTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Filters reach the reader later, when the physical optimizer pushes them into the source.
    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let source = ParquetSource::new(Arc::clone(&self.schema))
            .with_table_parquet_options(state.table_options().parquet.clone())
            .with_parquet_file_reader_factory(Arc::new(PinnedReaders));
        let files = self.files.iter().map(|file| {
            PartitionedFile::new(file.pinned.path.to_string_lossy(), file.pinned.bytes())
                .with_extension(PinnedReader(Arc::clone(file)))
        });
        let scan = FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
            .with_file_groups(FileGroup::new(files.collect()).split_files(state.config().target_partitions()))
            .with_statistics(self.estimates()?)
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

impl ParquetTable {
    /// Inexact on purpose: they may order joins, but never stand in for an answer.
    fn estimates(&self) -> Result<Statistics> {
        let of_file = |file: &Arc<ParquetFile>| {
            DFParquetMetadata::statistics_from_parquet_metadata(file.footer.metadata(), &self.schema)
        };
        let of_files = self.files.iter().map(of_file).collect::<Result<Vec<_>>>()?;
        Ok(Statistics::try_merge_iter(&of_files, &self.schema)?.to_inexact())
    }
}

/// Makes a scan use the footers read at opening, and refuse any other version of a file.
#[derive(Debug)]
struct PinnedReaders;

impl ParquetFileReaderFactory for PinnedReaders {
    fn create_reader(
        &self,
        _partition: usize,
        file: PartitionedFile,
        _metadata_size_hint: Option<usize>,
        _metrics: &ExecutionPlanMetricsSet,
    ) -> Result<Box<dyn AsyncFileReader + Send>> {
        let reader = file.extension::<PinnedReader>();
        Ok(Box::new(reader.ok_or_else(|| internal_datafusion_err!("{} lost its footer", file.path()))?.clone()))
    }
}

#[derive(Clone)]
struct PinnedReader(Arc<ParquetFile>);

impl AsyncFileReader for PinnedReader {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        self.get_byte_ranges(vec![range]).map_ok(|mut chunks| chunks.pop().unwrap_or_default()).boxed()
    }

    fn get_byte_ranges(&mut self, ranges: Vec<Range<u64>>) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        let file = Arc::clone(&self.0);
        let read = move || {
            file.pinned.read(|open| {
                let chunk = |range: &Range<u64>| {
                    if range.start > range.end || range.end > file.pinned.bytes() {
                        return Err(ParquetError::EOF("the footer points outside the file".into()));
                    }
                    open.get_bytes(range.start, usize::try_from(range.end - range.start)?)
                };
                ranges.iter().map(chunk).collect()
            })
        };
        in_background(self.0.pinned.path.clone(), read).map_err(|error| ParquetError::External(Box::new(error))).boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _options: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        futures::future::ok(Arc::clone(self.0.footer.metadata())).boxed()
    }
}
