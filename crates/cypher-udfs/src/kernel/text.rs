use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, StringBuilder};
use arrow::compute::{cast, kernels::comparison};
use arrow::datatypes::DataType;

use super::{Column, Input};
use crate::Function;
use crate::budget::offset;
use crate::error::Result;
use crate::function::regex::whole_match;

pub(super) fn search(input: &Input) -> Result<ArrayRef> {
    let search = match input.function() {
        Function::StartsWith => comparison::starts_with,
        Function::EndsWith => comparison::ends_with,
        _ => comparison::contains,
    };
    Ok(Arc::new(search(&input.args[0], &input.args[1])?))
}

pub(super) fn matches(input: &Input) -> Result<ArrayRef> {
    let (texts, patterns) = (reader(&input.args[0]), reader(&input.args[1]));
    let test = |row| {
        let Some((text, pattern)) = texts(row).zip(patterns(row)) else { return Ok(None) };
        input.budget.spend(16 + text.len())?;
        whole_match(text, pattern).map(Some)
    };
    Ok(Arc::new((0..input.rows).map(test).collect::<Result<BooleanArray>>()?))
}

pub(crate) fn size(input: &Input) -> Result<ArrayRef> {
    let texts = input.args[0].array.as_string::<i32>();
    Ok(Arc::new(Int64Array::from_unary(texts, |text| text.chars().count() as i64)))
}

/// For integers and booleans, which Arrow writes as Cypher does.
pub(crate) fn to_text(input: &Input) -> Result<ArrayRef> {
    Ok(cast(&input.args[0].array, &DataType::Utf8)?)
}

pub(super) fn concatenate(input: &Input) -> Result<ArrayRef> {
    let as_text = |column: &Column| -> Result<Column> {
        Ok(Column { array: cast(&column.array, &DataType::Utf8)?, constant: column.constant })
    };
    let (left, right) = (as_text(&input.args[0])?, as_text(&input.args[1])?);
    let bytes = left.weight(input.rows).saturating_add(right.weight(input.rows));
    input.budget.reserve_nested(bytes)?;
    let (left, right) = (reader(&left), reader(&right));
    let mut builder = StringBuilder::with_capacity(input.rows, bytes);
    let mut joined = String::new();
    for row in 0..input.rows {
        builder.append_option(left(row).zip(right(row)).map(|(left, right)| {
            joined.clear();
            joined.extend([left, right]);
            &joined
        }));
    }
    Ok(Arc::new(builder.finish()))
}

pub(crate) fn map(input: &Input, function: fn(&str) -> Cow<'_, str>) -> Result<ArrayRef> {
    let bytes = input.args[0].weight(input.rows);
    input.budget.reserve(bytes)?;
    let mut builder = StringBuilder::with_capacity(input.rows, bytes);
    for text in input.args[0].array.as_string::<i32>() {
        let text = text.map(function);
        offset(builder.values_slice().len() + text.as_deref().map_or(0, str::len))?;
        builder.append_option(text);
    }
    Ok(Arc::new(builder.finish()))
}

fn reader<'a>(column: &'a Column) -> impl Fn(usize) -> Option<&'a str> {
    let texts = column.array.as_string::<i32>();
    move |row| texts.is_valid(column.at(row)).then(|| texts.value(column.at(row)))
}
