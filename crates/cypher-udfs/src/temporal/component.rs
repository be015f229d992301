//! `value.year`, `duration.minutesOfHour` and the other components.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray};
use arrow::datatypes::{Date32Type, Int64Type};

use super::calendar::Day;
use super::instants::Parts;
use super::zone::Zone;
use super::{DateTime, Duration, Layout, LocalDateTime, LocalTime, Time};
use super::{NANOS_PER_SECOND, Result, SECONDS_PER_DAY, out_of_range};
use crate::{CypherError, Type, Value};

/// How a component is read, by the part of a value that it comes from.
#[derive(Clone, Copy)]
enum Component {
    Day(fn(Day) -> i64),
    Time(fn(i64) -> i64),
    Offset(fn(i64) -> i64),
    Zone(fn(Zone) -> String),
    /// Units since 1970, with so many in a second.
    Epoch(i64),
    Duration(fn(Duration) -> Option<i64>),
}

impl Component {
    fn of(ty: &Type, name: &str) -> Result<Self> {
        let lower = name.to_ascii_lowercase();
        let component = match (ty, Self::of_instant(&lower)) {
            (Type::Duration, _) => of_duration(&lower).map(Self::Duration),
            (Type::DateTime, component)
            | (Type::Date | Type::LocalDateTime, component @ Some(Self::Day(_)))
            | (Type::LocalTime | Type::Time | Type::LocalDateTime, component @ Some(Self::Time(_)))
            | (Type::Time, component @ Some(Self::Offset(_) | Self::Zone(_))) => component,
            _ => None,
        };
        component.ok_or_else(|| CypherError::wrong_value(format!("a {ty} has no component `{name}`")))
    }

    fn of_instant(name: &str) -> Option<Self> {
        Some(match name {
            "year" => Self::Day(|day| day.year_month_day().0),
            "quarter" => Self::Day(Day::quarter),
            "month" => Self::Day(|day| day.year_month_day().1),
            "week" => Self::Day(|day| day.week().1),
            "weekyear" => Self::Day(|day| day.week().0),
            "day" => Self::Day(|day| day.year_month_day().2),
            "ordinalday" => Self::Day(Day::ordinal),
            "weekday" | "dayofweek" => Self::Day(Day::weekday),
            "dayofquarter" | "quarterday" => Self::Day(Day::day_of_quarter),
            "hour" => Self::Time(|nanos| nanos / NANOS_PER_SECOND / 3600),
            "minute" => Self::Time(|nanos| nanos / NANOS_PER_SECOND / 60 % 60),
            "second" => Self::Time(|nanos| nanos / NANOS_PER_SECOND % 60),
            "millisecond" => Self::Time(|nanos| nanos % NANOS_PER_SECOND / 1_000_000),
            "microsecond" => Self::Time(|nanos| nanos % NANOS_PER_SECOND / 1_000),
            "nanosecond" => Self::Time(|nanos| nanos % NANOS_PER_SECOND),
            "timezone" => {
                Self::Zone(|zone| zone.region().map_or_else(|| zone.to_string(), |region| region.name().into()))
            }
            "offset" => Self::Zone(|zone| zone.without_region().to_string()),
            "offsetminutes" => Self::Offset(|seconds| seconds / 60),
            "offsetseconds" => Self::Offset(|seconds| seconds),
            "epochseconds" => Self::Epoch(1),
            "epochmillis" => Self::Epoch(1000),
            _ => return None,
        })
    }
}

fn of_duration(name: &str) -> Option<fn(Duration) -> Option<i64>> {
    Some(match name {
        "years" => |duration| Some(duration.months / 12),
        "quarters" => |duration| Some(duration.months / 3),
        "months" => |duration| Some(duration.months),
        "weeks" => |duration| Some(duration.days / 7),
        "days" => |duration| Some(duration.days),
        "hours" => |duration| Some(duration.seconds() / 3600),
        "minutes" => |duration| Some(duration.seconds() / 60),
        "seconds" => |duration| Some(duration.seconds()),
        "milliseconds" => |duration| in_units(duration.seconds(), duration.nanos, 1000),
        "microseconds" => |duration| in_units(duration.seconds(), duration.nanos, 1_000_000),
        "nanoseconds" => |duration| in_units(duration.seconds(), duration.nanos, NANOS_PER_SECOND),
        "quartersofyear" => |duration| Some(duration.months / 3 % 4),
        "monthsofquarter" => |duration| Some(duration.months % 3),
        "monthsofyear" => |duration| Some(duration.months % 12),
        "daysofweek" => |duration| Some(duration.days % 7),
        "minutesofhour" => |duration| Some(duration.seconds() / 60 % 60),
        "secondsofminute" => |duration| Some(duration.seconds() % 60),
        "millisecondsofsecond" => |duration| Some(duration.nanos / 1_000_000),
        "microsecondsofsecond" => |duration| Some(duration.nanos / 1_000),
        "nanosecondsofsecond" => |duration| Some(duration.nanos),
        _ => return None,
    })
}

/// `None` on overflow.
pub(super) fn in_units(seconds: i64, nanos: i64, per_second: i64) -> Option<i64> {
    (i128::from(seconds) * i128::from(per_second) + i128::from(nanos * per_second / NANOS_PER_SECOND)).try_into().ok()
}

pub(crate) fn component_type(ty: &Type, name: &str) -> Result<Type> {
    Ok(if matches!(Component::of(ty, name)?, Component::Zone(_)) { Type::String } else { Type::Integer })
}

pub(crate) fn component(value: &Value, name: &str) -> Result<Value> {
    let parts = Parts::of(value).unwrap_or_default();
    let checked = |number: Option<i64>| number.map(Value::Integer).ok_or_else(|| overflow(name));
    Ok(match (Component::of(&Type::of(value), name)?, value) {
        (Component::Day(read), _) => parts.day.map(read).into(),
        (Component::Time(read), _) => parts.time.map(|time| read(time.0)).into(),
        (Component::Offset(read), _) => parts.zone.map(|zone| read(zone.offset.into())).into(),
        (Component::Zone(read), _) => parts.zone.map(read).into(),
        (Component::Epoch(units), Value::DateTime(instant)) => {
            checked(in_units(instant.seconds, instant.nanos, units))?
        }
        (Component::Duration(read), Value::Duration(duration)) => checked(read(*duration))?,
        _ => return Err(CypherError::internal(format!("`{name}` was chosen for the wrong type"))),
    })
}

pub(crate) fn component_array(array: &dyn Array, ty: &Type, name: &str) -> Result<ArrayRef> {
    match (Component::of(ty, name)?, ty) {
        (Component::Duration(read), _) => integers::<Duration>(array, name, read),
        (Component::Epoch(units), _) => integers(array, name, |at: DateTime| in_units(at.seconds, at.nanos, units)),
        (Component::Day(read), Type::Date) => {
            Ok(Arc::new(array.as_primitive::<Date32Type>().unary::<_, Int64Type>(|day| read(Day(day.into())))))
        }
        (Component::Day(read), _) => Ok(Arc::new(local_days(array).unary::<_, Int64Type>(|day| read(Day(day))))),
        (component, Type::LocalTime) => of_parts::<LocalTime>(array, name, component),
        (component, Type::Time) => of_parts::<Time>(array, name, component),
        (component, Type::LocalDateTime) => of_parts::<LocalDateTime>(array, name, component),
        (component, _) => of_parts::<DateTime>(array, name, component),
    }
}

/// The days since 1970 that the calendar shows, for an array of datetimes or local ones.
pub(super) fn local_days(array: &dyn Array) -> Int64Array {
    let parts = array.as_struct().columns();
    let seconds = parts[0].as_primitive::<Int64Type>().values().iter();
    let day = |seconds: i64| seconds.div_euclid(SECONDS_PER_DAY);
    let days: Vec<i64> = match parts.get(2).map(|zones| zones.as_primitive::<Int64Type>().values()) {
        Some(zones) => {
            let local = |(seconds, zone): (&i64, &i64)| seconds.wrapping_add(Zone::from(*zone).offset.into());
            seconds.zip(zones.iter()).map(local).map(day).collect()
        }
        None => seconds.copied().map(day).collect(),
    };
    Int64Array::new(days.into(), array.nulls().cloned())
}

fn of_parts<T: Layout + Into<Parts>>(array: &dyn Array, name: &str, component: Component) -> Result<ArrayRef> {
    match component {
        Component::Time(read) => integers(array, name, |value: T| Some(read(value.into().time?.0))),
        Component::Offset(read) => integers(array, name, |value: T| Some(read(value.into().zone?.offset.into()))),
        Component::Zone(read) => {
            let value = T::reader(array)?;
            Ok(Arc::new((0..array.len()).map(|row| value(row)?.into().zone.map(read)).collect::<StringArray>()))
        }
        _ => Err(CypherError::internal(format!("`{name}` was chosen for the wrong type"))),
    }
}

fn integers<T: Layout>(array: &dyn Array, name: &str, read: impl Fn(T) -> Option<i64>) -> Result<ArrayRef> {
    Ok(Arc::new(try_integers(array, |value| read(value).ok_or_else(|| overflow(name)))?))
}

pub(super) fn try_integers<T: Layout>(array: &dyn Array, read: impl Fn(T) -> Result<i64>) -> Result<Int64Array> {
    let value = T::reader(array)?;
    let mut numbers = Vec::with_capacity(array.len());
    for row in 0..array.len() {
        numbers.push(value(row).map_or(Ok(0), &read)?);
    }
    Ok(Int64Array::new(numbers.into(), array.nulls().cloned()))
}

fn overflow(name: &str) -> CypherError {
    out_of_range(&format!("component `{name}`"))
}
