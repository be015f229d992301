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
    if (kind.has_day() && input.day.is_none()) || (!kind.has_day() && input.time.is_none()) {
        let missing = if kind.has_day() { "date" } else { "time" };
        return Err(CypherError::wrong_type(format!("cannot truncate a value without a {missing} to a {}", kind.ty())));
    }
    let unknown = || CypherError::wrong_value(format!("cannot truncate a {} to the unit '{unit}'", kind.ty()));
    let unit = unit.to_ascii_lowercase();
    let (day, time) = match (nanos_in(&unit), input.day) {
        (Some(size), _) if kind == Kind::Date && size < NANOS_PER_DAY => return Err(unknown()),
        (Some(size), day) => (day, input.time.map_or(0, |time| time.0 - time.0 % size)),
        (None, Some(day)) if kind.has_day() => (Some(first_day(&unit, day).ok_or_else(unknown)??), 0),
        (None, _) => return Err(unknown()),
    };
    // Smaller units that are set then count within what was kept of the second.
    if matches!(unit.as_str(), "millisecond" | "microsecond") {
        fields.millisecond.get_or_insert(time / 1_000_000 % 1000);
    }
    if unit == "microsecond" {
        fields.microsecond.get_or_insert(time / 1000 % 1000);
    }
    // A new zone replaces the old one; the clock is not moved.
    let zone = input.zone.filter(|_| fields.timezone.is_none());
    fields.base = Parts { day, time: Some(LocalTime(time)), zone };
    fields.build(kind, now)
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

fn first_day(unit: &str, day: Day) -> Option<Result<Day>> {
    let (year, month, _) = day.year_month_day();
    let years = |size: i64| Day::from_month(year - year.rem_euclid(size), 1, 1);
    Some(match unit {
        "millennium" => years(1000),
        "century" => years(100),
        "decade" => years(10),
        "year" => years(1),
        "weekyear" => Day::from_week(day.week().0, 1, 1),
        "quarter" => Day::from_quarter(year, day.quarter(), 1),
        "month" => Day::from_month(year, month, 1),
        "week" => day.plus_days(1 - day.weekday()),
        _ => return None,
    })
}
