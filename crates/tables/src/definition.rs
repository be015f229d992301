//! Node and relationship tables as users describe them, in code or in graph.toml.

use crate::data::Origin;
use crate::options::TextOptions;
use crate::storage::StorageOptions;
use crate::{Format, NamedIndex, TableData};

/// A table whose rows are nodes.
#[derive(Debug, Clone)]
#[must_use]
pub struct NodeTable {
    pub(crate) table: Table,
    pub(crate) key: Vec<String>,
    pub(crate) labels: Option<Vec<String>>,
    pub(crate) label_column: Option<String>,
    pub(crate) indexes: Vec<NamedIndex>,
}

/// A table whose rows are relationships.
#[derive(Debug, Clone)]
#[must_use]
pub struct RelationshipTable {
    pub(crate) table: Table,
    pub(crate) source: Endpoint,
    pub(crate) target: Endpoint,
    pub(crate) key: Option<String>,
    pub(crate) relationship_type: Option<String>,
    pub(crate) type_column: Option<String>,
}

/// What all kinds of table have.
#[derive(Debug, Clone)]
pub(crate) struct Table {
    pub name: String,
    pub data: TableData,
    pub format: Option<Format>,
    pub text: TextOptions,
    pub version: Version,
    pub storage: StorageOptions,
    /// Each property's name, then its column.
    pub properties: Option<Vec<(String, String)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    Latest,
    Fixed(u64),
    /// This one until a refresh.
    First(u64),
}

/// A table that is neither nodes nor relationships itself. Views and SQL queries read it by its name.
#[derive(Debug, Clone)]
#[must_use]
pub struct NamedTable {
    pub(crate) table: Table,
}

/// Where relationships start or end.
#[derive(Debug, Clone)]
#[must_use]
pub struct Endpoint {
    pub(crate) tables: Vec<String>,
    pub(crate) columns: Vec<String>,
    pub(crate) references: Option<Vec<String>>,
    pub(crate) table_column: Option<String>,
}

fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl NamedTable {
    /// The table `name`.
    pub fn new(name: impl Into<String>, data: impl Into<TableData>) -> Self {
        Self { table: Table::new(name.into(), data.into()) }
    }
}

impl Endpoint {
    /// The nodes of `table` whose keys are in `column`. A column of lists gives one relationship for each item.
    pub fn new(table: impl Into<String>, column: impl Into<String>) -> Self {
        Self { tables: vec![table.into()], columns: vec![column.into()], references: None, table_column: None }
    }

    /// Replaces the node table with several. Their keys must differ, unless there is a [`table_column`](Self::table_column).
    pub fn tables(self, tables: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tables: names(tables), ..self }
    }

    /// Replaces the column with one for each column of the nodes' key.
    pub fn columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: names(columns), ..self }
    }

    /// Names the columns of the node table that the endpoint holds in place of the key. They must be unique.
    pub fn references(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { references: Some(names(columns)), ..self }
    }

    /// Names the column that has each row's node table, in any letter case.
    pub fn table_column(self, column: impl Into<String>) -> Self {
        Self { table_column: Some(column.into()), ..self }
    }

    /// Whether it is one column with the keys of one table.
    pub(crate) fn is_plain(&self) -> bool {
        self.tables.len() == 1 && self.columns.len() == 1 && self.references.is_none() && self.table_column.is_none()
    }
}

impl NodeTable {
    /// Nodes labelled `name`, told apart by the column `key`, with every column as a property.
    pub fn new(name: impl Into<String>, data: impl Into<TableData>, key: impl Into<String>) -> Self {
        Self {
            table: Table::new(name.into(), data.into()),
            key: vec![key.into()],
            labels: None,
            label_column: None,
            indexes: Vec::new(),
        }
    }

    /// A node for each distinct value of the endpoints that name this table. The value is the property `key`.
    pub fn implied(name: impl Into<String>, key: impl Into<String>) -> Self {
        Self::new(name, TableData(Origin::Implied), key)
    }

    /// Replaces the key with several columns that together tell the nodes apart.
    pub fn key_columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { key: names(columns), ..self }
    }

    /// Gives every row these labels, which may be none, in place of the table's name.
    pub fn labels(mut self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.labels = Some(labels.into_iter().map(Into::into).collect());
        self
    }

    /// Also gives each row the label, or the list of labels, in this column.
    pub fn label_column(mut self, column: impl Into<String>) -> Self {
        self.label_column = Some(column.into());
        self
    }

    /// Adds a name for searching some of its properties.
    pub fn index(mut self, index: NamedIndex) -> Self {
        self.indexes.push(index);
        self
    }
}

impl RelationshipTable {
    /// Relationships of the type `name`, with every column but the endpoints as a property.
    ///
    /// `source` and `target` each name a node table, then the column of this table that holds its keys.
    pub fn new(
        name: impl Into<String>,
        data: impl Into<TableData>,
        source: (impl Into<String>, impl Into<String>),
        target: (impl Into<String>, impl Into<String>),
    ) -> Self {
        Self::between(name, data, Endpoint::new(source.0, source.1), Endpoint::new(target.0, target.1))
    }

    /// As [`new`](Self::new), for endpoints that are more than a table and a column.
    pub fn between(name: impl Into<String>, data: impl Into<TableData>, source: Endpoint, target: Endpoint) -> Self {
        let table = Table::new(name.into(), data.into());
        Self { table, source, target, key: None, relationship_type: None, type_column: None }
    }

    /// Gives every row this type in place of the table's name.
    pub fn relationship_type(mut self, relationship_type: impl Into<String>) -> Self {
        self.relationship_type = Some(relationship_type.into());
        self
    }

    /// Takes each row's type from this column.
    pub fn type_column(mut self, column: impl Into<String>) -> Self {
        self.type_column = Some(column.into());
        self
    }

    /// Names the column that tells the relationships apart.
    pub fn key(mut self, column: impl Into<String>) -> Self {
        self.key = Some(column.into());
        self
    }
}

macro_rules! property_options {
    ($kind:ty) => {
        impl $kind {
            /// Makes only these columns properties.
            pub fn properties(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.named_properties(columns.into_iter().map(Into::into).map(|name: String| (name.clone(), name)))
            }

            /// Makes only these columns properties. Each pair is a property's name, then its column.
            pub fn named_properties(
                mut self,
                properties: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
            ) -> Self {
                let pairs = properties.into_iter().map(|(name, column)| (name.into(), column.into()));
                self.table.properties = Some(pairs.collect());
                self
            }
        }
    };
}

property_options!(NodeTable);
property_options!(RelationshipTable);

macro_rules! read_options {
    ($kind:ty) => {
        impl $kind {
            /// Sets the character between the fields of a CSV file.
            pub fn delimiter(mut self, delimiter: char) -> Self {
                self.table.text.delimiter = Some(delimiter.into());
                self
            }

            /// Sets every option of a CSV or JSON file, also those that have no method here.
            pub fn text_options(mut self, options: TextOptions) -> Self {
                self.table.text = options;
                self
            }

            /// Sets the format, in place of the one that the path suggests.
            pub fn format(mut self, format: Format) -> Self {
                self.table.format = Some(format);
                self
            }

            /// Says whether a CSV file has a row with the names of its columns. The default is true.
            pub fn header(mut self, header: bool) -> Self {
                self.table.text.header = Some(header);
                self
            }

            /// Names the columns of a CSV file, in their order.
            pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.table.text.columns = Some(names.into_iter().map(Into::into).collect());
                self
            }

            /// Skips the lines of a text file that start with this.
            pub fn comment(mut self, start: impl Into<String>) -> Self {
                self.table.text.comment = Some(start.into());
                self
            }

            /// Reads the cells of a text file that hold one of these texts as null.
            pub fn nulls(mut self, markers: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.table.text.nulls = Some(markers.into_iter().map(Into::into).collect());
                self
            }

            /// Declares the types of a text file's columns. Each pair is a column, then a type such as `integer`.
            pub fn types(mut self, types: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
                self.table.text.types.extend(types.into_iter().map(|(column, name)| (column.into(), name.into())));
                self
            }

            /// Reads this version of a Lance or Delta table, or the Iceberg snapshot with this id, also after a refresh.
            pub fn version(mut self, version: u64) -> Self {
                self.table.version = Version::Fixed(version);
                self
            }

            /// Reads this [`version`](Self::version) until a refresh moves to the latest.
            pub fn first_version(mut self, version: u64) -> Self {
                self.table.version = Version::First(version);
                self
            }

            /// Adds options of `object_store` for a table at a URL, such as `endpoint` or `region`.
            pub fn storage_options(
                mut self,
                options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
            ) -> Self {
                self.table.storage.extend(options);
                self
            }
        }
    };
}

read_options!(NamedTable);
read_options!(NodeTable);
read_options!(RelationshipTable);

impl Table {
    pub fn is_implied(&self) -> bool {
        matches!(self.data.0, Origin::Implied)
    }

    pub fn is_view(&self) -> bool {
        matches!(self.data.0, Origin::Sql(_))
    }

    pub fn new(name: String, data: TableData) -> Self {
        Self {
            name,
            data,
            format: None,
            text: TextOptions::default(),
            version: Version::Latest,
            storage: StorageOptions::default(),
            properties: None,
        }
    }
}
