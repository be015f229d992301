//! Any Arrow list of numbers, read as slices of floats.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float32Type, Float64Type};

use crate::CypherError;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) enum Vector<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// A vector for each row, or one that stands for all.
pub(super) struct Vectors {
    last_row: usize,
    nulls: Option<NullBuffer>,
    bounds: Bounds,
    numbers: Numbers,
    null_numbers: Option<NullBuffer>,
}

enum Bounds {
    Fixed(usize),
    Offsets(OffsetBuffer<i32>),
    LargeOffsets(OffsetBuffer<i64>),
}

enum Numbers {
    Single(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
}

impl Vectors {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        let (numbers, bounds) = match array.data_type() {
            DataType::List(_) => (array.as_list::<i32>().values(), Bounds::Offsets(array.as_list().offsets().clone())),
            DataType::LargeList(_) => {
                (array.as_list::<i64>().values(), Bounds::LargeOffsets(array.as_list().offsets().clone()))
            }
            DataType::FixedSizeList(_, size) => (array.as_fixed_size_list().values(), Bounds::Fixed(*size as usize)),
            DataType::Null | DataType::ListView(_) | DataType::LargeListView(_) | DataType::Dictionary(..) => {
                return Self::new(&cast(array, &DataType::new_list(DataType::Float64, true))?);
            }
            other => return Err(not_a_vector(other)),
        };
        let null_numbers = numbers.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let numbers = match numbers.data_type() {
            DataType::Float32 => Numbers::Single(numbers.as_primitive::<Float32Type>().values().clone()),
            other if other.is_numeric() || other.is_null() => {
                Numbers::Double(cast(numbers, &DataType::Float64)?.as_primitive::<Float64Type>().values().clone())
            }
            _ => return Err(not_a_vector(array.data_type())),
        };
        Ok(Self {
            last_row: array.len().saturating_sub(1),
            nulls: array.nulls().cloned(),
            bounds,
            numbers,
            null_numbers,
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Result<Option<Vector<'_>>> {
        let row = row.min(self.last_row);
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(None);
        }
        let range = self.range(row);
        if self.null_numbers.as_ref().is_some_and(|nulls| nulls.slice(range.start, range.len()).null_count() > 0) {
            return Err(CypherError::wrong_value("a vector cannot hold a null"));
        }
        Ok(Some(match &self.numbers {
            Numbers::Single(numbers) => Vector::Single(&numbers[range]),
            Numbers::Double(numbers) => Vector::Double(&numbers[range]),
        }))
    }

    #[inline]
    fn range(&self, row: usize) -> Range<usize> {
        match &self.bounds {
            Bounds::Fixed(size) => row * size..(row + 1) * size,
            Bounds::Offsets(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            Bounds::LargeOffsets(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
        }
    }
}

impl Vector<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Single(numbers) => numbers.len(),
            Self::Double(numbers) => numbers.len(),
        }
    }
}

fn not_a_vector(found: &DataType) -> CypherError {
    CypherError::wrong_type(format!("a vector must be a list of numbers, not {found}"))
}
