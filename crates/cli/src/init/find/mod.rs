//! Finds the tables in a folder, by the names of its files.

mod parts;

use std::io;
use std::path::{Path, PathBuf};

use datafusion_cypher::Format;
use datafusion_cypher::preview::versioned_format;
use itertools::Itertools;

use super::LeftOut;

/// Also ends a cycle of symbolic links.
const MAX_DEPTH: usize = 8;
/// Files with these extensions are not tried as text tables.
const OTHER_EXTENSIONS: [&str; 45] = [
    "avro",
    "bin",
    "cfg",
    "css",
    "cypher",
    "db",
    "doc",
    "docx",
    "duckdb",
    "gexf",
    "gif",
    "gml",
    "graphml",
    "htm",
    "html",
    "ini",
    "ipynb",
    "jpeg",
    "jpg",
    "js",
    "log",
    "md",
    "mtx",
    "net",
    "npy",
    "nt",
    "rdf",
    "ttl",
    "orc",
    "pdf",
    "pl",
    "png",
    "properties",
    "py",
    "rst",
    "sh",
    "sql",
    "sqlite",
    "svg",
    "toml",
    "xls",
    "xlsx",
    "xml",
    "yaml",
    "yml",
];
const ARCHIVE_EXTENSIONS: [&str; 6] = ["7z", "bz2", "tar", "tgz", "xz", "zip"];
const DOCUMENT_NAMES: [&str; 7] = ["readme", "license", "licence", "notice", "changelog", "copying", "citation"];
/// Extensions of text that say nothing of what a file holds, unlike that of `cora.cites`.
const PLAIN_EXTENSIONS: [&str; 7] = ["txt", "dat", "tbl", "tab", "psv", "data", "dict"];

/// A file, the parts of one table, or a table of a lake.
#[derive(Clone)]
pub struct Found {
    /// A path or a glob, relative to the graph's folder and with forward slashes.
    pub path: String,
    /// The part of the name that says what the table holds.
    pub stem: String,
    pub first_file: PathBuf,
    /// `None` for a file that may be a text table, though its extension does not say so.
    pub format: Option<Format>,
    /// A file that holds only the header, as for Neo4j's import.
    pub header_file: Option<PathBuf>,
    pub bytes: u64,
}

pub fn tables(folder: &Path, left_out: &mut LeftOut) -> io::Result<Vec<Found>> {
    let folder = folder.canonicalize()?;
    match versioned_format(&folder) {
        Some(format) => Ok(vec![lake_table(folder, ".".to_owned(), format)]),
        None => below(&folder, "", 0, left_out),
    }
}

fn below(folder: &Path, prefix: &str, depth: usize, left_out: &mut LeftOut) -> io::Result<Vec<Found>> {
    let (folders, paths): (Vec<_>, Vec<_>) = visible(folder)?.into_iter().partition(|path| path.is_dir());
    let relative = |path: &Path| format!("{prefix}{}", name_of(path));
    let paths = paths.into_iter().filter(|path| depth > 0 || !path.ends_with("graph.toml")).collect_vec();
    let mut files = Vec::new();
    for path in &paths {
        match why_no_table(path) {
            Some(cause) => left_out.file(&relative(path), cause),
            None => files.push(file(path, relative(path))),
        }
    }
    let is_partitioned = !folders.is_empty() && folders.iter().all(|inner| is_partition(inner, depth));
    if is_partitioned && files.is_empty() {
        // At the top, the folder will also hold graph.toml.
        let is_alone = paths.is_empty() && depth > 0;
        let shared = name_of(&folders[0]).split_inclusive('=').next().unwrap_or_default().to_owned();
        let partitions =
            format!("{}*", escape(&format!("{prefix}{}", if shared.ends_with('=') { &shared } else { "" })));
        let path = if is_alone { prefix.trim_end_matches('/').to_owned() } else { partitions };
        let inner =
            folders.iter().map(|inner| files_below(inner, depth)).flatten_ok().collect::<io::Result<Vec<_>>>()?;
        let inner = inner.iter().map(|inner| file(inner, String::new())).collect_vec();
        if !inner.is_empty() && parts::are_one_table(&inner) {
            return Ok(vec![parts::joined(inner, path, stem_of(folder))]);
        }
    }
    let is_alone = depth > 0 && folders.is_empty() && files.len() == paths.len();
    let mut found = parts::group(files, &parts::Folder { path: folder, prefix, is_alone }, left_out);
    for inner in folders {
        if let Some(format) = versioned_format(&inner) {
            found.push(lake_table(inner.clone(), relative(&inner), format));
        } else if inner.join(".hoodie").is_dir() {
            left_out.file(&relative(&inner), "it is a Hudi table, whose files also hold deleted rows");
        } else if depth < MAX_DEPTH {
            found.extend(below(&inner, &format!("{}/", relative(&inner)), depth + 1, left_out)?);
        } else {
            left_out.file(&relative(&inner), format!("it lies more than {MAX_DEPTH} folders deep"));
        }
    }
    Ok(found.into_iter().sorted_by(|left, right| left.path.cmp(&right.path)).collect())
}

/// All but hidden files, and the markers and scratch folders of writers, such as `_SUCCESS` and `_temporary`.
fn visible(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths: Vec<_> = folder.read_dir()?.map_ok(|entry| entry.path()).try_collect()?;
    let is_marker = |path: &Path| name_of(path).starts_with('_') && (path.is_dir() || format_of(path).is_none());
    Ok(paths.into_iter().filter(|path| !name_of(path).starts_with('.') && !is_marker(path)).sorted().collect())
}

fn files_below(folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>> {
    let within = |path: PathBuf| match path.is_dir() {
        true if depth < MAX_DEPTH => files_below(&path, depth + 1),
        true => Ok(Vec::new()),
        false => Ok(vec![path]),
    };
    visible(folder)?.into_iter().map(within).flatten_ok().collect()
}

/// `year=2024`, or below the top just `2024`.
fn is_partition(folder: &Path, depth: usize) -> bool {
    let name = name_of(folder);
    name.contains('=') || depth > 0 && name.chars().all(|c| c.is_ascii_digit() || c == '-')
}

fn lake_table(folder: PathBuf, path: String, format: Format) -> Found {
    let bytes = files_below(&folder, 0).iter().flatten().flat_map(|file| file.metadata()).map(|file| file.len()).sum();
    let stem = folder.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Found { path, stem, first_file: folder, format: Some(format), header_file: None, bytes }
}

fn file(file: &Path, path: String) -> Found {
    let bytes = file.metadata().map_or(0, |metadata| metadata.len());
    Found { path, stem: stem_of(file), first_file: file.into(), format: format_of(file), header_file: None, bytes }
}

fn why_no_table(path: &Path) -> Option<&'static str> {
    let (extension, name) = (extension_of(path), name_of(path).to_lowercase());
    let is_document = DOCUMENT_NAMES.contains(&name.split('.').next().unwrap_or_default()) || name.contains("readme");
    if ARCHIVE_EXTENSIONS.contains(&extension.as_str()) {
        Some("unpack it first; only .gz and .zst are read as they are")
    } else if OTHER_EXTENSIONS.contains(&extension.as_str()) || is_document && format_of(path).is_none() {
        Some("it is not a table in a format that can be read")
    } else {
        (!path.is_file()).then_some("it is not a regular file")
    }
}

fn format_of(path: &Path) -> Option<Format> {
    match extension_of(path).as_str() {
        "parquet" | "pq" => Some(Format::Parquet),
        "csv" | "tsv" => Some(Format::Csv),
        "json" => Some(Format::Json),
        "jsonl" | "ndjson" => Some(Format::Jsonl),
        "arrow" | "arrows" | "feather" | "ipc" => Some(Format::Arrow),
        _ => None,
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The name of the file that a compressed one holds.
pub fn unpacked_name(path: &Path) -> String {
    let is_compressed =
        |extension: &_| ["gz", "zst"].iter().any(|known| std::ffi::OsStr::eq_ignore_ascii_case(extension, known));
    name_of(&if path.extension().is_some_and(is_compressed) { path.with_extension("") } else { path.into() })
}

fn extension_of(path: &Path) -> String {
    unpacked_name(path).rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default()
}

fn stem_of(path: &Path) -> String {
    let name = unpacked_name(path);
    let is_plain = format_of(path).is_some() || PLAIN_EXTENSIONS.contains(&extension_of(path).as_str());
    let stem = name.rsplit_once('.').filter(|_| is_plain).map_or(name.as_str(), |(stem, _)| stem);
    [".snappy", ".zstd", ".gz"].iter().fold(stem, |stem, codec| stem.trim_end_matches(codec)).to_owned()
}

/// Keeps the signs of a glob from meaning anything.
fn escape(path: &str) -> String {
    path.chars().map(|c| if "*?[]".contains(c) { format!("[{c}]") } else { c.into() }).collect()
}
