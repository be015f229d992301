//! Java's date patterns, such as `dd MMM yyyy 'at' HH:mm`, with English names.

mod read;
mod write;

use super::construct::from_epoch_millis;
use super::zone::Zone;
use super::{DateTime, Result};
use crate::CypherError;
use crate::budget::Budget;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The names that APOC has for patterns of `DateTimeFormatter`.
const NAMED_PATTERNS: [(&str, &str); 12] = [
    ("date iso_date iso_local_date year_month_day", "yyyy-MM-dd"),
    ("basic_date basic_iso_date", "yyyyMMdd"),
    ("date_time", "yyyy-MM-dd'T'HH:mm:ss.SSSZ"),
    ("basic_date_time", "yyyyMMdd'T'HHmmss.SSSZ"),
    ("date_hour_minute", "yyyy-MM-dd'T'HH:mm"),
    ("date_hour_minute_second", "yyyy-MM-dd'T'HH:mm:ss"),
    ("hour", "HH"),
    ("hour_minute", "HH:mm"),
    ("hour_minute_second", "HH:mm:ss"),
    ("ordinal_date iso_ordinal_date", "yyyy-DDD"),
    ("year", "yyyy"),
    ("year_month", "yyyy-MM"),
];

/// The Java class whose rules hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `S` counts milliseconds, `u` is the day of the week, and text may go on after the pattern.
    SimpleDateFormat,
    /// `S` is a digit of the fraction of a second, and `u` is the year.
    DateTimeFormatter,
}

pub(crate) struct Pattern<'a> {
    text: &'a str,
    dialect: Dialect,
    tokens: Vec<Token<'a>>,
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Literal(&'a str),
    /// A letter, and how often it is repeated.
    Field(char, usize),
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str, dialect: Dialect, budget: &Budget) -> Result<Self> {
        /// Longer patterns are mistakes, and would make a result many times their size.
        const MAX_BYTES: usize = 1000;
        if text.len() > MAX_BYTES {
            return Err(CypherError::too_large(format!("A date pattern has at most {MAX_BYTES} bytes")));
        }
        budget.spend(text.len())?;
        let is_named = |(names, _): &(&str, &str)| names.split(' ').any(|name| name.eq_ignore_ascii_case(text));
        let named = NAMED_PATTERNS.into_iter().filter(|_| dialect == Dialect::DateTimeFormatter).find(is_named);
        let mut pattern = Self { text, dialect, tokens: Vec::new() };
        let (mut rest, mut is_quoted) = (named.map_or(text, |(_, pattern)| pattern), false);
        while let Some(c) = rest.chars().next() {
            let (token, length) = match c {
                '\'' if rest.starts_with("''") => (Some(Token::Literal("'")), 2),
                '\'' => {
                    is_quoted = !is_quoted;
                    (None, 1)
                }
                '[' | ']' if !is_quoted && dialect == Dialect::DateTimeFormatter => return Err(pattern.refuses(c)),
                _ if is_quoted || !c.is_ascii_alphabetic() => {
                    (Some(Token::Literal(&rest[..c.len_utf8()])), c.len_utf8())
                }
                _ => {
                    let count = rest.len() - rest.trim_start_matches(c).len();
                    (Some(Token::Field(c, count)), count)
                }
            };
            pattern.tokens.extend(token);
            rest = &rest[length..];
        }
        if is_quoted {
            return Err(CypherError::wrong_value(format!("The date pattern '{text}' does not close its quote")));
        }
        Ok(pattern)
    }

    /// Whether it has a field with one of these letters.
    pub fn has(&self, letters: &str) -> bool {
        self.tokens.iter().any(|token| matches!(token, Token::Field(letter, _) if letters.contains(*letter)))
    }

    fn refuses(&self, letter: char) -> CypherError {
        let hint = "write fields as in yyyy-MM-dd HH:mm:ss, and put plain letters in single quotes";
        CypherError::wrong_value(format!("`{letter}` cannot be used in the date pattern '{}': {hint}", self.text))
    }
}

/// The instant `millis` after 1970, as seen from the zone of that name.
pub(crate) fn instant(millis: i64, zone: &str) -> Result<DateTime> {
    Ok(DateTime::at(from_epoch_millis(millis)?.utc(), zone_named(zone)?))
}

/// Java also has `GMT+2` and `UTC+02:00`. No name means UTC.
fn zone_named(name: &str) -> Result<Zone> {
    match name.strip_prefix("GMT").or(name.strip_prefix("UTC")).unwrap_or(name) {
        "" => Ok(Zone::UTC),
        offset if offset.starts_with(['+', '-']) && offset.split(':').next().is_some_and(|hours| hours.len() == 2) => {
            format!("{}0{}", &offset[..1], &offset[1..]).parse()
        }
        offset if offset.starts_with(['+', '-']) => offset.parse(),
        _ => name.parse(),
    }
}
