//! Gives a column of text the type that every one of its cells has.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Date32Array, Float64Array, Int64Array, NullArray, StringArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::Date32Type;
use chrono::{NaiveDate, NaiveDateTime};

use crate::tables::memory::Rows;

/// The cells of one column: an array for each batch, and always at least one.
pub(in crate::tables) struct TextColumn(Vec<StringArray>);

impl TextColumn {
    pub fn of(rows: &Rows, name: &str) -> Self {
        Self(rows.batches.iter().filter_map(|batch| batch.column_by_name(name)?.as_string_opt()).cloned().collect())
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().flatten()
    }

    /// The column as numbers, booleans, dates or times, or `None` if it is text.
    pub fn as_values(&self) -> Option<Vec<ArrayRef>> {
        if self.cells().next().is_none() {
            return Some(self.0.iter().map(|cells| Arc::new(NullArray::new(cells.len())) as _).collect());
        }
        (self.parse::<Int64Array, _>(integer))
            .or_else(|| self.as_floats())
            .or_else(|| self.parse::<BooleanArray, _>(boolean))
            .or_else(|| self.parse::<Date32Array, _>(date))
            .or_else(|| self.parse::<TimestampMicrosecondArray, _>(date_time))
            .or_else(|| self.as_utc_times())
    }

    /// The column as integers, if each cell is exactly how its integer is written. So no two keys become one.
    pub fn as_integer_keys(&self) -> Option<Vec<ArrayRef>> {
        self.parse::<Int64Array, _>(integer)
    }

    /// The column as references to integer keys. A cell that is no integer refers to no node, so it becomes null.
    pub fn as_integer_endpoints(&self) -> Vec<ArrayRef> {
        let convert =
            |cells: &StringArray| cells.iter().map(|cell| integer_endpoint(cell?.trim())).collect::<Int64Array>();
        self.0.iter().map(|cells| Arc::new(convert(cells)) as _).collect()
    }

    /// Explains a text column whose reader probably expects numbers.
    pub fn why_text(&self) -> Option<String> {
        let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok_and(f64::is_finite);
        let is_written_number =
            |cell: &str| is_number(&cell.replace([',', '.', ' ', '\u{a0}', '$', '€', '£', '%'], ""));
        let odd = self.cells().find(|cell| !is_number(cell))?;
        let sample: Vec<_> = self.cells().take(1000).collect();
        let numbers = sample.iter().filter(|cell| is_written_number(cell)).count();
        (numbers * 2 > sample.len()).then(|| format!("is read as text, because {odd:?} is not a plain number"))
    }

    fn as_floats(&self) -> Option<Vec<ArrayRef>> {
        // Without a digit, `nan` and `inf` are likelier words.
        let floats =
            self.parse::<Float64Array, _>(float).filter(|_| self.cells().any(|cell| decimal(cell.trim()).is_some()));
        floats.or_else(|| {
            let with_comma = |cell: &str| if cell.contains('.') { None } else { decimal(&cell.replacen(',', ".", 1)) };
            // 1,234 may be a thousand or one and a bit, but 1,5 in the same column settles it.
            let settles = |cell: &str| cell.trim().split_once(',').is_some_and(|(_, fraction)| fraction.len() != 3);
            self.parse::<Float64Array, _>(with_comma).filter(|_| self.cells().any(settles))
        })
    }

    fn as_utc_times(&self) -> Option<Vec<ArrayRef>> {
        let utc = |cell: &str| date_time(cell.strip_suffix('Z').or_else(|| cell.strip_suffix("+00:00"))?);
        let with_zone = |times: &ArrayRef| {
            let times: &TimestampMicrosecondArray = times.as_primitive();
            Arc::new(times.clone().with_timezone_utc()) as ArrayRef
        };
        Some(self.parse::<TimestampMicrosecondArray, _>(utc)?.iter().map(with_zone).collect())
    }

    /// Stops at the first cell that `parse` rejects.
    fn parse<A, T>(&self, parse: impl Fn(&str) -> Option<T>) -> Option<Vec<ArrayRef>>
    where
        A: Array + From<Vec<Option<T>>> + 'static,
    {
        let parse_cell = |cell: Option<&str>| match cell.map(str::trim) {
            None | Some("") => Some(None),
            Some(text) => parse(text).map(Some),
        };
        let parse_batch = |cells: &StringArray| cells.iter().map(parse_cell).collect::<Option<Vec<_>>>();
        self.0.iter().map(|cells| Some(Arc::new(A::from(parse_batch(cells)?)) as _)).collect()
    }
}

fn integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| text != "-0" && starts_like_a_number(text))
}

/// Data frames write an integer column that has gaps as `1.0`, `2.0`.
pub(in crate::tables) fn integer_endpoint(text: &str) -> Option<i64> {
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

fn boolean(text: &str) -> Option<bool> {
    [true, false].into_iter().find(|&value| text.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

fn date(text: &str) -> Option<i32> {
    iso_date(text).map(Date32Type::from_naive_date)
}

fn iso_date(text: &str) -> Option<NaiveDate> {
    text.parse().ok().filter(|_| matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]))
}

/// Microseconds since 1970. A finer time is rejected, not rounded.
fn date_time(text: &str) -> Option<i64> {
    let (date, time) = text.split_once(['T', ' '])?;
    let moment = NaiveDateTime::new(iso_date(date)?, time.parse().ok()?).and_utc();
    moment.timestamp_subsec_nanos().is_multiple_of(1000).then(|| moment.timestamp_micros())
}
