//! Gives a column of text the type that every one of its cells has.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Date32Array, Float64Array, Int64Array, NullArray, StringArray,
    TimestampMicrosecondArray,
};
use itertools::Itertools;

use super::dates::Spelling;
use crate::memory::Rows;

/// The cells of one column: an array for each batch, and always at least one.
pub(crate) struct TextColumn(Vec<StringArray>);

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
            .or_else(|| self.readings_as_dates().all_equal_value().ok())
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

    /// Explains a text column whose reader probably expects numbers or dates.
    pub fn why_text(&self) -> Option<String> {
        self.why_not_dates().or_else(|| self.why_not_numbers()).map(|cause| format!("is read as text, because {cause}"))
    }

    /// Explains text keys that are mostly integers, as with a row of totals. `007` is plainly a code.
    pub fn why_text_keys(&self) -> Option<String> {
        let odd =
            self.cells().find(|cell| integer(cell).is_none() && !cell.bytes().all(|byte| byte.is_ascii_digit()))?;
        self.mostly(|cell| integer_endpoint(cell).is_some())
            .then(|| format!("is read as text, because {odd:?} is not a plain integer"))
    }

    fn mostly(&self, fits: impl Fn(&str) -> bool) -> bool {
        let sample: Vec<_> = self.cells().take(1000).collect();
        sample.iter().filter(|cell| fits(cell.trim())).count() * 2 > sample.len()
    }

    fn why_not_dates(&self) -> Option<String> {
        if !self.mostly(Spelling::any_fits) {
            return None;
        }
        let first = self.cells().next()?;
        if self.readings_as_dates().next().is_some() {
            return Some(format!("{first:?} may have the day or the month first; write dates like 2024-01-31"));
        }
        // The spelling that gets furthest is the one that was meant.
        let misfit = |fits: &dyn Fn(&str) -> bool| self.cells().find_position(|cell| !fits(cell.trim()));
        let misfits = Spelling::all().flat_map(|spelling| {
            [
                misfit(&|cell| spelling.date(cell).is_some()),
                misfit(&|cell| spelling.date_time(cell).is_some()),
                misfit(&|cell| utc_time(spelling, cell).is_some()),
            ]
        });
        Some(match misfits.flatten().max()? {
            (0, odd) => format!("{odd:?} is not a date or time such as 2024-01-31 or 2024-01-31T13:05:00Z"),
            (_, odd) => format!("{odd:?} is not a date or time written like {first:?}"),
        })
    }

    fn why_not_numbers(&self) -> Option<String> {
        let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok_and(f64::is_finite);
        let is_written_number =
            |cell: &str| is_number(&cell.replace([',', '.', ' ', '\u{a0}', '$', '€', '£', '%'], ""));
        let odd = self.cells().find(|cell| !is_number(cell))?;
        self.mostly(is_written_number).then(|| format!("{odd:?} is not a plain number"))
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

    /// One for each spelling that fits every cell.
    fn readings_as_dates(&self) -> impl Iterator<Item = Vec<ArrayRef>> {
        Spelling::all().filter_map(|spelling| {
            (self.parse::<Date32Array, _>(|cell| spelling.date(cell)))
                .or_else(|| self.parse::<TimestampMicrosecondArray, _>(|cell| spelling.date_time(cell)))
                .or_else(|| self.as_utc_times(spelling))
        })
    }

    fn as_utc_times(&self, spelling: Spelling) -> Option<Vec<ArrayRef>> {
        let utc = |cell: &str| utc_time(spelling, cell);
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

fn utc_time(spelling: Spelling, text: &str) -> Option<i64> {
    spelling.date_time(text.strip_suffix('Z').or_else(|| text.strip_suffix("+00:00"))?)
}

fn boolean(text: &str) -> Option<bool> {
    [true, false].into_iter().find(|&value| text.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}
