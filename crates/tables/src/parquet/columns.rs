//! Reads single columns of a Parquet table, for the index.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::error::Result;
use datafusion_csr_exec::{ColumnSource, Part, ranges_within};
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::arrow_reader::{ArrowReaderBuilder, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};
use parquet::errors::ParquetError;

use super::reader::PinnedReader;
use super::{Content, ParquetFile, ParquetTable};
use crate::TableError;
use crate::error::file_error;
use crate::files::in_background;
use crate::memory::arrange;

/// Large, since the index joins the batches anyway, yet small enough for 32-bit offsets into long texts.
const BATCH_ROWS: usize = 64 * 1024;

#[async_trait]
impl ColumnSource for ParquetTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.read_rows(columns, std::slice::from_ref(&(0..usize::MAX))).await
    }

    async fn read_rows(&self, columns: &[usize], rows: &[Range<usize>]) -> Result<Vec<RecordBatch>> {
        let (schema, all) = (Arc::new(self.schema.project(columns)?), &Vec::from_iter(0..columns.len()));
        let (mut reads, mut start) = (Vec::new(), 0_usize);
        for (file, row_group, count) in self.row_groups() {
            let wanted: Vec<_> = ranges_within(rows, start..start.saturating_add(count)).collect();
            start = start.saturating_add(count);
            if !wanted.is_empty() {
                let read = Arc::clone(file).read_row_group(row_group, Arc::clone(&schema));
                reads.push(async move { read.await?.read_rows(all, &wanted).await });
            }
        }
        stream::iter(reads).buffered(self.parallelism).try_concat().await
    }

    fn parts(&self, columns: &[usize]) -> Option<Vec<Part>> {
        let columns: Vec<_> = columns.iter().map(|&column| self.schema.field(column).name()).collect();
        let part = |(file, row_group, rows): (&Arc<ParquetFile>, usize, usize)| {
            Part::new(format!("{:?}", (&file.identity, row_group, &columns)), rows)
        };
        Some(self.row_groups().map(part).collect())
    }
}

impl ParquetTable {
    /// Each row group's file, its place in that, and its number of rows.
    fn row_groups(&self) -> impl Iterator<Item = (&Arc<ParquetFile>, usize, usize)> {
        self.files.iter().flat_map(|file| {
            let groups = file.footer.metadata().row_groups().iter().enumerate();
            groups.map(move |(position, group)| (file, position, group.num_rows().max(0) as usize))
        })
    }
}

impl ParquetFile {
    async fn read_row_group(
        self: Arc<Self>,
        row_group: usize,
        schema: SchemaRef,
    ) -> Result<Vec<RecordBatch>, TableError> {
        let Content::File(pinned) = &self.content else {
            let read = async {
                let all =
                    ParquetRecordBatchStreamBuilder::new_with_metadata(PinnedReader(self.clone()), self.footer.clone());
                let batches = self.narrow(all, row_group, &schema)?.build()?;
                batches.map(|batch| Ok::<_, ParquetError>(arrange(&batch?, &schema)?)).try_collect().await
            };
            return read.await.map_err(|error| file_error(self.name(), error));
        };
        // This decodes a page at a time, so the compressed column is never in memory as a whole.
        let pinned = pinned.clone();
        in_background(pinned.path.clone(), move || {
            pinned.read(|file| -> parquet::errors::Result<_> {
                let all = ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, self.footer.clone());
                self.narrow(all, row_group, &schema)?.build()?.map(|batch| Ok(arrange(&batch?, &schema)?)).collect()
            })
        })
        .await
    }

    fn narrow<T>(
        &self,
        all: ArrowReaderBuilder<T>,
        row_group: usize,
        schema: &SchemaRef,
    ) -> parquet::errors::Result<ArrowReaderBuilder<T>> {
        let roots = schema.fields().iter().map(|field| self.footer.schema().index_of(field.name()));
        let mask = ProjectionMask::roots(self.footer.parquet_schema(), roots.collect::<Result<Vec<_>, _>>()?);
        Ok(all.with_projection(mask).with_row_groups(vec![row_group]).with_batch_size(BATCH_ROWS))
    }
}
