//! Scans a Parquet table with DataFusion's own reader, which prunes columns, row groups and pages.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Statistics, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfigBuilder, ParquetFileReaderFactory, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use object_store::ObjectMeta;
use object_store::path::Path;
use parquet::arrow::async_reader::AsyncFileReader;

use super::reader::PinnedReader;
use super::{Content, ParquetFile, ParquetTable};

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
        let files = self
            .files
            .iter()
            .map(|file| PartitionedFile::new_from_meta(file.meta()).with_extension(PinnedReader(Arc::clone(file))));
        let scan = FileScanConfigBuilder::new(self.store.clone(), Arc::new(source))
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

impl ParquetFile {
    /// What a worker finds the file by, and knows this version by.
    fn meta(&self) -> ObjectMeta {
        let file = match &self.content {
            Content::Object(object) => return object.meta.clone(),
            Content::File(file) => file,
        };
        // A name that object_store cannot spell, as with a control character, is read by this process all the same.
        let location = file.path.canonicalize().ok().and_then(|path| Path::from_absolute_path(path).ok());
        let location = location.unwrap_or_else(|| file.path.to_string_lossy().as_ref().into());
        let last_modified = file.modified().unwrap_or(std::time::UNIX_EPOCH).into();
        ObjectMeta { location, last_modified, size: file.bytes(), e_tag: None, version: None }
    }
}
