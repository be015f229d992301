//! Reads graph.toml.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use datafusion_cypher_udfs::CypherError;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use crate::tables::{NodeTable, RelationshipTable, TableData, file_error, open_text, with_options};

/// The tables that a graph.toml describes.
#[derive(Debug)]
pub(crate) struct Manifest {
    pub nodes: Vec<NodeTable>,
    pub relationships: Vec<RelationshipTable>,
}

/// Reads the manifest at `path`, but none of its tables.
pub(crate) fn read(path: &Path) -> Result<Manifest, CypherError> {
    let mut text = String::new();
    let file = std::fs::File::open(path).map_err(|error| file_error(path, error))?;
    open_text(file).read_to_string(&mut text).map_err(|error| file_error(path, error))?;
    let entries: Entries = toml::from_str(&text).map_err(|error| file_error(path, placed(&error, &text)))?;
    let absolute = std::path::absolute(path).map_err(|error| file_error(path, error))?;
    let folder = absolute.parent().unwrap_or(&absolute);
    Ok(Manifest {
        nodes: entries.nodes.into_iter().map(|entry| entry.into_table(folder, &entries.storage_options)).collect(),
        relationships: entries
            .relationships
            .into_iter()
            .map(|entry| entry.into_table(folder, &entries.storage_options))
            .collect(),
    })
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
    nodes: Vec<NodeEntry>,
    #[serde(default)]
    relationships: Vec<RelationshipEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[nodes]] entry")]
struct NodeEntry {
    name: String,
    path: PathBuf,
    key: String,
    labels: Option<Vec<String>>,
    label_column: Option<String>,
    properties: Option<Properties>,
    delimiter: Option<char>,
    version: Option<u64>,
    storage_options: Option<StorageOptions>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[relationships]] entry")]
struct RelationshipEntry {
    name: String,
    path: PathBuf,
    source: Endpoint,
    target: Endpoint,
    r#type: Option<String>,
    type_column: Option<String>,
    key: Option<String>,
    properties: Option<Properties>,
    delimiter: Option<char>,
    version: Option<u64>,
    storage_options: Option<StorageOptions>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"{ table = "...", column = "..." }"#)]
struct Endpoint {
    table: String,
    column: String,
}

impl NodeEntry {
    fn into_table(self, folder: &Path, storage: &StorageOptions) -> NodeTable {
        with_options!(
            NodeTable::new(self.name, TableData::in_folder(folder.into(), self.path), self.key),
            labels: self.labels,
            label_column: self.label_column,
            named_properties: self.properties.map(|properties| properties.0),
            delimiter: self.delimiter,
            version: self.version,
            storage_options: self.storage_options.as_ref().map(StorageOptions::as_text),
            shared_storage_options: Some(storage.as_text())
        )
    }
}

impl RelationshipEntry {
    fn into_table(self, folder: &Path, storage: &StorageOptions) -> RelationshipTable {
        let data = TableData::in_folder(folder.into(), self.path);
        let [source, target] = [self.source, self.target].map(|end| (end.table, end.column));
        with_options!(
            RelationshipTable::new(self.name, data, source, target),
            relationship_type: self.r#type,
            type_column: self.type_column,
            key: self.key,
            named_properties: self.properties.map(|properties| properties.0),
            delimiter: self.delimiter,
            version: self.version,
            storage_options: self.storage_options.as_ref().map(StorageOptions::as_text),
            shared_storage_options: Some(storage.as_text())
        )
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
