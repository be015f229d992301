//! Tells from a table's path what has to be read.

use std::path::Path;

use datafusion_cypher_udfs::{CypherError, ErrorKind};
use url::Url;

use super::definition::{Table, Version};
use super::files::{FileFormat, FileSet, extension};
use super::storage::{StorageOptions, url_error};

/// Tables with equal places are read once, and so have the same version.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// With the delimiters that they may have, the likeliest first.
    Files(FileSet, Vec<u8>),
    /// Parquet files in an object store.
    Objects(String, StorageOptions),
    Lance(Dataset),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Dataset {
    pub uri: String,
    pub version: Option<u64>,
    pub storage: StorageOptions,
}

impl Place {
    /// `path` is relative to `folder`, or a URL.
    pub fn of(
        table: &Table,
        folder: &Path,
        path: &Path,
        is_lance: bool,
        is_refresh: bool,
    ) -> Result<Self, CypherError> {
        let written = path.to_string_lossy();
        if written.starts_with("file://") {
            let path = Url::parse(&written).ok().and_then(|url| url.to_file_path().ok());
            let path = path.ok_or_else(|| url_error(&written, "this is not the URL of a file"))?;
            return Self::of(table, folder, &path, is_lance, is_refresh);
        }
        let (is_url, full) = (written.contains("://"), folder.join(path));
        let storage = table.storage.clone();
        if is_lance || extension(path) == "lance" || !is_url && full.join("_versions").is_dir() {
            delimiters(table, None)?;
            let uri = if is_url { written } else { full.to_string_lossy() }.trim_end_matches('/').to_owned();
            let version = match table.version {
                Version::Fixed(version) => Some(version),
                Version::First(version) if !is_refresh => Some(version),
                _ => None,
            };
            return Ok(Self::Lance(Dataset { uri, version, storage }));
        }
        if is_url {
            check_options(table, None)?;
            return Ok(Self::Objects(written.into_owned(), storage));
        }
        let files = FileSet::find(folder, path)?;
        let delimiters = check_options(table, Some(files.format))?;
        Ok(Self::Files(files, delimiters))
    }

    pub fn is_parquet(&self) -> bool {
        matches!(self, Self::Objects(..) | Self::Files(FileSet { format: FileFormat::Parquet, .. }, _))
    }
}

/// For a table that is not a Lance dataset. It gives the delimiters that the table's files may have.
pub(super) fn check_options(table: &Table, format: Option<FileFormat>) -> Result<Vec<u8>, CypherError> {
    if table.version != Version::Latest {
        return Err(invalid("`version` is only for Lance datasets"));
    }
    delimiters(table, format)
}

fn delimiters(table: &Table, format: Option<FileFormat>) -> Result<Vec<u8>, CypherError> {
    match (format, table.delimiter) {
        (Some(FileFormat::Csv | FileFormat::Tsv), Some(delimiter)) => match u8::try_from(delimiter) {
            Ok(byte) if byte.is_ascii() && !b"\"\r\n\0".contains(&byte) => Ok(vec![byte]),
            _ => Err(invalid(format!("{delimiter:?} cannot be a delimiter; use one ASCII character"))),
        },
        (_, Some(_)) => Err(invalid("`delimiter` is only for CSV and TSV files")),
        (Some(FileFormat::Tsv), None) => Ok(b"\t,;|".to_vec()),
        (_, None) => Ok(b",;\t|".to_vec()),
    }
}

pub(super) fn invalid(cause: impl Into<String>) -> CypherError {
    CypherError::new(ErrorKind::DataError, "InvalidTable", cause)
}
