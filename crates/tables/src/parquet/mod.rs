//! Parquet files as a table. Opening reads only their footers.

mod columns;
mod objects;
mod provider;
mod reader;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion::execution::object_store::ObjectStoreUrl;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};

use crate::TableError;
use crate::error::file_error;
use crate::files::PinnedFile;
use crate::memory::{check_same_columns, with_nulls_allowed};
use crate::sources::OpenTable;
use objects::PinnedObject;
pub(super) use objects::open_objects;

#[derive(Debug)]
struct ParquetTable {
    schema: SchemaRef,
    store: ObjectStoreUrl,
    files: Vec<Arc<ParquetFile>>,
    /// How many row groups of a column are decoded at once.
    parallelism: usize,
}

#[derive(Debug)]
struct ParquetFile {
    content: Content,
    footer: ArrowReaderMetadata,
    /// The same only for the same version of the same file.
    identity: String,
}

#[derive(Debug)]
enum Content {
    File(PinnedFile),
    Object(PinnedObject),
}

pub(super) fn open(paths: &[PathBuf], partitions: usize) -> Result<OpenTable, TableError> {
    let files = paths.iter().map(|path| ParquetFile::open(path).map(Arc::new)).collect::<Result<_, _>>()?;
    ParquetTable::open(files, ObjectStoreUrl::local_filesystem(), partitions)
}

impl ParquetTable {
    fn open(files: Vec<Arc<ParquetFile>>, store: ObjectStoreUrl, parallelism: usize) -> Result<OpenTable, TableError> {
        let schema =
            files.first().map_or_else(|| Arc::new(Schema::empty()), |file| with_nulls_allowed(file.footer.schema()));
        for file in &files {
            check_same_columns(&schema, file.footer.schema()).map_err(|cause| file_error(file.name(), cause))?;
        }
        let rows = files.iter().map(|file| file.footer.metadata().file_metadata().num_rows());
        let rows = usize::try_from(rows.fold(0, i64::saturating_add)).ok();
        let table = Arc::new(Self { schema, store, files, parallelism });
        Ok(OpenTable { provider: Arc::clone(&table) as _, columns: Some(table), rows, version: None })
    }
}

impl ParquetFile {
    fn open(path: &Path) -> Result<Self, TableError> {
        let pinned = PinnedFile::new(path)?;
        let footer = pinned.read(|file| {
            ArrowReaderMetadata::load(file, ArrowReaderOptions::new())
                .map_err(|error| format!("not a complete Parquet file ({error})"))
        })?;
        Ok(Self { identity: pinned.identity(), content: Content::File(pinned), footer })
    }

    /// The path or the URL, for messages.
    fn name(&self) -> &Path {
        match &self.content {
            Content::File(file) => &file.path,
            Content::Object(object) => object.url.as_ref(),
        }
    }
}
