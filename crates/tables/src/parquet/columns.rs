//! Reads single columns of a Parquet table, for the index.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::concat;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use async_trait::async_trait;
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion_csr_exec::{ColumnSource, Part, ranges_within};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use parquet::arrow::arrow_reader::{
    ArrowReaderBuilder, ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::file::metadata::ColumnChunkMetaData;

use super::file::Content;
use super::reader::PinnedReader;
use super::{ParquetFile, ParquetTable};
use crate::TableError;
use crate::error::file_error;
use crate::files::in_background;
use crate::merge::conform;

/// Large, since the index joins the batches anyway, yet small enough for 32-bit offsets into long texts.
const BATCH_ROWS: usize = 64 * 1024;
/// A batch is not copied if that would raise the peak of memory by more than this.
const MOST_COMPACTED_BYTES: usize = 16 << 20;
const OFFSET_BYTES: usize = size_of::<i32>();

#[derive(Clone, Copy)]
pub(super) struct RowGroup {
    /// The position of its file in the table.
    file: usize,
    /// Its position in the file.
    position: usize,
    /// Without the deleted ones.
    pub rows: usize,
}

#[async_trait]
impl ColumnSource for ParquetTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.read_rows(columns, std::slice::from_ref(&(0..usize::MAX))).await
    }

    async fn read_rows(&self, columns: &[usize], rows: &[Range<usize>]) -> Result<Vec<RecordBatch>> {
        let schema = &Arc::new(self.schema.project(columns)?);
        let (mut reads, mut start) = (Vec::new(), 0_usize);
        for group in self.row_groups() {
            let wanted: Vec<_> = ranges_within(rows, start..start.saturating_add(group.rows)).collect();
            start = start.saturating_add(group.rows);
            if !wanted.is_empty() {
                reads.push(async move { self.read_row_group(group, schema, wanted).await });
            }
        }
        stream::iter(reads).buffered(self.parallelism).try_concat().await
    }

    fn parts(&self, columns: &[usize]) -> Option<Vec<Part>> {
        let part = |RowGroup { file: number, position, rows }| {
            let file = &self.files[number];
            // A later version of the table may give a column another type, or its name to another of the file's columns.
            let origins = columns.iter().map(|&column| {
                let field = self.schema.field(column);
                let stored = file.footer.reader.schema().index_of(field.name()).ok();
                (field.data_type(), stored, self.partition_value(field.name(), number).and_then(Result::ok))
            });
            let (identity, deleted) =
                (format!("{:?}", (&file.identity, position, origins.collect_vec())), &file.deleted[position]);
            Part::new(identity, rows + deleted.len()).without(Arc::clone(deleted))
        };
        Some(self.row_groups().map(part).collect())
    }

    fn estimated_bytes(&self, columns: &[usize]) -> Option<usize> {
        Some(self.column_chunks(columns).map(decoded_bytes).fold(0, usize::saturating_add))
    }

    fn estimated_dense_width(&self, columns: &[usize]) -> Option<usize> {
        let width = |chunk: &ColumnChunkMetaData| {
            let nulls = chunk.statistics()?.null_count_opt()?;
            let present = u64::try_from(chunk.num_values()).ok()?.checked_sub(nulls)?;
            (decoded_bytes(chunk).saturating_sub(nulls as usize * OFFSET_BYTES)).checked_div(present as usize)
        };
        self.column_chunks(columns).filter_map(width).max()
    }
}

fn decoded_bytes(chunk: &ColumnChunkMetaData) -> usize {
    let size = |number: i64| usize::try_from(number).unwrap_or(0);
    let offsets = size(chunk.num_values()).saturating_mul(OFFSET_BYTES);
    // Older writers tell only the size of the pages, which a dictionary makes far smaller than the values.
    match chunk.unencoded_byte_array_data_bytes() {
        Some(bytes) => size(bytes).saturating_add(offsets),
        None => size(chunk.uncompressed_size()).max(offsets),
    }
}

/// The decoder grows a buffer of strings by doubling. What it leaves unused would be kept with the column, uncounted.
fn compacted(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let compact = |column: &ArrayRef| match column.as_string_opt::<i32>().map(|strings| strings.values()) {
        // `concat` copies only if it has two arrays. The allocator would not give the rest of a shrunk buffer back.
        Some(bytes) if bytes.capacity() > bytes.len() / 8 * 9 && bytes.len() <= MOST_COMPACTED_BYTES => {
            concat(&[column, &column.slice(0, 0)])
        }
        _ => Ok(Arc::clone(column)),
    };
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(batch.schema(), batch.columns().iter().map(compact).try_collect()?, &rows)
}

impl ParquetTable {
    pub(super) fn row_groups(&self) -> impl Iterator<Item = RowGroup> {
        self.files.iter().enumerate().flat_map(|(number, file)| {
            let counts = file.footer.row_counts().zip(&file.deleted).enumerate();
            counts.map(move |(position, (rows, deleted))| RowGroup {
                file: number,
                position,
                rows: rows - deleted.len(),
            })
        })
    }

    fn column_chunks(&self, columns: &[usize]) -> impl Iterator<Item = &ColumnChunkMetaData> {
        let names = columns.iter().map(|&column| self.schema.field(column).name()).collect_vec();
        let groups = self.files.iter().flat_map(|file| file.footer.reader.metadata().row_groups());
        let chunks = groups.flat_map(|group| group.columns());
        chunks.filter(move |chunk| chunk.column_path().parts().first().is_some_and(|root| names.contains(&root)))
    }

    fn partition_value(&self, column: &str, file: usize) -> Option<Result<ScalarValue>> {
        Some(ScalarValue::try_from_array(self.partitions.column_by_name(column)?, file))
    }

    async fn read_row_group(
        &self,
        group: RowGroup,
        schema: &SchemaRef,
        wanted: Vec<Range<usize>>,
    ) -> Result<Vec<RecordBatch>> {
        let file = &self.files[group.file];
        let names = schema
            .fields()
            .iter()
            .map(|field| field.name())
            .filter(|name| self.partitions.column_by_name(name).is_none());
        let stored = names.filter_map(|name| file.footer.reader.schema().index_of(name).ok()).collect();
        let count: usize = wanted.iter().map(Range::len).sum();
        let wanted =
            (count < group.rows).then(|| RowSelection::from_consecutive_ranges(wanted.into_iter(), group.rows));
        let rows = match (file.selection(group.position), wanted) {
            (Some(present), Some(wanted)) => Some(present.and_then(&wanted)),
            (present, wanted) => present.or(wanted),
        };
        let batches = Arc::clone(file).read_row_group(group.position, stored, rows).await?;
        if batches.iter().map(RecordBatch::num_rows).sum::<usize>() != count {
            return Err(
                file_error(file.name(), "a row group does not have the number of rows that the footer gives").into()
            );
        }
        let in_table_columns = |batch: RecordBatch| {
            let constant = |name: &str| {
                Some(self.partition_value(name, group.file)?.and_then(|value| value.to_array_of_size(batch.num_rows())))
            };
            conform(&batch, schema, constant).map_err(|error| file_error(file.name(), error).into())
        };
        batches.into_iter().map(in_table_columns).collect()
    }
}

impl ParquetFile {
    async fn read_row_group(
        self: Arc<Self>,
        row_group: usize,
        columns: Vec<usize>,
        rows: Option<RowSelection>,
    ) -> Result<Vec<RecordBatch>, TableError> {
        let footer = self.footer.reader.clone();
        let Content::File(pinned) = &self.content else {
            let all = ParquetRecordBatchStreamBuilder::new_with_metadata(PinnedReader(self.clone()), footer);
            let read = async {
                let batches = self.narrow(all, row_group, columns, rows).build()?;
                batches.map(|batch| -> parquet::errors::Result<_> { Ok(compacted(&batch?)?) }).try_collect().await
            };
            return read.await.map_err(|error| file_error(self.name(), error));
        };
        // This decodes a page at a time, so the compressed column is never in memory as a whole.
        let pinned = pinned.clone();
        in_background(pinned.path.clone(), move || {
            pinned.read(|file| -> parquet::errors::Result<_> {
                let all = ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, footer);
                Ok(self.narrow(all, row_group, columns, rows).build()?.map(|batch| compacted(&batch?)).try_collect()?)
            })
        })
        .await
    }

    fn narrow<T>(
        &self,
        all: ArrowReaderBuilder<T>,
        row_group: usize,
        columns: Vec<usize>,
        rows: Option<RowSelection>,
    ) -> ArrowReaderBuilder<T> {
        let mask = ProjectionMask::roots(self.footer.reader.parquet_schema(), columns);
        let narrowed = all.with_projection(mask).with_row_groups(vec![row_group]).with_batch_size(BATCH_ROWS);
        // A mask would decode the rows between those that are wanted, however long their values are.
        let narrowed = narrowed.with_row_selection_policy(RowSelectionPolicy::Selectors);
        rows.into_iter().fold(narrowed, ArrowReaderBuilder::with_row_selection)
    }
}
