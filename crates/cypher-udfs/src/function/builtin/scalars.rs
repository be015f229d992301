//! Functions of maps, and of values of any type.

use itertools::Itertools;

use super::definition::{ANY, Definition as D, LIST, MAP, STRING, body};
use crate::Value::{List, Map};
use crate::value::compare::equals;
use crate::{Type, Value, kernel};

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "keys",
        &[MAP],
        |_| Type::list(Type::String),
        body! { [Map(entries)] => entries.keys().cloned().collect_vec() },
    ),
    D::new("properties", &[MAP], |types| types[0].clone(), body! { [Map(entries)] => entries.clone() }).keeping(MAP),
    D::new(
        "isEmpty",
        &[|ty| LIST(ty) || MAP(ty) || STRING(ty)],
        |_| Type::Boolean,
        body! {
            [List(items)] => items.is_empty(),
            [Map(entries)] => entries.is_empty(),
            [Value::String(text)] => text.is_empty(),
        },
    )
    .with_kernel(|types| match types[0] {
        Type::String => Some(kernel::text::is_empty),
        _ => LIST(&types[0]).then_some(kernel::lists::is_empty),
    }),
    D::new(
        "nullIf",
        &[ANY, ANY],
        |types| types[0].clone(),
        body! { [value, other] => (equals(value, other) != Some(true)).then(|| Value::clone(value)) },
    )
    .taking_nulls(),
    D::new("valueType", &[ANY], |_| Type::String, body! { [value] => union_name(&[value]) }).taking_nulls(),
    // Neo4j defines these two as null outside `LOAD CSV`.
    D::new("file", &[], |_| Type::String, body! { [] => Value::Null }),
    D::new("linenumber", &[], |_| Type::Integer, body! { [] => Value::Null }),
];

/// The name that Neo4j gives to the type of all these values.
fn union_name(values: &[&Value]) -> String {
    let suffix = if values.iter().any(|value| value.is_null()) { "" } else { " NOT NULL" };
    let names = values.iter().filter(|value| !value.is_null()).map(|value| ranked_name(value));
    let names = names.sorted().dedup().map(|(_, name)| name + suffix).join(" | ");
    match values {
        [] => "NOTHING".to_owned(),
        _ if names.is_empty() => "NULL".to_owned(),
        _ => names,
    }
}

fn ranked_name(value: &Value) -> (u8, String) {
    let (rank, name) = match value {
        Value::Null => (0, "NULL"),
        Value::Boolean(_) => (1, "BOOLEAN"),
        Value::String(_) => (2, "STRING"),
        Value::Integer(_) => (3, "INTEGER"),
        Value::Float(_) => (4, "FLOAT"),
        Value::Date(_) => (5, "DATE"),
        Value::LocalTime(_) => (6, "LOCAL TIME"),
        Value::Time(_) => (7, "ZONED TIME"),
        Value::LocalDateTime(_) => (8, "LOCAL DATETIME"),
        Value::DateTime(_) => (9, "ZONED DATETIME"),
        Value::Duration(_) => (10, "DURATION"),
        Value::Point(_) => (10, "POINT"),
        Value::NodeId(_) | Value::Node(_) => (11, "NODE"),
        Value::RelationshipId(_) | Value::Relationship(_) => (12, "RELATIONSHIP"),
        Map(_) => (13, "MAP"),
        Value::Bytes(_) => (14, "LIST<INTEGER NOT NULL>"),
        List(items) => return (14, format!("LIST<{}>", union_name(&items.iter().collect_vec()))),
        Value::PathIds(_) | Value::Path(_) => (15, "PATH"),
    };
    (rank, name.to_owned())
}
