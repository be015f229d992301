//! Tells from a table's path what has to be read.

use std::collections::BTreeMap;
use std::path::Path;

use url::Url;

use crate::bucket::Bucket;
use crate::definition::{Table, Version};
use crate::error::{invalid, unsupported, url_error};
use crate::files::{FileFormat, FileSet, extension};
use crate::listing::{GLOB_SIGNS, is_iceberg_metadata, versioned_format};
use crate::options::TextOptions;
use crate::{Format, Opener, StorageOptions, TableError};

/// Tables with equal places are read once, and so have the same version.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Files(FileSet, Box<TextOptions>),
    /// Parquet files in an object store.
    Objects {
        url: String,
        storage: StorageOptions,
        is_declared_parquet: bool,
        /// Of the partitions.
        types: BTreeMap<String, String>,
    },
    Lance(Dataset),
    Delta(Dataset),
    Iceberg(Dataset),
}

/// A table that has versions.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Dataset {
    pub uri: String,
    pub version: Option<u64>,
    /// Whether `version` is only where it starts, so that a refresh moves to the latest.
    pub moves_on: bool,
    pub storage: StorageOptions,
}

impl Place {
    /// `path` is relative to `folder`, or a URL.
    pub async fn of(
        table: &Table,
        folder: &Path,
        path: &Path,
        format: Option<Format>,
        opener: &Opener<'_>,
    ) -> Result<Self, TableError> {
        let mut path = path.to_path_buf();
        if let Some(url) = path.to_str().filter(|path| path.starts_with("file://")) {
            let local = Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
            path = local.ok_or_else(|| url_error(url, "this is not the URL of a file"))?;
        }
        let (written, full, storage) = (path.to_string_lossy(), folder.join(&path), table.storage.clone());
        let is_url = written.contains("://");
        let format = match format {
            Some(format) => Some(format),
            None if extension(&path) == "lance" => Some(Format::Lance),
            None if is_iceberg_metadata(&written) => Some(Format::Iceberg),
            None if is_url => format_at_url(&written, &storage, opener).await?,
            None => versioned_format(&full),
        };
        let versioned = match format {
            Some(Format::Lance) => Self::Lance,
            Some(Format::Delta) => Self::Delta,
            Some(Format::Iceberg) => Self::Iceberg,
            None | Some(Format::Parquet) if is_url => {
                check_file_options(table, FileFormat::Parquet)?;
                return Ok(Self::Objects {
                    url: written.into_owned(),
                    storage,
                    is_declared_parquet: format.is_some(),
                    types: table.text.types.clone(),
                });
            }
            _ if is_url => return Err(unsupported(format!("{written}: text and Arrow files are not read from a URL"))),
            _ => {
                let files = FileSet::find(folder, &path, format.map(FileFormat::declared).transpose()?)?;
                check_file_options(table, files.format)?;
                return Ok(Self::Files(files, Box::new(table.text.clone())));
            }
        };
        table.text.check_none()?;
        let uri = if is_url { written } else { full.to_string_lossy() }.trim_end_matches('/').to_owned();
        let version = match table.version {
            Version::Fixed(version) => Some(version),
            Version::First(version) if opener.earlier.is_none() => Some(version),
            _ => None,
        };
        Ok(versioned(Dataset { uri, version, moves_on: matches!(table.version, Version::First(_)), storage }))
    }

    pub fn is_parquet(&self) -> bool {
        match self {
            Self::Files(files, _) => files.format == FileFormat::Parquet,
            Self::Objects { .. } | Self::Delta(_) | Self::Iceberg(_) => true,
            Self::Lance(_) => false,
        }
    }
}

/// Asks the store, unless the URL is that of a file or a glob.
async fn format_at_url(url: &str, storage: &StorageOptions, opener: &Opener<'_>) -> Result<Option<Format>, TableError> {
    let (bucket, key) = Bucket::connect(url, storage, opener)?;
    if key.contains(GLOB_SIGNS) || FileFormat::of(key.as_ref()).is_ok() {
        return Ok(None);
    }
    bucket.versioned_format(&object_store::path::Path::parse(key).map_err(|error| url_error(url, error))?).await
}

/// For a table that is not text and has no versions.
pub(crate) fn check_no_options(table: &Table) -> Result<(), TableError> {
    check_no_version(table)?;
    table.text.check_none()
}

fn check_file_options(table: &Table, format: FileFormat) -> Result<(), TableError> {
    check_no_version(table)?;
    match format {
        // Their `types` are those of partitions, which are known only once the files are open.
        FileFormat::Parquet => TextOptions { types: BTreeMap::new(), ..table.text.clone() }.check_none(),
        _ => table.text.check_fit(format),
    }
}

fn check_no_version(table: &Table) -> Result<(), TableError> {
    match table.version {
        Version::Latest => Ok(()),
        _ => Err(invalid("`version` is only for Lance, Delta and Iceberg tables")),
    }
}
