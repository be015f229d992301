//! Any Arrow list of numbers, read as slices of floats.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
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
    lists: ArrayRef,
    numbers: ArrayRef,
}

impl Vectors {
    pub fn new(array: &ArrayRef) -> Result<Self> {
        let numbers = match array.data_type() {
            DataType::List(_) => array.as_list::<i32>().values(),
            DataType::LargeList(_) => array.as_list::<i64>().values(),
            DataType::FixedSizeList(..) => array.as_fixed_size_list().values(),
            DataType::Null | DataType::ListView(_) | DataType::LargeListView(_) | DataType::Dictionary(..) => {
                return Self::new(&cast(array, &DataType::new_list(DataType::Float64, true))?);
            }
            other => return Err(not_a_vector(other)),
        };
        let numbers = match numbers.data_type() {
            DataType::Float32 | DataType::Float64 => numbers.clone(),
            other if other.is_numeric() || other.is_null() => cast(numbers, &DataType::Float64)?,
            _ => return Err(not_a_vector(array.data_type())),
        };
        Ok(Self { lists: array.clone(), numbers })
    }

    pub fn get(&self, row: usize) -> Result<Option<Vector<'_>>> {
        let row = row.min(self.lists.len() - 1);
        if self.lists.is_null(row) {
            return Ok(None);
        }
        let range = self.range(row);
        let nulls = self.numbers.nulls().filter(|nulls| nulls.null_count() > 0);
        if nulls.is_some_and(|nulls| nulls.slice(range.start, range.len()).null_count() > 0) {
            return Err(CypherError::wrong_value("a vector cannot hold a null"));
        }
        Ok(Some(match self.numbers.as_primitive_opt::<Float32Type>() {
            Some(numbers) => Vector::Single(&numbers.values()[range]),
            None => Vector::Double(&self.numbers.as_primitive::<Float64Type>().values()[range]),
        }))
    }

    fn range(&self, row: usize) -> Range<usize> {
        match self.lists.data_type() {
            DataType::FixedSizeList(_, size) => row * *size as usize..(row + 1) * *size as usize,
            DataType::List(_) => {
                let offsets = self.lists.as_list::<i32>().offsets();
                offsets[row] as usize..offsets[row + 1] as usize
            }
            _ => {
                let offsets = self.lists.as_list::<i64>().offsets();
                offsets[row] as usize..offsets[row + 1] as usize
            }
        }
    }
}

fn not_a_vector(found: &DataType) -> CypherError {
    CypherError::wrong_type(format!("a vector must be a list of numbers, not {found}"))
}
