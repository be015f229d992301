//! Tells from a table's path what has to be read.

use std::path::Path;

use url::Url;

use crate::definition::{Table, Version};
use crate::error::{invalid, url_error};
use crate::files::{FileFormat, FileSet, extension};
use crate::options::TextOptions;
use crate::storage::StorageOptions;
use crate::{Format, TableError};

/// Tables with equal places are read once, and so have the same version.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Files(FileSet, TextOptions),
    /// Parquet files in an object store.
    Objects(String, StorageOptions),
    Lance(Dataset),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Dataset {
    pub uri: String,
    pub version: Option<u64>,
    pub storage: StorageOptions,
}

impl Place {
    /// `path` is relative to `folder`, or a URL.
    pub fn of(table: &Table, folder: &Path, path: &Path, is_lance: bool, is_refresh: bool) -> Result<Self, TableError> {
        let written = path.to_string_lossy();
        if written.starts_with("file://") {
            let path = Url::parse(&written).ok().and_then(|url| url.to_file_path().ok());
            let path = path.ok_or_else(|| url_error(&written, "this is not the URL of a file"))?;
            return Self::of(table, folder, &path, is_lance, is_refresh);
        }
        let (is_url, full) = (written.contains("://"), folder.join(path));
        let storage = table.storage.clone();
        let looks_like_lance = || is_lance || extension(path) == "lance" || !is_url && full.join("_versions").is_dir();
        if table.format.map_or_else(looks_like_lance, |format| format == Format::Lance) {
            table.text.check_none()?;
            let uri = if is_url { written } else { full.to_string_lossy() }.trim_end_matches('/').to_owned();
            let version = match table.version {
                Version::Fixed(version) => Some(version),
                Version::First(version) if !is_refresh => Some(version),
                _ => None,
            };
            return Ok(Self::Lance(Dataset { uri, version, storage }));
        }
        if is_url {
            check_no_options(table)?;
            return Ok(Self::Objects(written.into_owned(), storage));
        }
        let files = FileSet::find(folder, path, table.format.map(FileFormat::declared).transpose()?)?;
        check_no_version(table)?;
        table.text.check_fit(files.format)?;
        Ok(Self::Files(files, table.text.clone()))
    }

    pub fn is_parquet(&self) -> bool {
        matches!(self, Self::Objects(..) | Self::Files(FileSet { format: FileFormat::Parquet, .. }, _))
    }
}

/// For a table that is neither text nor a Lance dataset.
pub(crate) fn check_no_options(table: &Table) -> Result<(), TableError> {
    check_no_version(table)?;
    table.text.check_none()
}

fn check_no_version(table: &Table) -> Result<(), TableError> {
    if table.version == Version::Latest { Ok(()) } else { Err(invalid("`version` is only for Lance datasets")) }
}
