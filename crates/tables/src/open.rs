//! Opens every table of a graph.

use std::collections::{BTreeMap, HashMap};

use datafusion::execution::SessionState;
use datafusion::execution::memory_pool::MemoryLimit;

use crate::definition::Table;
use crate::key_types::{Role, finish, key_type};
use crate::sources::{OpenTable, Reads, Request};
use crate::{Manifest, NodeTable, RelationshipTable, TableError};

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
#[derive(Default)]
#[non_exhaustive]
pub struct OpenTables {
    /// The tables whose rows are nodes.
    pub nodes: Vec<OpenNodes>,
    /// The tables whose rows are relationships.
    pub relationships: Vec<OpenRelationships>,
    /// What was read in a way that its author may not expect.
    pub warnings: Vec<String>,
    /// The version of each table that has versions, by the table's name.
    pub versions: BTreeMap<String, u64>,
    reads: Reads,
}

/// An open table of nodes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OpenNodes {
    /// The table's name.
    pub name: String,
    /// Its rows.
    pub table: OpenTable,
    /// The column that tells the rows apart.
    pub key: String,
    /// The labels of every row, if they are not the table's name.
    pub labels: Option<Vec<String>>,
    /// The column with each row's own label.
    pub label_column: Option<String>,
    /// Each property's name and column, if not every column is one.
    pub properties: Option<Vec<(String, String)>>,
}

/// An open table of relationships.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OpenRelationships {
    /// The table's name.
    pub name: String,
    /// Its rows.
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

    /// Reads the manifests of Lance datasets, the footers of Parquet files, and all of any other file.
    pub async fn open(&self, manifest: &Manifest) -> Result<OpenTables, TableError> {
        open(manifest, self).await
    }

    pub(crate) fn threads(&self) -> usize {
        self.session.config().target_partitions()
    }

    #[cfg_attr(not(feature = "lance"), expect(dead_code))]
    pub(crate) fn memory_limit(&self) -> Option<usize> {
        match self.session.runtime_env().memory_pool.memory_limit() {
            MemoryLimit::Finite(limit) => Some(limit),
            _ => None,
        }
    }
}

async fn open(Manifest { nodes, relationships }: &Manifest, opener: &Opener<'_>) -> Result<OpenTables, TableError> {
    let (mut open, partitions) = (OpenTables::default(), opener.threads());
    let mut requests: Vec<_> = nodes.iter().map(NodeTable::request).collect();
    requests.extend(relationships.iter().map(RelationshipTable::request));
    let (mut sources, reads) = opener.read_all(&requests, &mut open.warnings).await?;
    open.reads = reads;
    let relationships: Vec<_> = relationships.iter().zip(sources.split_off(nodes.len())).collect();

    let mut key_types = HashMap::new();
    for (node, source) in nodes.iter().zip(sources) {
        let ty = key_type(node, &source, &relationships);
        let mut roles = vec![(node.key.as_str(), Role::Key(&ty))];
        roles.extend(node.label_column.as_deref().map(|column| (column, Role::Name)));
        let table = finish(&node.table, source, &roles, partitions, &mut open.warnings)?;
        open.versions.extend(table.version.map(|version| (node.table.name.clone(), version)));
        open.nodes.push(node.over(table));
        key_types.insert(&node.table.name, ty);
    }
    for (relationship, source) in relationships {
        let mut roles = Vec::new();
        for end in [&relationship.source, &relationship.target] {
            roles.extend(key_types.get(&end.table).map(|ty| (end.column.as_str(), Role::Endpoint(end, ty))));
        }
        roles.extend(relationship.type_column.as_deref().map(|column| (column, Role::Name)));
        let table = finish(&relationship.table, source, &roles, partitions, &mut open.warnings)?;
        let name = &relationship.table.name;
        // As in SQL, a node table has the first claim to a name.
        let name = if key_types.contains_key(name) { format!("relationships.{name}") } else { name.clone() };
        open.versions.extend(table.version.map(|version| (name, version)));
        open.relationships.push(relationship.over(table));
    }
    Ok(open)
}

impl NodeTable {
    fn request(&self) -> Request<'_> {
        let identifiers = [Some(&self.key), self.label_column.as_ref()];
        Request { table: &self.table, identifiers: identifiers.into_iter().flatten().cloned().collect() }
    }

    fn over(&self, table: OpenTable) -> OpenNodes {
        let Self { table: Table { name, properties, .. }, key, labels, label_column } = self.clone();
        OpenNodes { name, table, key, labels, label_column, properties }
    }
}

impl RelationshipTable {
    fn request(&self) -> Request<'_> {
        let identifiers =
            [Some(&self.source.column), Some(&self.target.column), self.key.as_ref(), self.type_column.as_ref()];
        Request { table: &self.table, identifiers: identifiers.into_iter().flatten().cloned().collect() }
    }

    fn over(&self, table: OpenTable) -> OpenRelationships {
        let Self { table: Table { name, properties, .. }, source, target, key, relationship_type, type_column } =
            self.clone();
        let [source, target] = [source, target].map(|end| (end.table, end.column));
        OpenRelationships { name, table, source, target, key, relationship_type, type_column, properties }
    }
}
