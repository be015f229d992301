//! `value IS :: type`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::buffer::BooleanBuffer;
use itertools::Itertools;
use recursive::recursive;
use serde::{Deserialize, Serialize};

use super::builtin::type_name;
use crate::error::Result;
use crate::kernel::{Input, Kernel};
use crate::{CypherError, Function, Type, Value};

/// The type in a type predicate. It is read from the text that `valueType()` would write, such as
/// `LIST<INTEGER NOT NULL> | STRING`, which may also have `ANY` and `PROPERTY VALUE`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeTest(Vec<Member>);

/// One of the types of a union.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Member {
    name: String,
    /// For a list, the type of its items.
    items: Option<TypeTest>,
    not_null: bool,
}

const NOT_NULL: &str = " NOT NULL";

impl TypeTest {
    #[recursive]
    pub(crate) fn holds_for(&self, value: &Value) -> bool {
        self.0.iter().any(|member| match (member.name.as_str(), &member.items, value) {
            ("NOTHING", ..) => false,
            (_, _, Value::Null) => !member.not_null,
            (_, Some(test), Value::List(items)) => items.iter().all(|item| test.holds_for(item)),
            (_, Some(test), Value::Bytes(bytes)) => bytes.is_empty() || test.holds_for(&Value::Integer(0)),
            ("ANY", ..) => true,
            ("PROPERTY VALUE", ..) => is_property_value(value),
            (_, Some(_), _) | (_, _, Value::List(_)) => false,
            (name, None, _) => type_name(value) == name,
        })
    }

    /// In a column of one plain type, only being null tells the rows apart.
    pub(crate) fn kernel(ty: &Type) -> Option<Kernel> {
        (!matches!(ty, Type::Any | Type::List(_) | Type::Bytes)).then_some(by_presence)
    }

    /// Takes a union from the start of `text`.
    #[recursive]
    fn read(text: &mut &str) -> Option<Self> {
        let mut members = Vec::new();
        loop {
            let ends = ["<", ">", " |", NOT_NULL];
            let length = text.char_indices().find(|(at, _)| ends.iter().any(|end| text[*at..].starts_with(end)));
            let (name, rest) = text.split_at(length.map_or(text.len(), |(at, _)| at));
            *text = rest;
            let mut items = None;
            if eat(text, "<") {
                items = Some(Self::read(text)?);
                eat(text, ">").then_some(())?;
            }
            members.push(Member { name: name.to_owned(), items, not_null: eat(text, NOT_NULL) });
            if !eat(text, " | ") {
                return Some(Self(members));
            }
        }
    }
}

fn eat(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

/// What Neo4j can store: a plain value, or a list of one kind of them without nulls.
fn is_property_value(value: &Value) -> bool {
    use Value::*;
    let is_plain = |value: &Value| {
        !matches!(value, Null | List(_) | Map(_) | NodeId(_) | RelationshipId(_) | PathIds(_))
            && !matches!(value, Node(_) | Relationship(_) | Path(_))
    };
    match value {
        List(items) => items.iter().all(is_plain) && items.iter().map(std::mem::discriminant).all_equal(),
        _ => is_plain(value),
    }
}

fn by_presence(input: &Input) -> Result<ArrayRef> {
    let Function::IsTyped(test) = input.function() else { return crate::kernel::reference::evaluate(input) };
    let column = &input.args[0];
    let first = (0..column.array.len()).find(|row| column.array.is_valid(*row));
    let sample = first.map(|row| Value::from_array(&column.array, input.ty(0), row)).transpose()?;
    let (for_values, for_nulls) = (test.holds_for(&sample.unwrap_or_default()), test.holds_for(&Value::Null));
    let truths =
        BooleanBuffer::collect_bool(input.rows, |row| if column.is_valid(row) { for_values } else { for_nulls });
    Ok(Arc::new(BooleanArray::new(truths, None)))
}

impl FromStr for TypeTest {
    type Err = CypherError;

    fn from_str(text: &str) -> Result<Self> {
        let mut rest = text;
        let test = Self::read(&mut rest).filter(|_| rest.is_empty());
        test.ok_or_else(|| CypherError::wrong_value(format!("'{text}' is not a type")))
    }
}

impl fmt::Display for TypeTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().format(" | ").fmt(f)
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.items.iter().try_for_each(|items| write!(f, "<{items}>"))?;
        f.write_str(if self.not_null { NOT_NULL } else { "" })
    }
}
