//! Durations, and how fractions of their units spill into smaller ones.

use std::fmt;

use super::{NANOS_PER_DAY, NANOS_PER_SECOND, Result, SECONDS_PER_DAY, out_of_range};

/// A twelfth of the mean Gregorian year.
const SECONDS_PER_MONTH: i64 = 2_629_746;
const NANOS: i128 = NANOS_PER_SECOND as i128;

/// Months, days and seconds, kept apart because months and days vary in length. Sorts by mean length.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration {
    /// All three parts, in seconds, with months and days of mean length.
    pub(super) length: i64,
    pub(super) nanos: i64,
    pub(super) months: i64,
    pub(super) days: i64,
}

impl Duration {
    /// The sum of these parts, each of any sign. Fails if the whole is more seconds than an `i64` holds.
    pub fn new(months: i64, days: i64, seconds: i64, nanoseconds: i64) -> Result<Self> {
        Self::from_wide([months.into(), days.into(), i128::from(seconds) * NANOS + i128::from(nanoseconds)])
    }

    /// The months, with twelve for each year.
    pub fn months(self) -> i64 {
        self.months
    }

    /// The days, with seven for each week.
    pub fn days(self) -> i64 {
        self.days
    }

    /// The hours, minutes and seconds, as seconds rounded down.
    pub fn seconds(self) -> i64 {
        // The result is known to fit, so wrapping on the way does no harm.
        let dates = self.months.wrapping_mul(SECONDS_PER_MONTH).wrapping_add(self.days.wrapping_mul(SECONDS_PER_DAY));
        self.length.wrapping_sub(dates)
    }

    /// The nanoseconds to add to [`seconds`](Self::seconds), from 0 to 999,999,999.
    pub fn nanoseconds(self) -> u32 {
        self.nanos as u32
    }

    /// Months, days and nanoseconds.
    pub(super) fn wide(self) -> [i128; 3] {
        [self.months.into(), self.days.into(), i128::from(self.seconds()) * NANOS + i128::from(self.nanos)]
    }

    pub(super) fn from_wide([months, days, nanos]: [i128; 3]) -> Result<Self> {
        let narrow = |part: i128| i64::try_from(part).map_err(|_| out_of_range("duration"));
        let (months, days, seconds) = (narrow(months)?, narrow(days)?, narrow(nanos.div_euclid(NANOS))?);
        let dates = i128::from(months) * i128::from(SECONDS_PER_MONTH) + i128::from(days) * i128::from(SECONDS_PER_DAY);
        Ok(Self { length: narrow(dates + i128::from(seconds))?, nanos: nanos.rem_euclid(NANOS) as i64, months, days })
    }

    pub(crate) fn plus(self, other: Self) -> Result<Self> {
        let (left, right) = (self.wide(), other.wide());
        Self::from_wide(std::array::from_fn(|part| left[part] + right[part]))
    }

    pub(crate) fn negated(self) -> Result<Self> {
        Self::from_wide(self.wide().map(|part| -part))
    }

    pub(super) fn times(self, factor: i64) -> Result<Self> {
        Self::from_wide(self.wide().map(|part| part.saturating_mul(factor.into())))
    }

    /// Exact, but for dropping what is left of a nanosecond.
    pub(crate) fn divided_by(self, divisor: std::num::NonZeroI64) -> Result<Self> {
        let ([months, days, nanos], divisor) = (self.wide(), i128::from(divisor.get()));
        let day = i128::from(NANOS_PER_DAY);
        let dates = months % divisor * i128::from(SECONDS_PER_MONTH) * NANOS + days * day;
        let days = dates / divisor / day;
        Self::from_wide([months / divisor, days, (dates - days * day * divisor + nanos) / divisor])
    }

    pub(super) fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Self> {
        let [months, days, nanos] = self.wide();
        let mut sum = Amounts::default();
        sum.add_float(Unit::MONTH, scale(months as f64))?;
        sum.add_float(Unit::DAY, scale(days as f64))?;
        sum.add_float(Unit::SECOND, scale((nanos / NANOS) as f64))?;
        sum.add_float(Unit::nanos(1), scale((nanos % NANOS) as f64).trunc())?;
        sum.finish()
    }
}

/// So many of one of a duration's three parts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Unit {
    part: usize,
    size: i64,
}

impl Unit {
    pub const YEAR: Self = Self { part: 0, size: 12 };
    pub const QUARTER: Self = Self { part: 0, size: 3 };
    pub const MONTH: Self = Self { part: 0, size: 1 };
    pub const WEEK: Self = Self { part: 1, size: 7 };
    pub const DAY: Self = Self { part: 1, size: 1 };
    pub const HOUR: Self = Self::nanos(3600 * NANOS_PER_SECOND);
    pub const MINUTE: Self = Self::nanos(60 * NANOS_PER_SECOND);
    pub const SECOND: Self = Self::nanos(NANOS_PER_SECOND);

    pub const fn nanos(size: i64) -> Self {
        Self { part: 2, size }
    }
}

/// A duration being added up. Whole amounts stay exact, whatever fractions come with them.
#[derive(Debug, Default)]
pub(super) struct Amounts {
    whole: [i128; 3],
    fractions: [f64; 3],
}

impl Amounts {
    pub fn add(&mut self, unit: Unit, amount: i64) {
        self.whole[unit.part] += i128::from(amount) * i128::from(unit.size);
    }

    pub fn add_float(&mut self, unit: Unit, amount: f64) -> Result<()> {
        if !amount.is_finite() || amount.abs() > 1e20 {
            return Err(out_of_range("duration"));
        }
        self.whole[unit.part] += amount.trunc() as i128 * i128::from(unit.size);
        self.fractions[unit.part] += amount.fract() * unit.size as f64;
        Ok(())
    }

    pub fn finish(self) -> Result<Duration> {
        let ([months, days, nanos], [part_months, part_days, part_nanos]) = (self.whole, self.fractions);
        let spilled = part_months.fract() * (SECONDS_PER_MONTH * NANOS_PER_SECOND) as f64;
        let spilled = spilled.round() as i128 + (part_days * NANOS_PER_DAY as f64).round() as i128;
        let day = i128::from(NANOS_PER_DAY);
        let nanos = nanos + spilled % day + part_nanos.round() as i128;
        Duration::from_wide([months + part_months.trunc() as i128, days + spilled / day, nanos])
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [months, days, nanos] = self.wide();
        let unit = |f: &mut fmt::Formatter<'_>, amount: i128, letter: char| match amount {
            0 => Ok(()),
            _ => write!(f, "{amount}{letter}"),
        };
        f.write_str("P")?;
        unit(f, months / 12, 'Y')?;
        unit(f, months % 12, 'M')?;
        unit(f, days, 'D')?;
        if nanos == 0 {
            return f.write_str(if months == 0 && days == 0 { "T0S" } else { "" });
        }
        f.write_str("T")?;
        unit(f, nanos / (3600 * NANOS), 'H')?;
        unit(f, nanos / (60 * NANOS) % 60, 'M')?;
        let rest = nanos % (60 * NANOS);
        if rest % NANOS == 0 {
            return unit(f, rest / NANOS, 'S');
        }
        let (sign, fraction) = (if rest < 0 { "-" } else { "" }, format!("{:09}", rest.abs() % NANOS));
        write!(f, "{sign}{}.{}S", rest.abs() / NANOS, fraction.trim_end_matches('0'))
    }
}
