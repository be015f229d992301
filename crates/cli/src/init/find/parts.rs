//! Tells which files of a folder are the parts of one table, and which hold only a header.

use std::io::{BufRead, Read};
use std::path::Path;
use std::sync::LazyLock;

use datafusion_cypher::{Format, TextOptions};
use itertools::Itertools;
use regex::Regex;

use super::{Found, LeftOut, escape, format_of, name_of, stem_of};

/// Enough of a first line to tell two headers apart.
const COMPARED_BYTES: u64 = 4096;

pub struct Folder<'a> {
    pub path: &'a Path,
    /// Its path in graph.toml, with a last slash.
    pub prefix: &'a str,
    /// Whether it holds nothing but the files that are grouped.
    pub is_alone: bool,
}

/// A file's name, cut where its number starts.
#[derive(PartialEq, Eq, Hash, Clone)]
struct Series {
    start: String,
    /// The extensions, with their dots.
    end: String,
    /// Whether a job numbered the files, as in `part-00000` and `person_0_0`, and not a person.
    is_sharded: bool,
}

pub fn group(files: Vec<Found>, folder: &Folder, left_out: &mut LeftOut) -> Vec<Found> {
    let names = files.iter().map(|file| name_of(&file.first_file)).collect_vec();
    let (headers, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| headed_stem(file).is_some());
    let own_path = folder.prefix.trim_end_matches('/');
    let is_whole = folder.is_alone && headers.is_empty();
    if is_whole && !files.is_empty() && (format_of(folder.path).is_some() || files.iter().all(is_anonymous)) {
        return vec![joined(files, own_path.to_owned(), stem_of(folder.path))];
    }
    let (mut found, total) = (Vec::new(), files.len());
    for (series, mut files) in files.into_iter().into_group_map_by(series_of) {
        let Some(series) = series else {
            found.append(&mut files);
            continue;
        };
        let is_all = is_whole && files.len() == total;
        let fits_glob = |name: &&String| {
            name.ends_with(&series.end)
                && name.strip_prefix(&series.start).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_table = series.is_sharded || files.len() > 1 && (is_all || have_one_header(&files));
        if !is_table || names.iter().filter(fits_glob).count() != files.len() {
            found.append(&mut files);
            continue;
        }
        let stem =
            Some(without_part_word(&series.start)).filter(|stem| !stem.is_empty() && (series.is_sharded || !is_all));
        let path = match files.as_slice() {
            [only] => only.path.clone(),
            _ if is_all => own_path.to_owned(),
            _ => format!("{}[0-9]*{}", escape(&format!("{}{}", folder.prefix, series.start)), escape(&series.end)),
        };
        found.push(joined(files, path, stem.map_or_else(|| stem_of(folder.path), str::to_owned)));
    }
    for header in headers {
        let stem = headed_stem(&header).unwrap_or_default();
        let is_headed =
            |data: &&mut Found| stem.is_empty() || without_part_word(&data.stem).eq_ignore_ascii_case(&stem);
        let headed = found.iter_mut().filter(is_headed).map(|data| data.header_file = Some(header.first_file.clone()));
        if headed.count() == 0 {
            left_out.file(&header.path, "it holds only a header, and no file beside it has a name to match");
        }
    }
    found
}

/// Whether the files of a partitioned folder are parts, and not a set of tables for each partition.
pub fn are_one_table(files: &[Found]) -> bool {
    let start = |file: &Found| series_of(file).map_or_else(|| file.stem.clone(), |series| series.start);
    files.iter().all(is_anonymous) || files.iter().map(start).all_equal()
}

/// `parts` is not empty. The largest stands for all, as some may be empty.
pub fn joined(parts: Vec<Found>, path: String, stem: String) -> Found {
    let largest = parts.iter().position_max_by_key(|part| part.bytes).unwrap_or(0);
    Found { path, stem, bytes: parts.iter().map(|part| part.bytes).sum(), ..parts[largest].clone() }
}

/// Whether the name is one that Spark, Hive, DuckDB or pyarrow gives to a part.
fn is_anonymous(file: &Found) -> bool {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(?:part|data|chunk)[-_.][\dmr]|data$|[\d_-]+$|[\da-f]{8}[\da-f_-]{8})")
            .expect("the pattern is valid")
    });
    PART.is_match(&file.stem)
}

fn series_of(file: &Found) -> Option<Series> {
    static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(part-)\d{5}.*|(.*?)(\d[\d_-]*(?:of-\d+)?))$").expect("the pattern is valid")
    });
    let parts = NUMBERED.captures(&file.stem)?;
    let start = parts.get(1).or(parts.get(2))?.as_str();
    let number = parts.get(3).map_or("", |number| number.as_str());
    let is_ldbc = number.split('_').count() == 2 && number.split('_').all(|part| (1..=2).contains(&part.len()));
    let is_sharded = is_ldbc
        || number.starts_with("000")
        || number.contains("of")
        || start.to_lowercase().trim_end_matches(['-', '_', '.']).ends_with("part") && start.len() > 3;
    let end = name_of(&file.first_file)[file.stem.len()..].to_owned();
    Some(Series { start: start.to_owned(), end, is_sharded })
}

/// `Tree-part` is `Tree`.
fn without_part_word(start: &str) -> &str {
    let is_joint = |c: char| "-_. ".contains(c);
    let start = start.trim_end_matches(is_joint);
    let shorter = ["part", "data", "chunk"].iter().find_map(|word| start.strip_suffix(word));
    shorter.filter(|rest| rest.is_empty() || rest.ends_with(is_joint)).unwrap_or(start).trim_end_matches(is_joint)
}

/// Parquet files are taken to be alike if a date numbers them.
fn have_one_header(files: &[Found]) -> bool {
    match files[0].format {
        Some(Format::Csv) | None => files.iter().map(|file| start_of(file).next()).all_equal(),
        _ => files.iter().all(|file| file.stem.chars().filter(char::is_ascii_digit).count() >= 4),
    }
}

fn start_of(file: &Found) -> impl Iterator<Item = String> {
    let text = TextOptions::default().open_path(&file.first_file).ok();
    text.into_iter().flat_map(|text| text.take(COMPARED_BYTES).lines().map_while(Result::ok))
}

/// For a file that holds only a header: the stem of its data, which is empty for all files beside it.
fn headed_stem(file: &Found) -> Option<String> {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^headers?(?:[-_.]|$)|[-_.]headers?$").expect("the pattern is valid"));
    let is_text = matches!(file.format, Some(Format::Csv) | None);
    let is_header =
        is_text && HEADER.is_match(&file.stem) && start_of(file).filter(|line| !line.is_empty()).count() == 1;
    is_header.then(|| HEADER.replace(&file.stem, "").into_owned())
}
