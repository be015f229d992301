//! A Parquet scan of which each task reads an equal share of the rows.
//!
//! DataFusion gives a whole row group to one reader, so a file of one row group would stay on one worker.

mod corrections;
mod version;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::{ParquetAccessPlan, RowGroupAccess};
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfig, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::parquet::arrow::arrow_reader::RowSelection;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_distributed::DistributedTaskContext;
use futures::{StreamExt, TryStreamExt, stream};

pub(crate) use corrections::Corrections;
use corrections::{Correction, keep_extensions};
use version::FileVersion;

pub(crate) const SCANNED_ROWS: &str = "scanned_rows";

#[derive(Debug)]
pub(crate) struct ShareExec {
    /// Of all the files. It is never run: it gives the properties, and what to read of each row.
    pub scan: Arc<dyn ExecutionPlan>,
    pub corrections: Corrections,
    config: FileScanConfig,
    metrics: ExecutionPlanMetricsSet,
}

pub(crate) fn as_parquet_scan(plan: &Arc<dyn ExecutionPlan>) -> Option<&FileScanConfig> {
    Some(plan.downcast_ref::<DataSourceExec>()?.downcast_to_file_source::<ParquetSource>()?.0)
}

/// Each file once, even if it was split into ranges.
pub(crate) fn whole_files(config: &FileScanConfig) -> impl Iterator<Item = PartitionedFile> {
    let files = config.file_groups.iter().flat_map(FileGroup::iter);
    let firsts = files.filter(|file| file.range.as_ref().is_none_or(|range| range.start == 0));
    firsts.map(|file| {
        let plain = PartitionedFile::new_from_meta(file.object_meta.clone());
        keep_extensions(file, plain.with_partition_values(file.partition_values.clone()))
    })
}

impl ShareExec {
    /// `None` for any but a scan of Parquet files.
    pub fn of(scan: &Arc<dyn ExecutionPlan>) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let Some(config) = as_parquet_scan(scan) else { return Ok(None) };
        Ok(Self::corrected(scan, Corrections::of(whole_files(config))?))
    }

    pub fn corrected(scan: &Arc<dyn ExecutionPlan>, corrections: Corrections) -> Option<Arc<dyn ExecutionPlan>> {
        let config = as_parquet_scan(scan)?.clone();
        Some(Arc::new(Self { scan: Arc::clone(scan), corrections, config, metrics: ExecutionPlanMetricsSet::new() }))
    }

    /// The files that one of `shares` reaches into, each with its bytes in it.
    fn pieces(&self, share: usize, shares: usize) -> Vec<(Correction, PartitionedFile, Range<u64>)> {
        let total = whole_files(&self.config).map(|file| file.object_meta.size).sum();
        let [from, to] = [share, share + 1].map(|bound| scaled(total, bound as u64, shares as u64));
        let (mut start, mut pieces) = (0, Vec::new());
        for file in whole_files(&self.config) {
            let end = start + file.object_meta.size;
            if from.max(start) < to.min(end) {
                pieces.push((self.corrections.of_file(&file), file, from.max(start) - start..to.min(end) - start));
            }
            start = end;
        }
        pieces
    }
}

fn scaled(whole: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(whole) * u128::from(numerator) / u128::from(denominator)) as u64
}

/// Reads the same fraction of the file's rows as `bytes` is of the file.
async fn read(
    config: FileScanConfig,
    (correction, file, bytes): (Correction, PartitionedFile, Range<u64>),
    task: Arc<TaskContext>,
    scanned: Count,
) -> Result<SendableRecordBatchStream> {
    let planned = &file.object_meta;
    let mut version = FileVersion::find(&task.runtime_env(), &config.object_store_url, planned).await?;
    version.footer = correction.footer(&version.footer)?;
    let footer = Arc::clone(&version.footer);
    let source = config.file_source().downcast_ref::<ParquetSource>();
    let source = source.ok_or_else(|| internal_datafusion_err!("a share is not of Parquet files"))?;
    let source = Arc::new(source.clone().with_parquet_file_reader_factory(Arc::new(version)));
    let total = footer.row_groups().iter().map(|group| group.num_rows().unsigned_abs()).sum();
    let rows = scaled(total, bytes.start, planned.size) as usize..scaled(total, bytes.end, planned.size) as usize;
    scanned.add(rows.len());
    let mut access = access_plan(&footer, rows);
    correction.leave_out_deleted(&mut access)?;
    let files = vec![FileGroup::new(vec![file.with_extension(access)])];
    // Under a limit the reader may choose whole row groups, whatever was selected of them.
    let config =
        FileScanConfigBuilder::from(config).with_source(source).with_file_groups(files).with_limit(None).build();
    DataSourceExec::from_data_source(config).execute(0, task)
}

fn access_plan(footer: &ParquetMetaData, rows: Range<usize>) -> ParquetAccessPlan {
    let mut start = 0;
    let groups = footer.row_groups().iter().map(|group| {
        let count = group.num_rows() as usize;
        let within = |row: usize| row.saturating_sub(start).min(count);
        let own = within(rows.start)..within(rows.end);
        start += count;
        match own.len() {
            0 => RowGroupAccess::Skip,
            all if all == count => RowGroupAccess::Scan,
            _ => RowGroupAccess::Selection(RowSelection::from_consecutive_ranges(std::iter::once(own), count)),
        }
    });
    ParquetAccessPlan::new(groups.collect())
}

impl ExecutionPlan for ShareExec {
    fn name(&self) -> &str {
        "ShareExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.scan.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let DistributedTaskContext { task_index, task_count } = *DistributedTaskContext::from_ctx(&task);
        let partitions = self.properties().partitioning.partition_count();
        let pieces = self.pieces(task_index * partitions + partition, task_count * partitions);
        let scanned = MetricBuilder::new(&self.metrics).counter(SCANNED_ROWS, partition);
        let config = FileScanConfigBuilder::from(self.config.clone()).with_file_groups(Vec::new()).build();
        let files = stream::iter(pieces).then(move |piece| read(config.clone(), piece, task.clone(), scanned.clone()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), files.try_flatten())))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

impl DisplayAs for ShareExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of ", self.name())?;
        self.scan.fmt_as(format, f)
    }
}
