use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array};
use arrow::datatypes::{Float64Type, Int64Type};

use super::{Column, Input, reference};
use crate::error::Result;
use crate::function::checked_remainder;
use crate::{Function, Type};

pub(super) fn integers(input: &Input) -> Result<ArrayRef> {
    match input.function() {
        Function::Add => checked(input, i64::checked_add),
        Function::Subtract => checked(input, i64::checked_sub),
        Function::Multiply => checked(input, i64::checked_mul),
        Function::Divide => checked(input, i64::checked_div),
        _ => checked(input, checked_remainder),
    }
}

pub(super) fn floats(input: &Input) -> Result<ArrayRef> {
    let (a, b) = (as_floats(&input.args[0]), as_floats(&input.args[1]));
    let (a, b) = (a.numbers::<Float64Type>(), b.numbers::<Float64Type>());
    let values = match input.function() {
        Function::Add => zip(a, b, |a, b| a + b),
        Function::Subtract => zip(a, b, |a, b| a - b),
        Function::Multiply => zip(a, b, |a, b| a * b),
        Function::Divide => zip(a, b, |a, b| a / b),
        Function::Modulo => zip(a, b, |a, b| a % b),
        _ => zip(a, b, f64::powf),
    };
    Ok(Arc::new(Float64Array::new(values.into(), input.nulls())))
}

pub(super) fn negate(input: &Input) -> Result<ArrayRef> {
    match input.ty(0) {
        Type::Integer => checked(input, |a, _| a.checked_neg()),
        _ => map_floats(input, |a| -a),
    }
}

pub(crate) fn abs(input: &Input) -> Result<ArrayRef> {
    match input.ty(0) {
        Type::Integer => checked(input, |a, _| a.checked_abs()),
        _ => map_floats(input, f64::abs),
    }
}

pub(crate) fn sign(input: &Input) -> Result<ArrayRef> {
    let sign = |x: f64| i64::from(x > 0.0) - i64::from(x < 0.0);
    Ok(Arc::new(to_float(input)?.as_primitive::<Float64Type>().unary::<_, Int64Type>(sign)))
}

pub(crate) fn is_nan(input: &Input) -> Result<ArrayRef> {
    Ok(Arc::new(BooleanArray::from_unary(to_float(input)?.as_primitive::<Float64Type>(), f64::is_nan)))
}

pub(crate) fn to_float(input: &Input) -> Result<ArrayRef> {
    Ok(as_floats(&input.args[0]).array)
}

pub(crate) fn map_floats(input: &Input, function: impl Fn(f64) -> f64) -> Result<ArrayRef> {
    Ok(Arc::new(to_float(input)?.as_primitive::<Float64Type>().unary::<_, Float64Type>(function)))
}

fn as_floats(column: &Column) -> Column {
    match column.array.as_primitive_opt::<Int64Type>() {
        Some(integers) => column.with(integers.unary::<_, Float64Type>(|integer| integer as f64)),
        None => column.clone(),
    }
}

/// Applies `operator` to the first and the last argument, which may be the same one.
fn checked(input: &Input, operator: impl Fn(i64, i64) -> Option<i64>) -> Result<ArrayRef> {
    let (left, right) = (&input.args[0], &input.args[input.args.len() - 1]);
    let (a, b) = (left.numbers::<Int64Type>(), right.numbers::<Int64Type>());
    let mut failed = false;
    let values = zip(a, b, |a, b| {
        let result = operator(a, b);
        failed |= result.is_none();
        result.unwrap_or_default()
    });
    // What lies under a null may fail. For a real failure, the definition words the error.
    let fails =
        |row| left.is_valid(row) && right.is_valid(row) && operator(a[left.at(row)], b[right.at(row)]).is_none();
    if failed && (0..input.rows).any(fails) {
        return reference::evaluate(input);
    }
    Ok(Arc::new(Int64Array::new(values.into(), input.nulls())))
}

/// A slice of one value is a constant.
fn zip<T: Copy>(a: &[T], b: &[T], mut operator: impl FnMut(T, T) -> T) -> Vec<T> {
    match (a, b) {
        (_, [b]) => a.iter().map(|a| operator(*a, *b)).collect(),
        ([a], _) => b.iter().map(|b| operator(*a, *b)).collect(),
        _ => a.iter().zip(b).map(|(a, b)| operator(*a, *b)).collect(),
    }
}
