//! Users' columns, of whatever Arrow type, in the layout of their Cypher type.

use std::sync::Arc;

use arrow::array::*;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field};
use uuid::Uuid;

use super::lists::map_items;
use super::structs::member;
use crate::budget::offset;
use crate::error::Result;
use crate::value::array_to_values;
use crate::{CypherError, Digits, ErrorKind, Type, Value, decimal, temporal, values_to_array};

impl Type {
    /// The Cypher type of a user's column. A decimal is a float, or an integer if its scale is 0.
    /// `FixedSizeBinary(16)` is a UUID, and is read as its text.
    pub fn of_column(field: &Field) -> Result<Self> {
        type_of(field.data_type()).ok_or_else(|| {
            let message =
                format!("Column `{}` has the type {}, which Cypher cannot read", field.name(), field.data_type());
            CypherError::new(ErrorKind::DataError, "UnsupportedColumnType", message)
        })
    }
}

fn type_of(data_type: &DataType) -> Option<Type> {
    use DataType::*;
    if let Some(temporal) = temporal::column_type(data_type) {
        return Some(temporal);
    }
    Some(match data_type {
        Null => Type::Null,
        Boolean => Type::Boolean,
        Decimal32(_, ..=0) | Decimal64(_, ..=0) | Decimal128(_, ..=0) | Decimal256(_, ..=0) => Type::Integer,
        _ if data_type.is_integer() => Type::Integer,
        _ if data_type.is_numeric() => Type::Float,
        Utf8 | LargeUtf8 | Utf8View | FixedSizeBinary(16) => Type::String,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Type::Bytes,
        Dictionary(_, values) => type_of(values)?,
        RunEndEncoded(_, values) => type_of(values.data_type())?,
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            Type::list(type_of(item.data_type())?)
        }
        Struct(fields) => {
            let entries = fields.iter().map(|field| Some((field.name().clone(), type_of(field.data_type())?)));
            Type::map(entries.collect::<Option<Vec<_>>>()?)
        }
        Map(entries, _) => type_of(entries.data_type()).map(|_| Type::Any)?,
        Union(fields, _) => {
            fields.iter().try_fold(Type::Any, |any, (_, field)| type_of(field.data_type()).map(|_| any))?
        }
        _ => return None,
    })
}

/// `ty` is what [`Type::of_column`] gives for the array.
pub(crate) fn import_array(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    let (source, target) = (array.data_type(), ty.data_type());
    let cast = |to: &DataType| cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() });
    match (source, ty) {
        _ if *source == target => Ok(array.clone()),
        (_, Type::Null) => Ok(new_null_array(&target, array.len())),
        (DataType::Dictionary(..), _) => {
            let dictionary = array.as_any_dictionary();
            import_array(&arrow::compute::take(dictionary.values(), dictionary.keys(), None)?, ty)
        }
        (DataType::RunEndEncoded(_, values), _) => import_array(&cast(values.data_type())?, ty),
        (_, Type::Float) if Digits::of_column(source).is_some() => decimal::import_floats(array),
        _ if ty.is_temporal() => temporal::import(array),
        (DataType::FixedSizeBinary(_), Type::String) => {
            offset(array.len() * uuid::fmt::Hyphenated::LENGTH)?;
            let text = |bytes: Option<&[u8]>| Some(Uuid::from_slice(bytes?).ok()?.to_string());
            Ok(Arc::new(array.as_fixed_size_binary().iter().map(text).collect::<StringArray>()))
        }
        (DataType::List(_), Type::List(item)) => map_items(array.as_list(), |items| import_array(items, item)),
        (
            DataType::LargeList(item)
            | DataType::FixedSizeList(item, _)
            | DataType::ListView(item)
            | DataType::LargeListView(item),
            _,
        ) => import_array(&cast(&DataType::new_list(item.data_type().clone(), true))?, ty),
        (DataType::Struct(fields), Type::Map(entries)) => {
            let column = |(key, ty): &(String, Type)| {
                let index = fields.iter().rposition(|field| field.name() == key);
                index.map(|index| import_array(&member(array.as_struct(), index)?, ty))
            };
            let columns = entries.iter().filter_map(column).collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new(ty.fields(), columns, array.nulls().cloned())?))
        }
        (_, Type::Any) => {
            values_to_array(&(0..array.len()).map(|row| dynamic_value(array, row)).collect::<Result<Vec<_>>>()?, ty)
        }
        _ => Ok(cast(&target)?),
    }
}

/// A row of a map, a union or a struct without fields.
fn dynamic_value(array: &ArrayRef, row: usize) -> Result<Value> {
    Ok(match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let keys = values(entries.column(0))?.into_iter().map(|key| key.to_text());
            Value::Map(keys.zip(values(entries.column(1))?).collect())
        }
        DataType::Union(..) => values(&array.as_union().value(row))?.pop().unwrap_or_default(),
        _ => Value::Map(Default::default()),
    })
}

fn values(array: &ArrayRef) -> Result<Vec<Value>> {
    let ty = Type::of_column(&Field::new("item", array.data_type().clone(), true))?;
    array_to_values(&import_array(array, &ty)?, &ty)
}
