//! The ways in which a cell may spell a date.

use arrow::datatypes::Date32Type;
use chrono::{Datelike, NaiveDate, NaiveDateTime};

/// A `chrono` format for a date.
#[derive(Clone, Copy)]
pub(super) struct Spelling(&'static str);

impl Spelling {
    /// `%B` takes a month's short name too.
    const FORMATS: [&str; 13] = [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d-%m-%Y",
        "%m-%d-%Y",
        "%d %B %Y",
        "%d-%B-%Y",
        "%d. %B %Y",
        "%B %d, %Y",
        "%B %d %Y",
        "%Y-%B-%d",
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::FORMATS.into_iter().map(Self)
    }

    /// Whether some spelling reads a date at the start of the text.
    pub fn any_fits(text: &str) -> bool {
        Self::all().any(|spelling| spelling.split(text).is_some())
    }

    /// Days since 1970.
    pub fn date(self, text: &str) -> Option<i32> {
        self.split(text).filter(|(_, rest)| rest.is_empty()).map(|(date, _)| Date32Type::from_naive_date(date))
    }

    /// Microseconds since 1970. A finer time is rejected, not rounded.
    pub fn date_time(self, text: &str) -> Option<i64> {
        let (date, rest) = self.split(text)?;
        let moment = NaiveDateTime::new(date, rest.strip_prefix(['T', ' '])?.parse().ok()?).and_utc();
        moment.timestamp_subsec_nanos().is_multiple_of(1000).then(|| moment.timestamp_micros())
    }

    /// The year must have four digits: `1-2-3` is a code, and `24` may be of either century.
    fn split(self, text: &str) -> Option<(NaiveDate, &str)> {
        let (date, rest) = NaiveDate::parse_and_remainder(text, self.0).ok()?;
        let numbers = text[..text.len() - rest.len()].split(|c: char| !c.is_ascii_digit());
        (date.year() >= 0 && numbers.map(str::len).max() == Some(4)).then_some((date, rest))
    }
}
