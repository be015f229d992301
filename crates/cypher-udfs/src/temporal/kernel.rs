//! Temporal functions over whole arrays.

use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{Date32Type, Int64Type, TimeUnit};

use super::arithmetic::plus;
use super::between::between;
use super::calendar::Day;
use super::columns::{convert, from_ticks};
use super::component::local_days;
use super::construct::{Kind, from_epoch, unit_named};
use super::duration::Amounts;
use super::function::Action;
use super::instants::Parts;
use super::truncate::Truncation;
use super::zone::Zone;
use super::{Date, DateTime, Duration, Layout, LocalDateTime, LocalTime, Result, Time};
use crate::kernel::structs::member;
use crate::kernel::{Column, Input};
use crate::{CypherError, Function, Type, Value};

/// `None` if these types have no kernel. A failure tells only that the definition fails too, not how.
pub(super) fn run(action: Action, args: &[Column], types: &[Type], rows: usize) -> Result<Option<ArrayRef>> {
    let array = || &args[0].array;
    Ok(Some(match (action, types) {
        _ if types.iter().any(Type::is_open) => return Ok(None),
        (Action::Construct(kind), [ty]) if *ty == kind.ty() => array().clone(),
        (Action::Duration, [Type::Duration]) => array().clone(),
        (Action::FromEpochMillis, _) => from_ticks(array().as_primitive(), TimeUnit::Millisecond, Some(Zone::UTC)),
        (Action::Construct(Kind::Date), [Type::DateTime | Type::LocalDateTime]) => {
            Arc::new(local_days(array()).try_unary::<_, Date32Type, _>(|day| Date::of(Day(day)).map(Date::epoch_days))?)
        }
        (Action::Construct(kind), [Type::String]) => match kind {
            Kind::Date => parse::<Date>(array()),
            Kind::LocalTime => parse::<LocalTime>(array()),
            Kind::Time => parse::<Time>(array()),
            Kind::LocalDateTime => parse::<LocalDateTime>(array()),
            Kind::DateTime => parse::<DateTime>(array()),
        }?,
        (Action::Duration, [Type::String]) => parse::<Duration>(array())?,
        (Action::Construct(_) | Action::Duration, [Type::Map(entries)]) => {
            return from_integers(action, array(), entries);
        }
        (Action::Construct(kind), [ty]) if *ty != Type::Duration => {
            let parts = parts_of(&args[0], ty)?;
            assemble(kind, rows, |row| Ok(parts(row)))?
        }
        (Action::Truncate(kind), [_, ty]) if args[0].constant && args[0].is_valid(0) => {
            let unit = args[0].texts()(0).to_ascii_lowercase();
            let (truncation, parts) = (Truncation::new(kind, &unit), parts_of(&args[1], ty)?);
            assemble(kind, rows, |row| parts(row).map(|parts| truncation.apply(parts)).transpose())?
        }
        (Action::Between(measure), [from, to]) => {
            let (from, to) = (parts_of(&args[0], from)?, parts_of(&args[1], to)?);
            collect(rows, |row| from(row).zip(to(row)).map(|(from, to)| between(measure, from, to)).transpose())?
        }
        _ => return Ok(None),
    }))
}

/// The maps of components that are common on whole columns.
fn from_integers(action: Action, maps: &ArrayRef, entries: &[(String, Type)]) -> Result<Option<ArrayRef>> {
    if entries.iter().any(|(_, ty)| *ty != Type::Integer) {
        return Ok(None);
    }
    let columns = (0..entries.len()).map(|at| Ok(member(maps.as_struct(), at)?.as_primitive().clone()));
    let columns: Vec<Int64Array> = columns.collect::<Result<_>>()?;
    let keys: Vec<String> = entries.iter().map(|(key, _)| key.to_ascii_lowercase()).collect();
    let is_valid = |row| columns.iter().all(|column| column.is_valid(row));
    Ok(Some(match (action, &keys.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        (Action::Construct(Kind::DateTime), ["epochmillis"]) => {
            from_ticks(&columns[0], TimeUnit::Millisecond, Some(Zone::UTC))
        }
        (Action::Construct(Kind::DateTime), ["epochseconds"]) => {
            convert::<Int64Type, _>(&columns[0], |seconds| from_epoch(seconds, 0))?
        }
        (Action::Construct(kind), keys @ (["day", "month", "year"] | ["month", "year"])) if kind.has_day() => {
            let (year, month) = (&columns[keys.len() - 1], &columns[keys.len() - 2]);
            assemble(kind, maps.len(), |row| {
                let day = if keys.len() == 3 { columns[0].value(row) } else { 1 };
                let day = is_valid(row).then(|| Day::from_month(year.value(row), month.value(row), day)).transpose()?;
                Ok(day.map(|day| Parts { day: Some(day), ..Parts::default() }))
            })?
        }
        (Action::Duration, keys) => {
            let units = keys.iter().map(|key| unit_named(key)).collect::<Result<Vec<_>>>()?;
            collect(maps.len(), |row| {
                let mut sum = Amounts::default();
                units.iter().zip(&columns).for_each(|(unit, column)| sum.add(*unit, column.value(row)));
                is_valid(row).then(|| sum.finish()).transpose()
            })?
        }
        _ => return Ok(None),
    }))
}

/// `value + duration` or `value - duration`.
pub(crate) fn moved(input: &Input) -> Result<ArrayRef> {
    macro_rules! of_type {
        ($name:ident) => {{
            let (left, right) = (&input.args[0], &input.args[1]);
            let (values, durations) = ($name::reader(&left.array)?, Duration::reader(&right.array)?);
            let subtracts = *input.function() == Function::Subtract;
            collect(input.rows, |row| {
                let Some((value, by)) = values(left.at(row)).zip(durations(right.at(row))) else { return Ok(None) };
                let moved = plus(&Value::$name(value), if subtracts { by.negated()? } else { by })?;
                Ok(if let Some(Value::$name(moved)) = moved { Some(moved) } else { None })
            })
        }};
    }
    match input.ty(0) {
        Type::Date => of_type!(Date),
        Type::LocalTime => of_type!(LocalTime),
        Type::Time => of_type!(Time),
        Type::LocalDateTime => of_type!(LocalDateTime),
        Type::DateTime => of_type!(DateTime),
        _ => of_type!(Duration),
    }
}

fn parse<T: Layout + FromStr<Err = CypherError>>(texts: &ArrayRef) -> Result<ArrayRef> {
    let texts = texts.as_string::<i32>();
    collect(texts.len(), |row| texts.is_valid(row).then(|| texts.value(row).parse::<T>()).transpose())
}

type PartsReader<'a> = Box<dyn Fn(usize) -> Option<Parts> + 'a>;

fn parts_of<'a>(column: &'a Column, ty: &Type) -> Result<PartsReader<'a>> {
    fn of<'a, T: Layout + Into<Parts> + 'static>(column: &'a Column) -> Result<PartsReader<'a>> {
        let values = T::reader(&column.array)?;
        Ok(Box::new(move |row| values(column.at(row)).map(Into::into)))
    }
    match ty {
        Type::Date => of::<Date>(column),
        Type::LocalTime => of::<LocalTime>(column),
        Type::Time => of::<Time>(column),
        Type::LocalDateTime => of::<LocalDateTime>(column),
        _ => of::<DateTime>(column),
    }
}

/// Values of `kind` from their parts. Without a time of day it is midnight, and without a zone UTC.
fn assemble(kind: Kind, rows: usize, parts: impl Fn(usize) -> Result<Option<Parts>>) -> Result<ArrayRef> {
    let lacking = || CypherError::wrong_type(format!("cannot make a {} from these parts", kind.ty()));
    let (day, time) = (|parts: Parts| parts.day.ok_or_else(lacking), |parts: Parts| parts.time.ok_or_else(lacking));
    let local = |parts: Parts| day(parts).map(|day| LocalDateTime::of(day, parts.time.unwrap_or(LocalTime::MIDNIGHT)));
    let zone = |parts: Parts| parts.zone.unwrap_or(Zone::UTC);
    macro_rules! each {
        ($make:expr) => {
            collect(rows, |row| parts(row)?.map($make).transpose())
        };
    }
    match kind {
        Kind::Date => each!(|parts| Date::of(day(parts)?)),
        Kind::LocalTime => each!(time),
        Kind::Time => each!(|parts| Ok(Time::of(time(parts)?, zone(parts)))),
        Kind::LocalDateTime => each!(local),
        Kind::DateTime => each!(|parts| Ok(DateTime::of(local(parts)?, zone(parts)))),
    }
}

pub(super) fn collect<T: Layout>(rows: usize, make: impl Fn(usize) -> Result<Option<T>>) -> Result<ArrayRef> {
    let mut failure = None;
    let array = T::to_array((0..rows).map(|row| {
        make(row).unwrap_or_else(|error| {
            failure.get_or_insert(error);
            None
        })
    }));
    failure.map_or(Ok(array), Err)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use serde_json::json;

    use super::super::TemporalFunction;
    use super::*;
    use crate::value::array_to_values;
    use crate::values_to_array;

    fn samples() -> Vec<Vec<Value>> {
        fn parsed<T: FromStr<Err = CypherError> + Into<Value>>(texts: &[&str]) -> Vec<Value> {
            texts.iter().map(|text| text.parse::<T>().unwrap().into()).collect()
        }
        let instants = [
            "1969-12-31T23:59:59.999Z",
            "2024-02-29T23:30:00.123456789-05:00",
            "2021-10-31T02:30+01:00[Europe/Oslo]",
            "2150-03-29T12:00[Europe/Oslo]",
        ];
        let lists = json!([
            ["2020-02-29", "12:30", "2020-01-01T01:02:03Z", "P1DT2H", "Year", "quarter", "month", "week", "day", "hour",
             "weekYear", "millisecond", "microsecond"],
            [0, -1, 1_700_000_000_123_i64, i64::MIN],
            [{"epochMillis": -1}, {"epochMillis": i64::MAX}, {"epochMillis": null}],
            [{"epochSeconds": 86_400}, {"epochSeconds": i64::MAX}],
            [{"year": 2024, "month": 2, "day": 29}, {"year": 2023, "month": 2, "day": 29}, {"year": 1, "month": null, "day": 1}],
            [{"year": -4, "month": 12}, {"year": 2000, "month": 13}],
            [{"days": 3, "hours": -30}, {"days": null, "hours": 1}],
        ]);
        let Value::List(lists) = Value::from_json(&lists).unwrap() else { unreachable!() };
        let mut samples =
            lists.into_iter().map(|list| if let Value::List(items) = list { items } else { vec![] }).collect_vec();
        samples.extend([
            parsed::<Date>(&["1969-12-31", "2024-02-29", "-0001-01-01"]),
            parsed::<LocalTime>(&["00:00", "23:59:59.999999999"]),
            parsed::<Time>(&["01:00+02:00"]),
            parsed::<LocalDateTime>(&["1900-03-01T01:02:03.004"]),
            parsed::<DateTime>(&instants),
            parsed::<Duration>(&["P1M-2DT3H"]),
        ]);
        samples
    }

    #[test]
    fn kernels_give_what_definitions_give() {
        let (samples, now, mut compared) = (samples(), from_epoch(0, 0).unwrap(), 0);
        let calls = (1..=2).flat_map(|count| std::iter::repeat_n(&samples, count).multi_cartesian_product());
        for (arguments, function) in calls.cartesian_product(TemporalFunction::all().collect_vec()) {
            let types = arguments.iter().map(|values| Type::of(&Value::List(values.to_vec())).item()).collect_vec();
            let Ok(result) = function.result_type(&types) else { continue };
            for row in arguments.iter().map(|values| values.iter()).multi_cartesian_product() {
                // The last argument is a column that ends in a null, and the other a constant.
                let column = |(at, value): (usize, &&Value)| {
                    let (constant, values) = (at + 1 < row.len(), [Value::clone(value), Value::Null]);
                    Column {
                        array: values_to_array(&values[..2 - usize::from(constant)], &types[at]).unwrap(),
                        constant,
                    }
                };
                let args = row.iter().enumerate().map(column).collect_vec();
                let Some(found) = run(function.1, &args, &types, 2).transpose() else { continue };
                let found = found.ok().map(|array| array_to_values(&array, &result).unwrap());
                let expected = function.evaluate(&row, now).ok().map(|value| vec![value, Value::Null]);
                assert_eq!(found, expected, "{}({row:?})", function.name());
                compared += usize::from(expected.is_some());
            }
        }
        assert!(compared > 800, "{compared}");
    }
}
