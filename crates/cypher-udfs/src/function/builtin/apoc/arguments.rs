//! Reading arguments: those that may be left out, and the items of lists.

use std::collections::BTreeMap;

use super::super::definition::Accepts;
use crate::error::Result;
use crate::{CypherError, ErrorKind, Function, Type, Value};

pub(super) type Entries = BTreeMap<String, Value>;

pub(super) const BOOLEAN: Accepts = |ty| *ty == Type::Boolean;

pub(super) static NO_ENTRIES: Entries = Entries::new();

/// The contents of one kind of value.
pub(super) trait Contents<'a>: Sized {
    const TYPE: &'static str;

    fn inside(value: &'a Value) -> Option<Self>;
}

macro_rules! contents {
    ($($ty:ty: $name:literal, $pattern:pat => $inside:expr;)+) => {$(
        impl<'a> Contents<'a> for $ty {
            const TYPE: &'static str = $name;

            fn inside(value: &'a Value) -> Option<Self> {
                match value {
                    $pattern => $inside,
                    _ => None,
                }
            }
        }
    )+};
}

contents! {
    bool: "Boolean", Value::Boolean(truth) => Some(*truth);
    i64: "Integer", Value::Integer(number) => Some(*number);
    f64: "a number", number @ (Value::Integer(_) | Value::Float(_)) => number.as_f64();
    &'a str: "String", Value::String(text) => Some(text.as_str());
    &'a [Value]: "List", Value::List(items) => Some(items.as_slice());
    &'a Entries: "Map", Value::Map(entries) => Some(entries);
}

pub(super) fn required<'a, T: Contents<'a>>(value: &'a Value) -> Result<T> {
    T::inside(value)
        .ok_or_else(|| CypherError::wrong_type(format!("Expected {}, but got {}", T::TYPE, value.type_name())))
}

/// The argument at `position`, or `default` if it is null or left out.
pub(super) fn optional<'a, T: Contents<'a>>(args: &[&'a Value], position: usize, default: T) -> Result<T> {
    args.get(position).copied().filter(|value| !value.is_null()).map_or(Ok(default), required)
}

/// A list's items, where null stands for the empty list.
pub(super) fn items_of(list: &Value) -> Result<&[Value]> {
    optional(&[list], 0, &[] as &[Value])
}

/// A map's entries, where null stands for the empty map.
pub(super) fn entries_of(map: &Value) -> Result<&Entries> {
    optional(&[map], 0, &NO_ENTRIES)
}

/// A map, or the node or relationship that came as [`Function::ELEMENT_WITH_PROPERTIES`], and its entries.
pub(super) fn with_entries(item: &Value) -> Result<(&Value, &Entries)> {
    let entries = entries_of(item)?;
    match Function::ELEMENT_WITH_PROPERTIES.map(|key| entries.get(key)) {
        [Some(element), Some(properties)] => Ok((element, entries_of(properties)?)),
        _ => Ok((item, entries)),
    }
}

/// The type of the first thing that [`with_entries`] gives.
pub(super) fn element_type(item: Type) -> Type {
    let Type::Map(entries) = &item else { return item };
    match Function::ELEMENT_WITH_PROPERTIES.map(|wanted| entries.iter().find(|(key, _)| key == wanted)) {
        [Some((_, element)), Some(_)] => element.clone(),
        _ => item,
    }
}

/// For what APOC has and this engine does not.
pub(super) fn unsupported(what: impl std::fmt::Display) -> CypherError {
    CypherError::new(ErrorKind::Unsupported, "UnsupportedFeature", format!("{what} is not supported"))
}
