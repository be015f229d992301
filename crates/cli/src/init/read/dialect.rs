//! Guesses a text table's comments, delimiter and quotes.

use std::io::{BufRead, Read};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use datafusion_cypher::preview::Sample;
use datafusion_cypher::{Format, TextOptions};
use itertools::Itertools;

use super::nameless::TRIPLE_STEMS;
use super::{Source, header, published};
use crate::init::find::Found;
use crate::init::names::{is_one_of, nouns};

/// Where comments above a table are looked for.
const START_BYTES: u64 = 1 << 16;
const COMMENT_STARTS: [&str; 4] = ["#", "%", "//", "--"];

pub fn guess(found: &Found, mut source: Source) -> Result<Source> {
    let file = &found.first_file;
    let mut start = Vec::new();
    source.text.open_path(file)?.take(START_BYTES).read_to_end(&mut start)?;
    // Hive and Athena give their files no extension.
    if found.format.is_none() && start.starts_with(b"PAR1") && start.contains(&0) {
        return Ok(Source { format: Format::Parquet, ..source });
    }
    ensure!(!start.contains(&0), "it is not text");
    let start = String::from_utf8_lossy(&start);
    let lines = start.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).collect_vec();
    let opening: String = start.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    if found.format.is_none() && opening.trim_start_matches('[').starts_with("{\"") {
        return Ok(Source { format: Format::Json, ..source });
    }
    source.text.comment = comment_start(&lines).map(str::to_owned);
    let comment = source.text.comment.clone();
    let comments = lines.iter().map_while(|line| line.strip_prefix(comment.as_deref()?)).collect_vec();

    let given = found.header_file.as_ref().map(|file| sample(file, &TextOptions::default())).transpose()?;
    source.text.delimiter = given.as_ref().filter(|header| header.width > 1).map(|header| header.delimiter.clone());
    let mut rows = sample(file, &source.text)?;
    source.text.delimiter = Some(rows.delimiter.clone());
    source.text.quote = quote(file, &rows, &source.text)?.map(str::to_owned);
    if source.text.quote.is_some() {
        rows = sample(file, &source.text)?;
    }
    ensure!(!rows.rows.is_empty(), "it is empty");
    if let Some(given) = given {
        source.text.header = Some(false);
        source.text.columns = given.rows.first().map(|names| header::distinct_names(names));
    } else if !published::apply(found, &rows, &mut source)? {
        // Triples seldom have a header, whatever their extension.
        let are_triples = rows.width == 3
            && rows.delimiter == "\t"
            && nouns(&source.stem).iter().any(|noun| is_one_of(noun, &TRIPLE_STEMS));
        header::guess(&rows, comments.last().copied(), found.format.is_some() && !are_triples, &mut source);
        let has_names = source.text.header.is_none() && rows.delimiter != "whitespace";
        let is_regular = has_names
            && rows.rows.iter().all(|row| row.len() <= rows.rows[0].len())
            && 2 * rows.regular_rows() > rows.rows.len()
            || rows.regular_rows() == rows.rows.len();
        let is_sentence = rows.delimiter == "whitespace" && lines.len() == 1 && rows.width > 3;
        ensure!(
            found.format.is_some() || rows.width > 1 && is_regular && !is_sentence,
            "its lines are not the rows of a table"
        );
    }
    if rows.delimiter == "," || rows.width == 1 {
        source.text.delimiter = None;
    }
    Ok(source)
}

fn sample(file: &Path, options: &TextOptions) -> Result<Sample> {
    Sample::of(options.open_path(file)?, options).map_err(|cause| anyhow!(cause))
}

/// A sign that starts the first lines but not all. A header may start with one too: `#,name` or `% done,name`.
fn comment_start(lines: &[&str]) -> Option<&'static str> {
    let first = lines.first()?;
    let start = COMMENT_STARTS.into_iter().find(|start| first.starts_with(start))?;
    let data = lines.iter().find(|line| !line.starts_with(start))?;
    let is_alone = !lines[1].starts_with(start);
    let is_as_wide =
        |delimiter| data.contains(delimiter) && first.matches(delimiter).count() == data.matches(delimiter).count();
    let is_header = is_alone
        && (first[start.len()..].starts_with([',', ';', '|', '\t'])
            || start == "%" && [',', ';'].into_iter().any(is_as_wide));
    (!is_header).then_some(start)
}

/// The quote, if it is not the usual one.
fn quote(file: &Path, rows: &Sample, options: &TextOptions) -> Result<Option<&'static str>> {
    let cells = || rows.rows.iter().flatten();
    let opened = cells().filter(|cell| cell.starts_with('\'')).count();
    let closed = cells().filter(|cell| cell.len() > 1 && cell.ends_with('\'')).count();
    if opened == closed && 2 * opened >= rows.rows.len() && opened > 1 {
        return Ok(Some("'"));
    }
    let &[delimiter @ (b'\t' | b'|')] = rows.delimiter.as_bytes() else { return Ok(None) };
    // Many such files do not quote, and a title that starts with a quote would swallow the rows after it.
    let (mut has_stray_quote, is_comment) =
        (false, |line: &[u8]| options.comment.as_ref().is_some_and(|start| line.starts_with(start.as_bytes())));
    for line in options.open_path(file)?.split(b'\n') {
        let line = line?;
        if !line.contains(&b'"') || is_comment(&line) {
            continue;
        }
        let mut cells = line.trim_ascii_end().split(|byte| *byte == delimiter);
        if line.iter().filter(|byte| **byte == delimiter).count() + 1 != rows.width {
            return Ok(None);
        }
        has_stray_quote |= cells.any(|cell| cell.starts_with(b"\"") && (cell.len() == 1 || !cell.ends_with(b"\"")));
    }
    Ok(has_stray_quote.then_some(""))
}
