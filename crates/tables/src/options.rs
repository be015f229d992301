//! How a table's files are read, where their names do not tell.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::TableError;
use crate::error::invalid;
use crate::files::FileFormat;

/// The format of a table's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// Text with a delimiter between its fields.
    Csv,
    /// One JSON document.
    Json,
    /// A JSON object on each line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// Arrow IPC, as a file or as a stream.
    Arrow,
    /// A Lance dataset.
    Lance,
    /// A Delta Lake table.
    Delta,
    /// An Apache Iceberg table.
    Iceberg,
}

/// Takes the names that graph.toml does.
impl FromStr for Format {
    type Err = TableError;

    fn from_str(name: &str) -> Result<Self, TableError> {
        let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name);
        Self::deserialize(name).map_err(|error| invalid(format!("`format`: {error}")))
    }
}

/// How CSV and JSON files are read. Each field is the key of graph.toml that has its name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct TextOptions {
    /// What stands between the fields: a character, a text such as `::`, or the word `whitespace`.
    pub delimiter: Option<String>,
    /// The character around a field that holds a delimiter, or the empty text for none. The default is `"`.
    pub quote: Option<String>,
    /// Lines that start with this are skipped.
    pub comment: Option<String>,
    /// The name of the encoding, such as `latin1`. The default is UTF-8.
    pub encoding: Option<String>,
    /// Whether a row has the names of the columns. The default is true.
    pub header: Option<bool>,
    /// The names of the columns, in their order. They replace those of a header.
    pub columns: Option<Vec<String>>,
    /// Whether a row may lack its last fields, which are then null.
    pub null_padding: Option<bool>,
    /// The texts that stand for null, besides the empty cell.
    pub nulls: Option<Vec<String>>,
    /// More such texts, by the one column in which they do.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub column_nulls: BTreeMap<String, Vec<String>>,
    /// The name of each column's type, such as `integer` or `string[]`, by the column's name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub types: BTreeMap<String, String>,
    /// What stands between the items of a list in a cell. The default is `;`.
    pub list_delimiter: Option<String>,
    /// The member of a JSON document that holds the rows, such as `links` or `elements.nodes`.
    pub member: Option<String>,
    /// Adds a column of this name with each row's position, from 0.
    pub position_column: Option<String>,
}

impl TextOptions {
    /// Fails if any is given. For a table that is not text.
    pub(crate) fn check_none(&self) -> Result<(), TableError> {
        self.check_fit(FileFormat::Parquet)
    }

    /// Fails if one is given that means nothing for the format.
    pub(crate) fn check_fit(&self, format: FileFormat) -> Result<(), TableError> {
        let is_csv = matches!(format, FileFormat::Csv | FileFormat::Tsv);
        let is_text = is_csv || matches!(format, FileFormat::Json | FileFormat::JsonLines);
        let given = toml::Table::try_from(self).map_err(|error| invalid(error.to_string()))?;
        for key in given.keys() {
            let (fits, formats) = match key.as_str() {
                "encoding" | "types" | "list_delimiter" | "position_column" => (is_text, "CSV and JSON"),
                "member" => (format == FileFormat::Json, "JSON"),
                _ => (is_csv, "CSV and TSV"),
            };
            if !fits {
                return Err(invalid(format!("`{key}` is only for {formats} files")));
            }
        }
        Ok(())
    }
}
