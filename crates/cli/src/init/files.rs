//! Finds the tables in a folder.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

/// Also ends a cycle of symbolic links.
const MAX_DEPTH: usize = 8;

/// A file, a Lance dataset, or a folder of the parts of one table.
pub struct Found {
    /// Relative to the graph's folder, with forward slashes.
    pub path: String,
    pub first_file: PathBuf,
    pub format: Format,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Parquet,
    Csv,
    JsonLines,
    Arrow,
    Lance,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "parquet" | "pq" => Some(Self::Parquet),
            "csv" | "tsv" => Some(Self::Csv),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            _ => None,
        }
    }
}

pub fn find(folder: &Path) -> io::Result<Vec<Found>> {
    find_below(folder, "", 0)
}

fn find_below(folder: &Path, prefix: &str, depth: usize) -> io::Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in folder.read_dir()?.map_ok(|entry| entry.path()).collect::<io::Result<Vec<_>>>()?.into_iter().sorted() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let relative = format!("{prefix}{name}");
        if name.starts_with('.') {
            continue;
        } else if !path.is_dir() {
            let bytes = path.metadata().map_or(0, |metadata| metadata.len());
            found.extend(Format::of(&path).map(|format| Found { path: relative, first_file: path, format, bytes }));
        } else if path.join("_versions").is_dir() {
            let files = path.join("data").read_dir().into_iter().flatten().flatten();
            let bytes = files.flat_map(|file| file.metadata()).map(|file| file.len()).sum();
            found.push(Found { path: relative, first_file: path, format: Format::Lance, bytes });
        } else if depth < MAX_DEPTH && !name.starts_with('_') {
            let mut inner = find_below(&path, &format!("{relative}/"), depth + 1)?;
            let are_files = inner.iter().all(|part| part.format != Format::Lance);
            if !inner.is_empty() && are_files && (Format::of(&path).is_some() || are_parts(&inner)) {
                let bytes = inner.iter().map(|part| part.bytes).sum();
                inner = vec![Found { path: relative, bytes, ..inner.swap_remove(0) }];
            }
            found.append(&mut inner);
        }
    }
    Ok(found)
}

/// Whether the names differ only in their numbers, or are those that Spark, Hive and DuckDB give to parts.
fn are_parts(files: &[Found]) -> bool {
    let names = files.iter().filter_map(|file| file.path.rsplit('/').next());
    let is_part = |name: &str| name.contains('=') || ["part-", "part_", "data_"].iter().any(|it| name.starts_with(it));
    let is_numbered = |name: &str| name.contains(|c: char| c.is_ascii_digit());
    names.clone().all(is_part)
        || names.clone().all(is_numbered)
            && names.map(|name| name.replace(|c: char| c.is_ascii_digit(), "")).all_equal()
}
