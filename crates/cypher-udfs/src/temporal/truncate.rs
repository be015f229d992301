//! `date.truncate` and its four siblings.

use super::calendar::Day;
use super::construct::{Fields, Kind};
use super::instants::Parts;
use super::{DateTime, LocalTime, NANOS_PER_DAY, NANOS_PER_SECOND, Result};
use crate::{CypherError, Value};

/// The start of the `unit` that `input` falls in, with the components of `overrides` then set.
pub(super) fn truncate(
    kind: Kind,
    unit: &str,
    input: Parts,
    overrides: Option<&Value>,
    now: DateTime,
) -> Result<Value> {
    let mut fields = match overrides {
        None => Fields::default(),
        Some(Value::Map(map)) => match Fields::read(map, kind)? {
            Some(fields) => fields,
            None => return Ok(Value::Null),
        },
        Some(other) => {
            return Err(CypherError::wrong_type(format!(
                "the components to set must be a Map, not a {}",
                other.type_name()
            )));
        }
    };
    if fields.base.day.is_some() || fields.base.time.is_some() {
        return Err(CypherError::wrong_value("only single components can be set after truncating"));
    }
    let unit = unit.to_ascii_lowercase();
    let truncated = Truncation::new(kind, &unit).apply(input)?;
    let time = truncated.time.map_or(0, |time| time.0);
    // Smaller units that are set then count within what was kept of the second.
    if matches!(unit.as_str(), "millisecond" | "microsecond") {
        fields.millisecond.get_or_insert(time / 1_000_000 % 1000);
    }
    if unit == "microsecond" {
        fields.microsecond.get_or_insert(time / 1000 % 1000);
    }
    // A new zone replaces the old one; the clock is not moved.
    let zone = input.zone.filter(|_| fields.timezone.is_none());
    fields.base = Parts { zone, ..truncated };
    fields.build(kind, now)
}

/// A unit to truncate to, for a result of one kind.
pub(super) struct Truncation<'a> {
    kind: Kind,
    name: &'a str,
    nanos: Option<i64>,
    first_day: Option<fn(Day) -> Result<Day>>,
}

impl<'a> Truncation<'a> {
    /// `name` is in lower case.
    pub fn new(kind: Kind, name: &'a str) -> Self {
        let nanos = nanos_in(name).filter(|size| kind != Kind::Date || *size == NANOS_PER_DAY);
        Self { kind, name, nanos, first_day: first_day(name).filter(|_| kind.has_day()) }
    }

    #[inline]
    pub fn apply(&self, input: Parts) -> Result<Parts> {
        let Self { kind, name, .. } = *self;
        if (kind.has_day() && input.day.is_none()) || (!kind.has_day() && input.time.is_none()) {
            let missing = if kind.has_day() { "date" } else { "time" };
            let message = format!("cannot truncate a value without a {missing} to a {}", kind.ty());
            return Err(CypherError::wrong_type(message));
        }
        let (day, time) = match (self.nanos, self.first_day) {
            (Some(size), _) => (input.day, input.time.map_or(0, |time| time.0 - time.0 % size)),
            (None, Some(first_day)) => (input.day.map(first_day).transpose()?, 0),
            _ => return Err(CypherError::wrong_value(format!("cannot truncate a {} to the unit '{name}'", kind.ty()))),
        };
        Ok(Parts { day, time: Some(LocalTime(time)), zone: input.zone })
    }
}

fn nanos_in(unit: &str) -> Option<i64> {
    Some(match unit {
        "day" => NANOS_PER_DAY,
        "hour" => 3600 * NANOS_PER_SECOND,
        "minute" => 60 * NANOS_PER_SECOND,
        "second" => NANOS_PER_SECOND,
        "millisecond" => 1_000_000,
        "microsecond" => 1_000,
        _ => return None,
    })
}

fn first_day(unit: &str) -> Option<fn(Day) -> Result<Day>> {
    fn of_years<const YEARS: i64>(day: Day) -> Result<Day> {
        let year = day.year_month_day().0;
        Day::from_month(year - year.rem_euclid(YEARS), 1, 1)
    }
    Some(match unit {
        "millennium" => of_years::<1000>,
        "century" => of_years::<100>,
        "decade" => of_years::<10>,
        "year" => of_years::<1>,
        "weekyear" => |day| Day::from_week(day.week().0, 1, 1),
        "quarter" => |day| day.plus_days(1 - day.day_of_quarter()),
        "month" => |day| day.plus_days(1 - day.year_month_day().2),
        "week" => |day| day.plus_days(1 - day.weekday()),
        _ => return None,
    })
}
