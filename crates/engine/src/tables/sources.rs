//! Reads the data of all tables, each set of files once.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion_csr_exec::ColumnSource;
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;

use super::data::Origin;
use super::definition::Table;
use super::files::{FileFormat, FileSet, in_background};
use super::memory::{Rows, read_each};
use super::{arrow_ipc, csv, json_lines, parquet};

/// A table's data after reading.
#[derive(Clone)]
pub(super) enum Source {
    Ready(OpenTable),
    /// CSV rows whose identifying columns are still text: their types depend on other tables.
    Text {
        rows: Rows,
        identifiers: Vec<String>,
    },
}

#[derive(Clone)]
pub(super) struct OpenTable {
    pub provider: Arc<dyn TableProvider>,
    pub columns: Option<Arc<dyn ColumnSource>>,
    pub rows: Option<usize>,
}

/// A table, with its key, endpoint, label and type columns.
pub(super) struct Request<'a> {
    pub table: &'a Table,
    pub identifiers: Vec<String>,
}

impl Source {
    pub fn schema(&self) -> SchemaRef {
        match self {
            Self::Ready(table) => table.provider.schema(),
            Self::Text { rows, .. } => Arc::clone(&rows.schema),
        }
    }
}

/// Gives a source for each request, in order.
pub(super) async fn read_all(
    requests: &[Request<'_>],
    partitions: usize,
    warnings: &mut Vec<String>,
) -> Result<Vec<Source>, CypherError> {
    enum Place {
        Here(OpenTable),
        Job(usize),
    }
    let mut jobs = IndexMap::new();
    let mut places = Vec::new();
    for Request { table, identifiers } in requests {
        let in_table = |error| table.locate(error);
        places.push(match &table.data.0 {
            Origin::Files { folder, path } => {
                let files = FileSet::find(folder, path).map_err(in_table)?;
                let delimiters = delimiters(table, Some(files.format))?;
                let entry = jobs.entry((files, delimiters));
                let place = Place::Job(entry.index());
                let (_, all): &mut (&Table, Vec<String>) = entry.or_insert((*table, Vec::new()));
                all.extend(identifiers.iter().cloned());
                place
            }
            Origin::Batches(schema, batches) => {
                delimiters(table, None)?;
                let rows = Rows { schema: Arc::clone(schema), batches: batches.clone() };
                Place::Here(rows.into_table(partitions).map_err(|_| table.error("its batches differ in schema"))?)
            }
            Origin::Provider(provider) => {
                delimiters(table, None)?;
                Place::Here(OpenTable { provider: Arc::clone(provider), columns: None, rows: None })
            }
        });
    }
    let mut reads = Vec::new();
    for ((files, delimiters), (table, mut identifiers)) in jobs {
        identifiers.sort();
        identifiers.dedup();
        let path = files.paths.first().cloned().unwrap_or_default();
        let read = in_background(path, move || read_files(&files, &delimiters, identifiers, partitions));
        reads.push(async move { read.await.map_err(|error| table.locate(error)) });
    }
    let mut read: Vec<_> = stream::iter(reads).buffered(partitions.max(1)).try_collect().await?;
    warnings.extend(read.iter_mut().flat_map(|(_, warnings)| warnings.drain(..)));
    let source = |place| match place {
        Place::Here(table) => Source::Ready(table),
        Place::Job(job) => read[job].0.clone(),
    };
    Ok(places.into_iter().map(source).collect())
}

fn read_files(
    files: &FileSet,
    delimiters: &[u8],
    identifiers: Vec<String>,
    partitions: usize,
) -> Result<(Source, Vec<String>), CypherError> {
    let (paths, mut warnings) = (&files.paths, Vec::new());
    let source = match files.format {
        FileFormat::Parquet => Source::Ready(parquet::open(paths, partitions)?),
        FileFormat::Arrow => Source::Ready(read_each(paths, arrow_ipc::read)?.into_table(partitions)?),
        FileFormat::JsonLines => match json_lines::read(paths, &mut warnings)? {
            // Without a row there are no columns either, so this is like a CSV file with only a header.
            rows if rows.batches.is_empty() => Source::Text { rows: Rows::empty_text(&identifiers), identifiers },
            rows => Source::Ready(rows.into_table(partitions)?),
        },
        FileFormat::Csv | FileFormat::Tsv => {
            Source::Text { rows: csv::read(paths, delimiters, &identifiers, &mut warnings)?, identifiers }
        }
    };
    Ok((source, warnings))
}

/// The delimiters that a table's files may have, the likeliest first.
fn delimiters(table: &Table, format: Option<FileFormat>) -> Result<Vec<u8>, CypherError> {
    match (format, table.delimiter) {
        (Some(FileFormat::Csv | FileFormat::Tsv), Some(delimiter)) => match u8::try_from(delimiter) {
            Ok(byte) if byte.is_ascii() && !b"\"\r\n\0".contains(&byte) => Ok(vec![byte]),
            _ => Err(table.error(format!("{delimiter:?} cannot be a delimiter; use one ASCII character"))),
        },
        (_, Some(_)) => Err(table.error("`delimiter` is only for CSV and TSV files")),
        (Some(FileFormat::Tsv), None) => Ok(b"\t,;|".to_vec()),
        (_, None) => Ok(b",;\t|".to_vec()),
    }
}

impl Table {
    pub(super) fn error(&self, cause: impl Into<String>) -> CypherError {
        self.locate(CypherError::new(ErrorKind::DataError, "InvalidTable", cause))
    }

    fn locate(&self, error: CypherError) -> CypherError {
        CypherError::new(error.kind(), error.code(), format!("Table `{}`: {}", self.name, error.message()))
    }
}
