//! String functions. Positions count Unicode code points from 0.

use super::definition::{Definition as D, INTEGER, LIST, STRING, body};
use crate::Value::{Integer, List, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Type, Value, kernel};

macro_rules! trim {
    ($name:literal, $blanks:ident, $matches:ident) => {
        D::new(
            $name,
            &[STRING, STRING],
            |_| Type::String,
            body! {
                [Text(text)] => text.$blanks(),
                [Text(text), Text(characters)] => text.$matches(|c| characters.contains(c)),
            },
        )
        .requiring(1)
        .with_kernel(|types| {
            (types == [Type::String]).then_some(|input| kernel::text::map(input, |text| text.$blanks().into()))
        })
    };
}

const fn length(name: &'static str) -> D {
    D::new(name, &[STRING], |_| Type::Integer, body! { [Text(text)] => text.chars().count() as i64 })
        .with_kernel(|types| (types == [Type::String]).then_some(kernel::text::size))
}

pub(super) const FUNCTIONS: &[D] = &[
    D::text("toLower", |text| text.to_lowercase().into()),
    D::text("lower", |text| text.to_lowercase().into()),
    D::text("toUpper", |text| text.to_uppercase().into()),
    D::text("upper", |text| text.to_uppercase().into()),
    trim!("trim", trim, trim_matches),
    trim!("btrim", trim, trim_matches),
    trim!("lTrim", trim_start, trim_start_matches),
    trim!("rTrim", trim_end, trim_end_matches),
    length("char_length"),
    length("character_length"),
    D::new(
        "left",
        &[STRING, INTEGER],
        |_| Type::String,
        body! { [Text(text), Integer(length)] => split_at(text, count(*length, "length", "left")?).0 },
    ),
    D::new(
        "right",
        &[STRING, INTEGER],
        |_| Type::String,
        body! {
            [Text(text), Integer(length)] => {
                split_at(text, text.chars().count().saturating_sub(count(*length, "length", "right")?)).1
            }
        },
    ),
    D::new(
        "substring",
        &[STRING, INTEGER, INTEGER],
        |_| Type::String,
        body! {
            [Text(text), Integer(start)] => substring(text, *start, i64::MAX)?,
            [Text(text), Integer(start), Integer(length)] => substring(text, *start, *length)?,
        },
    )
    .requiring(2),
    D::new(
        "replace",
        &[STRING, STRING, STRING, INTEGER],
        |_| Type::String,
        body! { budget;
            [Text(text), Text(old), Text(new)] => replace(text, old, new, i64::MAX, budget)?,
            [Text(text), Text(old), Text(new), Integer(limit)] => replace(text, old, new, *limit, budget)?,
        },
    )
    .requiring(3),
    D::new(
        "split",
        &[STRING, |ty| STRING(ty) || LIST(ty)],
        |_| Type::list(Type::String),
        body! { budget;
            [Text(text), delimiter @ Text(_)] => split(text, std::slice::from_ref(delimiter), budget)?,
            [Text(text), List(delimiters)] => split(text, delimiters, budget)?,
        },
    ),
];

fn count(number: i64, parameter: &str, function: &str) -> Result<usize> {
    let negative =
        |_| CypherError::out_of_range(format!("The {parameter} in {function}() cannot be negative, but is {number}"));
    usize::try_from(number).map_err(negative)
}

fn split_at(text: &str, characters: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at))
}

fn substring(text: &str, start: i64, length: i64) -> Result<&str> {
    let rest = split_at(text, count(start, "start", "substring")?).1;
    Ok(split_at(rest, count(length, "length", "substring")?).0)
}

fn replace(text: &str, old: &str, new: &str, limit: i64, budget: &Budget) -> Result<String> {
    let limit = count(limit, "limit", "replace")?;
    if new.len() > old.len() {
        let growth = text.matches(old).take(limit).count().saturating_mul(new.len() - old.len());
        budget.reserve_nested(growth.saturating_add(text.len()))?;
    }
    Ok(text.replacen(old, new, limit))
}

fn split(text: &str, delimiters: &[Value], budget: &Budget) -> Result<Value> {
    let mut texts = Vec::with_capacity(delimiters.len());
    for delimiter in delimiters {
        match delimiter {
            Text(delimiter) => texts.push(delimiter.as_str()),
            Value::Null => return Ok(Value::Null),
            other => return Err(CypherError::wrong_type(format!("split() cannot split at {}", other.type_name()))),
        }
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in text.char_indices() {
        budget.tick()?;
        // An empty delimiter lies between characters only.
        let starts_here =
            |delimiter: &&&str| text[at..].starts_with(**delimiter) && (at > start || !delimiter.is_empty());
        if let Some(delimiter) = texts.iter().find(starts_here).filter(|_| at >= start) {
            budget.reserve(size_of::<Value>())?;
            parts.push(&text[start..at]);
            start = at + delimiter.len();
        }
    }
    parts.push(&text[start..]);
    Ok(parts.into())
}
