//! Dictionaries to and from plain arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Capacities, DictionaryArray, Int32Array, MutableArrayData, make_array, new_null_array,
};
use arrow::buffer::NullBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, Int32Type};

use crate::budget::{Budget, total_weight, weight};
use crate::error::Result;

pub(crate) type Dictionary = DictionaryArray<Int32Type>;

pub(crate) fn dictionary_type(values: DataType) -> DataType {
    DataType::Dictionary(Box::new(DataType::Int32), Box::new(values))
}

pub(crate) fn plain_type(data_type: &DataType) -> DataType {
    if let DataType::Dictionary(_, values) = data_type { DataType::clone(values) } else { data_type.clone() }
}

/// The `values` at `positions` as a dictionary, which `values` may be already. Nothing is copied.
pub(crate) fn select(values: &ArrayRef, positions: Int32Array) -> Result<ArrayRef> {
    if values.as_dictionary_opt::<Int32Type>().is_some() {
        return Ok(take(values, &positions, None)?);
    }
    let keys = match values.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => positions,
        Some(nulls) => {
            let valid = positions.iter().map(|at| at.is_some_and(|at| nulls.is_valid(at as usize)));
            Int32Array::new(positions.values().clone(), Some(valid.collect::<NullBuffer>()))
        }
    };
    Ok(Arc::new(Dictionary::try_new(keys, values.clone())?))
}

/// The same values as a dictionary.
pub(crate) fn share(array: &ArrayRef) -> Result<ArrayRef> {
    if array.as_dictionary_opt::<Int32Type>().is_some() {
        return Ok(array.clone());
    }
    let keys = Int32Array::new((0..array.len() as i32).collect(), array.nulls().cloned());
    Ok(Arc::new(Dictionary::try_new(keys, array.clone())?))
}

/// The same values as a plain array.
pub(crate) fn copy(array: &ArrayRef, budget: &Budget) -> Result<ArrayRef> {
    match array.as_dictionary_opt::<Int32Type>() {
        Some(dictionary) => gather(dictionary.values(), dictionary.keys(), budget),
        None => Ok(array.clone()),
    }
}

/// The positions that repeat an array's first value.
pub(crate) fn repeated(rows: usize) -> Int32Array {
    Int32Array::from(vec![0; rows])
}

/// Arrow's `take`, which first reserves what it will copy.
pub(crate) fn gather(values: &ArrayRef, positions: &Int32Array, budget: &Budget) -> Result<ArrayRef> {
    let all = positions.values();
    if positions.null_count() == positions.len() {
        return Ok(new_null_array(values.data_type(), positions.len()));
    }
    if positions.null_count() == 0 && all.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
        let is_whole = all.len() == values.len();
        return Ok(if is_whole { values.clone() } else { values.slice(all[0] as usize, all.len()) });
    }
    if values.data_type().is_primitive() || values.as_dictionary_opt::<Int32Type>().is_some() {
        return Ok(take(values, positions, None)?);
    }
    budget.reserve_nested(match values.as_string_opt::<i32>() {
        Some(texts) => positions.iter().flatten().map(|at| 4 + texts.value_length(at as usize) as usize).sum(),
        None if values.len() == 1 => total_weight(values) * positions.len(),
        None => positions.iter().flatten().map(|at| weight(values, at as usize..at as usize + 1)).sum(),
    })?;
    copy_rows(values, positions)
}

/// Arrow's `take`, into buffers of about the size that is needed. For a slice of lists, `take` itself makes room for all
/// the items around the slice, and does so for each time that a row is repeated.
pub(crate) fn copy_rows(values: &ArrayRef, positions: &Int32Array) -> Result<ArrayRef> {
    if !holds_lists(values.data_type()) {
        return Ok(take(values, positions, None)?);
    }
    let source = values.to_data();
    let capacities = match values.as_list_opt::<i32>() {
        Some(lists) => {
            let items = positions.iter().flatten().map(|at| lists.value_length(at as usize) as usize).sum();
            Capacities::List(positions.len(), Some(Box::new(Capacities::Array(items))))
        }
        None => Capacities::Array(positions.len()),
    };
    let mut copy = MutableArrayData::with_capacities(vec![&source], positions.null_count() > 0, capacities);
    for position in positions {
        match position {
            Some(at) => copy.extend(0, at as usize, at as usize + 1),
            None => copy.extend_nulls(1),
        }
    }
    Ok(make_array(copy.freeze()))
}

fn holds_lists(data_type: &DataType) -> bool {
    match data_type {
        DataType::Struct(fields) => fields.iter().any(|field| holds_lists(field.data_type())),
        other => matches!(other, DataType::List(_)),
    }
}

/// The rows of a batch, numbered so that rows with the same keys in all dictionaries have the same number.
pub(crate) struct Distinct {
    pub number_of_row: Vec<i32>,
    /// For each number, the first row that has it.
    pub first_rows: Vec<i32>,
}

impl Distinct {
    pub fn of<'a>(dictionaries: impl IntoIterator<Item = &'a Dictionary>, rows: usize) -> Self {
        let (mut number_of_row, mut first_rows) = (vec![0; rows], Vec::new());
        for dictionary in dictionaries {
            let (mut numbers, mut last) = (foldhash::HashMap::default(), None);
            first_rows.clear();
            for (row, (number, key)) in number_of_row.iter_mut().zip(dictionary.keys()).enumerate() {
                let pair = (*number, key.unwrap_or(-1));
                *number = match last {
                    Some((same, number)) if same == pair => number,
                    _ => *numbers.entry(pair).or_insert_with(|| {
                        first_rows.push(row as i32);
                        first_rows.len() as i32 - 1
                    }),
                };
                last = Some((pair, *number));
            }
        }
        Self { number_of_row, first_rows }
    }

    /// The entries that the rows of `dictionary` use, in the order of their numbers.
    pub fn entries(&self, dictionary: &Dictionary, budget: &Budget) -> Result<ArrayRef> {
        let keys = self.first_rows.iter().map(|row| dictionary.key(*row as usize).map(|key| key as i32));
        gather(dictionary.values(), &keys.collect(), budget)
    }
}

/// Whether two arrays hold the same bits. It is quick if they are the same memory.
pub(crate) fn are_identical(a: &dyn Array, b: &dyn Array) -> bool {
    if a.len() != b.len() || a.data_type() != b.data_type() || total_weight(a) != total_weight(b) {
        return false;
    }
    let (a, b) = (a.to_data(), b.to_data());
    a.ptr_eq(&b) || a == b
}
