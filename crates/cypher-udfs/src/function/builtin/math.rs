use std::f64::consts;

use super::definition::{Definition as D, NUMBER, STRING, body};
use super::round::{round, round_columns, round_half_ceiling};
use crate::Value::{Float, Integer, String};
use crate::function::arithmetic::overflow;
use crate::{Type, kernel};

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "abs",
        &[NUMBER],
        |types| types[0].clone(),
        body! {
            [Integer(x)] => x.checked_abs().ok_or_else(|| overflow(&format!("abs({x})")))?,
            [Float(x)] => x.abs(),
        },
    )
    .with_kernel(|types| types[0].is_number().then_some(kernel::abs)),
    D::new(
        "sign",
        &[NUMBER],
        |_| Type::Integer,
        body! {
            [Integer(x)] => x.signum(),
            [Float(x)] => i64::from(*x > 0.0) - i64::from(*x < 0.0),
        },
    )
    .with_kernel(|types| types[0].is_number().then_some(kernel::sign)),
    D::new("isNaN", &[NUMBER], |_| Type::Boolean, body! { [Integer(_)] => false, [Float(x)] => x.is_nan() })
.with_kernel(|types| types[0].is_number().then_some(kernel::is_nan)),
    D::new(
        "round",
        &[NUMBER, NUMBER, STRING],
        |_| Type::Float,
        body! {
            [x @ (Integer(_) | Float(_))] | [x @ (Integer(_) | Float(_)), Integer(0)] => x.as_f64().map(round_half_ceiling),
            [x @ (Integer(_) | Float(_)), Integer(digits)] => x.as_f64().map(|x| round(x, *digits, "HALF_UP")).transpose()?,
            [x @ (Integer(_) | Float(_)), Integer(digits), String(mode)] => {
                x.as_f64().map(|x| round(x, *digits, mode)).transpose()?
            },
            [x @ (Integer(_) | Float(_)), Float(digits)] => match *digits as i64 {
                0 => x.as_f64().map(round_half_ceiling),
                digits => x.as_f64().map(|x| round(x, digits, "HALF_UP")).transpose()?,
            },
            [x @ (Integer(_) | Float(_)), Float(digits), String(mode)] => {
                x.as_f64().map(|x| round(x, *digits as i64, mode)).transpose()?
            },
        },
    )
    .requiring(1)
    .with_kernel(|types| match types {
        [Type::Integer | Type::Float] => Some(|input| kernel::map_floats(input, round_half_ceiling)),
        [Type::Float, Type::Integer] => Some(round_columns),
        _ => None,
    }),
    D::new(
        "atan2",
        &[NUMBER, NUMBER],
        |_| Type::Float,
        body! { [y @ (Integer(_) | Float(_)), x @ (Integer(_) | Float(_))] => y.as_f64().zip(x.as_f64()).map(|(y, x)| y.atan2(x)) },
    ),
    D::new("e", &[], |_| Type::Float, body! { [] => consts::E }),
    D::new("pi", &[], |_| Type::Float, body! { [] => consts::PI }),
    D::float("ceil", f64::ceil),
    D::float("ceiling", f64::ceil),
    D::float("floor", f64::floor),
    D::float("sqrt", f64::sqrt),
    D::float("exp", f64::exp),
    D::float("log", f64::ln),
    D::float("ln", f64::ln),
    D::float("log10", f64::log10),
    D::float("sin", f64::sin),
    D::float("cos", f64::cos),
    D::float("tan", f64::tan),
    D::float("cot", |x| x.tan().recip()),
    D::float("asin", f64::asin),
    D::float("acos", f64::acos),
    D::float("atan", f64::atan),
    D::float("sinh", f64::sinh),
    D::float("cosh", f64::cosh),
    D::float("tanh", f64::tanh),
    D::float("coth", |x| x.tanh().recip()),
    D::float("haversin", |x| (1.0 - x.cos()) / 2.0),
    D::float("degrees", f64::to_degrees),
    D::float("radians", f64::to_radians),
];
