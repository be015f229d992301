//! The proleptic Gregorian calendar over Cypher's two billion years. chrono covers far fewer, but the calendar
//! repeats every 400 years, weekdays included, so it only ever sees one cycle.

use std::fmt;

use chrono::{Datelike, NaiveDate, Weekday};

use super::{Result, out_of_range};
use crate::CypherError;

const YEARS_PER_CYCLE: i64 = 400;
const DAYS_PER_CYCLE: i64 = 146_097;
/// 1970-01-01 in chrono's count, where 0001-01-01 is day 1.
const EPOCH_FROM_CE: i64 = 719_163;
const MAX_YEAR: i64 = 999_999_999;

/// Days since 1970-01-01.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Day(pub i64);

impl Day {
    /// -999999999-01-01
    pub const MIN: Self = Self(-365_243_219_162);
    /// +999999999-12-31
    pub const MAX: Self = Self(365_241_780_471);

    pub fn from_month(year: i64, month: i64, day: i64) -> Result<Self> {
        Self::within(year, |year| NaiveDate::from_ymd_opt(year, month.try_into().ok()?, day.try_into().ok()?))?
            .ok_or_else(|| CypherError::wrong_value(format!("the year {year} has no day {day} of month {month}")))
    }

    pub fn from_week(year: i64, week: i64, day: i64) -> Result<Self> {
        let date = |year| {
            let weekday = Weekday::try_from(u8::try_from(day).ok()?.checked_sub(1)?).ok()?;
            NaiveDate::from_isoywd_opt(year, week.try_into().ok()?, weekday)
        };
        Self::within(year, date)?
            .ok_or_else(|| CypherError::wrong_value(format!("the year {year} has no day {day} of week {week}")))
    }

    pub fn from_ordinal(year: i64, day: i64) -> Result<Self> {
        Self::within(year, |year| NaiveDate::from_yo_opt(year, day.try_into().ok()?))?
            .ok_or_else(|| CypherError::wrong_value(format!("the year {year} has no day {day}")))
    }

    pub fn from_quarter(year: i64, quarter: i64, day: i64) -> Result<Self> {
        if (1..=4).contains(&quarter) && (1..=92).contains(&day) {
            let date = Self(Self::from_month(year, quarter * 3 - 2, 1)?.0 + day - 1);
            if date.quarter() == quarter {
                return Ok(date);
            }
        }
        Err(CypherError::wrong_value(format!("the year {year} has no day {day} of quarter {quarter}")))
    }

    fn within(year: i64, date: impl FnOnce(i32) -> Option<NaiveDate>) -> Result<Option<Self>> {
        if !(-MAX_YEAR..=MAX_YEAR).contains(&year) {
            return Err(out_of_range(&format!("year {year}")));
        }
        let skipped = year.div_euclid(YEARS_PER_CYCLE) * DAYS_PER_CYCLE;
        let date = date(year.rem_euclid(YEARS_PER_CYCLE) as i32);
        Ok(date.map(|date| Self(i64::from(date.num_days_from_ce()) - EPOCH_FROM_CE + skipped)))
    }

    /// The same day of a cycle that chrono covers, and the years to add to its year.
    #[inline]
    fn in_cycle(self) -> (NaiveDate, i64) {
        let days = self.0 + EPOCH_FROM_CE;
        let date = NaiveDate::from_num_days_from_ce_opt(days.rem_euclid(DAYS_PER_CYCLE) as i32);
        (date.expect("chrono covers the first 400 years"), days.div_euclid(DAYS_PER_CYCLE) * YEARS_PER_CYCLE)
    }

    /// Grouping by year or month calls this for every row, so it has no branch and no table. It counts years from March,
    /// which puts the leap day last and gives every five months 153 days.
    #[inline]
    pub fn year_month_day(self) -> (i64, i64, i64) {
        const EPOCH_FROM_MARCH_OF_YEAR_0: i64 = 719_468;
        let days = self.0 + EPOCH_FROM_MARCH_OF_YEAR_0;
        let quarter_days = 4 * days.rem_euclid(DAYS_PER_CYCLE) as u32 + 3;
        let (century, in_century) = (quarter_days / DAYS_PER_CYCLE as u32, (quarter_days % DAYS_PER_CYCLE as u32) | 3);
        let (year, day_of_year) = (100 * century + in_century / 1461, in_century % 1461 / 4);
        let (month, day) = ((5 * day_of_year + 2) / 153, (5 * day_of_year + 2) % 153 / 5 + 1);
        let is_next_year = u32::from(month >= 10);
        let year = days.div_euclid(DAYS_PER_CYCLE) * YEARS_PER_CYCLE + i64::from(year + is_next_year);
        (year, (month + 3 - 12 * is_next_year).into(), day.into())
    }

    /// The ISO week, after the year it belongs to.
    pub fn week(self) -> (i64, i64) {
        let (date, skipped) = self.in_cycle();
        (i64::from(date.iso_week().year()) + skipped, date.iso_week().week().into())
    }

    /// Monday is 1.
    pub fn weekday(self) -> i64 {
        (self.0 + 3).rem_euclid(7) + 1
    }

    pub fn ordinal(self) -> i64 {
        self.in_cycle().0.ordinal().into()
    }

    pub fn quarter(self) -> i64 {
        self.in_cycle().0.quarter().into()
    }

    pub fn day_of_quarter(self) -> i64 {
        let date = self.in_cycle().0;
        let leap = i64::from(date.leap_year());
        i64::from(date.ordinal()) - [0, 90 + leap, 181 + leap, 273 + leap][date.month0() as usize / 3]
    }

    /// A day that the new month lacks becomes its last.
    pub fn plus_months(self, months: i64) -> Result<Self> {
        if months == 0 {
            return Ok(self);
        }
        let (year, month, day) = self.year_month_day();
        let months = (year * 12 + month - 1).checked_add(months).ok_or_else(|| out_of_range("date"))?;
        let first = Self::from_month(months.div_euclid(12), months.rem_euclid(12) + 1, 1)?;
        Ok(Self(first.0 + day.min(first.in_cycle().0.num_days_in_month().into()) - 1))
    }

    pub fn plus_days(self, days: i64) -> Result<Self> {
        let day = Self(self.0.saturating_add(days));
        (Self::MIN..=Self::MAX).contains(&day).then_some(day).ok_or_else(|| out_of_range("date"))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = self.year_month_day();
        match year {
            0..=9999 => write!(f, "{year:04}-{month:02}-{day:02}"),
            _ => write!(f, "{year:+05}-{month:02}-{day:02}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_day_of_a_cycle_has_chronos_date() {
        for day in (-DAYS_PER_CYCLE..=0).chain([Day::MIN.0, Day::MAX.0]).map(Day) {
            let (date, skipped) = day.in_cycle();
            assert_eq!(
                day.year_month_day(),
                (i64::from(date.year()) + skipped, date.month().into(), date.day().into())
            );
        }
    }
}
