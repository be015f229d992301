//! `toInteger` and its kin.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type};

use super::definition::{ANY, Accepts, Definition as D, LIST, Mismatch, body};
use crate::Value::{Boolean, Float, Integer, List, String};
use crate::budget::Budget;
use crate::error::Result;
use crate::kernel::text::parse;
use crate::kernel::{self, Input, Kernel, reference};
use crate::value::compare::exact_integer;
use crate::{CypherError, ErrorKind, Type, Value};

const NOT_CONVERTIBLE: Mismatch = (ErrorKind::TypeError, "InvalidArgumentValue");

/// The three functions that convert to one type: the plain one, the one for which nothing fails, and that for lists.
macro_rules! conversions {
    ($($ty:ident: $convert:ident, $accepts:expr, $kernel:expr;)+) => {&[$(
        D::new(concat!("to", stringify!($ty)), &[$accepts], |_| Type::$ty, |args, _| $convert(args[0]))
            .failing_with(NOT_CONVERTIBLE)
            .keeping(|ty| *ty == Type::$ty)
            .with_kernel($kernel),
        D::new(concat!("to", stringify!($ty), "OrNull"), &[ANY], |_| Type::$ty, body! { [value] => or_null($convert(value)) })
            .keeping(|ty| *ty == Type::$ty)
            .with_kernel($kernel),
        D::new(
            concat!("to", stringify!($ty), "List"),
            &[LIST],
            |_| Type::list(Type::$ty),
            body! { budget; [List(items)] => convert_items(items, $convert, budget)? },
        ),
    )+]};
}

const TO_BOOLEAN: Accepts = |ty| matches!(ty, Type::Boolean | Type::Integer | Type::String);
const TO_FLOAT: Accepts = |ty| ty.is_number() || *ty == Type::String;
const TO_INTEGER: Accepts = |ty| TO_FLOAT(ty) || *ty == Type::Boolean;
const TO_STRING: Accepts = |ty| TO_INTEGER(ty) || ty.is_temporal() || *ty == Type::Point;

pub(super) const FUNCTIONS: &[D] = conversions! {
    Boolean: to_boolean, TO_BOOLEAN, |_| None;
    Integer: to_integer, TO_INTEGER, integer_kernel;
    Float: to_float, TO_FLOAT, float_kernel;
    String: to_string, TO_STRING, |types| TO_STRING(&types[0]).then_some(kernel::text::to_text as Kernel);
};

fn integer_kernel(types: &[Type]) -> Option<Kernel> {
    Some(match types[0] {
        Type::Float => truncate_floats,
        Type::Boolean => |input| Ok(cast(&input.args[0].array, &DataType::Int64)?),
        // Whether a number that is too large is an error depends on the function.
        Type::String => |input| parse::<_, Int64Array>(input, parse_integer).or_else(|_| reference::evaluate(input)),
        _ => return None,
    })
}

fn float_kernel(types: &[Type]) -> Option<Kernel> {
    Some(match types[0] {
        Type::Integer => kernel::to_float,
        Type::String => |input| parse::<_, Float64Array>(input, |text| Ok(parse_float(text.trim()))),
        _ => return None,
    })
}

fn convert_items(items: &[Value], convert: fn(&Value) -> Result<Option<Value>>, budget: &Budget) -> Result<Value> {
    let mut converted = budget.allocate(items.len())?;
    for item in items {
        budget.tick()?;
        converted.push(or_null(convert(item)));
    }
    Ok(List(converted))
}

fn or_null(converted: Result<Option<Value>>) -> Value {
    converted.ok().flatten().unwrap_or_default()
}

fn to_boolean(value: &Value) -> Result<Option<Value>> {
    Ok(Some(match value {
        Boolean(_) => value.clone(),
        Integer(number) => Boolean(*number != 0),
        String(text) => text.trim().to_ascii_lowercase().parse::<bool>().ok().into(),
        _ => return Ok(None),
    }))
}

fn to_integer(value: &Value) -> Result<Option<Value>> {
    Ok(Some(match value {
        Integer(_) => value.clone(),
        Boolean(truth) => Integer(i64::from(*truth)),
        Float(float) => truncate(Some(*float), || value.clone())?.into(),
        String(text) => parse_integer(text)?.into(),
        _ => return Ok(None),
    }))
}

fn parse_integer(given: &str) -> Result<Option<i64>> {
    let text = given.trim();
    let whole = text.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|byte| byte.is_ascii_digit()));
    match whole.map_or(text, |(whole, _)| whole).parse() {
        Ok(integer) => Ok(Some(integer)),
        // Digits just below the range would round into it.
        Err(error) if *error.kind() == std::num::IntErrorKind::NegOverflow && !text.contains(['e', 'E']) => {
            truncate(parse_float(text).map(f64::next_down), || given.into())
        }
        Err(_) => truncate(parse_float(text).filter(|_| !text.ends_with("Infinity")), || given.into()),
    }
}

/// `given` is the argument, for the error.
fn truncate(float: Option<f64>, given: impl Fn() -> Value) -> Result<Option<i64>> {
    let too_large = || CypherError::out_of_range(format!("{} is too large for a 64-bit integer", given()));
    float.filter(|float| !float.is_nan()).map(|float| exact_integer(float.trunc()).ok_or_else(too_large)).transpose()
}

fn truncate_floats(input: &Input) -> Result<ArrayRef> {
    let floats = input.args[0].array.as_primitive::<Float64Type>();
    let integers = floats.unary_opt::<_, Int64Type>(|float| exact_integer(float.trunc()));
    if integers.null_count() == floats.null_count() { Ok(Arc::new(integers)) } else { reference::evaluate(input) }
}

fn to_float(value: &Value) -> Result<Option<Value>> {
    Ok(match value {
        String(text) => Some(parse_float(text.trim()).into()),
        _ => value.as_f64().map(Float),
    })
}

/// Rust also reads `inf` and `nan` in any case, which in data are words.
fn parse_float(text: &str) -> Option<f64> {
    let unsigned = text.trim_start_matches(['+', '-']);
    let is_word = unsigned.starts_with(char::is_alphabetic) && !matches!(unsigned, "NaN" | "Infinity");
    text.parse().ok().filter(|_| !is_word)
}

fn to_string(value: &Value) -> Result<Option<Value>> {
    Ok(TO_STRING(&Type::of(value)).then(|| value.as_string().to_string().into()))
}
