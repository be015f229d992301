//! Arrays in types that every Arrow reader understands.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, NullArray, StructArray};
use arrow::datatypes::{DataType, Field};

use super::lists::map_items;
use crate::budget::Budget;
use crate::error::Result;
use crate::types::item_field;
use crate::value::{read_values, write_values};
use crate::{CypherError, Type, Value, temporal};

/// Converts an array of type `ty` to [`Type::export_type`]: values of mixed types become strings,
/// and temporal values get Arrow's temporal types.
pub fn export_array(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    export_within(array, ty, &Budget::default())
}

pub(crate) fn export_within(array: &ArrayRef, ty: &Type, budget: &Budget) -> Result<ArrayRef> {
    let exported = ty.export_type();
    if *array.data_type() == exported {
        return Ok(array.clone());
    }
    let mismatch = || CypherError::internal(format!("an array of {} does not hold {ty}", array.data_type()));
    match (ty, exported) {
        (Type::Null, _) => Ok(Arc::new(NullArray::new(array.len()))),
        (Type::Any, _) => {
            let text = |value: Value| if value.is_null() { value } else { value.to_text().into() };
            write_values(
                &read_values(array, ty, budget)?.into_iter().map(text).collect::<Vec<_>>(),
                &Type::String,
                budget,
            )
        }
        (Type::List(item), _) => {
            map_items(array.as_list_opt().ok_or_else(mismatch)?, |items| export_within(items, item, budget))
        }
        _ if ty.is_temporal() => temporal::export(array, ty),
        (_, DataType::Struct(fields)) => {
            let columns = array.as_struct_opt().ok_or_else(mismatch)?.columns().iter().zip(ty.members());
            let columns = columns.map(|(column, (_, ty))| export_within(column, &ty, budget)).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new(fields, columns, array.nulls().cloned())?))
        }
        _ => Err(mismatch()),
    }
}

impl Type {
    /// The Arrow type that [`export_array`] gives.
    pub fn export_type(&self) -> DataType {
        let members = self.members();
        match self {
            Self::Null => DataType::Null,
            Self::Any => DataType::Utf8,
            Self::List(item) => DataType::List(item_field(item.export_type())),
            _ if members.is_empty() => temporal::export_type(self).unwrap_or_else(|| self.data_type()),
            _ => DataType::Struct(members.iter().map(|(name, ty)| Field::new(*name, ty.export_type(), true)).collect()),
        }
    }
}
