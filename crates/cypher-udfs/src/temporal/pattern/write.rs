//! A temporal value as the text of a pattern.

use super::{Dialect, MONTHS, Pattern, Token, WEEKDAYS};
use crate::error::Result;
use crate::temporal::NANOS_PER_SECOND;
use crate::temporal::calendar::Day;
use crate::temporal::instants::Parts;
use crate::temporal::zone::Zone;
use crate::{CypherError, Value};

impl Pattern<'_> {
    pub fn format(&self, value: &Value) -> Result<String> {
        let not_temporal = || CypherError::wrong_type(format!("A date pattern cannot write {}", value.type_name()));
        let parts = Parts::of(value).ok_or_else(not_temporal)?;
        let mut out = String::new();
        for token in &self.tokens {
            match *token {
                Token::Literal(text) => out += text,
                Token::Field(letter, count) => {
                    let field = match letter {
                        'y' | 'Y' | 'u' | 'Q' | 'M' | 'L' | 'w' | 'd' | 'D' | 'E' => {
                            parts.day.map(|day| self.of_day(day, letter, count))
                        }
                        'a' | 'H' | 'k' | 'K' | 'h' | 'm' | 's' | 'S' => {
                            parts.time.map(|time| self.of_time(time.nanos_of_day(), letter, count))
                        }
                        'Z' | 'X' | 'x' | 'z' | 'V' => parts.zone.map(|zone| self.of_zone(zone, value, letter, count)),
                        _ => return Err(self.refuses(letter)),
                    };
                    let lacking =
                        || format!("A {} has no `{letter}` for the pattern '{}'", value.type_name(), self.text);
                    out += &field.ok_or_else(|| CypherError::wrong_value(lacking()))?;
                }
            }
        }
        Ok(out)
    }

    fn of_day(&self, day: Day, letter: char, count: usize) -> String {
        let (year, month, day_of_month) = day.year_month_day();
        let name = |names: &[&str], number: i64| {
            let name = names[number as usize - 1];
            match count {
                ..=3 => name[..3].to_owned(),
                5 if self.dialect == Dialect::DateTimeFormatter => name[..1].to_owned(),
                _ => name.to_owned(),
            }
        };
        let in_digits = |year: i64| if count == 2 { year.rem_euclid(100) } else { year };
        let number = match letter {
            'M' | 'L' if count >= 3 => return name(&MONTHS, month),
            'E' => return name(&WEEKDAYS, day.weekday()),
            'Q' if count >= 3 => return format!("Q{}", day.quarter()),
            'u' if self.dialect == Dialect::SimpleDateFormat => day.weekday(),
            'y' | 'u' => in_digits(year),
            'Y' => in_digits(day.week().0),
            'Q' => day.quarter(),
            'M' | 'L' => month,
            'w' => day.week().1,
            'D' => day.ordinal(),
            _ => day_of_month,
        };
        format!("{number:0count$}")
    }

    fn of_time(&self, nanos: i64, letter: char, count: usize) -> String {
        let (seconds, fraction) = (nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND);
        let hour = seconds / 3600;
        let number = match letter {
            'a' => return if hour < 12 { "AM" } else { "PM" }.to_owned(),
            'S' if self.dialect == Dialect::DateTimeFormatter => {
                return format!("{:0<count$.count$}", format!("{fraction:09}"));
            }
            'S' => fraction / 1_000_000,
            'H' => hour,
            'k' => (hour + 23) % 24 + 1,
            'K' => hour % 12,
            'h' => (hour + 11) % 12 + 1,
            'm' => seconds / 60 % 60,
            _ => seconds % 60,
        };
        format!("{number:0count$}")
    }

    fn of_zone(&self, zone: Zone, value: &Value, letter: char, count: usize) -> String {
        let (sign, minutes) = (if zone.offset < 0 { '-' } else { '+' }, zone.offset.unsigned_abs() / 60);
        let offset = |separator: &str| format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60);
        let instant = if let Value::DateTime(instant) = value { instant.to_chrono() } else { None };
        match (letter, count, zone.region().zip(instant)) {
            ('V', _, Some((region, _))) => region.name().to_owned(),
            ('z', _, Some((region, instant))) => instant.with_timezone(&region).offset().to_string(),
            ('z', ..) if self.dialect == Dialect::SimpleDateFormat && minutes == 0 => "UTC".to_owned(),
            ('z', ..) if self.dialect == Dialect::SimpleDateFormat => format!("GMT{}", offset(":")),
            ('X' | 'V' | 'z', ..) if minutes == 0 => "Z".to_owned(),
            ('X' | 'x', 1, _) if minutes % 60 == 0 => offset("")[..3].to_owned(),
            ('X' | 'x', 1 | 2 | 4, _) | ('Z', ..=4, _) => offset(""),
            _ => offset(":"),
        }
    }
}
