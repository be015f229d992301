use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{CypherError, ErrorKind};

/// A way to write a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Aligned text for people.
    Table,
    /// CSV with a header. Text that a spreadsheet would run as a formula gets a leading `'`.
    Csv,
    /// `{"columns": [...], "rows": [[...], ...]}`.
    Json,
    /// One JSON object a row.
    JsonLines,
    /// Parquet, compressed with zstd.
    Parquet,
    /// The Arrow IPC file format.
    Arrow,
    /// One offline page that draws the nodes, relationships and paths beside the table.
    Html,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] =
        &[Self::Table, Self::Csv, Self::Json, Self::JsonLines, Self::Parquet, Self::Arrow, Self::Html];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::JsonLines => "jsonl",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
            Self::Html => "html",
        }
    }

    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "txt" => Some(Self::Table),
            "ndjson" => Some(Self::JsonLines),
            "feather" => Some(Self::Arrow),
            "htm" => Some(Self::Html),
            name => name.parse().ok(),
        }
    }

    /// Whether the format is unfit for a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}

impl FromStr for Format {
    type Err = CypherError;

    fn from_str(name: &str) -> Result<Self, CypherError> {
        Self::ALL.iter().copied().find(|format| format.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = itertools::join(Self::ALL, ", ");
            CypherError::new(
                ErrorKind::ArgumentError,
                "InvalidArgumentValue",
                format!("`{name}` is not one of {known}"),
            )
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
