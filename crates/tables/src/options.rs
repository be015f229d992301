//! How a table's files are read, where their names do not tell.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Deserialize;

use crate::TableError;
use crate::error::invalid;

/// The format of a table's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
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

/// The options of text files, as they were given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct TextOptions {
    pub delimiter: Option<char>,
    pub header: Option<bool>,
    pub columns: Option<Vec<String>>,
    pub comment: Option<String>,
    pub nulls: Option<Vec<String>>,
    /// The name of each column's type, by the column's name.
    pub types: BTreeMap<String, String>,
}

impl TextOptions {
    /// Fails if any is given. For a table that is not text.
    pub fn check_none(&self) -> Result<(), TableError> {
        let given = [
            ("delimiter", self.delimiter.is_some()),
            ("header", self.header.is_some()),
            ("columns", self.columns.is_some()),
            ("comment", self.comment.is_some()),
            ("nulls", self.nulls.is_some()),
            ("types", !self.types.is_empty()),
        ];
        match given.into_iter().find(|(_, is_given)| *is_given) {
            Some((name, _)) => Err(invalid(format!("`{name}` is only for CSV and TSV files"))),
            None => Ok(()),
        }
    }

    /// The delimiters that a file may have, the likeliest first.
    pub fn delimiters(&self, is_tsv: bool) -> Result<Vec<u8>, TableError> {
        match self.delimiter {
            Some(delimiter) => match u8::try_from(delimiter) {
                Ok(byte) if byte.is_ascii() && !b"\"\r\n\0".contains(&byte) => Ok(vec![byte]),
                _ => Err(invalid(format!("{delimiter:?} cannot be a delimiter; use one ASCII character"))),
            },
            None if is_tsv => Ok(b"\t,;|".to_vec()),
            None => Ok(b",;\t|".to_vec()),
        }
    }
}
