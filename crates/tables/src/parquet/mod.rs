//! Parquet files as a table. Opening reads only their footers.

mod columns;
mod file;
mod footer;
mod intervals;
mod objects;
mod provider;
mod reader;
mod schema;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, Schema, SchemaRef};
use datafusion::execution::object_store::ObjectStoreUrl;

use crate::error::invalid;
use crate::files::{FileSet, in_background};
use crate::memory::with_nulls_allowed;
use crate::{OpenTable, Opener, TableError, hive};
pub(crate) use file::ParquetFile;
#[cfg(any(feature = "delta", feature = "iceberg"))]
pub(crate) use objects::FOOTERS_AT_ONCE;
pub(crate) use objects::open_objects;

#[derive(Debug)]
struct ParquetTable {
    schema: SchemaRef,
    store: ObjectStoreUrl,
    files: Vec<Arc<ParquetFile>>,
    /// A row for each file, with the columns that have one value in all of the file and are not read from it.
    partitions: RecordBatch,
    /// How many row groups of a column are decoded at once.
    parallelism: usize,
}

pub(crate) async fn open_files(
    set: &FileSet,
    types: &BTreeMap<String, String>,
    opener: &Opener<'_>,
) -> Result<OpenTable, TableError> {
    let paths = set.paths.clone();
    let files = in_background(set.root.clone(), move || paths.iter().map(|path| ParquetFile::open(path)).collect());
    in_folders(files.await?, &set.folders(), types, ObjectStoreUrl::local_filesystem(), opener)
}

/// `folders` has, for each file, the names of the folders that it is in.
fn in_folders(
    files: Vec<ParquetFile>,
    folders: &[Vec<String>],
    types: &BTreeMap<String, String>,
    store: ObjectStoreUrl,
    opener: &Opener,
) -> Result<OpenTable, TableError> {
    // A writer that also keeps a partition's column in the files has its exact type there.
    let partitions = hive::partitions(folders, types, |key| !files.iter().all(|file| file.has_column(key)))?;
    if let Some(name) = types.keys().find(|name| partitions.column_by_name(name).is_none()) {
        return Err(invalid(format!(
            "`types` is only for text files and for partitions, and `{name}` is no partition"
        )));
    }
    let (stored, files) = schema::merged(files)?;
    let stored = stored.iter().filter(|field| partitions.column_by_name(field.name()).is_none());
    let fields = stored.chain(partitions.schema_ref().fields()).cloned().collect();
    open_table(&fields, files, partitions, store, opener)
}

/// A table with these `fields`, some of which `partitions` has for each file. A file that lacks another has nulls.
pub(crate) fn open_table(
    fields: &Fields,
    files: Vec<ParquetFile>,
    partitions: RecordBatch,
    store: ObjectStoreUrl,
    opener: &Opener,
) -> Result<OpenTable, TableError> {
    let schema = with_nulls_allowed(&Schema::new(intervals::as_stored(fields)));
    let encoded = fields.iter().zip(schema.fields()).filter(|(meant, stored)| meant.data_type() != stored.data_type());
    let decoded =
        encoded.map(|(meant, stored)| (meant.name().clone(), intervals::decoded(meant, stored.data_type()))).collect();
    let files = files.into_iter().map(Arc::new).collect();
    let table = Arc::new(ParquetTable { schema, store, files, partitions, parallelism: opener.threads() });
    let rows = Some(table.row_groups().map(|group| group.rows).sum());
    let table = OpenTable { provider: Arc::clone(&table) as _, columns: Some(table), rows, version: None };
    Ok(table.with_computed(decoded, opener.session)?)
}
