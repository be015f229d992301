//! Node and relationship tables as they are declared, before any check.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion_csr_exec::ColumnSource;

use super::SearchIndex;

/// A DataFusion table whose rows are nodes.
#[derive(Debug, Clone)]
#[must_use]
pub struct NodeTable {
    pub(super) table: Table,
    pub(super) key: String,
    pub(super) labels: Option<Vec<String>>,
    pub(super) label_column: Option<String>,
    pub(super) search_indexes: Vec<Arc<dyn SearchIndex>>,
}

/// A DataFusion table whose rows are relationships.
#[derive(Debug, Clone)]
#[must_use]
pub struct RelationshipTable {
    pub(super) table: Table,
    /// The node table, then the column that holds its keys.
    pub(super) source: (String, String),
    pub(super) target: (String, String),
    pub(super) key: Option<String>,
    pub(super) relationship_type: Option<String>,
    pub(super) type_column: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Table {
    pub name: String,
    pub provider: Arc<dyn TableProvider>,
    pub columns: Option<Arc<dyn ColumnSource>>,
    pub rows: Option<usize>,
    /// Each property's name, then its column.
    pub properties: Option<Vec<(String, String)>>,
}

impl NodeTable {
    /// Nodes with the label `name` and every column as a property. `key` holds integers, strings, UUIDs or bytes.
    pub fn new(name: impl Into<String>, provider: Arc<dyn TableProvider>, key: impl Into<String>) -> Self {
        let table = Table::new(name.into(), provider);
        Self { table, key: key.into(), labels: None, label_column: None, search_indexes: Vec::new() }
    }

    /// Replaces the label `name` with any number of labels.
    pub fn labels(self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { labels: Some(labels.into_iter().map(Into::into).collect()), ..self }
    }

    /// Names a string column that holds one more label for each row, or null.
    pub fn label_column(self, column: impl Into<String>) -> Self {
        Self { label_column: Some(column.into()), ..self }
    }

    /// Adds an index for `db.index.vector.queryNodes` or `db.index.fulltext.queryNodes`.
    pub fn search_index(mut self, index: Arc<dyn SearchIndex>) -> Self {
        self.search_indexes.push(index);
        self
    }
}

impl RelationshipTable {
    /// Relationships with the type `name` and every other column than the endpoints as a property.
    ///
    /// An endpoint is a node table's name, then the column that holds its keys.
    pub fn new(
        name: impl Into<String>,
        provider: Arc<dyn TableProvider>,
        source: (impl Into<String>, impl Into<String>),
        target: (impl Into<String>, impl Into<String>),
    ) -> Self {
        let (source, target) = ((source.0.into(), source.1.into()), (target.0.into(), target.1.into()));
        let table = Table::new(name.into(), provider);
        Self { table, source, target, key: None, relationship_type: None, type_column: None }
    }

    /// Replaces the type `name`.
    pub fn relationship_type(self, relationship_type: impl Into<String>) -> Self {
        Self { relationship_type: Some(relationship_type.into()), ..self }
    }

    /// Names a string column that holds each row's type.
    pub fn type_column(self, column: impl Into<String>) -> Self {
        Self { type_column: Some(column.into()), ..self }
    }

    /// Names a column that has a different value in each row.
    pub fn key(self, column: impl Into<String>) -> Self {
        Self { key: Some(column.into()), ..self }
    }
}

macro_rules! table_options {
    ($($builder:ty),+) => {$(
        impl $builder {
            /// Chooses the columns that are properties.
            pub fn properties(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
                let columns: Vec<String> = columns.into_iter().map(Into::into).collect();
                self.named_properties(columns.iter().zip(&columns))
            }

            /// Chooses the properties, each as its name and then its column.
            pub fn named_properties(
                mut self,
                pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
            ) -> Self {
                self.table.properties = Some(pairs.into_iter().map(|pair| (pair.0.into(), pair.1.into())).collect());
                self
            }

            /// Lets the index read single columns on first use, instead of the whole provider at once.
            ///
            /// The source must have the provider's schema.
            pub fn column_source(mut self, columns: Arc<dyn ColumnSource>) -> Self {
                self.table.columns = Some(columns);
                self
            }

            /// Gives the number of rows, or an estimate, so that a table without statistics need not be counted.
            pub fn row_count(mut self, rows: usize) -> Self {
                self.table.rows = Some(rows);
                self
            }
        }
    )+};
}

table_options!(NodeTable, RelationshipTable);

impl Table {
    fn new(name: String, provider: Arc<dyn TableProvider>) -> Self {
        Self { name, provider, columns: None, rows: None, properties: None }
    }
}
