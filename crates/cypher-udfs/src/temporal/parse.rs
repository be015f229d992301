//! The ISO 8601 forms that Cypher's constructors read, with or without separators.

use std::str::FromStr;

use super::calendar::Day;
use super::duration::{Amounts, Unit};
use super::zone::Zone;
use super::{Date, DateTime, Duration, LocalDateTime, LocalTime, NANOS_PER_SECOND, Result, Time};
use crate::CypherError;

macro_rules! parsed_by {
    ($($type:ty: $parser:expr, $what:literal;)+) => {$(
        impl FromStr for $type {
            type Err = CypherError;

            fn from_str(text: &str) -> Result<Self> {
                $parser(text).unwrap_or_else(|| Err(CypherError::wrong_value(format!("'{text}' is not {}", $what))))
            }
        }
    )+};
}

parsed_by! {
    Date: |text| day(text).map(|day| Date::of(day?)), "a date such as '2015-07-21'";
    LocalTime: |text| time_of_day(text).map(Ok), "a local time such as '21:40:32'";
    Time: time, "a time such as '21:40:32+01:00'";
    LocalDateTime: local_date_time, "a local datetime such as '2015-07-21T21:40:32'";
    DateTime: date_time, "a datetime such as '2015-07-21T21:40:32+01:00'";
    Duration: duration, "a duration such as 'P14DT16H12M'";
}

/// `None` if the text has the wrong form, and an error if it has the right form but names no value.
type Parsed<T> = Option<Result<T>>;

fn number(digits: &str) -> Option<i64> {
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

fn split_sign(text: &str) -> (i64, &str) {
    text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest))
}

fn day(text: &str) -> Parsed<Day> {
    let (sign, unsigned) = split_sign(text);
    let year_digits =
        if unsigned.len() == text.len() { 4 } else { unsigned.find(['-', 'W', 'Q']).unwrap_or(unsigned.len()) };
    let (year, rest) = unsigned.split_at_checked(year_digits)?;
    let year = sign * number(year)?;
    if rest.is_empty() {
        return Some(Day::from_month(year, 1, 1));
    }
    let separated = rest.starts_with('-');
    let rest = rest.strip_prefix('-').unwrap_or(rest);
    // A unit of `width` digits and the day within it.
    let unit_and_day = |text: &str, width: usize| match text.split_once('-') {
        Some((unit, day)) if unit.len() <= width && day.len() <= 2 => Some((number(unit)?, number(day)?)),
        Some(_) => None,
        None if text.len() == width || (separated && text.len() < width) => Some((number(text)?, 1)),
        None => text.split_at_checked(width).and_then(|(unit, day)| Some((number(unit)?, number(day)?))),
    };
    if let Some(rest) = rest.strip_prefix('W') {
        unit_and_day(rest, 2).map(|(week, day)| Day::from_week(year, week, day))
    } else if let Some(rest) = rest.strip_prefix('Q') {
        unit_and_day(rest, 1).map(|(quarter, day)| Day::from_quarter(year, quarter, day))
    } else if rest.len() == 3 && !rest.contains('-') {
        number(rest).map(|day| Day::from_ordinal(year, day))
    } else {
        unit_and_day(rest, 2).map(|(month, day)| Day::from_month(year, month, day))
    }
}

/// The seconds in `hh[:mm[:ss]]` or `hh[mm[ss]]`, and how many of the three were given.
fn clock(mut text: &str) -> Option<(i64, usize)> {
    let separated = text.contains(':');
    let mut seconds = 0;
    for (given, (size, limit)) in [(3600, 24), (60, 60), (1, 60)].into_iter().enumerate() {
        let (part, rest) = match separated {
            true => text.split_once(':').filter(|(_, rest)| !rest.is_empty()).unwrap_or((text, "")),
            false => text.split_at_checked(2)?,
        };
        seconds += number(part).filter(|value| part.len() <= 2 && *value < limit)? * size;
        if rest.is_empty() {
            return Some((seconds, given + 1));
        }
        text = rest;
    }
    None
}

fn nanos_of_fraction(digits: &str) -> Option<i64> {
    let missing = 9_usize.checked_sub(digits.len())?;
    Some(number(digits)? * 10_i64.pow(missing as u32))
}

fn time_of_day(text: &str) -> Option<LocalTime> {
    let text = text.strip_prefix('T').unwrap_or(text);
    let (seconds, nanos) = match text.split_once(['.', ',']) {
        Some((whole, fraction)) => (clock(whole).filter(|(_, given)| *given == 3)?.0, nanos_of_fraction(fraction)?),
        None => (clock(text)?.0, 0),
    };
    Some(LocalTime(seconds * NANOS_PER_SECOND + nanos))
}

/// The seconds in `Z`, `+01`, `-0130` or `+01:30:15`.
pub(super) fn offset(text: &str) -> Option<i64> {
    if text.eq_ignore_ascii_case("Z") {
        return Some(0);
    }
    let (sign, unsigned) = split_sign(text);
    (unsigned.len() < text.len()).then(|| Some(sign * clock(unsigned)?.0))?
}

fn time_and_offset(text: &str) -> Option<(LocalTime, Option<i64>)> {
    match text.find(['Z', 'z', '+', '-']) {
        Some(at) => Some((time_of_day(&text[..at])?, Some(offset(&text[at..])?))),
        None => Some((time_of_day(text)?, None)),
    }
}

fn time(text: &str) -> Parsed<Time> {
    let (local, offset) = time_and_offset(text)?;
    Some(Zone::fixed(offset.unwrap_or(0)).map(|zone| Time::of(local, zone)))
}

fn local_date_time(text: &str) -> Parsed<LocalDateTime> {
    let (date, time) = text.split_once('T').unwrap_or((text, "00"));
    let time = time_of_day(time)?;
    day(date).map(|day| Ok(LocalDateTime::of(day?, time)))
}

fn date_time(whole: &str) -> Parsed<DateTime> {
    let (text, region) = match whole.split_once('[') {
        Some((text, region)) => (text, Some(region.strip_suffix(']')?)),
        None => (whole, None),
    };
    let (date, time) = text.split_once('T').unwrap_or((text, "00"));
    let (time, offset) = time_and_offset(time)?;
    day(date).map(|day| {
        let (local, fixed) = (LocalDateTime::of(day?, time), Zone::fixed(offset.unwrap_or(0))?);
        let Some(region) = region else { return Ok(DateTime::of(local, fixed)) };
        if offset.is_none() {
            return Ok(DateTime::of(local, region.parse()?));
        }
        let instant = DateTime::at(DateTime::of(local, fixed).utc(), region.parse()?);
        match instant.zone.offset == fixed.offset {
            true => Ok(instant),
            false => Err(CypherError::wrong_value(format!(
                "in '{whole}', {region} does not have the offset {fixed} at that time"
            ))),
        }
    })
}

fn duration(text: &str) -> Parsed<Duration> {
    let text = text.to_ascii_uppercase();
    let (sign, unsigned) = split_sign(&text);
    let body = unsigned.strip_prefix('P').filter(|body| !body.is_empty() && !body.ends_with('T'))?;
    let (dates, times) = body.split_once('T').unwrap_or((body, ""));
    let mut sum = Amounts::default();
    if body.ends_with(|last: char| last.is_ascii_digit()) {
        add_calendar_form(&mut sum, dates, times)?;
    } else {
        add_units(&mut sum, dates, &[('Y', Unit::YEAR), ('M', Unit::MONTH), ('W', Unit::WEEK), ('D', Unit::DAY)])?;
        add_units(&mut sum, times, &[('H', Unit::HOUR), ('M', Unit::MINUTE), ('S', Unit::SECOND)])?;
    }
    Some(sum.finish().and_then(|duration| duration.times(sign)))
}

/// `2012-02-02` and `14:37:21.545`, read as amounts.
fn add_calendar_form(sum: &mut Amounts, dates: &str, times: &str) -> Option<()> {
    let digits = Some(dates.replace('-', "")).filter(|digits| digits.len() == 8)?;
    for (range, unit) in [(0..4, Unit::YEAR), (4..6, Unit::MONTH), (6..8, Unit::DAY)] {
        sum.add(unit, number(digits.get(range)?)?);
    }
    if !times.is_empty() {
        sum.add(Unit::nanos(1), time_of_day(times)?.0);
    }
    Some(())
}

fn add_units(sum: &mut Amounts, mut text: &str, units: &[(char, Unit)]) -> Option<()> {
    for &(letter, unit) in units {
        let Some((amount, rest)) = text.split_once(letter) else { continue };
        let (sign, amount) = split_sign(amount);
        let (whole, fraction) = amount.split_once(['.', ',']).unwrap_or((amount, "0"));
        sum.add(unit, sign * number(whole)?);
        sum.add_float(unit, (sign * nanos_of_fraction(fraction)?) as f64 / NANOS_PER_SECOND as f64).ok()?;
        text = rest;
    }
    text.is_empty().then_some(())
}
