use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::datatypes::{Float64Type, Int64Type};

use crate::CypherError;
use crate::error::Result;
use crate::kernel::Input;

/// `round(float, places)`.
pub(super) fn round_columns(input: &Input) -> Result<ArrayRef> {
    let (left, right, nulls) = (&input.args[0], &input.args[1], input.nulls());
    let (values, places) = (left.numbers::<Float64Type>(), right.numbers::<Int64Type>());
    let rounded = (0..input.rows).map(|row| match (values[left.at(row)], places[right.at(row)]) {
        _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => Ok(0.0),
        (value, 0) => Ok(round_half_ceiling(value)),
        (value, places) => by_scaling(value, places).map_or_else(|| round(value, places, "HALF_UP"), Ok),
    });
    Ok(Arc::new(Float64Array::new(rounded.collect::<Result<Vec<_>>>()?.into(), nulls)))
}

/// What [`round`] gives, where the value is so far from a half that the error of scaling it cannot matter.
fn by_scaling(value: f64, places: i64) -> Option<f64> {
    // Floats hold these powers exactly. Below the bound, a product is off by less than a thousandth.
    let scale = (1..=15).contains(&places).then(|| 10_u64.pow(places as u32) as f64)?;
    let scaled = value.abs() * scale;
    let is_clear = value != 0.0 && scaled < 1e12 && (scaled.fract() - 0.5).abs() > 0.001;
    is_clear.then(|| (scaled.round() / scale).copysign(value) + 0.0)
}

/// The nearest whole number, and of two the greater.
pub(super) fn round_half_ceiling(value: f64) -> f64 {
    let floor = value.floor();
    floor + if value - floor >= 0.5 { 1.0 } else { 0.0 }
}

/// Rounds the shortest decimal that reads back as `value`, so that 1.005 has a half in its third place.
pub(super) fn round(value: f64, places: i64, mode: &str) -> Result<f64> {
    if places < 0 {
        return Err(CypherError::out_of_range(format!("The precision of round() cannot be negative, but is {places}")));
    }
    let text = if value.is_finite() { value.abs().to_string() } else { String::new() };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let (kept, dropped) = fraction.split_at(fraction.len().min(places.try_into().unwrap_or(usize::MAX)));
    // Where digits are dropped, at most 17 are significant.
    let units: u64 = format!("{whole}{kept}").parse().unwrap_or_default();
    let half = dropped.cmp("5");
    let away_from_zero = match mode {
        "UP" => true,
        "DOWN" => false,
        "CEILING" => value > 0.0,
        "FLOOR" => value < 0.0,
        "HALF_UP" => half.is_ge(),
        "HALF_DOWN" => half.is_gt(),
        "HALF_EVEN" => half.is_gt() || (half == Ordering::Equal && units % 2 == 1),
        _ => {
            let modes = "UP, DOWN, CEILING, FLOOR, HALF_UP, HALF_DOWN or HALF_EVEN";
            return Err(CypherError::wrong_value(format!("Unknown rounding mode '{mode}': expected {modes}")));
        }
    };
    if dropped.is_empty() {
        return Ok(value);
    }
    let rounded = format!("{}e-{places}", units + u64::from(away_from_zero)).parse::<f64>();
    Ok(rounded.map_err(|error| CypherError::internal(error.to_string()))?.copysign(value) + 0.0)
}
