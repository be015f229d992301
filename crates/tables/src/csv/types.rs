//! Gives a column of text the type that every one of its cells has.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, NullArray, StringArray};

use super::dates::{self, Misfit};
use super::layout::is_number;
use crate::memory::Rows;

/// How many cells tell what a column mostly holds.
const SAMPLED_CELLS: usize = 200;
/// What exports commonly write for null. They say nothing of a column's type.
const NULL_WORDS: [&str; 8] = ["\\N", "NULL", "null", "NA", "N/A", "n/a", "None", "-"];
/// From 1927 to 2063.
const SPREADSHEET_DAYS: Range<f64> = 10_000.0..60_000.0;

/// The cells of one column: an array for each batch, and always at least one.
pub(crate) struct TextColumn(pub(super) Vec<StringArray>);

impl TextColumn {
    pub fn of(rows: &Rows, name: &str) -> Self {
        Self(rows.batches.iter().filter_map(|batch| batch.column_by_name(name)?.as_string_opt()).cloned().collect())
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().flatten()
    }

    /// The column as numbers, booleans, dates or times. If it is text, the error has the cause, but only where its
    /// reader probably expects otherwise.
    pub fn infer(&self) -> Result<Vec<ArrayRef>, Option<String>> {
        if self.cells().next().is_none() {
            return Ok(self.0.iter().map(|cells| Arc::new(NullArray::new(cells.len())) as _).collect());
        }
        let plain = self.as_integer_keys().or_else(|| self.as_floats());
        if let Some(values) = plain.or_else(|| self.parse::<BooleanArray, _>(boolean).ok()) {
            return Ok(values);
        }
        dates::read(&self.0, None).map_err(|misfit| {
            let is_dates = matches!(misfit, Misfit::Ambiguous(_)) || self.mostly(dates::starts_with_date);
            if is_dates { Some(misfit.cause()) } else { self.why_not_numbers() }
        })
    }

    /// The column as integers, if each cell is exactly how its integer is written. So no two keys become one.
    pub fn as_integer_keys(&self) -> Option<Vec<ArrayRef>> {
        self.parse::<Int64Array, _>(integer).ok()
    }

    /// The column as references to integer keys. A cell that is no integer refers to no node, so it becomes null.
    pub fn as_integer_endpoints(&self) -> Vec<ArrayRef> {
        let convert =
            |cells: &StringArray| cells.iter().map(|cell| integer_endpoint(cell?.trim())).collect::<Int64Array>();
        self.0.iter().map(|cells| Arc::new(convert(cells)) as _).collect()
    }

    /// Explains text keys that are mostly integers, as with a row of totals. `007` is plainly a code.
    pub fn why_text_keys(&self) -> Option<String> {
        if !self.mostly(|cell| integer_endpoint(cell).is_some()) {
            return None;
        }
        let odd =
            self.cells().find(|cell| integer(cell).is_none() && !cell.bytes().all(|byte| byte.is_ascii_digit()))?;
        Some(format!("is read as text, because {odd:?} is not a plain integer"))
    }

    /// For a column of floats in a file with commas between its fields, where `"1,2"` may well be a list.
    pub fn why_commas_are_unsure(&self) -> Option<String> {
        let cell = self.cells().take(SAMPLED_CELLS).find(|cell| cell.contains(','))?;
        Some(format!("is read as floats, with a decimal comma in {cell:?}; give its type in `types` to settle this"))
    }

    /// A spreadsheet may save a date as the number of days since 1900.
    pub fn why_days_are_unsure(&self, name: &str) -> Option<String> {
        let name = name.replace("Date", "_date").to_lowercase();
        let is_named = name.split(|c: char| !c.is_alphabetic()).any(|word| ["date", "birthday"].contains(&word));
        let is_day = |cell: &str| cell.trim().parse().is_ok_and(|day: f64| SPREADSHEET_DAYS.contains(&day));
        let cell = self.cells().next().filter(|_| is_named && self.cells().all(is_day))?;
        Some(format!("has numbers such as {cell}; if they are a spreadsheet's dates, save those like 2024-01-31"))
    }

    fn mostly(&self, fits: impl Fn(&str) -> bool) -> bool {
        let sample = self.cells().take(SAMPLED_CELLS).map(str::trim).filter(|cell| !NULL_WORDS.contains(cell));
        sample.map(|cell| if fits(cell) { 1 } else { -1 }).sum::<isize>() > 0
    }

    fn why_not_numbers(&self) -> Option<String> {
        if !self.mostly(is_written_number) {
            return None;
        }
        let odd = self.cells().find(|cell| !is_number(cell))?;
        let advice = if NULL_WORDS.contains(&odd) { "; if it means null, list it in `nulls`" } else { "" };
        Some(format!("{odd:?} is not a plain number{advice}"))
    }

    fn as_floats(&self) -> Option<Vec<ArrayRef>> {
        let floats = self.parse::<Float64Array, _>(float).ok();
        // Without a digit, `nan` and `inf` are likelier words.
        floats
            .filter(|_| self.cells().any(|cell| decimal(cell.trim()).is_some()))
            .or_else(|| self.with_decimal_commas())
    }

    pub(super) fn with_decimal_commas(&self) -> Option<Vec<ArrayRef>> {
        let with_comma = |cell: &str| if cell.contains('.') { None } else { decimal(&cell.replacen(',', ".", 1)) };
        // 1,234 may be a thousand or one and a bit, but 1,5 in the same column settles it.
        let settles = |cell: &str| cell.trim().split_once(',').is_some_and(|(_, fraction)| fraction.len() != 3);
        self.parse::<Float64Array, _>(with_comma).ok().filter(|_| self.cells().any(settles))
    }

    /// Fails with the first cell that `parse` rejects.
    pub(super) fn parse<'a, A, T>(&'a self, parse: impl Fn(&str) -> Option<T>) -> Result<Vec<ArrayRef>, &'a str>
    where
        A: Array + From<Vec<Option<T>>> + 'static,
    {
        let parse_cell = |cell: Option<&'a str>| match cell.map(str::trim) {
            None | Some("") => Ok(None),
            Some(text) => parse(text).map(Some).ok_or(text),
        };
        let parse_batch = |cells: &'a StringArray| cells.iter().map(parse_cell).collect::<Result<Vec<_>, _>>();
        self.0.iter().map(|cells| Ok(Arc::new(A::from(parse_batch(cells)?)) as _)).collect()
    }
}

/// A number as people write it, such as `$1,234.50`. Addresses and versions have their dots elsewhere.
fn is_written_number(text: &str) -> bool {
    let mut groups = text.split('.').skip(1);
    let has_stray_dots =
        groups.clone().count() > 1 && groups.any(|group| group.bytes().take_while(u8::is_ascii_digit).count() != 3);
    is_number(&text.replace([',', '.', ' ', '\u{a0}', '$', '€', '£', '%'], ""))
        && !has_stray_dots
        && text.parse::<Ipv4Addr>().is_err()
}

fn integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| text != "-0" && starts_like_a_number(text))
}

/// Data frames write an integer column that has gaps as `1.0`, `2.0`.
pub(crate) fn integer_endpoint(text: &str) -> Option<i64> {
    integer(text.strip_suffix(".0").unwrap_or(text))
}

/// `007` and `+4420` are codes: a number would lose part of them.
fn starts_like_a_number(text: &str) -> bool {
    match text.strip_prefix('-').unwrap_or(text).as_bytes() {
        [b'0', b'0'..=b'9', ..] => false,
        [b'0'..=b'9' | b'.', ..] => true,
        _ => false,
    }
}

fn decimal(text: &str) -> Option<f64> {
    const EXACT_INTEGERS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let value: f64 = text.parse().ok().filter(|_| starts_like_a_number(text))?;
    let rounds_an_integer = value.abs() >= EXACT_INTEGERS && !text.contains(['.', 'e', 'E']);
    (value.is_finite() && !rounds_an_integer).then_some(value)
}

fn float(text: &str) -> Option<f64> {
    decimal(text).or_else(|| text.parse().ok().filter(|_| !text.contains(|c: char| c.is_ascii_digit())))
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    [true, false].into_iter().find(|&value| text.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}
