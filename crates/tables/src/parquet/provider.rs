//! Scans a Parquet table with DataFusion's own reader, which prunes columns, row groups and pages.

use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::metadata::DFParquetMetadata;
use datafusion::datasource::physical_plan::parquet::{ParquetAccessPlan, RowGroupAccess};
use datafusion::datasource::physical_plan::{
    FileGroup, FileScanConfigBuilder, ParquetFileReaderFactory, ParquetSource,
};
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType, Volatility};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use object_store::ObjectMeta;
use object_store::path::Path;
use parquet::arrow::async_reader::AsyncFileReader;

use super::file::Content;
use super::reader::PinnedReader;
use super::{ParquetFile, ParquetTable};

#[async_trait]
impl TableProvider for ParquetTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Only those that choose partitions. All reach the reader later, when the physical optimizer pushes them down.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Inexact, Unsupported};
        Ok(filters.iter().map(|filter| if self.chooses_partitions(filter) { Inexact } else { Unsupported }).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        // DataFusion has the columns of the partitions after those of the files.
        let stored = self.schema.fields().iter().filter(|field| self.partitions.column_by_name(field.name()).is_none());
        let stored = Arc::new(Schema::new(stored.cloned().collect::<Fields>()));
        let schema = TableSchema::new(stored, self.partitions.schema_ref().fields().to_vec());
        let wanted = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let wanted = wanted.into_iter().map(|column| schema.table_schema().index_of(self.schema.field(column).name()));
        let (wanted, chosen) = (wanted.collect::<Result<_, _>>()?, self.chosen_files(state, filters));
        let estimates = self.estimates(&chosen, &schema);
        let source = ParquetSource::new(schema)
            .with_table_parquet_options(state.table_options().parquet.clone())
            .with_parquet_file_reader_factory(Arc::new(PinnedReaders));
        let files = chosen.iter().map(|&file| self.partitioned_file(file)).collect::<Result<_>>()?;
        let mut groups = FileGroup::new(files).split_files(state.config().target_partitions());
        groups.resize_with(groups.len().max(1), FileGroup::default);
        let scan = FileScanConfigBuilder::new(self.store.clone(), Arc::new(source))
            .with_file_groups(groups)
            .with_statistics(estimates)
            .with_projection_indices(Some(wanted))?
            // Otherwise the reader may choose whole row groups for a limit, with the rows that are deleted from them.
            .with_preserve_order(self.files.iter().any(|file| file.has_deleted_rows()))
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}

impl ParquetTable {
    fn chooses_partitions(&self, filter: &Expr) -> bool {
        let columns = filter.column_refs();
        let may_change = |expr: &Expr| {
            Ok(matches!(expr, Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Immutable))
        };
        !columns.is_empty()
            && columns.iter().all(|column| self.partitions.column_by_name(&column.name).is_some())
            && filter.exists(may_change).is_ok_and(|may_change| !may_change)
    }

    /// The positions of the files whose partitions pass the filters. A filter that fails is left to the rows.
    fn chosen_files(&self, state: &dyn Session, filters: &[Expr]) -> Vec<usize> {
        let verdicts = |filter: &Expr| {
            let filter =
                state.create_physical_expr(unnormalize_col(filter.clone()), &self.partitions.schema().try_into()?)?;
            filter.evaluate(&self.partitions)?.into_array(self.files.len())
        };
        let mut chosen = Vec::from_iter(0..self.files.len());
        for verdicts in filters.iter().filter(|filter| self.chooses_partitions(filter)).flat_map(verdicts) {
            chosen.retain(|&file| {
                verdicts.as_boolean_opt().is_none_or(|passes| passes.is_valid(file) && passes.value(file))
            });
        }
        chosen
    }

    /// A worker reads the footer anew. It finds ours, and the rows to read, in the extensions.
    fn partitioned_file(&self, position: usize) -> Result<PartitionedFile> {
        let file = &self.files[position];
        let values = self.partitions.columns().iter().map(|values| ScalarValue::try_from_array(values, position));
        let mut planned = PartitionedFile::new_from_meta(file.meta())
            .with_partition_values(values.collect::<Result<_>>()?)
            .with_extension(PinnedReader(Arc::clone(file)));
        if file.footer.is_rewritten {
            planned = planned.with_extension(file.footer.reader.metadata().file_metadata().clone());
        }
        if file.has_deleted_rows() {
            let access = |group| match file.selection(group) {
                None => RowGroupAccess::Scan,
                Some(rows) if rows.selects_any() => RowGroupAccess::Selection(rows),
                Some(_) => RowGroupAccess::Skip,
            };
            planned = planned.with_extension(ParquetAccessPlan::new((0..file.deleted.len()).map(access).collect()));
        }
        Ok(planned)
    }

    /// Inexact on purpose: they may order joins, but never stand in for an answer.
    fn estimates(&self, chosen: &[usize], schema: &TableSchema) -> Statistics {
        let (stored, files) = (schema.file_schema(), chosen.iter().map(|&file| &self.files[file]));
        let of_file = |file: &Arc<ParquetFile>| {
            let own = file.footer.reader.schema();
            let is_alike = |field: &FieldRef| {
                own.field_with_name(field.name()).is_ok_and(|own| own.data_type() == field.data_type())
            };
            let footer = Some(file.footer.reader.metadata()).filter(|_| stored.fields().iter().all(is_alike))?;
            DFParquetMetadata::statistics_from_parquet_metadata(footer, stored).ok()
        };
        let of_files: Option<Vec<_>> = files.clone().map(of_file).collect();
        let merged = of_files.and_then(|of_files| Statistics::try_merge_iter(&of_files, stored).ok());
        let mut estimates = merged.unwrap_or_else(|| Statistics::new_unknown(stored));
        estimates.num_rows = Precision::Inexact(files.map(|file| file.stored_rows()).sum());
        estimates.column_statistics.resize_with(schema.table_schema().fields().len(), ColumnStatistics::new_unknown);
        estimates.to_inexact()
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
    fn has_deleted_rows(&self) -> bool {
        self.deleted.iter().any(|rows| !rows.is_empty())
    }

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
