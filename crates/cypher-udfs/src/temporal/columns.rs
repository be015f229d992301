//! Converts between Arrow's own temporal types and the layouts of Cypher's.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, PrimitiveArray, StringArray, StructArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date64Type, Int64Type, IntervalDayTimeType, IntervalMonthDayNano,
    IntervalMonthDayNanoType, IntervalUnit, IntervalYearMonthType, TimeUnit, TimestampNanosecondType,
};

use super::calendar::Day;
use super::component::{in_units, try_integers};
use super::kernel::collect;
use super::zone::Zone;
use super::{
    Date, DateTime, Duration, Layout, LocalDateTime, LocalTime, NANOS_PER_SECOND, Result, SECONDS_PER_DAY, Time,
};
use crate::{CypherError, Type};

/// The Cypher type of a column, if it is temporal.
pub(crate) fn column_type(data_type: &DataType) -> Option<Type> {
    Some(match data_type {
        DataType::Date32 | DataType::Date64 => Type::Date,
        DataType::Time32(_) | DataType::Time64(_) => Type::LocalTime,
        DataType::Timestamp(_, None) => Type::LocalDateTime,
        DataType::Timestamp(_, Some(_)) => Type::DateTime,
        DataType::Duration(_) | DataType::Interval(_) => Type::Duration,
        DataType::Struct(_) => {
            let own_layouts = [Type::Time, Type::LocalDateTime, Type::DateTime, Type::Duration];
            return own_layouts.into_iter().find(|ty| ty.data_type() == *data_type);
        }
        _ => return None,
    })
}

/// The same values in the layout of their [`column_type`].
pub(crate) fn import(array: &ArrayRef) -> Result<ArrayRef> {
    let cast = |to: &DataType| cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() });
    match array.data_type() {
        DataType::Date32 => Ok(array.clone()),
        DataType::Date64 => convert(array.as_primitive::<Date64Type>(), |millis| {
            Date::of(Day(millis.div_euclid(SECONDS_PER_DAY * 1000)))
        }),
        DataType::Time32(_) | DataType::Time64(_) => Ok(cast(&LocalTime::data_type())?),
        DataType::Timestamp(unit, zone) => {
            let ticks = cast(&DataType::Int64)?;
            let local = |ticks: i64| {
                let (seconds, nanos) = split(ticks, *unit);
                LocalDateTime::from_epoch(seconds, nanos)
            };
            let zone = match zone.as_deref() {
                None => None,
                Some("utc") => Some(Zone::UTC),
                Some(name) => Some(name.parse::<Zone>()?.or_utc()),
            };
            if *unit != TimeUnit::Second && zone.is_none_or(|zone| zone.region().is_none()) {
                return Ok(from_ticks(ticks.as_primitive(), *unit, zone));
            }
            let Some(zone) = zone else { return convert(ticks.as_primitive::<Int64Type>(), local) };
            convert(ticks.as_primitive::<Int64Type>(), |ticks| Ok(DateTime::at(local(ticks)?, zone)))
        }
        DataType::Duration(unit) => convert(cast(&DataType::Int64)?.as_primitive::<Int64Type>(), |ticks| {
            let (seconds, nanos) = split(ticks, *unit);
            Duration::new(0, 0, seconds, nanos)
        }),
        DataType::Interval(IntervalUnit::YearMonth) => {
            convert(array.as_primitive::<IntervalYearMonthType>(), |months| Duration::new(months.into(), 0, 0, 0))
        }
        DataType::Interval(IntervalUnit::DayTime) => convert(array.as_primitive::<IntervalDayTimeType>(), |span| {
            Duration::new(0, span.days.into(), 0, i64::from(span.milliseconds) * 1_000_000)
        }),
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            convert(array.as_primitive::<IntervalMonthDayNanoType>(), |span| {
                Duration::new(span.months.into(), span.days.into(), 0, span.nanoseconds)
            })
        }
        other => Err(CypherError::internal(format!("{other} is not a temporal type"))),
    }
}

/// Datetimes at a fixed offset, or local ones. Every count of a unit below a second is in range.
pub(super) fn from_ticks(ticks: &Int64Array, unit: TimeUnit, zone: Option<Zone>) -> ArrayRef {
    // With a constant divisor, the compiler multiplies instead.
    fn parts<const PER_SECOND: i64>(ticks: &Int64Array) -> Vec<ArrayRef> {
        let seconds = ticks.unary::<_, Int64Type>(|ticks| ticks.div_euclid(PER_SECOND));
        let nanos = ticks.unary::<_, Int64Type>(|ticks| ticks.rem_euclid(PER_SECOND) * (NANOS_PER_SECOND / PER_SECOND));
        vec![Arc::new(seconds), Arc::new(nanos)]
    }
    let mut columns = match unit {
        TimeUnit::Second => parts::<1>(ticks),
        TimeUnit::Millisecond => parts::<1000>(ticks),
        TimeUnit::Microsecond => parts::<1_000_000>(ticks),
        TimeUnit::Nanosecond => parts::<NANOS_PER_SECOND>(ticks),
    };
    columns.extend(zone.map(|zone| Arc::new(ticks.unary::<_, Int64Type>(|_| zone.into())) as ArrayRef));
    let DataType::Struct(fields) = zone.map_or_else(LocalDateTime::data_type, |_| DateTime::data_type()) else {
        unreachable!("both layouts are structs")
    };
    Arc::new(StructArray::new(fields, columns, ticks.nulls().cloned()))
}

/// Seconds and nanoseconds.
#[inline]
fn split(ticks: i64, unit: TimeUnit) -> (i64, i64) {
    match unit {
        TimeUnit::Second => (ticks, 0),
        TimeUnit::Millisecond => (ticks / 1000, ticks % 1000 * 1_000_000),
        TimeUnit::Microsecond => (ticks / 1_000_000, ticks % 1_000_000 * 1000),
        TimeUnit::Nanosecond => (0, ticks),
    }
}

pub(super) fn convert<A: ArrowPrimitiveType, T: Layout>(
    array: &PrimitiveArray<A>,
    make: impl Fn(A::Native) -> Result<T>,
) -> Result<ArrayRef> {
    collect(array.len(), |row| array.is_valid(row).then(|| make(array.value(row))).transpose())
}

/// The type that [`export`] gives, if `ty` is temporal. Arrow has no time with an offset, and Parquet no interval
/// with nanoseconds, so those two become text.
pub(crate) fn export_type(ty: &Type) -> Option<DataType> {
    Some(match ty {
        Type::Date | Type::LocalTime => ty.data_type(),
        Type::LocalDateTime => DataType::Timestamp(TimeUnit::Nanosecond, None),
        Type::DateTime => DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into())),
        Type::Time | Type::Duration => DataType::Utf8,
        _ => return None,
    })
}

/// The same values in a type that every Arrow reader knows. A `DateTime` keeps its instant but not its zone.
pub(crate) fn export(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    match ty {
        Type::LocalDateTime => Ok(Arc::new(timestamps(array, |local: LocalDateTime| local)?)),
        Type::DateTime => Ok(Arc::new(timestamps(array, DateTime::utc)?.with_timezone("UTC"))),
        Type::Time => texts::<Time>(array),
        Type::Duration => texts::<Duration>(array),
        _ => Ok(array.clone()),
    }
}

/// Durations as SQL's intervals, which hold fewer months, days and seconds.
pub(crate) fn intervals(array: &ArrayRef) -> Result<ArrayRef> {
    let interval = |duration: Duration| {
        let [months, days, nanos] = duration.wide();
        let parts =
            || Some(IntervalMonthDayNano::new(months.try_into().ok()?, days.try_into().ok()?, nanos.try_into().ok()?));
        parts().ok_or_else(|| CypherError::out_of_range(format!("{duration} is too long for an interval")))
    };
    let durations = Duration::reader(array)?;
    let intervals = (0..array.len()).map(|row| durations(row).map(interval).transpose());
    Ok(Arc::new(intervals.collect::<Result<PrimitiveArray<IntervalMonthDayNanoType>>>()?))
}

fn timestamps<T: Layout + Display>(
    array: &dyn Array,
    since_epoch: impl Fn(T) -> LocalDateTime,
) -> Result<PrimitiveArray<TimestampNanosecondType>> {
    let nanos = try_integers(array, |value: T| {
        let LocalDateTime { seconds, nanos } = since_epoch(value);
        in_units(seconds, nanos, NANOS_PER_SECOND).ok_or_else(|| {
            CypherError::out_of_range(format!(
                "{value} is outside the years 1678 to 2261 that an Arrow timestamp holds; return its toString() instead"
            ))
        })
    })?;
    Ok(nanos.reinterpret_cast())
}

fn texts<T: Layout + Display>(array: &dyn Array) -> Result<ArrayRef> {
    let value = T::reader(array)?;
    Ok(Arc::new((0..array.len()).map(|row| value(row).map(|value| value.to_string())).collect::<StringArray>()))
}
