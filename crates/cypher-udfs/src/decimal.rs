//! Exact arithmetic for decimal columns, which Cypher sees as floats.
//!
//! An exact number travels as bytes: its digits as a 256-bit integer, written so that the bytes sort as the numbers do.
//! Where its point stands is known when the query is planned, and so is that no result has more than [`Digits::MOST`].

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Decimal256Type, Field, Float64Type, Int64Type, i256};
use datafusion_expr::Expr;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::kernel::Input;
use crate::kernel::conversion::Conversion;
use crate::{CypherError, Function, Type, Typed, Value};

const WIDTH: usize = size_of::<i256>();
const SIGN_BIT: u8 = 0x80;
/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
];

/// How many digits a number has at most before its point, and after it.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digits {
    pub whole: u32,
    pub scale: u32,
}

impl Digits {
    /// What 256 bits hold.
    pub const MOST: u32 = 76;

    /// Those of a column of decimals that Cypher sees as floats.
    pub fn of_column(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        match *data_type {
            Dictionary(_, ref values) => Self::of_column(values),
            Decimal32(all, scale) | Decimal64(all, scale) | Decimal128(all, scale) | Decimal256(all, scale)
                if scale > 0 =>
            {
                let scale = u32::from(scale.unsigned_abs());
                Some(Self { whole: u32::from(all).saturating_sub(scale), scale })
            }
            _ => None,
        }
    }

    pub fn total(self) -> u32 {
        self.whole + self.scale
    }

    /// Whether the nearest float tells any such number from every other.
    pub fn fit_a_float(self) -> bool {
        self.total() <= f64::DIGITS
    }

    /// Those that hold the numbers of both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }
}

/// A function to, from or on exact numbers.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Decimal {
    FromInteger,
    /// From the float that is nearest to a number with these digits, which [fit](Digits::fit_a_float) it.
    FromFloat(Digits),
    ToFloat(Digits),
    /// Gives a number this many more digits after its point.
    Rescale(u32),
    /// Of two numbers of one scale.
    Add,
    Subtract,
    /// The scale of the result is the sum of the scales.
    Multiply,
}

impl Decimal {
    /// A column of decimals as exact numbers of its own scale.
    pub fn column(column: Expr, field: &Field) -> Result<Typed> {
        Ok(Typed::new(Conversion::Decimal.udf(Type::of_column(field)?).call(vec![column]), Type::Bytes))
    }

    pub(crate) fn arity(self) -> usize {
        if matches!(self, Self::Add | Self::Subtract | Self::Multiply) { 2 } else { 1 }
    }

    pub(crate) fn result_type(self, types: &[Type]) -> Option<Type> {
        let (argument, result) = match self {
            Self::FromInteger => (Type::Integer, Type::Bytes),
            Self::FromFloat(_) => (Type::Float, Type::Bytes),
            Self::ToFloat(_) => (Type::Bytes, Type::Float),
            _ => (Type::Bytes, Type::Bytes),
        };
        types.iter().all(|ty| *ty == argument || *ty == Type::Null).then_some(result)
    }

    pub(crate) fn evaluate(self, args: &[&Value]) -> Result<Value> {
        let exact = |number| Value::Bytes(encode(number).to_vec());
        Ok(match (self, args) {
            (Self::FromInteger, [Value::Integer(number)]) => exact((*number).into()),
            (Self::FromFloat(digits), [Value::Float(number)]) => exact(from_float(*number, digits.scale)),
            (Self::ToFloat(digits), [Value::Bytes(bytes)]) => to_float(decode(bytes), digits.scale).into(),
            (Self::Rescale(places), [Value::Bytes(bytes)]) => exact(decode(bytes).wrapping_mul(power_of_ten(places))),
            (_, [Value::Bytes(a), Value::Bytes(b)]) => exact(self.combine(decode(a), decode(b))),
            _ => return Err(CypherError::internal(format!("{self:?} has arguments of a wrong type"))),
        })
    }

    fn combine(self, a: i256, b: i256) -> i256 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            _ => a.wrapping_mul(b),
        }
    }
}

pub(crate) fn kernel(input: &Input) -> Result<ArrayRef> {
    let &Function::Decimal(function) = input.function() else {
        return Err(CypherError::internal("not a decimal call"));
    };
    let (first, last, nulls) = (&input.args[0], &input.args[input.args.len() - 1], input.nulls());
    let rows = (0..input.rows).map(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then_some(row));
    Ok(match function {
        Decimal::FromInteger => {
            let numbers = first.numbers::<Int64Type>();
            array_of(rows.map(|row| Some(numbers[first.at(row?)].into())))
        }
        Decimal::FromFloat(digits) => {
            let numbers = first.numbers::<Float64Type>();
            array_of(rows.map(|row| Some(from_float(numbers[first.at(row?)], digits.scale))))
        }
        _ => {
            let (left, right) = (first.array.as_binary::<i32>(), last.array.as_binary::<i32>());
            let (a, b) = (|row| decode(left.value(first.at(row))), |row| decode(right.value(last.at(row))));
            match function {
                Decimal::ToFloat(digits) => {
                    Arc::new(rows.map(|row| Some(to_float(a(row?), digits.scale))).collect::<Float64Array>())
                }
                Decimal::Rescale(places) => {
                    let factor = power_of_ten(places);
                    array_of(rows.map(|row| Some(a(row?).wrapping_mul(factor))))
                }
                _ => array_of(rows.map(|row| Some(function.combine(a(row?), b(row?))))),
            }
        }
    })
}

/// A column of decimals in its Cypher type `ty`.
#[doc(hidden)]
pub fn import_decimals(column: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    crate::kernel::import::import_array(column, ty)
}

/// A column of decimals as exact numbers.
pub(crate) fn import_exact(column: &ArrayRef) -> Result<ArrayRef> {
    Ok(array_of(widened(column)?.as_primitive::<Decimal256Type>().iter()))
}

/// A column of decimals as the nearest floats. Arrow's cast rounds twice: the digits, and then their quotient.
pub(crate) fn import_floats(column: &ArrayRef) -> Result<ArrayRef> {
    let scale = scale_of(column);
    Ok(Arc::new(match column.as_primitive_opt::<Decimal128Type>() {
        Some(numbers) => numbers.unary::<_, Float64Type>(|number| to_float(i256::from_i128(number), scale)),
        None => widened(column)?.as_primitive::<Decimal256Type>().unary(|number| to_float(number, scale)),
    }))
}

fn widened(column: &ArrayRef) -> Result<ArrayRef> {
    Ok(cast(column, &DataType::Decimal256(Digits::MOST as u8, scale_of(column) as i8))?)
}

fn scale_of(column: &ArrayRef) -> u32 {
    Digits::of_column(column.data_type()).map_or(0, |digits| digits.scale)
}

pub(crate) fn array_of(numbers: impl Iterator<Item = Option<i256>>) -> ArrayRef {
    let rows = numbers.size_hint().0;
    let mut array = BinaryBuilder::with_capacity(rows, rows * WIDTH);
    numbers.for_each(|number| array.append_option(number.map(encode)));
    Arc::new(array.finish())
}

pub(crate) fn encode(number: i256) -> [u8; WIDTH] {
    let mut bytes = number.to_be_bytes();
    bytes[0] ^= SIGN_BIT;
    bytes
}

pub(crate) fn decode(bytes: &[u8]) -> i256 {
    let mut bytes: [u8; WIDTH] = bytes.try_into().unwrap_or_else(|_| encode(i256::ZERO));
    bytes[0] ^= SIGN_BIT;
    i256::from_be_bytes(bytes)
}

pub(crate) fn total(numbers: &BinaryArray) -> i256 {
    numbers.iter().flatten().map(decode).fold(i256::ZERO, i256::wrapping_add)
}

fn power_of_ten(exponent: u32) -> i256 {
    i256::from(10).wrapping_pow(exponent)
}

fn from_float(number: f64, scale: u32) -> i256 {
    ((number * POWERS[scale.min(f64::DIGITS) as usize]).round() as i64).into()
}

fn to_float(digits: i256, scale: u32) -> f64 {
    const EXACT_BELOW: u128 = 1 << f64::MANTISSA_DIGITS;
    if let Some(mut short) = digits.to_i128() {
        let mut scale = scale;
        // A column with a large scale mostly has zeros there.
        for (places, power) in [(8, 100_000_000), (8, 100_000_000), (4, 10_000), (2, 100), (1, 10)] {
            if short.unsigned_abs() >= EXACT_BELOW && scale >= places && short % power == 0 {
                (short, scale) = (short / power, scale - places);
            }
        }
        if let Some(power) = POWERS.get(scale as usize).filter(|_| short.unsigned_abs() < EXACT_BELOW) {
            return short as i64 as f64 / power;
        }
    }
    format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_becomes_its_nearest_float() {
        for (digits, scale) in
            [("47843510000000000000000", 18), ("-1", 38), ("9007199254740993", 1), ("123456789012345678", 2), ("30", 2)]
        {
            let expected: f64 = format!("{digits}e-{scale}").parse().unwrap();
            assert_eq!(to_float(i256::from_string(digits).unwrap(), scale), expected);
        }
    }

    #[test]
    fn the_bytes_sort_as_the_numbers_do() {
        let numbers = [i256::MIN, i256::from(-256), i256::MINUS_ONE, i256::ZERO, i256::from(255), i256::MAX];
        assert!(numbers.map(encode).is_sorted());
        assert_eq!(numbers.map(|number| decode(&encode(number))), numbers);
    }
}
