//! `+`, `-`, `*` and `/` with a duration on one side.

use std::num::NonZeroI64;

use super::{Date, DateTime, Duration, LocalDateTime, LocalTime, NANOS_PER_DAY, Result, Time};
use crate::{CypherError, ErrorKind, Type, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// The type of the result, if the operator applies to these types and one of them is temporal.
pub(crate) fn arithmetic_type(operator: Operator, left: &Type, right: &Type) -> Option<Type> {
    match (operator, left, right) {
        (Operator::Add | Operator::Subtract, moved, Type::Duration) | (Operator::Add, Type::Duration, moved) => {
            moved.is_temporal().then(|| moved.clone())
        }
        (Operator::Multiply | Operator::Divide, Type::Duration, factor)
        | (Operator::Multiply, factor, Type::Duration) => factor.is_number().then_some(Type::Duration),
        _ => None,
    }
}

pub(crate) fn arithmetic(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    let result = match (operator, left, right) {
        (_, Value::Null, _) | (_, _, Value::Null) => Some(Value::Null),
        (Operator::Add, moved, Value::Duration(by)) | (Operator::Add, Value::Duration(by), moved) => plus(moved, *by)?,
        (Operator::Subtract, moved, Value::Duration(by)) => plus(moved, by.negated()?)?,
        (Operator::Multiply, Value::Duration(duration), factor)
        | (Operator::Multiply, factor, Value::Duration(duration)) => match *factor {
            Value::Integer(factor) => Some(duration.times(factor)?.into()),
            Value::Float(factor) => Some(duration.scaled(|part| part * factor)?.into()),
            _ => None,
        },
        (Operator::Divide, Value::Duration(duration), Value::Integer(divisor)) => {
            Some(duration.divided_by(NonZeroI64::new(*divisor).ok_or_else(division_by_zero)?)?.into())
        }
        (Operator::Divide, Value::Duration(_), Value::Float(0.0)) => return Err(division_by_zero()),
        (Operator::Divide, Value::Duration(duration), Value::Float(divisor)) => {
            Some(duration.scaled(|part| part / divisor)?.into())
        }
        _ => None,
    };
    result.ok_or_else(|| {
        let verb = format!("{operator:?}").to_lowercase();
        CypherError::wrong_type(format!("cannot {verb} a {} and a {}", left.type_name(), right.type_name()))
    })
}

fn division_by_zero() -> CypherError {
    CypherError::new(ErrorKind::ArithmeticError, "DivisionByZero", "a duration cannot be divided by zero")
}

#[inline]
pub(super) fn plus(value: &Value, duration: Duration) -> Result<Option<Value>> {
    let (months, days, nanos) = (duration.months, duration.days, duration.wide()[2]);
    let day = i128::from(NANOS_PER_DAY);
    let on_the_clock = |time: LocalTime| LocalTime((i128::from(time.0) + nanos).rem_euclid(day) as i64);
    let elapsed = |from: LocalDateTime| {
        LocalDateTime::from_epoch(from.seconds.saturating_add(duration.seconds()), from.nanos + duration.nanos)
    };
    Ok(Some(match *value {
        Value::Date(date) => {
            Date::of(date.day().plus_months(months)?.plus_days(days.saturating_add((nanos / day) as i64))?)?.into()
        }
        Value::LocalTime(time) => on_the_clock(time).into(),
        Value::Time(time) => Time::of(on_the_clock(time.local()), time.zone()).into(),
        Value::LocalDateTime(local) => elapsed(local.plus_calendar(months, days)?)?.into(),
        Value::DateTime(instant) => {
            DateTime::at(elapsed(instant.plus_calendar(months, days)?.utc())?, instant.zone).into()
        }
        Value::Duration(other) => other.plus(duration)?.into(),
        _ => return Ok(None),
    }))
}

impl LocalDateTime {
    fn plus_calendar(self, months: i64, days: i64) -> Result<Self> {
        Ok(Self::of(self.day().plus_months(months)?.plus_days(days)?, self.time()))
    }
}

impl DateTime {
    /// Keeps the time on the clock, across changes of offset.
    pub(super) fn plus_calendar(self, months: i64, days: i64) -> Result<Self> {
        Ok(Self::of(self.local().plus_calendar(months, days)?, self.zone))
    }
}
