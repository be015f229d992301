//! The same values under another static type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, new_null_array};

use super::lists::map_items;
use crate::Type;
use crate::budget::{Budget, total_weight};
use crate::error::Result;
use crate::types::same_keys;
use crate::value::encoding::numbers_to_array;
use crate::value::{read_values, write_values};

pub(crate) fn cast_array(array: &ArrayRef, from: &Type, to: &Type, budget: &Budget) -> Result<ArrayRef> {
    // Only where no value can fail is it safe to convert what lies under a null list or map.
    let widens = || from.unify(to) == *to;
    match (from, to) {
        _ if same_layout(from, to) => Ok(array.clone()),
        (Type::Null, _) => Ok(new_null_array(&to.data_type(), array.len())),
        (Type::Integer | Type::Float, Type::Any) => {
            budget.reserve(2 * total_weight(array))?;
            numbers_to_array(array)
        }
        (Type::List(from), Type::List(to)) if widens() => {
            map_items(array.as_list(), |items| cast_array(items, from, to, budget))
        }
        (Type::Map(old), Type::Map(new)) if widens() => {
            let columns = array.as_struct().columns().iter().zip(old.iter().zip(new.iter()));
            let columns = columns.map(|(column, ((_, from), (_, to)))| cast_array(column, from, to, budget));
            Ok(Arc::new(StructArray::try_new(to.fields(), columns.collect::<Result<_>>()?, array.nulls().cloned())?))
        }
        _ => write_values(&read_values(array, from, budget)?, to, budget),
    }
}

/// Whether an array of type `from` is, unchanged, one of type `to`.
pub(crate) fn same_layout(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Null, Type::Boolean) => true,
        (Type::Node(a), Type::Node(b))
        | (Type::Relationship(a), Type::Relationship(b))
        | (Type::Path(a, _), Type::Path(b, _)) => a.ids() == b.ids(),
        (Type::List(a), Type::List(b)) => same_layout(a, b),
        (Type::Map(a), Type::Map(b)) => {
            same_keys(a, b) && a.iter().zip(b.iter()).all(|((_, a), (_, b))| same_layout(a, b))
        }
        _ => from == to,
    }
}
