//! Builds temporal values from strings, maps of components and other temporal values.

use std::collections::BTreeMap;

use super::calendar::Day;
use super::duration::{Amounts, Unit};
use super::instants::Parts;
use super::zone::Zone;
use super::{Date, DateTime, Duration, LocalDateTime, LocalTime, NANOS_PER_SECOND, Result, Time};
use crate::{CypherError, Type, Value};

/// One of the five types that have a day or a time of day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Date,
    LocalTime,
    Time,
    LocalDateTime,
    DateTime,
}

impl Kind {
    pub fn ty(self) -> Type {
        match self {
            Self::Date => Type::Date,
            Self::LocalTime => Type::LocalTime,
            Self::Time => Type::Time,
            Self::LocalDateTime => Type::LocalDateTime,
            Self::DateTime => Type::DateTime,
        }
    }

    pub fn has_day(self) -> bool {
        !matches!(self, Self::LocalTime | Self::Time)
    }

    /// What `date(argument)` and its four siblings give. `now` is only read where the result depends on the clock.
    pub fn construct(self, argument: &Value, now: DateTime) -> Result<Value> {
        match argument {
            Value::String(text) => Ok(match self {
                Self::Date => Value::Date(text.parse()?),
                Self::LocalTime => Value::LocalTime(text.parse()?),
                Self::Time => Value::Time(text.parse()?),
                Self::LocalDateTime => Value::LocalDateTime(text.parse()?),
                Self::DateTime => Value::DateTime(text.parse()?),
            }),
            Value::Map(map) => match Fields::read(map, self)? {
                None => Ok(Value::Null),
                Some(Fields { timezone: Some(zone), .. }) if map.len() == 1 => self.at(now, zone),
                Some(fields) => fields.build(self, now),
            },
            _ => match Parts::of(argument) {
                Some(parts) if (self.has_day() && parts.day.is_some()) || (!self.has_day() && parts.time.is_some()) => {
                    Fields { base: parts, ..Fields::default() }.build(self, now)
                }
                _ => {
                    Err(CypherError::wrong_type(format!("cannot make a {} from a {}", self.ty(), argument.type_name())))
                }
            },
        }
    }

    /// What calendars and clocks in `zone` show at `instant`.
    pub fn at(self, instant: DateTime, zone: Zone) -> Result<Value> {
        Fields { base: DateTime::at(instant.utc(), zone).into(), ..Fields::default() }.build(self, instant)
    }
}

/// The components that a map gives, and the value that supplies the rest.
#[derive(Debug, Default)]
pub(super) struct Fields {
    pub base: Parts,
    pub timezone: Option<Zone>,
    year: Option<i64>,
    quarter: Option<i64>,
    month: Option<i64>,
    week: Option<i64>,
    day: Option<i64>,
    day_of_week: Option<i64>,
    day_of_quarter: Option<i64>,
    ordinal_day: Option<i64>,
    hour: Option<i64>,
    minute: Option<i64>,
    second: Option<i64>,
    pub millisecond: Option<i64>,
    pub microsecond: Option<i64>,
    nanosecond: Option<i64>,
    epoch_seconds: Option<i64>,
    epoch_millis: Option<i64>,
}

impl Fields {
    /// `None` if a component is null.
    pub fn read(map: &BTreeMap<String, Value>, kind: Kind) -> Result<Option<Self>> {
        let (has_day, has_time) = (kind.has_day(), kind != Kind::Date);
        let mut fields = Self::default();
        let mut whole = Parts::default();
        for (key, value) in map {
            if value.is_null() {
                return Ok(None);
            }
            let expected =
                |what: &str| CypherError::wrong_type(format!("`{key}` must be {what}, not a {}", value.type_name()));
            let parts = || Parts::of(value).unwrap_or_default();
            let field = match key.to_ascii_lowercase().as_str() {
                "timezone" => {
                    fields.timezone = Some(zone_named(value)?);
                    continue;
                }
                "date" if has_day => {
                    fields.base.day = Some(parts().day.ok_or_else(|| expected("a value with a date"))?);
                    continue;
                }
                "time" if has_time => {
                    fields.base.time = Some(parts().time.ok_or_else(|| expected("a value with a time"))?);
                    fields.base.zone = parts().zone;
                    continue;
                }
                "datetime" => {
                    whole = parts();
                    whole.day.and(whole.time).ok_or_else(|| expected("a value with a date and a time"))?;
                    continue;
                }
                "year" if has_day => &mut fields.year,
                "quarter" if has_day => &mut fields.quarter,
                "month" if has_day => &mut fields.month,
                "week" if has_day => &mut fields.week,
                "day" if has_day => &mut fields.day,
                "dayofweek" if has_day => &mut fields.day_of_week,
                "dayofquarter" if has_day => &mut fields.day_of_quarter,
                "ordinalday" if has_day => &mut fields.ordinal_day,
                "hour" if has_time => &mut fields.hour,
                "minute" if has_time => &mut fields.minute,
                "second" if has_time => &mut fields.second,
                "millisecond" if has_time => &mut fields.millisecond,
                "microsecond" if has_time => &mut fields.microsecond,
                "nanosecond" if has_time => &mut fields.nanosecond,
                "epochseconds" if kind == Kind::DateTime => &mut fields.epoch_seconds,
                "epochmillis" if kind == Kind::DateTime => &mut fields.epoch_millis,
                _ => return Err(CypherError::wrong_value(format!("`{key}` is not a component of a {}", kind.ty()))),
            };
            let Value::Integer(number) = value else { return Err(expected("an Integer")) };
            *field = Some(*number);
        }
        let epoch_seconds = fields.epoch_seconds.map(|seconds| from_epoch(seconds, 0)).transpose()?;
        let epoch_millis = fields.epoch_millis.map(from_epoch_millis).transpose()?;
        let sources = [
            fields.base,
            whole,
            epoch_seconds.map(Parts::from).unwrap_or_default(),
            epoch_millis.map(Parts::from).unwrap_or_default(),
        ];
        let mut sources = sources.into_iter().filter(|parts| parts.day.is_some() || parts.time.is_some());
        fields.base = sources.next().unwrap_or_default();
        if sources.next().is_some() {
            return Err(CypherError::wrong_value(
                "give only one of `datetime`, `epochSeconds`, `epochMillis`, or `date` and `time`",
            ));
        }
        Ok(Some(fields))
    }

    /// A base with a zone keeps its instant when `timezone` names another.
    pub fn build(&self, kind: Kind, now: DateTime) -> Result<Value> {
        let zone = self.base.zone.or(self.timezone).unwrap_or(Zone::UTC);
        let local = || Ok::<_, CypherError>(LocalDateTime::of(self.day()?, self.time(kind)?));
        Ok(match kind {
            Kind::Date | Kind::LocalTime | Kind::LocalDateTime if self.timezone.is_some() => {
                return Err(CypherError::wrong_value(format!("a {} has no time zone", kind.ty())));
            }
            Kind::Date => Value::Date(Date::of(self.day()?)?),
            Kind::LocalTime => Value::LocalTime(self.time(kind)?),
            Kind::LocalDateTime => Value::LocalDateTime(local()?),
            Kind::Time => {
                // Without a date, a region stands for the offset it has now.
                let wanted = self.timezone.map(|zone| zone.at_instant(now.seconds));
                let time = Time::of(self.time(kind)?, self.base.zone.or(wanted).unwrap_or(Zone::UTC));
                Value::Time(wanted.map_or(time, |zone| time.in_zone(zone)))
            }
            Kind::DateTime => {
                let instant = DateTime::of(local()?, zone);
                Value::DateTime(self.timezone.map_or(instant, |zone| DateTime::at(instant.utc(), zone)))
            }
        })
    }

    fn day(&self) -> Result<Day> {
        let base = self.base.day;
        let calendars = [
            self.month.or(self.day),
            self.week.or(self.day_of_week),
            self.quarter.or(self.day_of_quarter),
            self.ordinal_day,
        ];
        if calendars.iter().flatten().count() > 1 {
            return Err(CypherError::wrong_value(
                "give a date by only one of `month`, `week`, `quarter` and `ordinalDay`",
            ));
        }
        let given = |name: &str, field: Option<i64>, of_base: fn(Day) -> i64| {
            field.or(base.map(of_base)).ok_or_else(|| CypherError::wrong_value(format!("`{name}` is missing")))
        };
        if self.week.or(self.day_of_week).is_some() {
            let (year, week) =
                (given("year", self.year, |day| day.week().0)?, given("week", self.week, |day| day.week().1)?);
            return Day::from_week(year, week, self.day_of_week.or(base.map(Day::weekday)).unwrap_or(1));
        }
        let year = given("year", self.year, |day| day.year_month_day().0)?;
        if let Some(day) = self.ordinal_day {
            return Day::from_ordinal(year, day);
        }
        if let Some(day) = self.day_of_quarter {
            return Day::from_quarter(year, given("quarter", self.quarter, Day::quarter)?, day);
        }
        if let Some(day) = self.day {
            return Day::from_month(year, given("month", self.month, |day| day.year_month_day().1)?, day);
        }
        // The base's day of the month is kept, as far as the new month has it.
        let (_, base_month, base_day) = base.map_or((year, 1, 1), Day::year_month_day);
        let month = match self.quarter {
            Some(quarter) => in_range("quarter", quarter, 1..5)? * 3 - 2 + (base_month - 1) % 3,
            None => in_range("month", self.month.unwrap_or(base_month), 1..13)?,
        };
        Day::from_month(year, 1, base_day)?.plus_months(month - 1)
    }

    fn time(&self, kind: Kind) -> Result<LocalTime> {
        let fraction = self.millisecond.or(self.microsecond).or(self.nanosecond);
        if self.base.time.is_none() {
            let needs_hour = self.minute.is_some() || !kind.has_day();
            let needed = [
                ("hour", self.hour, needs_hour),
                ("minute", self.minute, self.second.is_some()),
                ("second", self.second, fraction.is_some()),
            ];
            if let Some((name, ..)) = needed.into_iter().find(|(_, field, needed)| *needed && field.is_none()) {
                return Err(CypherError::wrong_value(format!("`{name}` is missing")));
            }
        }
        let base = self.base.time.unwrap_or(LocalTime::MIDNIGHT).0;
        let seconds = base / NANOS_PER_SECOND;
        let seconds = in_range("hour", self.hour.unwrap_or(seconds / 3600), 0..24)? * 3600
            + in_range("minute", self.minute.unwrap_or(seconds / 60 % 60), 0..60)? * 60
            + in_range("second", self.second.unwrap_or(seconds % 60), 0..60)?;
        let mut nanos = if fraction.is_some() { 0 } else { base % NANOS_PER_SECOND };
        // Each unit counts within the next larger one that is given.
        let mut within = NANOS_PER_SECOND;
        for (name, field, size) in [
            ("millisecond", self.millisecond, 1_000_000),
            ("microsecond", self.microsecond, 1_000),
            ("nanosecond", self.nanosecond, 1),
        ] {
            if let Some(amount) = field {
                nanos += in_range(name, amount, 0..within / size)? * size;
                within = size;
            }
        }
        Ok(LocalTime(seconds * NANOS_PER_SECOND + nanos))
    }
}

fn in_range(name: &str, value: i64, range: std::ops::Range<i64>) -> Result<i64> {
    match range.contains(&value) {
        true => Ok(value),
        false => Err(CypherError::wrong_value(format!(
            "`{name}` must be from {} to {}, not {value}",
            range.start,
            range.end - 1
        ))),
    }
}

pub(super) fn zone_named(name: &Value) -> Result<Zone> {
    match name {
        Value::String(name) => name.parse(),
        _ => Err(CypherError::wrong_type(format!("a time zone must be a String, not a {}", name.type_name()))),
    }
}

#[inline]
pub(super) fn from_epoch(seconds: i64, nanos: i64) -> Result<DateTime> {
    Ok(DateTime::at(LocalDateTime::from_epoch(seconds, nanos)?, Zone::UTC))
}

#[inline]
pub(super) fn from_epoch_millis(millis: i64) -> Result<DateTime> {
    from_epoch(millis / 1000, millis % 1000 * 1_000_000)
}

/// What `duration(argument)` gives.
pub(super) fn duration(argument: &Value) -> Result<Option<Duration>> {
    let map = match argument {
        Value::String(text) => return text.parse().map(Some),
        Value::Duration(duration) => return Ok(Some(*duration)),
        Value::Map(map) => map,
        _ => return Err(CypherError::wrong_type(format!("cannot make a Duration from a {}", argument.type_name()))),
    };
    let mut sum = Amounts::default();
    for (key, value) in map {
        let unit = unit_named(key)?;
        match *value {
            Value::Null => return Ok(None),
            Value::Integer(amount) => sum.add(unit, amount),
            Value::Float(amount) => sum.add_float(unit, amount)?,
            _ => return Err(CypherError::wrong_type(format!("`{key}` must be a number, not a {}", value.type_name()))),
        }
    }
    sum.finish().map(Some)
}

pub(super) fn unit_named(key: &str) -> Result<Unit> {
    Ok(match key.to_ascii_lowercase().as_str() {
        "years" => Unit::YEAR,
        "quarters" => Unit::QUARTER,
        "months" => Unit::MONTH,
        "weeks" => Unit::WEEK,
        "days" => Unit::DAY,
        "hours" => Unit::HOUR,
        "minutes" => Unit::MINUTE,
        "seconds" => Unit::SECOND,
        "milliseconds" => Unit::nanos(1_000_000),
        "microseconds" => Unit::nanos(1_000),
        "nanoseconds" => Unit::nanos(1),
        _ => {
            let message = format!("`{key}` is not a unit of a Duration, such as `days` or `hours`");
            return Err(CypherError::wrong_value(message));
        }
    })
}
