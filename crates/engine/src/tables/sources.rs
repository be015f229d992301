//! Reads the data of all tables, each place once.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion_csr_exec::ColumnSource;
use datafusion_cypher_udfs::CypherError;
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;

use super::data::Origin;
use super::definition::Table;
use super::files::{FileFormat, FileSet, PinnedFile, in_background};
use super::memory::{Rows, read_each};
use super::place::{Place, check_options, invalid};
use super::storage::unsupported;
use super::{arrow_ipc, csv, json_lines, parquet};
use crate::execution::Sessions;

/// Opening a dataset or an object mostly waits.
const OPENINGS_AT_ONCE: usize = 16;

/// A table's data after reading.
#[derive(Clone)]
pub(super) enum Source {
    Ready(OpenTable),
    /// CSV rows whose identifying columns are still text: their types depend on other tables.
    Text {
        rows: Rows,
        identifiers: Vec<String>,
        identity: String,
    },
}

#[derive(Clone)]
pub(super) struct OpenTable {
    pub provider: Arc<dyn TableProvider>,
    pub columns: Option<Arc<dyn ColumnSource>>,
    pub rows: Option<usize>,
    /// A Lance dataset's.
    pub version: Option<u64>,
}

/// A table, with its key, endpoint, label and type columns.
pub(super) struct Request<'a> {
    pub table: &'a Table,
    pub identifiers: Vec<String>,
}

/// What a snapshot has read, so that the next need not read it again.
#[derive(Default)]
pub(crate) struct Reads {
    /// The files that are read whole, by what tells their versions apart.
    files: HashMap<String, Read>,
    pub(super) datasets: HashMap<String, OpenTable>,
}

#[derive(Clone)]
struct Read {
    source: Source,
    warnings: Vec<String>,
    identity: Option<String>,
}

/// What all tables of a snapshot are opened with.
pub(crate) struct Opener<'a> {
    pub sessions: &'a Sessions,
    pub for_workers: bool,
    /// Set for a refresh.
    pub earlier: Option<&'a Reads>,
}

impl Source {
    pub fn schema(&self) -> SchemaRef {
        match self {
            Self::Ready(table) => table.provider.schema(),
            Self::Text { rows, .. } => Arc::clone(&rows.schema),
        }
    }
}

impl Opener<'_> {
    /// Gives a source for each request, in order.
    pub(super) async fn read_all(
        &self,
        requests: &[Request<'_>],
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<Source>, Reads), CypherError> {
        let (mut places, mut found) = (IndexMap::new(), Vec::new());
        for Request { table, identifiers } in requests {
            found.push(match self.find(table).map_err(|error| table.locate(error))? {
                Found::Here(table) => Found::Here(table),
                Found::At(place) => {
                    let entry = places.entry(place);
                    let position = entry.index();
                    let (_, all): &mut (&Table, Vec<String>) = entry.or_insert((*table, Vec::new()));
                    all.extend(identifiers.iter().cloned());
                    Found::At(position)
                }
            });
        }
        let turns = tokio::sync::Semaphore::new(self.sessions.threads);
        let mut jobs = Vec::new();
        for (place, (table, identifiers)) in &places {
            let turns = &turns;
            jobs.push(async move {
                let _turn = if matches!(place, Place::Files(..)) { Some(turns.acquire().await) } else { None };
                self.read(place, identifiers.clone()).await.map_err(|error| table.locate(error))
            });
        }
        let at_once = OPENINGS_AT_ONCE.max(self.sessions.threads);
        let all: Vec<Read> = stream::iter(jobs).buffered(at_once).try_collect().await?;
        let mut reads = Reads::default();
        for (place, read) in places.keys().zip(&all) {
            warnings.extend_from_slice(&read.warnings);
            reads.files.extend(read.identity.clone().map(|identity| (identity, read.clone())));
            if let (Place::Lance(dataset), Source::Ready(table)) = (place, &read.source) {
                reads.datasets.insert(dataset.uri.clone(), table.clone());
            }
        }
        let source = |found| match found {
            Found::Here(table) => Source::Ready(table),
            Found::<usize>::At(position) => all[position].source.clone(),
        };
        Ok((found.into_iter().map(source).collect(), reads))
    }

    fn find(&self, table: &Table) -> Result<Found<Place>, CypherError> {
        let found = match &table.data.0 {
            Origin::Path { folder, path, is_lance } => {
                Found::At(Place::of(table, folder, path, *is_lance, self.earlier.is_some())?)
            }
            Origin::Batches { schema, batches, identity } => {
                check_options(table, None)?;
                let rows = Rows { schema: Arc::clone(schema), batches: batches.clone() };
                let table = rows.into_table(self.sessions.threads, identity);
                Found::Here(table.map_err(|_| invalid("its batches differ in schema"))?)
            }
            Origin::Provider(provider) => {
                check_options(table, None)?;
                let provider = Arc::clone(provider);
                return Ok(Found::Here(OpenTable { provider, columns: None, rows: None, version: None }));
            }
        };
        if self.for_workers && !matches!(&found, Found::At(place) if place.is_parquet()) {
            return Err(unsupported("workers read only Parquet files, and this is another kind of table"));
        }
        Ok(found)
    }

    async fn read(&self, place: &Place, mut identifiers: Vec<String>) -> Result<Read, CypherError> {
        let partitions = self.sessions.threads;
        let table = match place {
            #[cfg(feature = "lance")]
            Place::Lance(dataset) => super::lance::open(dataset, self).await?,
            #[cfg(not(feature = "lance"))]
            Place::Lance(_) => return Err(unsupported("Lance datasets need a build with the `lance` feature")),
            Place::Objects(url, storage) => parquet::open_objects(url, storage, self.sessions).await?,
            Place::Files(FileSet { format: FileFormat::Parquet, paths }, _) => {
                let paths = paths.clone();
                in_background(paths[0].clone(), move || parquet::open(&paths, partitions)).await?
            }
            Place::Files(files, delimiters) => {
                identifiers.sort();
                identifiers.dedup();
                let versions = files.paths.iter().map(|path| Ok(PinnedFile::new(path)?.identity()));
                let versions = versions.collect::<Result<Vec<_>, CypherError>>()?;
                let identity = format!("{:?}", (versions, delimiters, &identifiers));
                if let Some(read) = self.earlier.and_then(|earlier| earlier.files.get(&identity)) {
                    return Ok(read.clone());
                }
                let (path, files, delimiters) = (files.paths[0].clone(), files.clone(), delimiters.clone());
                let read = move || read_whole(&files, &delimiters, identifiers, identity, partitions);
                return in_background(path, read).await;
            }
        };
        Ok(Read { source: Source::Ready(table), warnings: Vec::new(), identity: None })
    }
}

enum Found<P> {
    Here(OpenTable),
    At(P),
}

fn read_whole(
    files: &FileSet,
    delimiters: &[u8],
    identifiers: Vec<String>,
    identity: String,
    partitions: usize,
) -> Result<Read, CypherError> {
    let (paths, mut warnings) = (&files.paths, Vec::new());
    let text = |rows, identifiers| Source::Text { rows, identifiers, identity: identity.clone() };
    let source = match files.format {
        FileFormat::Arrow => Source::Ready(read_each(paths, arrow_ipc::read)?.into_table(partitions, &identity)?),
        FileFormat::JsonLines => match json_lines::read(paths, &mut warnings)? {
            // Without a row there are no columns either, so this is like a CSV file with only a header.
            rows if rows.batches.is_empty() => text(Rows::empty_text(&identifiers), identifiers),
            rows => Source::Ready(rows.into_table(partitions, &identity)?),
        },
        _ => text(csv::read(paths, delimiters, &identifiers, &mut warnings)?, identifiers),
    };
    Ok(Read { source, warnings, identity: Some(identity) })
}

impl Table {
    pub(super) fn error(&self, cause: impl Into<String>) -> CypherError {
        self.locate(invalid(cause))
    }

    fn locate(&self, error: CypherError) -> CypherError {
        CypherError::new(error.kind(), error.code(), format!("Table `{}`: {}", self.name, error.message()))
    }
}
