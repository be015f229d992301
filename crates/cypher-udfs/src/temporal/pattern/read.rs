//! The instant that the text of a pattern names.

use std::time::SystemTime;

use chrono::{Datelike, NaiveTime, Utc};

use super::{Dialect, MONTHS, Pattern, Token, WEEKDAYS, zone_named};
use crate::CypherError;
use crate::error::Result;
use crate::temporal::calendar::Day;
use crate::temporal::zone::Zone;
use crate::temporal::{DateTime, LocalDateTime, LocalTime};

/// The abbreviations that name one offset, in hours, wherever Java reads them.
const ZONE_ABBREVIATIONS: [(&str, i64); 11] = [
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("CET", 1),
    ("CEST", 2),
    ("JST", 9),
];

/// What has been read. The rest is that of 1970-01-01T00:00.
#[derive(Default)]
struct Fields {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    ordinal_day: Option<i64>,
    hour: i64,
    is_on_twelve_hour_clock: bool,
    is_afternoon: bool,
    minute: i64,
    second: i64,
    nanos: i64,
    zone: Option<Zone>,
}

impl Pattern<'_> {
    /// `zone` counts unless the text has its own. An empty text names no instant.
    pub fn parse(&self, text: &str, zone: &str) -> Result<Option<DateTime>> {
        if text.is_empty() {
            return Ok(None);
        }
        let misfit = || CypherError::wrong_value(format!("'{text}' does not fit the date pattern '{}'", self.text));
        let (mut fields, mut rest) = (Fields::default(), text);
        for (position, token) in self.tokens.iter().enumerate() {
            rest = match *token {
                Token::Literal(literal) => rest.strip_prefix(literal),
                Token::Field(letter, _) if !"yuMLdDEaHkKhmsSZXxzV".contains(letter) => return Err(self.refuses(letter)),
                Token::Field(letter, count) if is_number(*token) => {
                    // Only its width ends a number that another follows at once.
                    let abuts = self.tokens.get(position + 1).is_some_and(|next| is_number(*next));
                    self.read_number(letter, count, abuts, rest.trim_start_matches(' '), &mut fields)
                }
                Token::Field(letter, _) => read_word(letter, rest.trim_start_matches(' '), &mut fields),
            }
            .ok_or_else(misfit)?;
        }
        if !rest.is_empty() && self.dialect == Dialect::DateTimeFormatter {
            return Err(misfit());
        }
        let local = LocalDateTime::of(fields.day()?, fields.time().ok_or_else(misfit)?);
        let zone = fields.zone.map_or_else(|| zone_named(zone), Ok)?;
        // Of an hour that repeats, SimpleDateFormat takes the second occurrence.
        let first = DateTime::of(local, zone);
        let second = DateTime::at(LocalDateTime { seconds: first.seconds + 3600, ..local }, zone);
        Ok(Some(if second.local() == local && self.dialect == Dialect::SimpleDateFormat { second } else { first }))
    }

    /// Gives the text after the number.
    fn read_number<'t>(
        &self,
        letter: char,
        count: usize,
        abuts: bool,
        text: &'t str,
        fields: &mut Fields,
    ) -> Option<&'t str> {
        let digits = text.bytes().take(if abuts { count } else { usize::MAX }).take_while(u8::is_ascii_digit).count();
        let number = i64::from(text[..digits].parse::<u32>().ok()?);
        match (letter, self.dialect) {
            ('u', Dialect::SimpleDateFormat) => {}
            ('y' | 'u', _) if count <= 2 && digits == 2 => fields.year = Some(self.full_year(number)),
            ('y' | 'u', _) => fields.year = Some(number),
            ('M' | 'L', _) => fields.month = Some(number),
            ('d', _) => fields.day = Some(number),
            ('D', _) => fields.ordinal_day = Some(number),
            ('H', _) => fields.hour = number,
            ('k', _) => fields.hour = if number == 24 { 0 } else { number },
            ('h' | 'K', _) => {
                (fields.hour, fields.is_on_twelve_hour_clock) = (if number == 12 { 0 } else { number }, true)
            }
            ('m', _) => fields.minute = number,
            ('s', _) => fields.second = number,
            (_, Dialect::SimpleDateFormat) => fields.nanos = Some(number).filter(|millis| *millis < 1000)? * 1_000_000,
            _ => fields.nanos = number * 10_i64.pow(9_usize.checked_sub(digits)? as u32),
        }
        Some(&text[digits..])
    }

    /// SimpleDateFormat puts a year of two digits between 80 years ago and 20 years ahead.
    fn full_year(&self, digits: i64) -> i64 {
        let earliest = match self.dialect {
            Dialect::SimpleDateFormat => i64::from(chrono::DateTime::<Utc>::from(SystemTime::now()).year()) - 79,
            Dialect::DateTimeFormatter => 2000,
        };
        earliest + (digits - earliest).rem_euclid(100)
    }
}

fn is_number(token: Token) -> bool {
    match token {
        Token::Field('M' | 'L', count) => count < 3,
        Token::Field(letter, _) => "yudDHkKhmsS".contains(letter),
        Token::Literal(_) => false,
    }
}

/// Reads a name or a zone, and gives the text after it.
fn read_word<'t>(letter: char, text: &'t str, fields: &mut Fields) -> Option<&'t str> {
    let after = |word: &str| text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
    let one_of = |names: &[&str]| {
        let whole_or_short = |name: &str| after(name).or_else(|| after(name.get(..3)?));
        names.iter().zip(1_i64..).find_map(|(name, number)| Some((number, whole_or_short(name)?.1)))
    };
    match letter {
        'M' | 'L' => one_of(&MONTHS).inspect(|(month, _)| fields.month = Some(*month)).map(|(_, rest)| rest),
        'E' => one_of(&WEEKDAYS).map(|(_, rest)| rest),
        'a' => one_of(&["AM", "PM"]).inspect(|(half, _)| fields.is_afternoon = *half == 2).map(|(_, rest)| rest),
        _ => {
            let is_in_name = |c: char| c.is_ascii_alphanumeric() || "/_:+-".contains(c);
            let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
            let hours = ZONE_ABBREVIATIONS.into_iter().find(|(known, _)| *known == name).map(|(_, hours)| hours);
            fields.zone = Some(hours.map_or_else(|| zone_named(name), |hours| Zone::fixed(hours * 3600)).ok()?);
            (!name.is_empty()).then_some(rest)
        }
    }
}

impl Fields {
    fn day(&self) -> Result<Day> {
        let year = self.year.unwrap_or(1970);
        match self.ordinal_day {
            Some(_) if self.month.is_some() => {
                Err(CypherError::wrong_value("`D` is the day of the year; for the day of a month, write `dd`"))
            }
            Some(day) => Day::from_ordinal(year, day),
            None => Day::from_month(year, self.month.unwrap_or(1), self.day.unwrap_or(1)),
        }
    }

    fn time(&self) -> Option<LocalTime> {
        let hour = self.hour + if self.is_on_twelve_hour_clock && self.is_afternoon { 12 } else { 0 };
        let [hour, minute, second, nanos] = [hour, self.minute, self.second, self.nanos].map(|n| u32::try_from(n).ok());
        NaiveTime::from_hms_nano_opt(hour?, minute?, second?, nanos?).map(LocalTime::from)
    }
}
