//! Values of any type that can be looked up, as either integers or bytes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type, UInt64Type};
use datafusion::common::{Result, plan_err};

use super::column_data::as_binary;

/// Values that are equal exactly when those they were made from are.
pub(crate) enum Keys {
    Integers(Int64Array),
    Bytes(BinaryArray),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
}

impl Keys {
    /// Makes no copy of Int64, Utf8 and Binary values. NaN becomes null.
    pub fn of(values: &ArrayRef) -> Result<Self> {
        if let Some(bytes) = as_binary(values) {
            return Ok(Self::Bytes(bytes));
        }
        match values.data_type() {
            DataType::Int64 => Ok(Self::Integers(values.as_primitive::<Int64Type>().clone())),
            DataType::UInt64 => Ok(Self::Integers(values.as_primitive::<UInt64Type>().unary(u64::cast_signed))),
            DataType::Float64 => {
                // Adding zero turns -0.0 into 0.0.
                let bits = |value: f64| (!value.is_nan()).then(|| (value + 0.0).to_bits().cast_signed());
                Ok(Self::Integers(values.as_primitive::<Float64Type>().unary_opt(bits)))
            }
            DataType::Dictionary(_, plain) => Self::of(&cast(values, plain)?),
            other => match kind(other) {
                Some(Kind::Text | Kind::Bytes) => Self::of(&cast(values, &DataType::Binary)?),
                Some(Kind::Float) => Self::of(&cast(values, &DataType::Float64)?),
                Some(_) => Self::of(&cast(values, &DataType::Int64)?),
                None => plan_err!("values of type {other} cannot be looked up"),
            },
        }
    }

    /// Keys to look up in a column of another type. What that type cannot hold becomes null.
    pub fn like(values: &ArrayRef, column: &DataType) -> Result<Self> {
        let common = match (kind(column), column) {
            _ if values.data_type() == column => return Self::of(values),
            (_, DataType::Dictionary(_, plain)) => return Self::like(values, plain),
            (Some(Kind::Text), _) => &DataType::Utf8,
            (Some(Kind::Bytes), _) => &DataType::Binary,
            (Some(Kind::Float), _) => &DataType::Float64,
            _ => column,
        };
        Self::of(&cast(values, common)?)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Integers(keys) => keys.len(),
            Self::Bytes(keys) => keys.len(),
        }
    }

    #[inline]
    pub fn get(&self, at: usize) -> Option<Key<'_>> {
        match self {
            Self::Integers(keys) => keys.is_valid(at).then(|| Key::Integer(keys.value(at))),
            Self::Bytes(keys) => keys.is_valid(at).then(|| Key::Bytes(keys.value(at))),
        }
    }

    /// The first position from `start` on that has this key.
    pub fn position(&self, key: Key<'_>, start: usize) -> Option<usize> {
        match (self, key) {
            (Self::Integers(keys), Key::Integer(key)) => (start..)
                .zip(&keys.values()[start..])
                .find(|&(at, &other)| other == key && keys.is_valid(at))
                .map(|(at, _)| at),
            (Self::Bytes(keys), Key::Bytes(key)) => {
                (start..keys.len()).find(|&at| keys.value(at) == key && keys.is_valid(at))
            }
            _ => None,
        }
    }

    pub fn into_array(self) -> ArrayRef {
        match self {
            Self::Integers(keys) => Arc::new(keys),
            Self::Bytes(keys) => Arc::new(keys),
        }
    }
}

/// Types of one kind can be compared with each other.
#[derive(PartialEq)]
enum Kind<'a> {
    Integer,
    Float,
    Text,
    Bytes,
    Exactly(&'a DataType),
}

fn kind(data_type: &DataType) -> Option<Kind<'_>> {
    use DataType::*;
    match data_type {
        Dictionary(_, plain) => kind(plain),
        Utf8 | LargeUtf8 | Utf8View => Some(Kind::Text),
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Some(Kind::Bytes),
        Null | Boolean | Date32 | Date64 | Time32(_) | Time64(_) | Timestamp(..) | Duration(_) => {
            Some(Kind::Exactly(data_type))
        }
        number if number.is_integer() => Some(Kind::Integer),
        number if number.is_floating() => Some(Kind::Float),
        _ => None,
    }
}

/// Fails unless values of one type can be looked up in a column of the other.
pub(crate) fn check_comparable(
    column: &str,
    column_type: &DataType,
    values: &str,
    values_type: &DataType,
) -> Result<()> {
    match kind(column_type) {
        None => plan_err!("{column} is of type {column_type}, which cannot be looked up"),
        kind_of_column if kind_of_column == kind(values_type) || values_type.is_null() => Ok(()),
        _ => {
            plan_err!("{values} is of type {values_type}, so it cannot match {column}, which is of type {column_type}")
        }
    }
}
