//! Time zones: a fixed offset, or a region of the IANA database with the offset it has at one instant.

use std::fmt;
use std::str::FromStr;

use chrono::{MappedLocalTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use super::calendar::Day;
use super::{Result, SECONDS_PER_DAY, parse};
use crate::CypherError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Zone {
    /// Seconds east of UTC.
    pub offset: i32,
    /// One more than the position in `TZ_VARIANTS`; 0 for a fixed offset.
    pub region: u16,
}

impl Zone {
    pub const UTC: Self = Self { offset: 0, region: 0 };

    pub fn fixed(offset: i64) -> Result<Self> {
        match offset {
            -64_800..=64_800 => Ok(Self { offset: offset as i32, region: 0 }),
            _ => Err(CypherError::wrong_value("a time zone offset must be between -18:00 and +18:00")),
        }
    }

    /// The offset is unknown until [`at_instant`](Self::at_instant) or [`at_local`](Self::at_local).
    pub fn named(region: Tz) -> Self {
        Self { offset: 0, region: region as u16 + 1 }
    }

    /// Arrow's and Python's writers give a plain instant one of these names. It must equal the instant written with `Z`.
    pub fn or_utc(self) -> Self {
        let name = self.region().map(|region| region.name().trim_start_matches("Etc/"));
        if matches!(name, Some("UTC" | "UCT" | "Universal" | "Zulu")) { Self::UTC } else { self }
    }

    pub fn region(self) -> Option<Tz> {
        TZ_VARIANTS.get(usize::from(self.region.checked_sub(1)?)).copied()
    }

    pub fn without_region(self) -> Self {
        Self { region: 0, ..self }
    }

    #[inline]
    pub fn at_instant(self, epoch_seconds: i64) -> Self {
        let Some(region) = self.region() else { return self };
        Self { offset: region.offset_from_utc_datetime(&naive(epoch_seconds)).fix().local_minus_utc(), ..self }
    }

    /// The offset to read a wall clock with. An hour that repeats keeps the present offset if it can, and is
    /// otherwise its first occurrence. An hour that is skipped is read with the offset before the change.
    pub fn at_local(self, local_seconds: i64) -> Self {
        let Some(region) = self.region() else { return self };
        match region.offset_from_local_datetime(&naive(local_seconds)).map(|offset| offset.fix().local_minus_utc()) {
            MappedLocalTime::Ambiguous(_, later) if later == self.offset => self,
            MappedLocalTime::Single(offset) | MappedLocalTime::Ambiguous(offset, _) => Self { offset, ..self },
            MappedLocalTime::None => self.at_instant(local_seconds - SECONDS_PER_DAY),
        }
    }

    /// A zone that a user named for a wall clock: no offset is preferred, so a repeated hour is its first occurrence.
    pub fn without_preference(self) -> Self {
        if self.region == 0 { self } else { Self { offset: i32::MAX, ..self } }
    }
}

/// A time at which every region has the offset that it has at `seconds`.
///
/// chrono-tz lists changes of offset up to 2099. By then all follow rules such as "the last Sunday of March", so a
/// later year is like the listed one whose March starts on the same weekday.
fn naive(mut seconds: i64) -> NaiveDateTime {
    const YEAR_2100: i64 = 4_102_444_800;
    /// Before any region's first change, and within chrono's years.
    const EARLIEST: i64 = -(1 << 42);
    if seconds >= YEAR_2100 {
        let (year, month, _) = Day(seconds / SECONDS_PER_DAY).year_month_day();
        let (year, march) = (year - i64::from(month < 3), |year| Day::from_month(year, 3, 1).unwrap_or(Day::MAX));
        let listed = (2088..2100).map(march).rfind(|listed| listed.weekday() == march(year).weekday());
        seconds -= (march(year).0 - listed.expect("these years start on every weekday").0) * SECONDS_PER_DAY;
    }
    chrono::DateTime::from_timestamp(seconds.clamp(EARLIEST, -EARLIEST), 0).expect("within chrono's years").naive_utc()
}

impl FromStr for Zone {
    type Err = CypherError;

    fn from_str(text: &str) -> Result<Self> {
        // Neo4j takes 'America/Los Angeles' too.
        match (parse::offset(text), text.parse().or_else(|_| text.replace(' ', "_").parse())) {
            (Some(offset), _) => Self::fixed(offset),
            (None, Ok(region)) => Ok(Self::named(region).without_preference()),
            (None, Err(_)) => Err(CypherError::wrong_value(format!(
                "unknown time zone '{text}': expected one like '+01:00' or 'Europe/Stockholm'"
            ))),
        }
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, seconds) = (if self.offset < 0 { '-' } else { '+' }, self.offset.unsigned_abs());
        match seconds {
            0 => f.write_str("Z")?,
            _ => write!(f, "{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?,
        }
        if seconds % 60 != 0 {
            write!(f, ":{:02}", seconds % 60)?;
        }
        self.region().map_or(Ok(()), |region| write!(f, "[{}]", region.name()))
    }
}
