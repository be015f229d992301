//! Opens every table of a graph.

use std::collections::BTreeMap;

use datafusion::execution::SessionState;
use datafusion::execution::memory_pool::MemoryReservation;

use crate::assemble::assemble;
use crate::sources::{OpenTable, Reads};
use crate::{Manifest, NamedIndex, TableError};

/// Opens the tables of a [`Manifest`].
#[derive(Clone, Copy)]
#[must_use]
pub struct Opener<'a> {
    pub(crate) session: &'a SessionState,
    pub(crate) for_workers: bool,
    /// Set for a refresh.
    pub(crate) earlier: Option<&'a Reads>,
}

/// A graph's tables, as their files were when they were opened.
#[non_exhaustive]
pub struct OpenTables {
    /// The tables whose rows are nodes.
    pub nodes: Vec<OpenNodes>,
    /// The tables whose rows are relationships. One that connects several node tables is here once for each pair.
    pub relationships: Vec<OpenRelationships>,
    /// Every table as it was declared: its kind (`nodes`, `relationships` or `tables`), its name and its rows.
    pub declared: Vec<(&'static str, String, OpenTable)>,
    /// What was read in a way that its author may not expect.
    pub warnings: Vec<String>,
    /// The version of each table that has versions, by the table's name.
    pub versions: BTreeMap<String, u64>,
    pub(crate) reads: Reads,
    /// The memory of the views whose rows are kept.
    pub(crate) _views: MemoryReservation,
}

/// An open table of nodes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OpenNodes {
    /// The table's name.
    pub name: String,
    /// Its rows as they are stored.
    pub data: OpenTable,
    /// Its rows, with a column for the key if that had to be computed.
    pub table: OpenTable,
    /// The column that tells the rows apart.
    pub key: String,
    /// The labels of every row, if they are not the table's name.
    pub labels: Option<Vec<String>>,
    /// The column with each row's own label, or list of labels.
    pub label_column: Option<String>,
    /// Each property's name and column, if not every column is one.
    pub properties: Option<Vec<(String, String)>>,
    /// The names for searching its properties.
    pub indexes: Vec<NamedIndex>,
}

/// An open table of relationships.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OpenRelationships {
    /// The table's name.
    pub name: String,
    pub(crate) data: OpenTable,
    /// Its rows, with a column of keys for each end.
    pub table: OpenTable,
    /// The node table where they start, then the column that holds its keys.
    pub source: (String, String),
    /// The node table where they end, then the column that holds its keys.
    pub target: (String, String),
    /// The column that tells the rows apart.
    pub key: Option<String>,
    /// The type of every row, if it is not the table's name.
    pub relationship_type: Option<String>,
    /// The column with each row's type.
    pub type_column: Option<String>,
    /// Each property's name and column, if not every column but the endpoints is one.
    pub properties: Option<Vec<(String, String)>>,
}

impl<'a> Opener<'a> {
    /// Uses the session's object stores and memory limit, and as many threads as it has target partitions.
    pub fn new(session: &'a SessionState) -> Self {
        Self { session, for_workers: false, earlier: None }
    }

    /// Refuses the tables that other processes cannot read.
    pub fn for_workers(self, for_workers: bool) -> Self {
        Self { for_workers, ..self }
    }

    /// Moves on from tables that were opened before, and does not read again what has not changed.
    pub fn after(self, earlier: Option<&'a OpenTables>) -> Self {
        Self { earlier: earlier.map(|earlier| &earlier.reads), ..self }
    }

    /// Reads the logs of tables that have versions, the footers of Parquet files, and all of any other file.
    pub async fn open(&self, manifest: &Manifest) -> Result<OpenTables, TableError> {
        assemble(manifest, self).await
    }

    pub(crate) fn threads(&self) -> usize {
        self.session.config().target_partitions()
    }

    #[cfg(feature = "lance")]
    pub(crate) fn memory_limit(&self) -> Option<usize> {
        match self.session.runtime_env().memory_pool.memory_limit() {
            datafusion::execution::memory_pool::MemoryLimit::Finite(limit) => Some(limit),
            _ => None,
        }
    }
}
