//! Building results within a query's time and memory.

use std::borrow::Borrow;

use super::super::definition::Returns;
use super::arguments::Entries;
use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, Type, Value};

/// A list with the items of the first argument.
pub(super) const SAME_LIST: Returns = |types| Type::list(types[0].item());
pub(super) const TO_ANY: Returns = |_| Type::Any;
pub(super) const TO_BOOLEAN: Returns = |_| Type::Boolean;
pub(super) const TO_FLOAT: Returns = |_| Type::Float;
pub(super) const TO_INTEGER: Returns = |_| Type::Integer;
pub(super) const TO_STRING: Returns = |_| Type::String;

/// A list of copies.
pub(super) fn copied<'a>(items: impl IntoIterator<Item = &'a Value>, budget: &Budget) -> Result<Value> {
    list_of(items.into_iter().map(|item| Ok(item.clone())), budget)
}

pub(super) fn list_of(items: impl IntoIterator<Item = Result<Value>>, budget: &Budget) -> Result<Value> {
    let counted = |item: Result<Value>| item.and_then(|item| budget.reserve(item.weight()).map(|()| item));
    items.into_iter().map(counted).collect::<Result<_>>().map(Value::List)
}

/// Adds or replaces an entry.
pub(super) fn put(map: &mut Entries, key: impl Into<String>, value: impl Borrow<Value>, budget: &Budget) -> Result<()> {
    let (key, value) = (key.into(), value.borrow());
    budget.reserve(size_of::<(String, Value)>() + key.len() + value.weight())?;
    map.insert(key, value.clone());
    Ok(())
}

/// A map with these few keys.
pub(super) fn map_of<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

pub(super) fn append(out: &mut String, text: &str, budget: &Budget) -> Result<()> {
    budget.reserve(text.len())?;
    out.push_str(text);
    Ok(())
}

pub(super) fn repeated(text: &str, count: i64, budget: &Budget) -> Result<String> {
    let count = if text.is_empty() { 0 } else { usize::try_from(count).unwrap_or(0) };
    budget.reserve_nested(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

/// A value as Java writes it, which is how APOC makes text of it: `[1, a]` and `{key=a}`.
pub(super) fn java_text(value: &Value, budget: &Budget) -> Result<String> {
    let mut out = String::new();
    write_java_text(value, &mut out, budget)?;
    Ok(out)
}

fn write_java_text(value: &Value, out: &mut String, budget: &Budget) -> Result<()> {
    match value {
        Value::List(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                append(out, if position == 0 { "" } else { ", " }, budget)?;
                write_java_text(item, out, budget)?;
            }
            append(out, "]", budget)
        }
        Value::Map(entries) => {
            out.push('{');
            for (position, (key, value)) in entries.iter().enumerate() {
                append(out, &format!("{}{key}=", if position == 0 { "" } else { ", " }), budget)?;
                write_java_text(value, out, budget)?;
            }
            append(out, "}", budget)
        }
        Value::NodeId(_) | Value::RelationshipId(_) | Value::PathIds(_) => {
            Err(CypherError::wrong_type(format!("A {} has no text; use one of its properties", value.type_name())))
        }
        _ => append(out, &value.to_text(), budget),
    }
}
