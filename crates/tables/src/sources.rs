//! Reads the data of all tables, each place once.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion_csr_exec::{ColumnSource, Part};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;

use crate::Opener;
use crate::TableError;
use crate::data::Origin;
use crate::definition::Table;
use crate::error::{invalid, unsupported};
use crate::files::{FileFormat, FileSet, PinnedFile, in_background};
use crate::memory::Rows;
use crate::options::TextOptions;
use crate::place::{Place, check_no_options};
use crate::{arrow_ipc, parquet, text};

/// Opening a dataset or an object mostly waits.
const OPENINGS_AT_ONCE: usize = 16;
/// A table that is read whole counts towards the memory limit from this size on.
const UNCOUNTED_BYTES: usize = 1 << 20;

/// A table's data after reading.
#[derive(Clone)]
pub(crate) enum Source {
    Ready(OpenTable),
    /// CSV rows whose identifying columns are still text: their types depend on other tables.
    Text {
        rows: Rows,
        identifiers: Vec<String>,
        identity: String,
    },
}

/// The rows of a table at one version.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OpenTable {
    /// Scans the rows.
    pub provider: Arc<dyn TableProvider>,
    /// Reads them one column at a time, always in the same order.
    pub columns: Option<Arc<dyn ColumnSource>>,
    /// Their number, if it is known without a scan.
    pub rows: Option<usize>,
    /// The version, if the format has versions.
    pub version: Option<u64>,
}

/// A table, with its key, endpoint, label and type columns.
pub(crate) struct Request<'a> {
    pub table: &'a Table,
    pub identifiers: Vec<String>,
}

/// What a snapshot has read, so that the next need not read it again.
#[derive(Default)]
pub(crate) struct Reads {
    /// The files that are read whole, by what tells their versions apart.
    files: HashMap<String, Read>,
    pub(crate) datasets: HashMap<String, OpenTable>,
    /// The tables that are read a column at a time.
    columnar: Vec<Arc<dyn ColumnSource>>,
}

impl Reads {
    /// Whether a file was too young to be told from a later version of it.
    pub fn has_new_files(&self) -> bool {
        let whole = self.files.keys().map(|identity| Part::new(identity, 0));
        whole.chain(self.columnar.iter().filter_map(|table| table.parts(&[])).flatten()).any(|part| part.is_transient())
    }
}

#[derive(Clone)]
struct Read {
    source: Source,
    warnings: Vec<String>,
    identity: Option<String>,
    /// For the rows of files that are read whole.
    _reservation: Option<Arc<MemoryReservation>>,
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
    /// Gives a source for each request, in order, but for the tables that are derived from others.
    pub(crate) async fn read_all(
        &self,
        requests: &[Request<'_>],
        warnings: &mut Vec<String>,
    ) -> Result<(Vec<Option<Source>>, Reads), TableError> {
        let (mut places, mut found) = (IndexMap::new(), Vec::new());
        let searches: Vec<_> = requests.iter().map(|request| self.find(request.table)).collect();
        let searched: Vec<_> = stream::iter(searches).buffered(OPENINGS_AT_ONCE).collect().await;
        for (Request { table, identifiers }, result) in requests.iter().zip(searched) {
            found.push(match result.map_err(|error| table.locate(error))? {
                Found::Derived => Found::Derived,
                Found::Here(table) => Found::Here(table),
                Found::At(place) => {
                    // In a JSON document, the columns that a table needs tell which array it means.
                    let is_chosen_by_columns = matches!(&place, Place::Files(files, options) if files.format == FileFormat::Json && options.member.is_none());
                    let entry = places.entry((place, is_chosen_by_columns.then_some(identifiers)));
                    let position = entry.index();
                    let (_, all): &mut (&Table, Vec<String>) = entry.or_insert((*table, Vec::new()));
                    all.extend(identifiers.iter().cloned());
                    Found::At(position)
                }
            });
        }
        let turns = tokio::sync::Semaphore::new(self.threads());
        let mut jobs = Vec::new();
        for ((place, _), (table, identifiers)) in &places {
            let turns = &turns;
            jobs.push(async move {
                let _turn = if matches!(place, Place::Files(..)) { Some(turns.acquire().await) } else { None };
                self.read(place, identifiers.clone()).await.map_err(|error| table.locate(error))
            });
        }
        let at_once = OPENINGS_AT_ONCE.max(self.threads());
        let all: Vec<Read> = stream::iter(jobs).buffered(at_once).try_collect().await?;
        let mut reads = Reads::default();
        for ((place, _), read) in places.keys().zip(&all) {
            warnings.extend_from_slice(&read.warnings);
            reads.files.extend(read.identity.clone().map(|identity| (identity, read.clone())));
            if let (None, Source::Ready(table)) = (&read.identity, &read.source) {
                reads.columnar.extend(table.columns.clone());
            }
            if let (Place::Lance(dataset), Source::Ready(table)) = (place, &read.source) {
                reads.datasets.insert(dataset.uri.clone(), table.clone());
            }
        }
        let source = |found| match found {
            Found::Derived => None,
            Found::Here(table) => Some(Source::Ready(table)),
            Found::<usize>::At(position) => Some(all[position].source.clone()),
        };
        Ok((found.into_iter().map(source).collect(), reads))
    }

    async fn find(&self, table: &Table) -> Result<Found<Place>, TableError> {
        let found = match &table.data.0 {
            Origin::Path { folder, path, format } => {
                Found::At(Place::of(table, folder, path, table.format.or(*format), self).await?)
            }
            _ if table.format.is_some() => return Err(invalid("`format` is only for a table with a path")),
            Origin::Sql(_) | Origin::Implied => return check_no_options(table).map(|()| Found::Derived),
            Origin::Batches { schema, batches, identity } => {
                check_no_options(table)?;
                let rows = Rows { schema: Arc::clone(schema), batches: batches.clone() };
                let table = rows.into_table(self.threads(), identity);
                Found::Here(table.map_err(|_| invalid("its batches differ in schema"))?)
            }
            Origin::Provider(provider) => {
                check_no_options(table)?;
                let provider = Arc::clone(provider);
                return Ok(Found::Here(OpenTable { provider, columns: None, rows: None, version: None }));
            }
        };
        if self.for_workers && !matches!(&found, Found::At(place) if place.is_parquet()) {
            return Err(unsupported(
                "workers read only Parquet files and the Delta and Iceberg tables made of them, and this is another kind of table",
            ));
        }
        Ok(found)
    }

    async fn read(&self, place: &Place, mut identifiers: Vec<String>) -> Result<Read, TableError> {
        let partitions = self.threads();
        let table = match place {
            #[cfg(feature = "lance")]
            Place::Lance(dataset) => crate::lance::open(dataset, self).await?,
            #[cfg(not(feature = "lance"))]
            Place::Lance(_) => return Err(unsupported("Lance datasets need a build with the `lance` feature")),
            #[cfg(feature = "delta")]
            Place::Delta(dataset) => crate::lakes::delta::open(dataset, self).await?,
            #[cfg(not(feature = "delta"))]
            Place::Delta(_) => return Err(unsupported("Delta Lake tables need a build with the `delta` feature")),
            #[cfg(feature = "iceberg")]
            Place::Iceberg(dataset) => crate::lakes::iceberg::open(dataset, self).await?,
            #[cfg(not(feature = "iceberg"))]
            Place::Iceberg(_) => return Err(unsupported("Iceberg tables need a build with the `iceberg` feature")),
            Place::Objects { url, storage, is_declared_parquet, types } => {
                parquet::open_objects(url, storage, *is_declared_parquet, types, self).await?
            }
            Place::Files(files, options) if files.format == FileFormat::Parquet => {
                parquet::open_files(files, &options.types, self).await?
            }
            Place::Files(files, options) => {
                identifiers.sort();
                identifiers.dedup();
                let versions = files.paths.iter().map(|path| Ok(PinnedFile::new(path)?.identity()));
                let versions = versions.collect::<Result<Vec<_>, TableError>>()?;
                let identity = format!("{:?}", (versions, files.format, options, &identifiers));
                if let Some(read) = self.earlier.and_then(|earlier| earlier.files.get(&identity)) {
                    return Ok(read.clone());
                }
                let (path, files, options) = (files.paths[0].clone(), files.clone(), options.clone());
                let consumer = MemoryConsumer::new(format!("reading {} whole", path.display()));
                let reservation = consumer.register(&self.session.runtime_env().memory_pool);
                // In a refresh, the rows that these replace are freed only afterwards.
                let granted = self.earlier.and(self.memory_limit()).map_or(0, |limit| limit / 2);
                let reserve = move |bytes| {
                    match bytes {
                        ..=UNCOUNTED_BYTES => {}
                        _ if bytes <= granted => reservation.grow(bytes),
                        _ => reservation.try_grow(bytes)?,
                    }
                    Ok(reservation)
                };
                let read = move || read_whole(&files, &options, identifiers, identity, partitions, reserve);
                return in_background(path, read).await;
            }
        };
        Ok(Read { source: Source::Ready(table), warnings: Vec::new(), identity: None, _reservation: None })
    }
}

enum Found<P> {
    Derived,
    Here(OpenTable),
    At(P),
}

fn read_whole(
    files: &FileSet,
    options: &TextOptions,
    identifiers: Vec<String>,
    identity: String,
    partitions: usize,
    reserve: impl FnOnce(usize) -> Result<MemoryReservation, TableError>,
) -> Result<Read, TableError> {
    let mut warnings = Vec::new();
    let rows = match files.format {
        FileFormat::Arrow => arrow_ipc::read(files)?,
        _ => text::read(files, options, &identifiers, &mut warnings)?,
    };
    let reservation = reserve(rows.bytes()?)?;
    let source = match files.format {
        FileFormat::Csv | FileFormat::Tsv => Source::Text { rows, identifiers, identity: identity.clone() },
        // Without a row, nothing tells the types.
        FileFormat::Json | FileFormat::JsonLines if rows.batches.iter().all(|batch| batch.num_rows() == 0) => {
            Source::Text { rows, identifiers, identity: identity.clone() }
        }
        _ => Source::Ready(rows.into_table(partitions, &identity)?),
    };
    Ok(Read { source, warnings, identity: Some(identity), _reservation: Some(Arc::new(reservation)) })
}

impl Table {
    pub(crate) fn error(&self, cause: impl Into<String>) -> TableError {
        self.locate(invalid(cause))
    }

    fn locate(&self, error: TableError) -> TableError {
        error.in_table(&self.name)
    }
}
