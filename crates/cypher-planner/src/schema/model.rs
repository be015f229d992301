//! What the binder and the planner know of a graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion::catalog::TableProvider;
use datafusion_csr_exec::ColumnSource;
use datafusion_cypher_udfs::Type;

use super::SearchIndex;
use super::indexes::Searches;
use super::names::CountsByPart;

/// A graph as a view over tables. A table's number is its position in its list.
#[derive(Debug)]
pub struct GraphSchema {
    pub(crate) nodes: Vec<NodeSchema>,
    pub(crate) relationships: Vec<RelationshipSchema>,
    pub(crate) edge_sets: Vec<EdgeSet>,
    pub(crate) searches: Searches,
}

/// What node and relationship tables have in common.
#[derive(Debug)]
pub(crate) struct TableSchema {
    pub name: String,
    pub provider: Arc<dyn TableProvider>,
    /// A way to read single columns. Without it the index scans the provider once, whole.
    pub columns: Option<Arc<dyn ColumnSource>>,
    /// May be an estimate: it only steers the order of a pattern.
    pub rows: usize,
    pub properties: BTreeMap<String, TableColumn>,
    /// What was counted in its label or type column.
    pub names: CountsByPart,
}

/// A column of a user's table, with the type that Cypher sees.
#[derive(Debug, Clone)]
pub(crate) struct TableColumn {
    pub field: FieldRef,
    pub ty: Type,
}

#[derive(Debug)]
pub(crate) struct NodeSchema {
    pub table: TableSchema,
    /// An integer, a string or bytes.
    pub key: TableColumn,
    /// The labels of every row.
    pub labels: Vec<String>,
    pub label_column: Option<TableColumn>,
    /// Each value of the label column, with its number of rows.
    pub column_labels: BTreeMap<String, usize>,
    pub search_indexes: Vec<Arc<dyn SearchIndex>>,
}

#[derive(Debug)]
pub(crate) struct RelationshipSchema {
    pub table: TableSchema,
    pub key: Option<TableColumn>,
    pub source: Endpoint,
    pub target: Endpoint,
    pub type_column: Option<TableColumn>,
}

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub node_table: u32,
    /// Has the type of the node table's key, unless it holds only nulls.
    pub column: TableColumn,
}

/// The relationships of one type in one table: what one adjacency holds.
#[derive(Debug)]
pub(crate) struct EdgeSet {
    pub table: u32,
    pub relationship_type: String,
    pub rows: usize,
}
