//! What each function means, over single values.

use std::cmp::Ordering;

use super::check::has_no_fields;
use super::positions::{item_position, slice_range};
use super::regex::Matcher;
use super::{arithmetic, records, text};
use crate::budget::Budget;
use crate::error::Result;
use crate::value::compare::{all, any, compare, equals};
use crate::value::{assemble, disassemble};
use crate::{CypherError, ErrorKind, Function, Type, Value, spatial, temporal};

impl Function {
    /// `result` is what [`result_type`](Self::result_type) gave, so the number of arguments is right.
    pub(crate) fn evaluate(&self, args: &[&Value], result: &Type, budget: &Budget) -> Result<Value> {
        use {Function as F, Value as V};
        let owned = || args.iter().copied().cloned();
        let truths = || args.iter().map(|arg| self.truth(arg)).collect::<Result<Vec<_>>>();
        Ok(match (self, args) {
            (F::Named(builtin), _) => builtin.evaluate(args, budget)?,
            (F::Procedure(procedure), _) => procedure.run(args)?,
            (F::And, _) => all(truths()?).into(),
            (F::Or, _) => any(truths()?).into(),
            (F::Xor, _) => truths()?.into_iter().try_fold(false, |odd, truth| Some(odd != truth?)).into(),
            (F::IsNull, [value]) => value.is_null().into(),
            (F::IsNotNull, [value]) => (!value.is_null()).into(),
            (F::In, [item, V::List(members)]) => any(members.iter().map(|member| equals(item, member))).into(),
            (F::In, [_, list]) if !list.is_null() => return Err(self.refuses(args)),
            (F::List, _) => V::List(owned().collect()),
            (F::Map(keys), _) => V::Map(keys.iter().cloned().zip(owned()).collect()),
            (F::Case, _) => self.choose(args)?.clone(),
            (F::Coalesce, _) => owned().find(|value| !value.is_null()).unwrap_or_default(),
            (F::NodeRecord | F::RelationshipRecord, [id, ..]) if !id.is_null() => assemble(result, owned().collect())?,
            (F::Embed, [value, rest @ ..]) => records::embed(value, rest)?,
            (F::NodesIn(tables), [value]) => records::ids_inside(value, tables, true),
            (F::RelationshipsIn(tables), [value]) => records::ids_inside(value, tables, false),

            _ if args.iter().any(|arg| arg.is_null()) => V::Null,

            (F::Not, [value]) => self.truth(value)?.map(|truth| !truth).into(),
            (F::Equal, [a, b]) => equals(a, b).into(),
            (F::NotEqual, [a, b]) => equals(a, b).map(|equal| !equal).into(),
            (F::Less, [a, b]) => holds(a, b, Ordering::is_lt),
            (F::LessOrEqual, [a, b]) => holds(a, b, Ordering::is_le),
            (F::Greater, [a, b]) => holds(a, b, Ordering::is_gt),
            (F::GreaterOrEqual, [a, b]) => holds(a, b, Ordering::is_ge),
            (F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo | F::Power, [a, b]) => {
                arithmetic::evaluate(self, a, b, budget)?
            }
            (F::Decimal(function), _) => function.evaluate(args)?,
            (F::Negate, [value]) => arithmetic::negate(value)?,
            (F::Plus, [value @ (V::Integer(_) | V::Float(_) | V::Duration(_))]) | (F::Cast(_), [value]) => {
                V::clone(value)
            }
            (F::StartsWith, [V::String(text), V::String(part)]) => text.starts_with(part).into(),
            (F::EndsWith, [V::String(text), V::String(part)]) => text.ends_with(part).into(),
            (F::Contains, [V::String(text), V::String(part)]) => text::contains(text, part, budget)?.into(),
            (F::Matches, [V::String(text), V::String(pattern)]) => {
                Matcher::default().matches(text, pattern, budget)?.into()
            }
            (F::StartsWith | F::EndsWith | F::Contains | F::Matches, _) => V::Null,
            (F::Index, [subject, index]) => look_up(subject, index)?,
            (F::Slice { from, .. }, [V::List(items), bounds @ ..]) => {
                let (from, to) = match (from, bounds) {
                    (_, []) => (0, i64::MAX),
                    (true, [V::Integer(from)]) => (*from, i64::MAX),
                    (false, [V::Integer(to)]) => (0, *to),
                    (_, [V::Integer(from), V::Integer(to)]) => (*from, *to),
                    _ => return Err(self.refuses(args)),
                };
                V::List(items[slice_range(from, to, items.len())].to_vec())
            }
            (F::Field(name), [V::Map(entries)]) => entries.get(name).cloned().unwrap_or_default(),
            (F::Field(name), [record @ (V::Node(_) | V::Relationship(_))]) => look_up(record, &name.as_str().into())?,
            (F::Member(name), [record]) => records::member(record, name),
            (F::Field(name), [V::Point(point)]) => spatial::component(point, name)?,
            (F::Field(name), [value]) if Type::of(value).is_temporal() => temporal::component(value, name)?,
            (F::Field(name), [value]) => return Err(has_no_fields(&value.type_name(), name)),
            (F::Narrow(Type::Node(tables)), [value @ V::NodeId(id)])
            | (F::Narrow(Type::Relationship(tables)), [value @ V::RelationshipId(id)])
                if tables.contains(id.table()) =>
            {
                V::clone(value)
            }
            (F::Narrow(_), _) => V::Null,
            (F::InTables(tables), [V::NodeId(id) | V::RelationshipId(id)]) => tables.contains(id.table()).into(),
            (F::Size, [V::List(items)]) => V::Integer(items.len() as i64),
            (F::Size, [V::String(text)]) => V::Integer(text.chars().count() as i64),
            (F::Length, [V::PathIds(path)]) => V::Integer(path.relationships.len() as i64),
            (F::Nodes, [path @ V::PathIds(_)]) => disassemble(path).swap_remove(0),
            (F::Relationships, [path @ V::PathIds(_)]) => disassemble(path).swap_remove(1),
            (F::Path | F::PathRecord, _) => assemble(result, owned().collect())?,
            (F::WithoutNulls, [V::Map(entries)]) => {
                V::Map(entries.clone().into_iter().filter(|(_, value)| !value.is_null()).collect())
            }
            (F::MergeMaps, _) => {
                let entries = owned().map(|map| match map {
                    V::Map(entries) => Ok(entries),
                    other => Err(CypherError::wrong_type(format!("Expected a map, but got {}", other.type_name()))),
                });
                V::Map(entries.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
            _ => return Err(self.refuses(args)),
        })
    }

    fn truth(&self, value: &Value) -> Result<Option<bool>> {
        match value {
            Value::Null => Ok(None),
            Value::Boolean(truth) => Ok(Some(*truth)),
            _ => Err(self.refuses(&[value])),
        }
    }

    fn choose<'a>(&self, mut args: &[&'a Value]) -> Result<&'a Value> {
        while let [condition, result, rest @ ..] = args {
            if self.truth(condition)? == Some(true) {
                return Ok(result);
            }
            args = rest;
        }
        Ok(args.first().copied().unwrap_or(&Value::Null))
    }
}

fn look_up(subject: &Value, index: &Value) -> Result<Value> {
    let found = match (subject, index) {
        (Value::List(items), Value::Integer(index)) => item_position(*index, items.len()).map(|at| &items[at]),
        (Value::Map(entries), Value::String(key)) => entries.get(key),
        (Value::Node(node), Value::String(key)) => node.properties.get(key),
        (Value::Relationship(relationship), Value::String(key)) => relationship.properties.get(key),
        (Value::Map(_), _) => {
            let message = format!("The key of a map must be a String, but got {}", index.type_name());
            return Err(CypherError::new(ErrorKind::TypeError, "MapElementAccessByNonString", message));
        }
        _ => {
            let message = format!("Cannot index {} by {}", subject.type_name(), index.type_name());
            return Err(CypherError::wrong_type(message));
        }
    };
    Ok(found.cloned().unwrap_or_default())
}

/// Values without an order, such as maps and durations, still satisfy `<=` and `>=` when they are equal.
fn holds(a: &Value, b: &Value, test: fn(Ordering) -> bool) -> Value {
    match compare(a, b) {
        Some(order) => order.is_some_and(test).into(),
        None => (test(Ordering::Equal) && equals(a, b) == Some(true)).then_some(true).into(),
    }
}
