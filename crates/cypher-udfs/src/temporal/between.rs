//! `duration.between` and its variants in a single unit.

use super::calendar::Day;
use super::instants::Parts;
use super::zone::Zone;
use super::{DateTime, Duration, LocalDateTime, LocalTime, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Measure {
    All,
    Months,
    Days,
    Seconds,
}

/// The duration from one value to another. Each borrows the day and the zone it lacks from the other.
pub(super) fn between(measure: Measure, from: Parts, to: Parts) -> Result<Duration> {
    let complete = |own: Parts, other: Parts| {
        let local = LocalDateTime::of(own.day.or(other.day).unwrap_or(Day(0)), own.time.unwrap_or(LocalTime::MIDNIGHT));
        DateTime::of(local, own.zone.or(other.zone.map(Zone::without_preference)).unwrap_or(Zone::UTC))
    };
    let dated = from.day.is_some() && to.day.is_some();
    let (mut start, end) = (complete(from, to), complete(to, from));
    let (mut months, mut days, mut nanos) = (0, 0, 0);
    if dated && matches!(measure, Measure::All | Measure::Months) {
        months = whole_months(start.local().day(), last_whole_day(start, end));
        start = start.plus_calendar(months, 0)?;
    }
    if dated && matches!(measure, Measure::All | Measure::Days) {
        days = last_whole_day(start, end).0 - start.local().day().0;
        start = start.plus_calendar(0, days)?;
    }
    if matches!(measure, Measure::All | Measure::Seconds) {
        nanos = end.utc().epoch_nanos() - start.utc().epoch_nanos();
    }
    Duration::from_wide([months.into(), days.into(), nanos])
}

/// The furthest day that whole days from `start` reach without passing `end`.
fn last_whole_day(start: DateTime, end: DateTime) -> Day {
    let (start, end) = (start.local(), DateTime::at(end.utc(), start.zone).local());
    let direction = end.day().cmp(&start.day());
    let falls_short = end.time().cmp(&start.time()) == direction.reverse();
    Day(end.day().0 - if falls_short { direction as i64 } else { 0 })
}

fn whole_months(start: Day, end: Day) -> i64 {
    let position = |day: Day| {
        let (year, month, day) = day.year_month_day();
        (year * 12 + month) * 32 + day
    };
    (position(end) - position(start)) / 32
}
