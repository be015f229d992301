//! Maps, paths and records.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::compute::nullif;
use arrow::datatypes::DataType;

use super::Input;
use crate::error::Result;
use crate::{CypherError, Function, Type, spatial, temporal};

pub(super) fn map(input: &Input) -> Result<ArrayRef> {
    let (Function::Map(keys), Type::Map(entries)) = (input.function(), input.result()) else {
        return Err(CypherError::internal("a map's kernel was called for another function"));
    };
    let args = entries.iter().filter_map(|(name, _)| keys.iter().rposition(|key| key == name));
    let columns = args.map(|arg| input.expand(input.args[arg].clone())).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new(input.result().fields(), columns, None)?))
}

pub(super) fn record(input: &Input) -> Result<ArrayRef> {
    let members = input.result().members();
    let columns = members.iter().enumerate().map(|(arg, (_, ty))| input.expand(input.cast(arg, ty)?));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let is_path = matches!(input.function(), Function::Path | Function::PathRecord);
    let nulls = if is_path { input.nulls() } else { columns[0].nulls().cloned() };
    Ok(Arc::new(StructArray::try_new(input.result().fields(), columns, nulls)?))
}

pub(super) fn field(input: &Input) -> Result<ArrayRef> {
    let (Function::Field(name), array) = (input.function(), &input.args[0].array) else {
        return Err(CypherError::internal("a field's kernel was called for another function"));
    };
    if *input.ty(0) == Type::Point {
        return spatial::component_array(array, name);
    }
    let Type::Map(entries) = input.ty(0) else { return temporal::component_array(array, input.ty(0), name) };
    match entries.iter().position(|(key, _)| key == name) {
        Some(index) => member(array.as_struct(), index),
        None => Ok(new_null_array(&DataType::Boolean, input.rows)),
    }
}

pub(super) fn path_part(input: &Input) -> Result<ArrayRef> {
    let part = member(input.args[0].array.as_struct(), usize::from(*input.function() != Function::Nodes))?;
    if *input.function() != Function::Length {
        return Ok(part);
    }
    let lengths = part.as_list::<i32>().offsets().lengths().map(|length| length as i64);
    Ok(Arc::new(Int64Array::new(lengths.collect(), part.nulls().cloned())))
}

/// A struct's column, null wherever the struct is.
pub(crate) fn member(structs: &StructArray, index: usize) -> Result<ArrayRef> {
    let column = structs.column(index);
    match structs.nulls().filter(|nulls| nulls.null_count() > 0 && !column.data_type().is_null()) {
        Some(nulls) => keep_where(column, nulls),
        None => Ok(column.clone()),
    }
}

pub(super) fn keep_where(array: &ArrayRef, valid: &NullBuffer) -> Result<ArrayRef> {
    Ok(nullif(array, &BooleanArray::new(!valid.inner(), None))?)
}
