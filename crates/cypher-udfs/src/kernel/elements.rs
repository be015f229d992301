//! Tests of the table in an id.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::UInt64Type;

use super::Input;
use super::structs::keep_where;
use crate::error::Result;
use crate::{CypherError, ElementId, Function, IdKind, Type};

pub(super) fn in_tables(input: &Input) -> Result<ArrayRef> {
    Ok(Arc::new(test(input)?))
}

pub(super) fn narrow(input: &Input) -> Result<ArrayRef> {
    keep_where(&input.args[0].array, &NullBuffer::new(test(input)?.into_parts().0))
}

fn test(input: &Input) -> Result<BooleanArray> {
    let (Function::InTables(tables) | Function::Narrow(Type::Node(tables) | Type::Relationship(tables))) =
        input.function()
    else {
        return Err(CypherError::internal("a test of tables was called for another function"));
    };
    let ids = &input.args[0].array;
    Ok(match tables.ids() {
        IdKind::Row => BooleanArray::from_unary(ids.as_primitive::<UInt64Type>(), |id| {
            tables.contains(ElementId::table_of_row(id))
        }),
        IdKind::Key => {
            BooleanArray::from_unary(ids.as_binary::<i32>(), |id| tables.contains(ElementId::table_of_key(id)))
        }
    })
}
