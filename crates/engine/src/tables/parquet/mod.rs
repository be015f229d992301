//! Parquet files as a table. Opening reads only their footers.

mod columns;
mod provider;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use datafusion_cypher_udfs::CypherError;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};

use super::files::{PinnedFile, file_error};
use super::memory::{check_same_columns, with_nulls_allowed};
use super::sources::OpenTable;

#[derive(Debug)]
struct ParquetTable {
    schema: SchemaRef,
    files: Vec<Arc<ParquetFile>>,
    /// How many row groups of a column are decoded at once.
    parallelism: usize,
}

#[derive(Debug)]
struct ParquetFile {
    pinned: PinnedFile,
    footer: ArrowReaderMetadata,
}

pub(super) fn open(paths: &[PathBuf], partitions: usize) -> Result<OpenTable, CypherError> {
    let files = paths.iter().map(|path| ParquetFile::open(path).map(Arc::new)).collect::<Result<Vec<_>, _>>()?;
    let schema =
        files.first().map_or_else(|| Arc::new(Schema::empty()), |file| with_nulls_allowed(file.footer.schema()));
    for file in &files {
        check_same_columns(&schema, file.footer.schema()).map_err(|cause| file_error(&file.pinned.path, cause))?;
    }
    let rows = files.iter().map(|file| file.footer.metadata().file_metadata().num_rows()).fold(0, i64::saturating_add);
    let table = Arc::new(ParquetTable { schema, files, parallelism: partitions.max(1) });
    Ok(OpenTable { provider: Arc::clone(&table) as _, columns: Some(table), rows: usize::try_from(rows).ok() })
}

impl ParquetFile {
    fn open(path: &Path) -> Result<Self, CypherError> {
        let pinned = PinnedFile::new(path)?;
        let footer = pinned.read(|file| {
            ArrowReaderMetadata::load(file, ArrowReaderOptions::new())
                .map_err(|error| format!("not a complete Parquet file ({error})"))
        })?;
        Ok(Self { pinned, footer })
    }
}
