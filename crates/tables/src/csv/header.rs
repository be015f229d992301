//! Finds a CSV file's header and delimiter by the columns that it must have.

use std::fs::File;
use std::io::Read;

use csv::{ByteRecord, Reader, ReaderBuilder};
use itertools::Itertools;

use crate::files::open_text;

/// How many rows of titles and notes may stand above the header.
const SEARCHED_ROWS: usize = 30;
const SEARCHED_BYTES: u64 = 1 << 20;

pub(super) struct Header {
    pub delimiter: u8,
    pub rows_above: usize,
    /// Whether a space follows each delimiter, as when a file is typed or aligned by hand.
    pub padded: bool,
}

pub(super) fn find(file: &File, delimiters: &[u8], required: &[String]) -> Result<Header, String> {
    let mut start = Vec::new();
    open_text(file.take(SEARCHED_BYTES)).read_to_end(&mut start).map_err(|error| error.to_string())?;
    let mut candidates = Vec::new();
    for &delimiter in delimiters {
        let rows = records(start.as_slice(), delimiter).into_byte_records().map_while(Result::ok).take(SEARCHED_ROWS);
        candidates.extend(rows.enumerate().map(|(rows_above, row)| (rows_above, delimiter, row)));
    }
    candidates.sort_by_key(|(rows_above, ..)| *rows_above);
    let has = |row: &ByteRecord, name: &str| row.iter().any(|cell| cell.trim_ascii() == name.as_bytes());
    let header = candidates.iter().find(|(.., row)| required.iter().all(|name| has(row, name)));
    if let Some((rows_above, delimiter, row)) = header {
        let padded = row.len() > 1 && row.iter().skip(1).all(|cell| cell.starts_with(b" "));
        return Ok(Header { delimiter: *delimiter, rows_above: *rows_above, padded });
    }
    let first_rows = candidates.iter().take_while(|(rows_above, ..)| *rows_above == 0).map(|(.., row)| row);
    let first = first_rows.max_by_key(|row| row.len()).ok_or("the file is empty; it needs a header row")?;
    let missing = required.iter().filter(|name| !has(first, name)).map(|name| format!("`{name}`")).join(" or ");
    let found = first.iter().take(40).map(|cell| format!("`{:.60}`", String::from_utf8_lossy(cell).replace('\0', "")));
    Err(format!("there is no column {missing}; the first row has {}", found.format(", ")))
}

pub(super) fn records<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}
