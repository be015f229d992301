//! Tables whose rows are in memory.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::row::{RowConverter, SortField};
use async_trait::async_trait;
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion_csr_exec::{ColumnSource, Part};
use xxhash_rust::xxh3::Xxh3;

use crate::TableError;
use crate::error::file_error;
use crate::files::PinnedFile;
use crate::sources::OpenTable;

/// The rows of one slice. Operators that do not repartition work on whole batches, so small ones spread the work.
pub(crate) const SLICE_ROWS: usize = 8192;

/// Batches that all have one schema.
#[derive(Debug, Clone)]
pub(crate) struct Rows {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Rows {
    pub fn empty_text(columns: &[String]) -> Self {
        let fields: Vec<_> = columns.iter().map(|name| Field::new(name, DataType::Utf8, true)).collect();
        let schema = Arc::new(Schema::new(fields));
        Self { batches: vec![RecordBatch::new_empty(Arc::clone(&schema))], schema }
    }

    /// Makes a table of slices that share the batches' buffers, dealt out over up to `partitions` partitions.
    /// Only the same rows may have the same `identity`.
    pub fn into_table(self, partitions: usize, identity: &str) -> Result<OpenTable> {
        let slices: Vec<_> = self.batches.iter().flat_map(slices).collect();
        let partitions = partitions.min(slices.len()).max(1);
        let dealt = (0..partitions).map(|first| slices.iter().skip(first).step_by(partitions).cloned().collect());
        let provider = Arc::new(MemTable::try_new(Arc::clone(&self.schema), dealt.collect())?);
        let rows = self.batches.iter().map(RecordBatch::num_rows).sum();
        let mut batches = self.batches;
        if batches.is_empty() {
            // The batches are all that tells the index of the schema.
            batches.push(RecordBatch::new_empty(self.schema));
        }
        let columns = Arc::new(Columns { batches, rows, identity: identity.to_owned() });
        Ok(OpenTable { provider, columns: Some(columns), rows: Some(rows), version: None })
    }

    /// The same for the same values in the same order, however they are cut into batches.
    pub fn digest(&self) -> Result<String> {
        let fields = self.schema.fields().iter().map(|field| SortField::new(field.data_type().clone()));
        let (converter, mut digest) = (RowConverter::new(fields.collect())?, Xxh3::new());
        for batch in &self.batches {
            converter.convert_columns(batch.columns())?.iter().for_each(|row| digest.update(row.as_ref()));
        }
        Ok(format!("{:032x}", digest.digest128()))
    }

    pub fn bytes(&self) -> Result<usize> {
        let columns = self.batches.iter().flat_map(RecordBatch::columns);
        columns.map(|column| Ok(column.to_data().get_slice_memory_size()?)).sum()
    }

    /// Gives a column new values, an array for each batch.
    pub fn replace_column(&mut self, name: &str, arrays: Vec<ArrayRef>) -> arrow::error::Result<()> {
        let position = self.schema.index_of(name)?;
        let mut fields = self.schema.fields().to_vec();
        if let Some(array) = arrays.first() {
            fields[position] = Arc::new(Field::new(name, array.data_type().clone(), true));
        }
        self.schema = Arc::new(Schema::new(fields));
        for (batch, array) in self.batches.iter_mut().zip(arrays) {
            let mut columns = batch.columns().to_vec();
            columns[position] = array;
            *batch = RecordBatch::try_new(Arc::clone(&self.schema), columns)?;
        }
        Ok(())
    }
}

struct Columns {
    batches: Vec<RecordBatch>,
    rows: usize,
    identity: String,
}

#[async_trait]
impl ColumnSource for Columns {
    fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }

    async fn read(&self, columns: &[usize]) -> Result<Vec<RecordBatch>> {
        self.batches.read(columns).await
    }

    /// The type of a CSV file's key depends on other tables, so it is part of the identity.
    fn parts(&self, columns: &[usize]) -> Option<Vec<Part>> {
        let columns = self.schema().project(columns).ok()?;
        let columns: Vec<_> = columns.fields().iter().map(|field| (field.name(), field.data_type())).collect();
        Some(vec![Part::new(format!("{:?}", (&self.identity, columns)), self.rows)])
    }
}

fn slices(batch: &RecordBatch) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(SLICE_ROWS).map(move |start| batch.slice(start, SLICE_ROWS.min(rows - start)))
}

/// The schema of a table whose first file has this one: a later file may hold nulls where the first has none.
pub(crate) fn with_nulls_allowed(schema: &Schema) -> SchemaRef {
    let fields = schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Says how one file's columns differ from those of its table. Their order does not matter.
pub(crate) fn check_same_columns(table: &Schema, file: &Schema) -> Result<(), String> {
    for field in table.fields() {
        let (name, expected) = (field.name(), field.data_type());
        let (_, found) =
            file.column_with_name(name).ok_or_else(|| format!("it lacks the first file's column `{name}`"))?;
        if found.data_type() != expected {
            return Err(format!("column `{name}` is {} here, but {expected} in the first file", found.data_type()));
        }
    }
    match file.fields().iter().find(|field| table.column_with_name(field.name()).is_none()) {
        Some(extra) => Err(format!("it has a column `{}` that the first file lacks", extra.name())),
        None => Ok(()),
    }
}

/// Picks the columns of `schema` from a batch, by name.
pub(crate) fn arrange(batch: &RecordBatch, schema: &SchemaRef) -> arrow::error::Result<RecordBatch> {
    let position = |name: &str| batch.schema_ref().index_of(name);
    let columns = schema.fields().iter().map(|field| Ok(Arc::clone(batch.column(position(field.name())?))));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns.collect::<arrow::error::Result<_>>()?, &options)
}

/// Joins the rows of files that must have the same columns.
pub(crate) fn read_each(
    paths: &[PathBuf],
    read: impl Fn(&PinnedFile) -> Result<Rows, TableError>,
) -> Result<Rows, TableError> {
    let mut table_schema = None;
    let mut batches = Vec::new();
    for path in paths {
        let file = read(&PinnedFile::new(path)?)?;
        let schema = table_schema.get_or_insert_with(|| with_nulls_allowed(&file.schema));
        check_same_columns(schema, &file.schema).map_err(|cause| file_error(path, cause))?;
        for batch in &file.batches {
            batches.push(arrange(batch, schema).map_err(|cause| file_error(path, cause))?);
        }
    }
    Ok(Rows { schema: table_schema.unwrap_or_else(|| Arc::new(Schema::empty())), batches })
}

#[cfg(test)]
mod tests {
    use arrow::array::{AsArray, Int64Array};
    use arrow::datatypes::Int64Type;

    use super::*;

    #[tokio::test]
    async fn slices_share_the_buffer_and_fill_every_partition() {
        let whole = RecordBatch::try_from_iter([(
            "id",
            Arc::new(Int64Array::from_iter_values(0..5 * SLICE_ROWS as i64 + 1)) as _,
        )])
        .unwrap();
        let values = whole.column(0).as_primitive::<Int64Type>().values().clone();
        let table = Rows { schema: whole.schema(), batches: vec![whole] }.into_table(3, "").unwrap();
        let mut sizes = Vec::new();
        for partition in &table.provider.downcast_ref::<MemTable>().unwrap().batches {
            let slices = partition.read().await;
            sizes.push(slices.iter().map(RecordBatch::num_rows).collect::<Vec<_>>());
            for slice in slices.iter() {
                let slice = slice.column(0).as_primitive::<Int64Type>().values();
                assert_eq!(slice.as_ptr(), values[slice[0] as usize..].as_ptr());
            }
        }
        assert_eq!(sizes, [[8192, 8192], [8192, 8192], [8192, 1]]);
    }
}
