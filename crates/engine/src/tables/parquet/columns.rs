//! Reads single columns of a Parquet table, for the index.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::error::Result;
use datafusion_csr_exec::ColumnSource;
use datafusion_cypher_udfs::CypherError;
use futures::{StreamExt, TryStreamExt, stream};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{ParquetFile, ParquetTable};
use crate::tables::files::in_background;
use crate::tables::memory::arrange;

/// Large, since the index joins the batches anyway, yet small enough for 32-bit offsets into long texts.
const BATCH_ROWS: usize = 64 * 1024;

#[async_trait]
impl ColumnSource for ParquetTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        let schema = Arc::new(self.schema.project(columns)?);
        let mut reads = Vec::new();
        for file in &self.files {
            for row_group in 0..file.footer.metadata().num_row_groups() {
                let (file, schema) = (Arc::clone(file), Arc::clone(&schema));
                reads.push(in_background(file.pinned.path.clone(), move || file.read_row_group(row_group, &schema)));
            }
        }
        Ok(stream::iter(reads).buffered(self.parallelism).try_concat().await?)
    }
}

impl ParquetFile {
    /// Decodes a page at a time, so the compressed column is never in memory as a whole.
    fn read_row_group(&self, row_group: usize, schema: &SchemaRef) -> Result<Vec<RecordBatch>, CypherError> {
        self.pinned.read(|file| -> parquet::errors::Result<_> {
            let roots = schema.fields().iter().map(|field| self.footer.schema().index_of(field.name()));
            let mask = ProjectionMask::roots(self.footer.parquet_schema(), roots.collect::<Result<Vec<_>, _>>()?);
            ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, self.footer.clone())
                .with_projection(mask)
                .with_row_groups(vec![row_group])
                .with_batch_size(BATCH_ROWS)
                .build()?
                .map(|batch| Ok(arrange(&batch?, schema)?))
                .collect()
        })
    }
}
