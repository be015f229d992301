//! Cypher's three-valued equality and comparison.

use std::cmp::Ordering;

use crate::Value;

/// `a = b`, where `None` is null.
pub(crate) fn equals(a: &Value, b: &Value) -> Option<bool> {
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => None,
        (Value::Integer(_) | Value::Float(_), Value::Integer(_) | Value::Float(_)) => {
            Some(compare(a, b) == Some(Some(Ordering::Equal)))
        }
        (Value::List(a), Value::List(b)) if a.len() == b.len() => all(a.iter().zip(b).map(|(a, b)| equals(a, b))),
        (Value::Map(a), Value::Map(b)) if a.keys().eq(b.keys()) => {
            all(a.values().zip(b.values()).map(|(a, b)| equals(a, b)))
        }
        _ => Some(a == b),
    }
}

/// The comparison behind `<`. The outer `None` makes it null; the inner one, for NaN, makes it false.
pub(crate) fn compare(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    Some(match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.partial_cmp(b),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (Value::Integer(a), Value::Float(b)) => compare_exactly(*a, *b),
        (Value::Float(a), Value::Integer(b)) => compare_exactly(*b, *a).map(Ordering::reverse),
        (Value::Boolean(a), Value::Boolean(b)) => a.partial_cmp(b),
        (Value::String(a), Value::String(b)) => a.partial_cmp(b),
        (Value::Bytes(a), Value::Bytes(b)) => a.partial_cmp(b),
        (Value::Date(a), Value::Date(b)) => a.partial_cmp(b),
        (Value::LocalTime(a), Value::LocalTime(b)) => a.partial_cmp(b),
        (Value::Time(a), Value::Time(b)) => a.partial_cmp(b),
        (Value::LocalDateTime(a), Value::LocalDateTime(b)) => a.partial_cmp(b),
        (Value::DateTime(a), Value::DateTime(b)) => a.partial_cmp(b),
        (Value::List(a), Value::List(b)) => match a.iter().zip(b).find(|(a, b)| equals(a, b) != Some(true)) {
            Some((a, b)) => return compare(a, b),
            None => a.len().partial_cmp(&b.len()),
        },
        _ => return None,
    })
}

/// Compares without rounding the integer.
pub(crate) fn compare_exactly(integer: i64, float: f64) -> Option<Ordering> {
    match (integer as f64).partial_cmp(&float) {
        Some(Ordering::Equal) => Some(i128::from(integer).cmp(&(float as i128))),
        decided => decided,
    }
}

/// The integer that equals `float`.
pub(crate) fn exact_integer(float: f64) -> Option<i64> {
    Some(float as i64).filter(|integer| compare_exactly(*integer, float) == Some(Ordering::Equal))
}

/// Three-valued `AND`.
pub(crate) fn all(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for truth in truths {
        match truth {
            Some(false) => return Some(false),
            None => result = None,
            Some(true) => {}
        }
    }
    result
}

/// Three-valued `OR`.
pub(crate) fn any(truths: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    all(truths.into_iter().map(|truth| truth.map(|truth| !truth))).map(|truth| !truth)
}
