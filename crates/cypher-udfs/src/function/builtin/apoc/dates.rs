//! `apoc.date`, whose times are numbers of units since 1970, and `apoc.temporal.format`.

use super::super::definition::{Definition as D, INTEGER, NUMBER, STRING, body};
use super::arguments::{Entries, optional, required};
use super::results::{TO_ANY, TO_FLOAT, TO_INTEGER, TO_STRING};
use crate::Value::{Integer, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::arithmetic::overflow;
use crate::temporal::pattern::{Dialect, Pattern, instant};
use crate::temporal::{DateTime, component};
use crate::{CypherError, Type, Value};

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";
const DATE_PATTERN: &str = "yyyy-MM-dd";
const ISO_PATTERN: &str = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX";
const MILLIS_PER_DAY: i64 = 86_400_000;

/// The names of each unit, the component of a datetime that counts it, and its milliseconds if they never vary.
const UNITS: [(&str, &str, Option<i64>); 8] = [
    ("ms milli millis millisecond milliseconds", "millisecond", Some(1)),
    ("s second seconds", "second", Some(1000)),
    ("m minute minutes", "minute", Some(60_000)),
    ("h hour hours", "hour", Some(3_600_000)),
    ("d day days", "day", Some(MILLIS_PER_DAY)),
    ("w weekday weekdays", "dayOfWeek", None),
    ("month months", "month", None),
    ("year years", "year", None),
];

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.date.format",
        &[INTEGER, STRING, STRING, STRING],
        TO_STRING,
        body! { budget; [Integer(time), rest @ ..] => {
            let instant = instant(convert(*time, optional(rest, 0, "ms")?, "ms")?, optional(rest, 2, "")?)?;
            Pattern::new(optional(rest, 1, DEFAULT_PATTERN)?, Dialect::SimpleDateFormat, budget)?.format(&instant.into())?
        } },
    )
    .requiring(1)
    .taking_nulls(),
    D::new(
        "apoc.date.parse",
        &[STRING, STRING, STRING, STRING],
        TO_INTEGER,
        body! { budget; [Text(text), rest @ ..] => {
            let millis = parse(text, optional(rest, 1, DEFAULT_PATTERN)?, optional(rest, 2, "")?, budget)?;
            millis.map(|millis| convert(millis, "ms", optional(rest, 0, "ms")?)).transpose()?
        } },
    )
    .requiring(1)
    .taking_nulls(),
    D::new(
        "apoc.date.toISO8601",
        &[INTEGER, STRING],
        TO_STRING,
        body! { budget; [Integer(time), rest @ ..] => {
            let instant = instant(convert(*time, optional(rest, 0, "ms")?, "ms")?, "")?;
            Pattern::new(ISO_PATTERN, Dialect::SimpleDateFormat, budget)?.format(&instant.into())?
        } },
    )
    .requiring(1),
    D::new("apoc.date.fromISO8601", &[STRING], TO_INTEGER, body! { [Text(text)] => epoch_millis(text.parse()?)? }),
    D::new(
        "apoc.date.convert",
        &[INTEGER, STRING, STRING],
        TO_INTEGER,
        body! { [Integer(time), Text(from), Text(to)] => convert(*time, from, to)? },
    ),
    D::new(
        "apoc.date.add",
        &[INTEGER, STRING, INTEGER, STRING],
        TO_INTEGER,
        body! { [Integer(time), Text(unit), Integer(added), Text(added_unit)] => {
            time.checked_add(convert(*added, added_unit, unit)?).ok_or_else(|| overflow("apoc.date.add()"))?
        } },
    ),
    D::new(
        "apoc.date.convertFormat",
        &[STRING, STRING, STRING],
        TO_STRING,
        body! { budget; [Text(text), Text(from), rest @ ..] => {
            let (from, to) = (modern(from, budget)?, modern(optional(rest, 0, DATE_PATTERN)?, budget)?);
            from.parse(text, "")?.map(|instant| to.format(&instant.into())).transpose()?
        } },
    )
    .requiring(2),
    D::new(
        "apoc.date.field",
        &[INTEGER, STRING, STRING],
        TO_INTEGER,
        body! { [Integer(time), rest @ ..] => {
            component(&instant(*time, optional(rest, 1, "")?)?.into(), unit(optional(rest, 0, "d")?)?.0)?
        } },
    )
    .requiring(1),
    D::new(
        "apoc.date.fields",
        &[STRING, STRING],
        TO_ANY,
        body! { budget; [Text(text), rest @ ..] => fields(text, &modern(optional(rest, 0, DEFAULT_PATTERN)?, budget)?)? },
    )
    .requiring(1),
    D::new(
        "apoc.date.toYears",
        &[|ty| NUMBER(ty) || STRING(ty), STRING],
        TO_FLOAT,
        body! { budget;
            [Text(text), rest @ ..] => {
                parse(text, optional(rest, 0, DEFAULT_PATTERN)?, "", budget)?.map(|millis| 1970.0 + years(millis as f64))
            },
            [millis, ..] => years(required(millis)?),
        },
    )
    .requiring(1),
    // The engine's default zone, whatever the machine's is.
    D::new("apoc.date.systemTimezone", &[], TO_STRING, body! { [] => "UTC" }),
    D::new(
        "apoc.temporal.format",
        &[|ty| ty.is_temporal() && *ty != Type::Duration, STRING],
        TO_STRING,
        body! { budget; [value, rest @ ..] => modern(optional(rest, 0, DATE_PATTERN)?, budget)?.format(value)? },
    )
    .requiring(1),
];

fn modern<'a>(pattern: &'a str, budget: &Budget) -> Result<Pattern<'a>> {
    Pattern::new(pattern, Dialect::DateTimeFormatter, budget)
}

fn unit(name: &str) -> Result<(&'static str, Option<i64>)> {
    let found = UNITS.into_iter().find(|(names, ..)| names.split(' ').any(|known| known.eq_ignore_ascii_case(name)));
    found.map(|(_, component, millis)| (component, millis)).ok_or_else(|| unknown_unit(name))
}

fn unknown_unit(name: &str) -> CypherError {
    let known = "'ms', 's', 'm', 'h' or 'd', or in apoc.date.field() also 'weekday', 'month' or 'year'";
    CypherError::wrong_value(format!("The unit '{name}' does not fit here: expected {known}"))
}

/// Rounds towards zero.
fn convert(time: i64, from: &str, to: &str) -> Result<i64> {
    let millis = |name| unit(name)?.1.map(i128::from).ok_or_else(|| unknown_unit(name));
    (i128::from(time) * millis(from)? / millis(to)?).try_into().map_err(|_| overflow(&format!("{time} {from} as {to}")))
}

fn years(millis: f64) -> f64 {
    millis / (365 * MILLIS_PER_DAY) as f64
}

fn epoch_millis(instant: DateTime) -> Result<i64> {
    required(&component(&instant.into(), "epochMillis")?)
}

fn parse(text: &str, pattern: &str, zone: &str, budget: &Budget) -> Result<Option<i64>> {
    Pattern::new(pattern, Dialect::SimpleDateFormat, budget)?.parse(text, zone)?.map(epoch_millis).transpose()
}

/// Those that the pattern settles.
fn fields(text: &str, pattern: &Pattern) -> Result<Option<Entries>> {
    let Some(instant) = pattern.parse(text, "")?.map(Value::from) else { return Ok(None) };
    let (has_time, has_date) = (pattern.has("HhKk"), pattern.has("yu") && pattern.has("ML") && pattern.has("d"));
    let zone = Some(component(&instant, "timezone")?).filter(|zone| *zone != "Z".into());
    let mut fields = Entries::from([("zoneid".to_owned(), zone.unwrap_or("UTC".into()))]);
    for (key, is_settled) in [
        ("years", pattern.has("yu")),
        ("months", pattern.has("ML")),
        ("days", pattern.has("d")),
        ("weekdays", has_date),
        ("hours", has_time),
        ("minutes", has_time),
        ("seconds", has_time),
    ] {
        if is_settled {
            fields.insert(key.to_owned(), component(&instant, unit(key)?.0)?);
        }
    }
    Ok(Some(fields))
}
