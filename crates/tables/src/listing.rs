//! Tells which files a path stands for. The rules are the same on a disk and in an object store.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::{file_error, invalid, unsupported};
use crate::files::{FileFormat, FileSet, extension};
use crate::{Format, TableError};

pub(crate) const GLOB_SIGNS: [char; 3] = ['*', '?', '['];

pub(crate) const DELTA_LOG: &str = "_delta_log";
pub(crate) const ICEBERG_METADATA: &str = "metadata";
pub(crate) const LANCE_VERSIONS: &str = "_versions";
const HUDI_TIMELINE: &str = ".hoodie";

impl FileSet {
    /// Resolves a file, a folder or a glob. Without a `format`, the files' extensions tell it.
    pub fn find(folder: &Path, path: &Path, format: Option<FileFormat>) -> Result<Self, TableError> {
        let full: PathBuf = folder.join(path).components().collect();
        let (mut root, mut paths) = (full.clone(), Vec::new());
        if full.exists() || !path.to_string_lossy().contains(GLOB_SIGNS) {
            add_files(full.clone(), &mut paths)?;
        } else {
            let is_plain = |part: &&std::ffi::OsStr| !part.to_string_lossy().contains(GLOB_SIGNS);
            root = folder.join(path.iter().take_while(is_plain).collect::<PathBuf>());
            let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(path);
            for found in glob::glob(&pattern.to_string_lossy()).map_err(|error| file_error(&full, error))? {
                let found = found.map_err(|error| file_error(&full, error))?;
                let is_named = |name: &str| path.iter().any(|part| part == name);
                let folders = folders_below(&root, &found);
                if !is_skipped(&found) && folders.iter().all(|name| is_named(name) || !is_hidden_folder(name)) {
                    add_files(found, &mut paths)?;
                }
            }
        }
        paths.sort();
        paths.dedup();
        if !full.is_file() {
            let folders: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
            folders.into_iter().try_for_each(check_plain_folder)?;
        }
        let first = paths.first().ok_or_else(|| file_error(&full, "no files were found"))?;
        if let Some(format) = format {
            return Ok(Self { format, root, paths });
        }
        let format = FileFormat::of(first)?;
        for other in &paths {
            if FileFormat::of(other)? != format {
                let first = first.display();
                return Err(file_error(other, format!("its format is not that of {first}; choose files with a glob")));
            }
        }
        Ok(Self { format, root, paths })
    }

    /// For each file, the names of the folders between the table's own and the file.
    pub fn folders(&self) -> Vec<Vec<String>> {
        self.paths.iter().map(|path| folders_below(&self.root, path)).collect()
    }
}

fn folders_below(root: &Path, path: &Path) -> Vec<String> {
    let folders = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
    folders.map(|name| name.to_string_lossy().into_owned()).collect()
}

fn add_files(path: PathBuf, paths: &mut Vec<PathBuf>) -> Result<(), TableError> {
    if extension(&path) == "lance" {
        return Err(unsupported(format!("{}: a Lance dataset must be a table's whole path", path.display())));
    }
    if !path.metadata().map_err(|error| file_error(&path, error))?.is_dir() {
        paths.push(path);
        return Ok(());
    }
    for entry in path.read_dir().map_err(|error| file_error(&path, error))? {
        let inner = entry.map_err(|error| file_error(&path, error))?.path();
        if !is_skipped(&inner) {
            add_files(inner, paths)?;
        }
    }
    Ok(())
}

fn is_skipped(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => is_hidden_folder(&name),
        metadata => is_marker(&name, metadata.is_ok_and(|metadata| metadata.len() == 0)),
    }
}

/// Such as `_temporary`, where a job writes until it has finished. `_day=1` is a partition.
pub(crate) fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || name.starts_with('_') && !name.contains('=')
}

/// What writers leave beside their data: `_SUCCESS`, `.part-0.crc`, or the empty object that stands for a folder.
pub(crate) fn is_marker(name: &str, is_empty: bool) -> bool {
    name.starts_with('.') || (is_empty || name.starts_with('_')) && FileFormat::of(name.as_ref()).is_err()
}

pub(crate) fn is_iceberg_metadata(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// The format of a folder that keeps a log of its versions.
pub fn versioned_format(folder: &Path) -> Option<Format> {
    let mut metadata = folder.join(ICEBERG_METADATA).read_dir().into_iter().flatten().flatten();
    if folder.join(LANCE_VERSIONS).is_dir() {
        Some(Format::Lance)
    } else if folder.join(DELTA_LOG).is_dir() {
        Some(Format::Delta)
    } else {
        metadata.any(|entry| is_iceberg_metadata(&entry.file_name().to_string_lossy())).then_some(Format::Iceberg)
    }
}

fn check_plain_folder(folder: &Path) -> Result<(), TableError> {
    let name = folder.to_string_lossy();
    check_not_hudi(&name, folder.join(HUDI_TIMELINE).is_dir())?;
    check_not_versioned(&name, versioned_format(folder))
}

/// The folder of a Delta or Iceberg table also keeps the files of deleted rows and of writes that failed.
pub(crate) fn check_not_versioned(folder: &str, format: Option<Format>) -> Result<(), TableError> {
    let (kind, format) = match format {
        Some(Format::Delta) => ("a Delta Lake", "delta"),
        Some(Format::Iceberg) => ("an Iceberg", "iceberg"),
        _ => return Ok(()),
    };
    let advice = format!("give that folder as the whole `path`, with format = \"{format}\"");
    Err(invalid(format!("{folder} is {kind} table, whose files also hold deleted rows; {advice}")))
}

fn check_not_hudi(folder: &str, is_hudi: bool) -> Result<(), TableError> {
    match is_hudi {
        true => Err(unsupported(format!(
            "{folder} is a Hudi table, whose files also hold deleted rows; export it as Parquet"
        ))),
        false => Ok(()),
    }
}

/// As [`check_plain_folder`], for the folders that the name of an object shows.
pub(crate) fn check_plain_object(url: &str) -> Result<(), TableError> {
    let above = |inner: &str| url.split_once(&format!("/{inner}/")).map(|(folder, _)| folder);
    check_not_hudi(above(HUDI_TIMELINE).unwrap_or(url), above(HUDI_TIMELINE).is_some())?;
    match (above(DELTA_LOG), above(ICEBERG_METADATA).filter(|_| is_iceberg_metadata(url))) {
        (Some(folder), _) => check_not_versioned(folder, Some(Format::Delta)),
        (_, Some(folder)) => check_not_versioned(folder, Some(Format::Iceberg)),
        _ => Ok(()),
    }
}
