//! `apoc.text`: joining, padding and searching. Positions count Unicode code points from 0.

use super::super::definition::{ANY, Definition as D, INTEGER, LIST, STRING, body};
use super::arguments::optional;
use super::results::{TO_BOOLEAN, TO_INTEGER, TO_STRING, append, java_text, list_of, repeated};
use crate::Value::{Integer, List, Null, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::text::{Needle, left};
use crate::{CypherError, Type, Value};

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.convert.toBoolean",
        &[ANY],
        TO_BOOLEAN,
        body! {
            [Value::Boolean(truth)] => *truth,
            [Text(text)] => !["", "false", "no", "0"].iter().any(|no| text.eq_ignore_ascii_case(no)),
            [other] => other.as_f64().is_none_or(|number| number.trunc() != 0.0),
        },
    ),
    D::new(
        "apoc.text.join",
        &[LIST, STRING],
        TO_STRING,
        body! { budget; [List(items), Text(delimiter)] => join(items, delimiter, budget)? },
    ),
    D::new(
        "apoc.text.repeat",
        &[STRING, INTEGER],
        TO_STRING,
        body! { budget; [Text(text), Integer(count)] => repeated(text, *count, budget)? },
    ),
    D::new(
        "apoc.text.lpad",
        &[STRING, INTEGER, STRING],
        TO_STRING,
        body! { budget; [Text(text), Integer(width), rest @ ..] => padding(text, *width, rest, budget)? + text },
    )
    .requiring(2),
    D::new(
        "apoc.text.rpad",
        &[STRING, INTEGER, STRING],
        TO_STRING,
        body! { budget; [Text(text), Integer(width), rest @ ..] => text.clone() + &padding(text, *width, rest, budget)? },
    )
    .requiring(2),
    D::new(
        "apoc.text.indexOf",
        &[STRING, STRING, INTEGER, INTEGER],
        TO_INTEGER,
        body! { budget;
            [Text(text), Text(part), rest @ ..] => positions(text, part, rest, budget)?.next().unwrap_or(Ok(Integer(-1)))?,
            [Text(_), Null, ..] => -1_i64,
        },
    )
    .requiring(2)
    .taking_nulls(),
    D::new(
        "apoc.text.indexesOf",
        &[STRING, STRING, INTEGER, INTEGER],
        |_| Type::list(Type::Integer),
        body! { budget;
            [Text(text), Text(part), rest @ ..] => list_of(positions(text, part, rest, budget)?, budget)?,
            [Text(_), Null, ..] => List(Vec::new()),
        },
    )
    .requiring(2)
    .taking_nulls(),
    D::new(
        "apoc.text.charAt",
        &[STRING, INTEGER],
        TO_INTEGER,
        body! { [Text(text), Integer(index)] => code_at(text, *index) },
    ),
    D::new(
        "apoc.text.hexCharAt",
        &[STRING, INTEGER],
        TO_STRING,
        body! { [Text(text), Integer(index)] => code_at(text, *index).map(|code| hexadecimal(code.into())) },
    ),
    D::new("apoc.text.hexValue", &[INTEGER], TO_STRING, body! { [Integer(number)] => hexadecimal(*number) }),
    D::new(
        "apoc.text.code",
        &[INTEGER],
        TO_STRING,
        body! { [Integer(code)] => u32::try_from(*code).ok().and_then(char::from_u32).map(String::from) },
    ),
    D::new("apoc.convert.toString", &[ANY], TO_STRING, body! { budget; [value] => java_text(value, budget)? }),
];

/// A null is written as `null`, as Java does.
fn join(items: &[Value], delimiter: &str, budget: &Budget) -> Result<String> {
    let mut joined = String::new();
    for (position, item) in items.iter().enumerate() {
        let text = match item {
            Text(text) => text.as_str(),
            Null => "null",
            _ => {
                let message = format!("apoc.text.join() joins strings, not {}; use toStringList()", item.type_name());
                return Err(CypherError::wrong_type(message));
            }
        };
        append(&mut joined, if position == 0 { "" } else { delimiter }, budget)?;
        append(&mut joined, text, budget)?;
    }
    Ok(joined)
}

/// What `text` lacks of `width`, in the first character of the optional argument.
fn padding(text: &str, width: i64, options: &[&Value], budget: &Budget) -> Result<String> {
    repeated(left(optional(options, 0, " ")?, 1)?, width.saturating_sub(text.chars().count() as i64), budget)
}

/// Where `part` starts, overlaps included. `bounds` are where to begin, and where to end or -1.
fn positions<'a>(
    text: &'a str,
    part: &'a str,
    bounds: &[&Value],
    budget: &'a Budget<'a>,
) -> Result<impl Iterator<Item = Result<Value>> + use<'a>> {
    let (start, end) = (optional(bounds, 0, 0_i64)?.max(0), optional(bounds, 1, -1_i64)?);
    let text = if end == -1 { text } else { left(text, end.max(0))? };
    let (needle, mut from) = (Needle::new(part), left(text, start)?.len());
    // So many characters lie before the byte `counted`.
    let (mut characters, mut counted) = (0, 0);
    Ok(std::iter::from_fn(move || {
        let found = budget.scan(part.len()).and_then(|()| needle.find(text.as_bytes(), from, budget));
        Some(found.transpose()?.map(|at| {
            (characters, counted) = (characters + text[counted..at].chars().count() as i64, at);
            from = at + text[at..].chars().next().map_or(1, char::len_utf8);
            Integer(characters)
        }))
    }))
}

fn code_at(text: &str, index: i64) -> Option<u32> {
    text.chars().nth(index.try_into().ok()?).map(u32::from)
}

fn hexadecimal(number: i64) -> String {
    let digits = match number {
        ..=0xFFFF => 4,
        0x1_0000..=0xFFFF_FFFF => 8,
        _ => 16,
    };
    format!("{number:0digits$X}")
}
