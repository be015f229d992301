//! Values to and from Arrow arrays.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Float64Type, Int64Type, UInt64Type};
use datafusion_common::ScalarValue;

use super::{ElementId, Node, Path, PathIds, Relationship, encoding};
use crate::budget::{Budget, offset, total_weight};
use crate::error::Result;
use crate::temporal::Layout;
use crate::types::item_field;
use crate::{CypherError, IdKind, Point, Type, Value};

impl Value {
    /// The value in one row of an array of type `ty`.
    pub fn from_array(array: &dyn Array, ty: &Type, row: usize) -> Result<Self> {
        if row >= array.len() {
            return Err(CypherError::internal(format!("row {row} is outside an array of {} rows", array.len())));
        }
        Ok(read(array, ty, row..row + 1, &Budget::default())?.pop().unwrap_or_default())
    }

    /// The values in all rows of an array of type `ty`. This is faster than reading each row.
    pub fn all_from_array(array: &dyn Array, ty: &Type) -> Result<Vec<Self>> {
        array_to_values(array, ty)
    }

    /// This value as a DataFusion scalar of type `ty`.
    pub fn to_scalar(&self, ty: &Type) -> Result<ScalarValue> {
        Ok(match (self, ty) {
            (Self::Boolean(value), Type::Boolean) => (*value).into(),
            (Self::Integer(value), Type::Integer) => (*value).into(),
            (Self::Float(value), Type::Float) => (*value).into(),
            (Self::String(value), Type::String) => value.as_str().into(),
            _ => ScalarValue::try_from_array(&refs_to_array(&[self], ty, &Budget::default())?, 0)?,
        })
    }
}

pub(crate) fn array_to_values(array: &dyn Array, ty: &Type) -> Result<Vec<Value>> {
    read_values(array, ty, &Budget::default())
}

/// As [`array_to_values`], within the limits of a query.
pub(crate) fn read_values(array: &dyn Array, ty: &Type, budget: &Budget) -> Result<Vec<Value>> {
    // The bytes of strings. What each value takes besides is reserved as it is read.
    if ty.holds(&|ty| matches!(ty, Type::String | Type::Bytes | Type::Any)) {
        budget.reserve(total_weight(array))?;
    }
    read(array, ty, 0..array.len(), budget)
}

/// `make(row)` for each row.
fn each_row(rows: Range<usize>, budget: &Budget, mut make: impl FnMut(usize) -> Result<Value>) -> Result<Vec<Value>> {
    let mut values = budget.allocate(rows.len())?;
    for row in rows {
        budget.tick()?;
        values.push(make(row)?);
    }
    Ok(values)
}

fn read(array: &dyn Array, ty: &Type, rows: Range<usize>, budget: &Budget) -> Result<Vec<Value>> {
    let mismatch = || CypherError::internal(format!("an array of {} does not hold {ty}", array.data_type()));
    macro_rules! each {
        ($typed:expr, $make:expr) => {{
            let typed = $typed.ok_or_else(mismatch)?;
            each_row(rows, budget, |row| if typed.is_null(row) { Ok(Value::Null) } else { $make(typed.value(row)) })
        }};
    }
    macro_rules! temporal {
        ($name:ident) => {{
            let reader = crate::temporal::$name::reader(array)?;
            each_row(rows, budget, |row| Ok(reader(row).into()))
        }};
    }
    match ty {
        Type::Null => each_row(rows, budget, |_| Ok(Value::Null)),
        Type::Boolean => each!(array.as_boolean_opt(), |value| Ok(Value::Boolean(value))),
        Type::Integer => each!(array.as_primitive_opt::<Int64Type>(), |value| Ok(Value::Integer(value))),
        Type::Float => each!(array.as_primitive_opt::<Float64Type>(), |value| Ok(Value::Float(value))),
        Type::String => each!(array.as_string_opt::<i32>(), |value: &str| Ok(value.into())),
        Type::Bytes => each!(array.as_binary_opt::<i32>(), |value: &[u8]| Ok(Value::Bytes(value.to_vec()))),
        Type::Any => each!(array.as_binary_opt::<i64>(), |bytes| encoding::decode(bytes, budget)),
        Type::Date => temporal!(Date),
        Type::LocalTime => temporal!(LocalTime),
        Type::Time => temporal!(Time),
        Type::LocalDateTime => temporal!(LocalDateTime),
        Type::DateTime => temporal!(DateTime),
        Type::Duration => temporal!(Duration),
        Type::Point => {
            let reader = Point::reader(array)?;
            each_row(rows, budget, |row| Ok(reader(row).into()))
        }
        Type::Node(tables) | Type::Relationship(tables) => {
            let make = if matches!(ty, Type::Node(_)) { Value::NodeId } else { Value::RelationshipId };
            match tables.ids() {
                IdKind::Row => each!(array.as_primitive_opt::<UInt64Type>(), |id| Ok(make(ElementId::Row(id)))),
                IdKind::Key => each!(array.as_binary_opt::<i32>(), |id: &[u8]| Ok(make(ElementId::Key(id.to_vec())))),
            }
        }
        Type::List(item) => {
            let lists = array.as_list_opt::<i32>().ok_or_else(mismatch)?;
            let at = |row: usize| lists.value_offsets()[row] as usize;
            let list = |row| read(lists.values(), item, at(row)..at(row + 1), budget).map(Value::List);
            each_row(rows, budget, |row| if lists.is_null(row) { Ok(Value::Null) } else { list(row) })
        }
        Type::Map(_) | Type::Path(..) | Type::NodeRecord(_) | Type::RelationshipRecord(_) | Type::PathRecord(..) => {
            let members = ty.members();
            let structs = array.as_struct_opt().filter(|array| array.num_columns() == members.len());
            let columns = structs.ok_or_else(mismatch)?.columns().iter().zip(&members);
            let columns = columns.map(|(column, (_, ty))| Ok(read(column, ty, rows.clone(), budget)?.into_iter()));
            let mut columns = columns.collect::<Result<Vec<_>>>()?;
            let value = |row| {
                let parts = columns.iter_mut().filter_map(Iterator::next).collect();
                if array.is_null(row) { Ok(Value::Null) } else { assemble(ty, parts) }
            };
            budget.reserve(rows.len() * Value::map_weight(members.len()))?;
            each_row(rows, budget, value)
        }
    }
}

/// A map, path or record from its members. Only the variant of a path's or record's type matters.
pub(crate) fn assemble(ty: &Type, parts: Vec<Value>) -> Result<Value> {
    if let Type::Map(entries) = ty {
        return Ok(Value::Map(entries.iter().map(|(key, _)| key.clone()).zip(parts).collect()));
    }
    assemble_element(ty, &mut parts.into_iter())
        .ok_or_else(|| CypherError::wrong_type(format!("A {ty} cannot be made of these values")))
}

fn assemble_element(ty: &Type, parts: &mut impl Iterator<Item = Value>) -> Option<Value> {
    macro_rules! next {
        ($variant:ident) => {
            if let Value::$variant(inner) = parts.next()? { inner } else { return None }
        };
        ([$variant:ident], $finish:expr) => {
            next!(List)
                .into_iter()
                .map(|item| if let Value::$variant(inner) = item { Some($finish(inner)) } else { None })
                .collect::<Option<_>>()?
        };
    }
    let properties = |map: Value| match map {
        Value::Map(entries) => entries.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        _ => BTreeMap::new(),
    };
    use std::convert::identity;
    Some(match ty {
        Type::Path(..) => {
            let (nodes, relationships) = (next!([NodeId], identity), next!([RelationshipId], identity));
            Value::PathIds(Box::new(PathIds { nodes, relationships }))
        }
        Type::NodeRecord(_) => {
            Node { id: next!(String), labels: next!([String], identity), properties: properties(parts.next()?) }.into()
        }
        Type::RelationshipRecord(_) => {
            let (id, rel_type, start, end) = (next!(String), next!(String), next!(String), next!(String));
            Relationship { id, rel_type, start, end, properties: properties(parts.next()?) }.into()
        }
        _ => {
            let nodes = next!([Node], |node: Box<Node>| *node);
            Path { nodes, relationships: next!([Relationship], |relationship: Box<Relationship>| *relationship) }.into()
        }
    })
}

/// The members of a path or record, as [`assemble`] takes them.
pub(crate) fn disassemble(value: &Value) -> Vec<Value> {
    let ids = |ids: &[ElementId], make: fn(ElementId) -> Value| Value::List(ids.iter().cloned().map(make).collect());
    match value.clone() {
        Value::PathIds(path) => vec![ids(&path.nodes, Value::NodeId), ids(&path.relationships, Value::RelationshipId)],
        Value::Node(node) => vec![node.id.into(), node.labels.into(), node.properties.into()],
        Value::Relationship(r) => {
            vec![r.id.into(), r.rel_type.into(), r.start.into(), r.end.into(), r.properties.into()]
        }
        Value::Path(path) => vec![path.nodes.into(), path.relationships.into()],
        _ => Vec::new(),
    }
}

/// An array of type `ty`. A value of another type is a `TypeError`, but an integer may stand for a float.
pub fn values_to_array(values: &[Value], ty: &Type) -> Result<ArrayRef> {
    write_values(values, ty, &Budget::default())
}

/// As [`values_to_array`], within the limits of a query.
pub(crate) fn write_values(values: &[Value], ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    refs_to_array(&values.iter().collect::<Vec<_>>(), ty, budget)
}

fn mismatch(expected: &Type, found: &Value) -> CypherError {
    let message = format!("Expected {expected}, but got {}", found.type_name());
    match expected {
        Type::Node(_) | Type::Relationship(_) => {
            CypherError::new(crate::ErrorKind::TypeError, "InvalidArgumentValue", message)
        }
        _ => CypherError::wrong_type(message),
    }
}

pub(crate) fn refs_to_array(values: &[&Value], ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    // A value passes through a reference and an `Option` on its way into the array.
    budget.reserve(values.len() * size_of::<Value>())?;
    macro_rules! pick {
        ($($pattern:pat $(if $guard:expr)? => $inner:expr),*) => {
            values
                .iter()
                .map(|value| match budget.tick().map(|()| value)? {
                    Value::Null => Ok(None),
                    $($pattern $(if $guard)? => Ok(Some($inner)),)*
                    other => Err(mismatch(ty, other)),
                })
                .collect::<Result<Vec<Option<_>>>>()?
        };
    }
    macro_rules! temporal {
        ($name:ident) => {
            Layout::to_array(pick!(Value::$name(value) => *value))
        };
    }
    let is_node = matches!(ty, Type::Node(_));
    Ok(match ty {
        Type::Null => Arc::new(<BooleanArray as From<Vec<Option<bool>>>>::from(pick!())),
        Type::Boolean => Arc::new(BooleanArray::from(pick!(Value::Boolean(value) => *value))),
        Type::Integer => Arc::new(Int64Array::from(pick!(Value::Integer(value) => *value))),
        Type::Float => Arc::new(Float64Array::from(pick!(Value::Float(x) => *x, Value::Integer(x) => *x as f64))),
        Type::String => Arc::new(StringArray::from(fitting(pick!(Value::String(value) => value.as_str()), budget)?)),
        Type::Bytes => Arc::new(BinaryArray::from(fitting(pick!(Value::Bytes(value) => value.as_slice()), budget)?)),
        Type::Date => temporal!(Date),
        Type::LocalTime => temporal!(LocalTime),
        Type::Time => temporal!(Time),
        Type::LocalDateTime => temporal!(LocalDateTime),
        Type::DateTime => temporal!(DateTime),
        Type::Duration => temporal!(Duration),
        Type::Point => Layout::to_array(pick!(Value::Point(point) => *point)),
        Type::Node(tables) | Type::Relationship(tables) => match tables.ids() {
            IdKind::Row => Arc::new(UInt64Array::from(pick!(
                Value::NodeId(ElementId::Row(id)) if is_node => *id,
                Value::RelationshipId(ElementId::Row(id)) if !is_node => *id
            ))),
            IdKind::Key => Arc::new(BinaryArray::from(fitting(
                pick!(
                    Value::NodeId(ElementId::Key(id)) if is_node => id.as_slice(),
                    Value::RelationshipId(ElementId::Key(id)) if !is_node => id.as_slice()
                ),
                budget,
            )?)),
        },
        Type::List(item) => list_array(&pick!(Value::List(items) => items.as_slice()), item, budget)?,
        Type::Map(entries) => {
            let known = |key: &String| entries.binary_search_by(|(name, _)| name.cmp(key)).is_ok();
            let maps = pick!(Value::Map(map) if map.keys().all(known) => map);
            struct_array(&maps, ty, budget, |map, _, key| map.get(key))?
        }
        Type::Path(..) | Type::NodeRecord(_) | Type::RelationshipRecord(_) | Type::PathRecord(..) => {
            let fits = |value: &Value| std::mem::discriminant(&Type::of(value)) == std::mem::discriminant(ty);
            let rows = pick!(value if fits(value) => disassemble(value));
            let is_empty_map = |part: &&Value| matches!(part, Value::Map(map) if map.is_empty());
            let members = ty.members();
            struct_array(&rows, ty, budget, |parts, index, _| {
                parts.get(index).filter(|part| members[index].1 != Type::Null || !is_empty_map(part))
            })?
        }
        Type::Any => encoding::to_array(values, encoding::encode, budget)?,
    })
}

fn fitting<T: AsRef<[u8]>>(values: Vec<Option<T>>, budget: &Budget) -> Result<Vec<Option<T>>> {
    budget.reserve_nested(values.iter().flatten().map(|value| value.as_ref().len()).sum())?;
    Ok(values)
}

fn validity<T>(rows: &[Option<T>]) -> Option<NullBuffer> {
    rows.iter().any(Option::is_none).then(|| rows.iter().map(Option::is_some).collect())
}

fn list_array(lists: &[Option<&[Value]>], item: &Type, budget: &Budget) -> Result<ArrayRef> {
    let items: Vec<&Value> = lists.iter().flatten().copied().flatten().collect();
    offset(items.len())?;
    let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.map_or(0, <[Value]>::len)));
    let items = refs_to_array(&items, item, budget)?;
    Ok(Arc::new(ListArray::try_new(item_field(item.data_type()), offsets, items, validity(lists))?))
}

fn struct_array<T>(
    rows: &[Option<T>],
    ty: &Type,
    budget: &Budget,
    member: impl for<'a> Fn(&'a T, usize, &str) -> Option<&'a Value>,
) -> Result<ArrayRef> {
    let columns = ty.members().into_iter().enumerate().map(|(index, (name, ty))| {
        let values =
            rows.iter().map(|row| row.as_ref().and_then(|row| member(row, index, name)).unwrap_or(&Value::Null));
        refs_to_array(&values.collect::<Vec<_>>(), &ty, budget)
    });
    Ok(Arc::new(StructArray::try_new(ty.fields(), columns.collect::<Result<_>>()?, validity(rows))?))
}
