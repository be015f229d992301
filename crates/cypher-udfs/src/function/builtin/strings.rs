//! String functions. Positions count Unicode code points from 0.

use super::definition::{Definition as D, INTEGER, LIST, STRING, body};
use super::normalize::{DEFAULT_FORM, normalize, normalize_column};
use crate::Value::{Integer, List, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::text::{self, Needle, left, right, substring, written};
use crate::kernel::text::part;
use crate::{CypherError, Type, Value, kernel};

macro_rules! trim {
    ($name:literal, $blanks:ident, $sides:expr) => {
        D::new(
            $name,
            &[STRING, STRING],
            |_| Type::String,
            body! { budget;
                [Text(text)] => text.$blanks(),
                [Text(text), Text(characters)] => text::trim(text, characters, $sides, budget)?,
            },
        )
        .requiring(1)
        .with_kernel(|types| match types {
            [Type::String] => Some(|input| part(input, |text, _| Ok(text.$blanks()))),
            [Type::String, Type::String] => Some(|input| kernel::text::trim(input, $sides)),
            _ => None,
        })
    };
}

const fn length(name: &'static str) -> D {
    D::new(name, &[STRING], |_| Type::Integer, body! { [Text(text)] => text.chars().count() as i64 })
        .with_kernel(|types| (types == [Type::String]).then_some(kernel::text::size))
}

pub(super) const FUNCTIONS: &[D] = &[
    D::text("toLower", text::lower),
    D::text("lower", text::lower),
    D::text("toUpper", text::upper),
    D::text("upper", text::upper),
    trim!("trim", trim, [true, true]),
    trim!("btrim", trim, [true, true]),
    trim!("lTrim", trim_start, [true, false]),
    trim!("rTrim", trim_end, [false, true]),
    D::new(
        "normalize",
        &[STRING, STRING],
        |_| Type::String,
        body! { budget;
            [Text(text)] => written(|out| normalize(text, DEFAULT_FORM, out, budget))?,
            [Text(text), Text(form)] => written(|out| normalize(text, form, out, budget))?,
        },
    )
    .requiring(1)
    .with_kernel(|types| are_known(types).then_some(normalize_column)),
    length("char_length"),
    length("character_length"),
    D::new(
        "left",
        &[STRING, INTEGER],
        |_| Type::String,
        body! { [Text(text), Integer(length)] => left(text, *length)? },
    )
    .with_kernel(|types| are_known(types).then_some(|input| part(input, |text, [length, _]| left(text, length)))),
    D::new(
        "right",
        &[STRING, INTEGER],
        |_| Type::String,
        body! { [Text(text), Integer(length)] => right(text, *length)? },
    )
    .with_kernel(|types| are_known(types).then_some(|input| part(input, |text, [length, _]| right(text, length)))),
    D::new(
        "substring",
        &[STRING, INTEGER, INTEGER],
        |_| Type::String,
        body! {
            [Text(text), Integer(start)] => substring(text, *start, i64::MAX)?,
            [Text(text), Integer(start), Integer(length)] => substring(text, *start, *length)?,
        },
    )
    .requiring(2)
    .with_kernel(|types| {
        are_known(types).then_some(|input| part(input, |text, [start, length]| substring(text, start, length)))
    }),
    D::new(
        "replace",
        &[STRING, STRING, STRING, INTEGER],
        |_| Type::String,
        body! { budget;
            [Text(text), Text(old), Text(new)] => replace(text, old, new, i64::MAX, budget)?,
            [Text(text), Text(old), Text(new), Integer(limit)] => replace(text, old, new, *limit, budget)?,
        },
    )
    .requiring(3)
    .with_kernel(|types| are_known(types).then_some(kernel::text::replace)),
    D::new(
        "split",
        &[STRING, |ty| STRING(ty) || LIST(ty)],
        |_| Type::list(Type::String),
        body! { budget;
            [Text(text), delimiter @ Text(_)] => split(text, std::slice::from_ref(delimiter), budget)?,
            [Text(text), List(delimiters)] => split(text, delimiters, budget)?,
        },
    )
    .with_kernel(|types| (types == [Type::String, Type::String]).then_some(kernel::text::split)),
];

fn are_known(types: &[Type]) -> bool {
    !types.iter().any(Type::is_open)
}

fn replace(text: &str, old: &str, new: &str, limit: i64, budget: &Budget) -> Result<String> {
    written(|out| text::replace(text, &Needle::new(old), new, limit, out, budget))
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
    let compared_bytes = texts.iter().map(|delimiter| size_of::<Value>() + delimiter.len()).sum();
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in text.char_indices() {
        budget.scan(compared_bytes)?;
        // An empty delimiter lies between characters only.
        let starts_here =
            |delimiter: &&&str| text[at..].starts_with(**delimiter) && (at > start || !delimiter.is_empty());
        if let Some(delimiter) = texts.iter().find(starts_here).filter(|_| at >= start) {
            budget.reserve(2 * size_of::<Value>() + at - start)?;
            parts.push(Value::from(&text[start..at]));
            start = at + delimiter.len();
        }
    }
    parts.push(text[start..].into());
    Ok(List(parts))
}
