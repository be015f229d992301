//! Ids inside values of mixed types, and their replacement by records.

use foldhash::HashMap;
use itertools::Itertools;

use crate::error::Result;
use crate::value::disassemble;
use crate::{CypherError, ElementId, Path, Tables, Type, Value};

/// The distinct ids of these tables' nodes, or else relationships, inside `value`.
pub(super) fn ids_inside(value: &Value, tables: &Tables, nodes: bool) -> Value {
    let mut ids = Vec::new();
    collect_ids(value, nodes, &mut ids);
    let make = if nodes { Value::NodeId } else { Value::RelationshipId };
    Value::List(ids.into_iter().filter(|id| tables.contains(id.table())).unique().cloned().map(make).collect())
}

fn collect_ids<'a>(value: &'a Value, nodes: bool, ids: &mut Vec<&'a ElementId>) {
    match value {
        Value::NodeId(id) if nodes => ids.push(id),
        Value::RelationshipId(id) if !nodes => ids.push(id),
        Value::PathIds(path) => ids.extend(if nodes { &path.nodes } else { &path.relationships }),
        Value::List(items) => items.iter().for_each(|item| collect_ids(item, nodes, ids)),
        Value::Map(entries) => entries.values().for_each(|value| collect_ids(value, nodes, ids)),
        _ => {}
    }
}

/// A member of a node or relationship record, by its name in the record's type.
pub(super) fn member(record: &Value, name: &str) -> Value {
    let position = Type::of(record).members().iter().position(|(own, _)| *own == name);
    position.and_then(|position| disassemble(record).into_iter().nth(position)).unwrap_or_default()
}

/// `lists` holds pairs of a list of ids and the list of their records.
pub(super) fn embed(value: &Value, lists: &[&Value]) -> Result<Value> {
    let mut records = HashMap::default();
    for pair in lists.chunks(2) {
        if let [Value::List(ids), Value::List(contents)] = pair {
            records.extend(ids.iter().zip(contents));
        }
    }
    replace(value, &records)
}

fn replace(value: &Value, records: &HashMap<&Value, &Value>) -> Result<Value> {
    let missing = || CypherError::internal(format!("no record was fetched for {value}"));
    Ok(match value {
        Value::NodeId(_) | Value::RelationshipId(_) => Value::clone(records.get(value).ok_or_else(missing)?),
        Value::PathIds(path) => {
            let node = |id: &ElementId| match records.get(&Value::NodeId(id.clone())) {
                Some(Value::Node(node)) => Ok(*node.clone()),
                _ => Err(missing()),
            };
            let relationship = |id: &ElementId| match records.get(&Value::RelationshipId(id.clone())) {
                Some(Value::Relationship(relationship)) => Ok(*relationship.clone()),
                _ => Err(missing()),
            };
            let nodes = path.nodes.iter().map(node).try_collect()?;
            Path { nodes, relationships: path.relationships.iter().map(relationship).try_collect()? }.into()
        }
        Value::List(items) => Value::List(items.iter().map(|item| replace(item, records)).try_collect()?),
        Value::Map(entries) => {
            let entry = |(key, value): (&String, &Value)| replace(value, records).map(|value| (key.clone(), value));
            Value::Map(entries.iter().map(entry).try_collect()?)
        }
        _ => value.clone(),
    })
}
