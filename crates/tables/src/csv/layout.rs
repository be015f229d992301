//! Finds a CSV file's delimiter and header: by the columns that it must have, or else by the shape of its first rows.

use std::cmp::Reverse;
use std::io::Read;

use itertools::Itertools;

use super::names::by_position;
use super::records::{Records, WHITESPACE};
use crate::TextOptions;

/// How many rows of titles and notes may stand above the header, plus the header.
const HEADER_ROWS: usize = 30;
/// Enough for the rows of the table to outnumber any titles.
const SAMPLED_ROWS: usize = 100;
const SAMPLED_BYTES: u64 = 1 << 20;
/// A file's start is read with each of these, and with the rarer two below.
const DELIMITERS: [&str; 4] = [",", ";", "\t", "|"];
const RARE_DELIMITERS: [&str; 2] = ["::", WHITESPACE];

/// The first rows of a CSV file, as one delimiter cuts them.
#[doc(hidden)]
#[derive(Debug)]
#[non_exhaustive]
pub struct Sample {
    pub delimiter: String,
    pub rows: Vec<Vec<String>>,
    /// The most common number of fields.
    pub width: usize,
}

pub(super) struct Layout {
    pub delimiter: String,
    /// The header's cells, and the number of rows above it.
    pub header: Option<(Vec<String>, usize)>,
    pub width: usize,
}

impl Layout {
    /// `None` if the file has no row at all.
    pub fn find(
        text: impl Read,
        options: &TextOptions,
        is_tsv: bool,
        required: &[String],
    ) -> Result<Option<Self>, String> {
        let mut samples = Sample::each(text, options)?;
        if is_tsv {
            samples.sort_by_key(|sample| sample.delimiter != "\t");
        }
        let likeliest = &samples[likeliest(&samples, options)];
        if likeliest.rows.is_empty() {
            return Ok(None);
        }
        // No header shows the name of a column that has none, such as a data frame's index.
        let nameless = likeliest.rows[likeliest.header_position()].iter().positions(|cell| cell.trim().is_empty());
        let nameless = nameless.map(by_position).collect_vec();
        let required = &required.iter().filter(|name| !nameless.contains(name)).cloned().collect_vec();
        let (sample, header) = if options.header == Some(false) {
            (likeliest, None)
        } else if required.is_empty() || options.columns.is_some() {
            (likeliest, Some(likeliest.header_position()))
        } else {
            // Nearly any text can be cut at its spaces, so that a word of a title would pass for a column.
            let is_plausible = |it: &&Sample| DELIMITERS.contains(&&*it.delimiter) || std::ptr::eq(*it, likeliest);
            let plausible = samples.iter().filter(is_plausible).collect_vec();
            let found = row_with(&plausible, required, |cell, name| cell == name);
            let found = found.or_else(|| row_with(&plausible, required, same_but_for_case));
            found.map(|(sample, row)| (sample, Some(row))).ok_or_else(|| likeliest.lacks(required))?
        };
        let header = header.map(|position| (sample.rows[position].clone(), position));
        let widest = sample.rows.iter().map(Vec::len).max().filter(|_| options.null_padding == Some(true));
        Ok(Some(Self { delimiter: sample.delimiter.clone(), header, width: widest.unwrap_or(sample.width) }))
    }
}

impl Sample {
    /// With the delimiter of the options, or else the likeliest.
    pub fn of(text: impl Read, options: &TextOptions) -> Result<Self, String> {
        let mut samples = Self::each(text, options)?;
        Ok(samples.swap_remove(likeliest(&samples, options)))
    }

    /// One for each delimiter that the file may have.
    fn each(text: impl Read, options: &TextOptions) -> Result<Vec<Self>, String> {
        let mut start = Vec::new();
        text.take(SAMPLED_BYTES).read_to_end(&mut start).map_err(|error| error.to_string())?;
        let cut = |delimiter: &str| {
            let (mut records, mut rows) = (Records::new(start.as_slice(), delimiter, options)?, Vec::new());
            while rows.len() < SAMPLED_ROWS {
                let record = match records.next() {
                    Ok(Some(record)) => record,
                    // No other delimiter can mend a quote at the very start of a file.
                    Err(cause) if rows.is_empty() && delimiter == options.delimiter.as_deref().unwrap_or(",") => {
                        return Err(cause);
                    }
                    _ => break,
                };
                rows.push(record.ranges().map(|at| String::from_utf8_lossy(&record.bytes[at]).into()).collect_vec());
            }
            let widths = rows.iter().map(Vec::len).counts();
            let width = widths.into_iter().max_by_key(|&(width, count)| (count, width)).map_or(0, |(width, _)| width);
            Ok(Self { delimiter: delimiter.to_owned(), rows, width })
        };
        match &options.delimiter {
            Some(delimiter) => Ok(vec![cut(delimiter)?]),
            None => DELIMITERS.into_iter().chain(RARE_DELIMITERS).map(cut).collect(),
        }
    }

    /// How many rows have the most common width.
    pub fn regular_rows(&self) -> usize {
        self.rows.iter().filter(|row| row.len() == self.width).count()
    }

    /// The first row that is no title. A title leaves most cells empty, and the header below it holds no number.
    pub fn header_position(&self) -> usize {
        let filled = |row: &[String]| row.iter().filter(|cell| !cell.trim().is_empty()).count();
        let is_wide = |row: &[String]| match row {
            // A data frame's index has no name.
            [first, _] if first.is_empty() => filled(row) == 1,
            _ => 2 * filled(row) > self.width,
        };
        let is_names = |row: &[String]| is_wide(row) && !row.iter().any(|cell| is_number(cell));
        let is_title = |position: usize| {
            let (row, next) = (&self.rows[position], self.rows[position + 1..].iter().find(|row| filled(row) > 0));
            let is_sentence = row.len() < self.width && row.iter().any(|cell| cell.starts_with(' '));
            !is_wide(row) || is_sentence && next.is_some_and(|next| next.len() == self.width && is_names(next))
        };
        let below_titles = (0..self.rows.len().min(HEADER_ROWS)).find(|&position| !is_title(position));
        let first_filled = || self.rows.iter().position(|row| filled(row) > 0);
        below_titles.filter(|&position| is_names(&self.rows[position])).or_else(first_filled).unwrap_or(0)
    }

    fn lacks(&self, required: &[String]) -> String {
        let position = self.header_position();
        let row = &self.rows[position];
        let missing = required.iter().filter(|name| !row.iter().any(|cell| same_but_for_case(cell.trim(), name)));
        let missing = missing.map(|name| format!("`{name}`")).join(" or ");
        let found = row.iter().take(40).map(|cell| format!("`{:.60}`", cell.replace('\0', ""))).join(", ");
        let place = if position == 0 { "the first row" } else { "the header" };
        let has_data = row.iter().any(|cell| is_number(cell));
        let advice = if has_data { "; for a file without a header, give `header = false` and `columns`" } else { "" };
        format!("there is no column {missing}; {place} has {found}{advice}")
    }
}

/// The position of the sample whose delimiter gives the most rows of one width.
fn likeliest(samples: &[Sample], options: &TextOptions) -> usize {
    let expected = options.columns.as_ref().map(Vec::len);
    let splits = |sample: &Sample| sample.width > 1 && (sample.regular_rows() > 1 || sample.rows.len() <= 2);
    let has_signs = samples.iter().any(|sample| !["\t", WHITESPACE].contains(&&*sample.delimiter) && splits(sample));
    let rank = |sample: &Sample| {
        let is_regular = sample.regular_rows() == sample.rows.len();
        let is_possible = match &*sample.delimiter {
            WHITESPACE => is_regular && !has_signs,
            // IPv6 addresses have it too, but seldom in every row.
            "::" => is_regular,
            _ => true,
        };
        // Some writers end each row with a delimiter.
        let is_expected = expected.is_some_and(|width| (width..=width + 1).contains(&sample.width));
        // Unlike commas and spaces, these two are rare inside a cell.
        let is_rare = ["\t", "::"].contains(&&*sample.delimiter);
        (
            is_expected && is_possible,
            is_possible && sample.width > 1,
            is_possible,
            sample.regular_rows(),
            is_rare,
            sample.width,
        )
    };
    samples.iter().position_min_by_key(|sample| Reverse(rank(sample))).unwrap_or(0)
}

/// The first row, with any of the delimiters, that has all the names.
fn row_with<'a>(
    samples: &[&'a Sample],
    names: &[String],
    is_same: fn(&str, &str) -> bool,
) -> Option<(&'a Sample, usize)> {
    let has_all = |row: &Vec<String>| names.iter().all(|name| row.iter().any(|cell| is_same(cell.trim(), name)));
    let found =
        samples.iter().filter_map(|sample| Some((*sample, sample.rows.iter().take(HEADER_ROWS).position(has_all)?)));
    found.min_by_key(|(_, position)| *position)
}

pub(super) fn same_but_for_case(left: &str, right: &str) -> bool {
    left.to_lowercase() == right.to_lowercase()
}

pub(super) fn is_number(cell: &str) -> bool {
    cell.trim().parse::<f64>().is_ok_and(f64::is_finite)
}
