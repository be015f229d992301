//! Reads graph.toml.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use crate::data::Origin;
use crate::definition::{Table, Version};
use crate::error::{file_error, invalid};
use crate::files::open_text;
use crate::options::TextOptions;
use crate::{Endpoint, Format, NamedIndex, NamedTable, NodeTable, RelationshipTable, TableData, TableError};

/// The tables of a graph, from a graph.toml or from code.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Manifest {
    /// The tables that are only for views and SQL queries to read.
    pub tables: Vec<NamedTable>,
    /// The tables whose rows are nodes.
    pub nodes: Vec<NodeTable>,
    /// The tables whose rows are relationships.
    pub relationships: Vec<RelationshipTable>,
}

impl Manifest {
    /// Reads the graph.toml at `path`, but none of its tables.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, TableError> {
        let (path, mut text) = (path.as_ref(), String::new());
        let file = std::fs::File::open(path).map_err(|error| file_error(path, error))?;
        open_text(file).read_to_string(&mut text).map_err(|error| file_error(path, error))?;
        let entries: Entries = toml::from_str(&text).map_err(|error| file_error(path, placed(&error, &text)))?;
        let absolute = std::path::absolute(path).map_err(|error| file_error(path, error))?;
        let (folder, storage) = (absolute.parent().unwrap_or(&absolute), &entries.storage_options);
        let tables = entries.tables.into_iter().map(|entry| entry.into_table(folder, storage));
        let nodes = entries.nodes.into_iter().map(|entry| entry.into_table(folder, storage));
        let relationships = entries.relationships.into_iter().map(|entry| entry.into_table(folder, storage));
        Ok(Self {
            tables: tables.try_collect()?,
            nodes: nodes.try_collect()?,
            relationships: relationships.try_collect()?,
        })
    }
}

/// The error's own display quotes the line, which may hold a secret.
fn placed(error: &toml::de::Error, text: &str) -> String {
    let Some(before) = error.span().and_then(|span| text.get(..span.start)) else { return error.message().to_owned() };
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    format!("line {}, column {column}: {}", before.matches('\n').count() + 1, error.message())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entries {
    #[serde(default)]
    storage_options: StorageOptions,
    #[serde(default)]
    tables: Vec<TableEntry>,
    #[serde(default)]
    nodes: Vec<NodeEntry>,
    #[serde(default)]
    relationships: Vec<RelationshipEntry>,
}

/// Declares an entry with its own keys and those of every table. Serde's `flatten` would let unknown keys pass.
macro_rules! entry {
    ($entry:ident, $expecting:literal, { $($key:ident: $type:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = $expecting)]
        struct $entry {
            name: String,
            path: Option<PathBuf>,
            sql: Option<String>,
            $($key: $type,)*
            format: Option<Format>,
            delimiter: Option<String>,
            quote: Option<String>,
            encoding: Option<String>,
            null_padding: Option<bool>,
            #[serde(default)]
            column_nulls: BTreeMap<String, Vec<String>>,
            list_delimiter: Option<String>,
            member: Option<String>,
            position_column: Option<String>,
            header: Option<bool>,
            columns: Option<Vec<String>>,
            comment: Option<String>,
            nulls: Option<Vec<String>>,
            #[serde(default)]
            types: BTreeMap<String, String>,
            version: Option<u64>,
            #[serde(default)]
            storage_options: StorageOptions,
        }

        impl $entry {
            fn table(&self, folder: &Path, shared: &StorageOptions) -> Result<Table, TableError> {
                let data = match (&self.path, &self.sql) {
                    (Some(path), None) => TableData::in_folder(folder.into(), path.clone()),
                    (None, Some(query)) => TableData::sql(query),
                    (None, None) => TableData(Origin::Implied),
                    (Some(_), Some(_)) => return Err(invalid("give `path` or `sql`, not both").in_table(&self.name)),
                };
                let mut table = Table::new(self.name.clone(), data);
                table.format = self.format;
                table.text = TextOptions {
                    delimiter: self.delimiter.clone(),
                    quote: self.quote.clone(),
                    encoding: self.encoding.clone(),
                    null_padding: self.null_padding,
                    column_nulls: self.column_nulls.clone(),
                    list_delimiter: self.list_delimiter.clone(),
                    member: self.member.clone(),
                    position_column: self.position_column.clone(),
                    header: self.header,
                    columns: self.columns.clone(),
                    comment: self.comment.clone(),
                    nulls: self.nulls.clone(),
                    types: self.types.clone(),
                };
                table.version = self.version.map_or(Version::Latest, Version::Fixed);
                table.storage.extend(self.storage_options.as_text());
                table.storage.share(shared.as_text());
                Ok(table)
            }
        }
    };
}

entry!(TableEntry, "a [[tables]] entry", {});

entry!(NodeEntry, "a [[nodes]] entry", {
    key: Names,
    labels: Option<Vec<String>>,
    label_column: Option<String>,
    properties: Option<Properties>,
    indexes: Option<Vec<IndexEntry>>,
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"{ name = "...", properties = ["..."] }"#)]
struct IndexEntry {
    name: String,
    properties: Names,
    metric: Option<String>,
    #[serde(default)]
    operators: bool,
}

entry!(RelationshipEntry, "a [[relationships]] entry", {
    source: EndpointEntry,
    target: EndpointEntry,
    r#type: Option<String>,
    type_column: Option<String>,
    key: Option<String>,
    properties: Option<Properties>,
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"{ table = "...", column = "..." }"#)]
struct EndpointEntry {
    table: Names,
    column: Names,
    references: Option<Names>,
    table_column: Option<String>,
}

impl TableEntry {
    fn into_table(self, folder: &Path, storage: &StorageOptions) -> Result<NamedTable, TableError> {
        Ok(NamedTable { table: with_data(self.table(folder, storage)?)? })
    }
}

impl NodeEntry {
    fn into_table(self, folder: &Path, storage: &StorageOptions) -> Result<NodeTable, TableError> {
        let table = self.table(folder, storage)?;
        let table = Table { properties: self.properties.map(Properties::pairs), ..table };
        let index = |IndexEntry { name, properties, metric, operators }| NamedIndex {
            name,
            properties: properties.into(),
            metric,
            operators,
        };
        let indexes = self.indexes.into_iter().flatten().map(index).collect();
        Ok(NodeTable { table, key: self.key.into(), labels: self.labels, label_column: self.label_column, indexes })
    }
}

impl RelationshipEntry {
    fn into_table(self, folder: &Path, storage: &StorageOptions) -> Result<RelationshipTable, TableError> {
        let table = with_data(self.table(folder, storage)?)?;
        let table = Table { properties: self.properties.map(Properties::pairs), ..table };
        let [source, target] = [self.source, self.target].map(|end| Endpoint {
            tables: end.table.into(),
            columns: end.column.into(),
            references: end.references.map(Vec::from),
            table_column: end.table_column,
        });
        let (key, relationship_type, type_column) = (self.key, self.r#type, self.type_column);
        Ok(RelationshipTable { table, source, target, key, relationship_type, type_column })
    }
}

/// Only nodes can be implied.
fn with_data(table: Table) -> Result<Table, TableError> {
    if table.is_implied() { Err(table.error("it needs a `path` or `sql`")) } else { Ok(table) }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a name, or a list of names")]
enum Names {
    One(String),
    Several(Vec<String>),
}

impl From<Names> for Vec<String> {
    fn from(names: Names) -> Self {
        match names {
            Names::One(name) => vec![name],
            Names::Several(names) => names,
        }
    }
}

#[derive(Default, Deserialize)]
struct StorageOptions(BTreeMap<String, toml::Value>);

impl StorageOptions {
    /// So `allow_http = true` needs no quotes.
    fn as_text(&self) -> impl Iterator<Item = (&String, String)> {
        self.0.iter().map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    }
}

/// Each property's name and its column, written as a list of columns or as a map.
struct Properties(IndexMap<String, String>);

impl Properties {
    fn pairs(self) -> Vec<(String, String)> {
        self.0.into_iter().collect()
    }
}

impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PropertiesVisitor)
    }
}

struct PropertiesVisitor;

impl<'de> Visitor<'de> for PropertiesVisitor {
    type Value = Properties;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(r#"a list of columns, or a map such as { property = "column" }"#)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, columns: A) -> Result<Properties, A::Error> {
        let columns = Vec::<String>::deserialize(SeqAccessDeserializer::new(columns))?;
        Ok(Properties(columns.into_iter().map(|column| (column.clone(), column)).collect()))
    }

    fn visit_map<A: MapAccess<'de>>(self, pairs: A) -> Result<Properties, A::Error> {
        IndexMap::deserialize(MapAccessDeserializer::new(pairs)).map(Properties)
    }
}
