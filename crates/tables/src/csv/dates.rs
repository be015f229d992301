//! The ways in which a cell may spell a date or a time.

use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, StringArray, TimestampMicrosecondArray, TimestampNanosecondArray};
use arrow::datatypes::Date32Type;
use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use itertools::Itertools;

/// `chrono`'s formats. `%B` takes a month's short name too.
const SPELLINGS: [&str; 13] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d. %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%Y-%B-%d",
];
/// Only for a declared type, as `20240131` is a number too.
const COMPACT: &str = "%Y%m%d";

/// How much a cell says. A declared type also takes the forms before it: midnight, and UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Form {
    Date,
    LocalDateTime,
    DateTime,
}

/// Why a column is not one of dates.
pub(super) enum Misfit<'a> {
    /// The first cell, which is no date in any spelling.
    First(&'a str),
    Later {
        first: &'a str,
        odd: &'a str,
    },
    /// Two spellings fit every cell, and differ.
    Ambiguous(&'a str),
}

impl Misfit<'_> {
    pub fn cause(&self) -> String {
        match self {
            Self::First(odd) => format!("{odd:?} is not a date or time such as 2024-01-31 or 2024-01-31T13:05:00Z"),
            Self::Later { first, odd } => format!("{odd:?} is not a date or time written like {first:?}"),
            Self::Ambiguous(first) => {
                format!("{first:?} may have the day or the month first; write dates like 2024-01-31")
            }
        }
    }
}

/// Reads every cell in one spelling, and in the `declared` form or else that of the first cell.
pub(super) fn read(column: &[StringArray], declared: Option<Form>) -> Result<Vec<ArrayRef>, Misfit<'_>> {
    let first = column.iter().flatten().flatten().map(str::trim).find(|cell| !cell.is_empty());
    let Some(first) = first else {
        let nulls = column.iter().map(|cells| cells.iter().map(|_| None).collect()).collect_vec();
        return arrays(&nulls, declared.unwrap_or(Form::Date)).ok_or(Misfit::First(""));
    };
    let (mut readings, mut misfits) = (Vec::new(), Vec::new());
    for spelling in SPELLINGS.into_iter().chain(declared.map(|_| COMPACT)) {
        let Some(form) = Moment::parse(first, spelling).map(|moment| declared.unwrap_or(moment.form)) else { continue };
        let fits = |moment: &Moment| match declared {
            Some(_) => moment.form <= form,
            // Such a time stays text, and is not rounded.
            None => moment.form == form && !moment.has_nanoseconds(),
        };
        let mut position = 0;
        let mut parse = |cell| {
            position += 1;
            let Some(cell) = Option::map(cell, str::trim).filter(|cell| !cell.is_empty()) else { return Ok(None) };
            Moment::parse(cell, spelling).filter(fits).map(Some).ok_or((position, cell))
        };
        match column.iter().map(|cells| cells.iter().map(&mut parse).collect()).collect::<Result<Vec<_>, _>>() {
            Ok(moments) => readings.extend(arrays(&moments, form)),
            Err(misfit) => misfits.push(misfit),
        }
    }
    readings.into_iter().all_equal_value().map_err(|differing| match (differing, misfits.into_iter().max()) {
        (Some(_), _) => Misfit::Ambiguous(first),
        // The spelling that gets furthest is the one that was meant.
        (None, Some((_, odd))) if odd != first => Misfit::Later { first, odd },
        (None, _) => Misfit::First(first),
    })
}

/// Whether some spelling reads a date at the start of the text.
pub(super) fn starts_with_date(text: &str) -> bool {
    let has_year = || text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
    has_year() && SPELLINGS.iter().any(|spelling| split(text, spelling).is_some())
}

#[derive(Clone, Copy)]
struct Moment {
    form: Form,
    local: NaiveDateTime,
    offset: Option<FixedOffset>,
}

impl Moment {
    fn parse(text: &str, spelling: &str) -> Option<Self> {
        let (date, rest) = split(text, spelling)?;
        if rest.is_empty() {
            return Some(Self { form: Form::Date, local: date.into(), offset: None });
        }
        let rest = rest.strip_prefix(['T', ' '])?;
        let (time, zone) = rest.split_at(rest.find(['Z', 'U', '+', '-']).unwrap_or(rest.len()));
        let local = date.and_time(time.trim_end().parse::<NaiveTime>().ok()?);
        let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
        Some(Self { form: offset.map_or(Form::LocalDateTime, |_| Form::DateTime), local, offset })
    }

    fn has_nanoseconds(&self) -> bool {
        !self.local.nanosecond().is_multiple_of(1000)
    }

    fn instant(&self) -> chrono::DateTime<chrono::Utc> {
        self.offset.map_or(self.local, |offset| self.local - offset).and_utc()
    }
}

/// The year must have four digits: `1-2-3` is a code, and `24` may be of either century.
fn split<'a>(text: &'a str, spelling: &str) -> Option<(NaiveDate, &'a str)> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, spelling).ok()?;
    let numbers = text[..text.len() - rest.len()].split(|c: char| !c.is_ascii_digit());
    let longest = if spelling == COMPACT { 8 } else { 4 };
    (date.year() >= 0 && numbers.map(str::len).max() == Some(longest)).then_some((date, rest))
}

/// `Z`, `UTC`, `+02`, `+0200` or `+02:00`. Neo4j adds the zone's name in brackets, which the offset makes needless.
fn offset(text: &str) -> Option<FixedOffset> {
    let text = text.strip_suffix(']').and_then(|text| text.split_once('[')).map_or(text, |(offset, _)| offset);
    match text.len() {
        _ if text == "Z" || text == "UTC" => FixedOffset::east_opt(0),
        3 => format!("{text}:00").parse().ok(),
        5 | 6 if text.ends_with(|c: char| c.is_ascii_digit()) => text.parse().ok(),
        _ => None,
    }
}

/// A column has one zone: the offset that all its cells share, or else UTC. `None` if a time is out of range.
fn arrays(batches: &[Vec<Option<Moment>>], form: Form) -> Option<Vec<ArrayRef>> {
    let all = || batches.iter().flatten().flatten();
    let shared = all().map(|moment| moment.offset).all_equal_value().ok().flatten();
    let zone = (form == Form::DateTime).then(|| shared.map_or("+00:00".to_owned(), |offset| offset.to_string()));
    let has_nanoseconds = all().any(Moment::has_nanoseconds);
    let array = |moments: &Vec<Option<Moment>>| -> Option<ArrayRef> {
        let instants = moments.iter().map(|moment| moment.as_ref().map(Moment::instant));
        Some(if form == Form::Date {
            Arc::new(Date32Array::from_iter(instants.map(|at| Some(Date32Type::from_naive_date(at?.date_naive())))))
        } else if has_nanoseconds {
            let times = instants.map(|at| at.map_or(Some(None), |at| at.timestamp_nanos_opt().map(Some)));
            Arc::new(times.collect::<Option<TimestampNanosecondArray>>()?.with_timezone_opt(zone.clone()))
        } else {
            let times = instants.map(|at| Some(at?.timestamp_micros()));
            Arc::new(times.collect::<TimestampMicrosecondArray>().with_timezone_opt(zone.clone()))
        })
    };
    batches.iter().map(array).collect()
}
