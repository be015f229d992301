//! The five types that name a day, a time of day, or both.

use std::fmt;

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use chrono_tz::Tz;

use super::calendar::Day;
use super::zone::Zone;
use super::{NANOS_PER_DAY, NANOS_PER_SECOND, Result, SECONDS_PER_DAY, out_of_range};
use crate::Value;

/// A day of the Gregorian calendar, within the 5.8 million years either side of 1970 that Arrow's `Date32` holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub(super) i32);

/// A time of day without a time zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalTime(pub(super) i64);

/// A time of day with an offset from UTC. Times that differ only in their offsets are not equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    /// Not wrapped into one day, so that 23:00-02:00 is later than 23:00Z.
    pub(super) utc_nanos: i64,
    pub(super) offset: i64,
}

/// A date and a time of day without a time zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalDateTime {
    pub(super) seconds: i64,
    pub(super) nanos: i64,
}

/// An instant in a time zone. The same instant in two zones is not equal, and sorts from west to east.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DateTime {
    pub(super) seconds: i64,
    pub(super) nanos: i64,
    pub(super) zone: Zone,
}

impl Date {
    /// The date that is `days` after 1970-01-01.
    pub fn from_epoch_days(days: i32) -> Self {
        Self(days)
    }

    /// Days since 1970-01-01.
    pub fn epoch_days(self) -> i32 {
        self.0
    }

    /// The same date, if chrono covers its year.
    pub fn to_chrono(self) -> Option<NaiveDate> {
        let (year, month, day) = self.day().year_month_day();
        NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)
    }

    pub(super) fn day(self) -> Day {
        Day(self.0.into())
    }

    pub(super) fn of(day: Day) -> Result<Self> {
        day.0.try_into().map(Self).map_err(|_| out_of_range(&format!("date {day}")))
    }
}

impl From<NaiveDate> for Date {
    fn from(date: NaiveDate) -> Self {
        Self(date.num_days_from_ce() - NaiveDate::default().num_days_from_ce())
    }
}

impl LocalTime {
    pub(super) const MIDNIGHT: Self = Self(0);

    /// The time that is `nanos` after midnight, which must be less than a day.
    pub fn from_nanos_of_day(nanos: i64) -> Result<Self> {
        if (0..NANOS_PER_DAY).contains(&nanos) { Ok(Self(nanos)) } else { Err(out_of_range("time of day")) }
    }

    /// Nanoseconds since midnight.
    pub fn nanos_of_day(self) -> i64 {
        self.0
    }

    /// The same time of day.
    pub fn to_chrono(self) -> NaiveTime {
        NaiveTime::MIN + chrono::TimeDelta::nanoseconds(self.0)
    }
}

/// A leap second becomes the last nanosecond before it.
impl From<NaiveTime> for LocalTime {
    fn from(time: NaiveTime) -> Self {
        let nanos = i64::from(time.nanosecond()).min(NANOS_PER_SECOND - 1);
        Self(i64::from(time.num_seconds_from_midnight()) * NANOS_PER_SECOND + nanos)
    }
}

impl Time {
    /// The time at which clocks `offset_seconds` east of UTC show `local`. The offset is at most 18 hours.
    pub fn new(local: LocalTime, offset_seconds: i32) -> Result<Self> {
        Ok(Self::of(local, Zone::fixed(offset_seconds.into())?))
    }

    /// What the clock shows.
    pub fn local(self) -> LocalTime {
        LocalTime(self.utc_nanos + self.offset * NANOS_PER_SECOND)
    }

    /// Seconds east of UTC.
    pub fn offset_seconds(self) -> i32 {
        self.offset as i32
    }

    pub(super) fn of(local: LocalTime, zone: Zone) -> Self {
        let offset = i64::from(zone.offset);
        Self { utc_nanos: local.0 - offset * NANOS_PER_SECOND, offset }
    }

    pub(super) fn zone(self) -> Zone {
        Zone { offset: self.offset_seconds(), region: 0 }
    }

    /// The same instant at the offset of `zone`.
    pub(super) fn in_zone(self, zone: Zone) -> Self {
        let local = self.utc_nanos + i64::from(zone.offset) * NANOS_PER_SECOND;
        Self::of(LocalTime(local.rem_euclid(NANOS_PER_DAY)), zone)
    }
}

impl LocalDateTime {
    /// The same date and time, if chrono covers its year.
    pub fn to_chrono(self) -> Option<NaiveDateTime> {
        chrono::DateTime::from_timestamp(self.seconds, self.nanos as u32).map(|instant| instant.naive_utc())
    }

    pub(super) fn of(day: Day, time: LocalTime) -> Self {
        Self { seconds: day.0 * SECONDS_PER_DAY + time.0 / NANOS_PER_SECOND, nanos: time.0 % NANOS_PER_SECOND }
    }

    /// Whole seconds since 1970-01-01T00:00, and the nanoseconds to add to them.
    pub fn to_epoch(self) -> (i64, i64) {
        (self.seconds, self.nanos)
    }

    /// The moment this long after 1970-01-01T00:00. `nanos` may be negative or longer than a second.
    #[inline]
    pub fn from_epoch(seconds: i64, nanos: i64) -> Result<Self> {
        let seconds = seconds.saturating_add(nanos.div_euclid(NANOS_PER_SECOND));
        if !(Day::MIN.0 * SECONDS_PER_DAY..(Day::MAX.0 + 1) * SECONDS_PER_DAY).contains(&seconds) {
            return Err(out_of_range("date"));
        }
        Ok(Self { seconds, nanos: nanos.rem_euclid(NANOS_PER_SECOND) })
    }

    pub(super) fn day(self) -> Day {
        Day(self.seconds.div_euclid(SECONDS_PER_DAY))
    }

    pub(super) fn time(self) -> LocalTime {
        LocalTime(self.seconds.rem_euclid(SECONDS_PER_DAY) * NANOS_PER_SECOND + self.nanos)
    }

    pub(super) fn epoch_nanos(self) -> i128 {
        i128::from(self.seconds) * i128::from(NANOS_PER_SECOND) + i128::from(self.nanos)
    }
}

impl From<NaiveDateTime> for LocalDateTime {
    fn from(local: NaiveDateTime) -> Self {
        Self::of(Date::from(local.date()).day(), local.time().into())
    }
}

impl DateTime {
    /// The instant at which clocks `offset_seconds` east of UTC show `local`. The offset is at most 18 hours.
    pub fn new(local: LocalDateTime, offset_seconds: i32) -> Result<Self> {
        Ok(Self::of(local, Zone::fixed(offset_seconds.into())?))
    }

    /// The same instant in a named time zone. UTC, by any of its names, is the offset `Z`, as it is for a column.
    pub fn in_region(self, region: Tz) -> Self {
        Self::at(self.utc(), Zone::named(region).or_utc())
    }

    /// What clocks in its time zone show.
    pub fn local(self) -> LocalDateTime {
        LocalDateTime { seconds: self.seconds + i64::from(self.zone.offset), nanos: self.nanos }
    }

    /// Seconds east of UTC.
    pub fn offset_seconds(self) -> i32 {
        self.zone.offset
    }

    /// Its time zone, if that is named and not just an offset.
    pub fn region(self) -> Option<Tz> {
        self.zone.region()
    }

    /// The same instant and offset, if chrono covers its year.
    pub fn to_chrono(self) -> Option<chrono::DateTime<FixedOffset>> {
        self.local().to_chrono()?.and_local_timezone(FixedOffset::east_opt(self.zone.offset)?).single()
    }

    /// The instant at which clocks in `zone` show `local`.
    pub(super) fn of(local: LocalDateTime, zone: Zone) -> Self {
        let seconds = local.seconds - i64::from(zone.at_local(local.seconds).offset);
        Self::at(LocalDateTime { seconds, ..local }, zone)
    }

    /// The instant at which clocks in UTC show `utc`, seen from `zone`.
    #[inline]
    pub(super) fn at(utc: LocalDateTime, zone: Zone) -> Self {
        Self { seconds: utc.seconds, nanos: utc.nanos, zone: zone.at_instant(utc.seconds) }
    }

    pub(super) fn utc(self) -> LocalDateTime {
        LocalDateTime { seconds: self.seconds, nanos: self.nanos }
    }
}

/// What the five types have in common: each has some of a day, a time of day and a zone.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Parts {
    pub day: Option<Day>,
    pub time: Option<LocalTime>,
    pub zone: Option<Zone>,
}

impl Parts {
    pub fn of(value: &Value) -> Option<Self> {
        Some(match *value {
            Value::Date(value) => value.into(),
            Value::LocalTime(value) => value.into(),
            Value::Time(value) => value.into(),
            Value::LocalDateTime(value) => value.into(),
            Value::DateTime(value) => value.into(),
            _ => return None,
        })
    }
}

impl From<Date> for Parts {
    fn from(date: Date) -> Self {
        Self { day: Some(date.day()), ..Self::default() }
    }
}

impl From<LocalTime> for Parts {
    fn from(time: LocalTime) -> Self {
        Self { time: Some(time), ..Self::default() }
    }
}

impl From<Time> for Parts {
    fn from(time: Time) -> Self {
        Self { zone: Some(time.zone()), ..time.local().into() }
    }
}

impl From<LocalDateTime> for Parts {
    #[inline]
    fn from(local: LocalDateTime) -> Self {
        Self { day: Some(local.day()), time: Some(local.time()), zone: None }
    }
}

impl From<DateTime> for Parts {
    #[inline]
    fn from(instant: DateTime) -> Self {
        Self { zone: Some(instant.zone), ..instant.local().into() }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.day().fmt(f)
    }
}

/// `{:#}` gives what `toString()` does, here and for the types that have a time of day.
impl fmt::Display for LocalTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, nanos) = (self.0 / NANOS_PER_SECOND, self.0 % NANOS_PER_SECOND);
        write!(f, "{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
        match (seconds % 60, nanos) {
            (0, 0) if !f.alternate() => Ok(()),
            (second, 0) => write!(f, ":{second:02}"),
            (second, _) if f.alternate() => {
                let zeros = (1..9).take_while(|zeros| nanos % 10_i64.pow(*zeros) == 0).count();
                write!(f, ":{second:02}.{:01$}", nanos / 10_i64.pow(zeros as u32), 9 - zeros)
            }
            (second, _) if nanos % 1_000_000 == 0 => write!(f, ":{second:02}.{:03}", nanos / 1_000_000),
            (second, _) if nanos % 1_000 == 0 => write!(f, ":{second:02}.{:06}", nanos / 1_000),
            (second, _) => write!(f, ":{second:02}.{nanos:09}"),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.local().fmt(f)?;
        self.zone().fmt(f)
    }
}

impl fmt::Display for LocalDateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}T", self.day())?;
        self.time().fmt(f)
    }
}

impl fmt::Display for DateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.local().fmt(f)?;
        self.zone.fmt(f)
    }
}
