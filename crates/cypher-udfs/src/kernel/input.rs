use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Datum, Int32Array, ListArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowPrimitiveType, Int32Type};

use super::cast::cast_array;
use super::udf::Call;
use crate::budget::{Budget, total_weight};
use crate::error::Result;
use crate::shared::arrays::{gather, repeated};
use crate::{Function, Type};

/// The arguments of one call over `rows` rows. At least one is not a constant, unless there are none.
pub(crate) struct Input<'a> {
    pub call: &'a Call,
    pub args: Vec<Column>,
    pub rows: usize,
    pub budget: &'a Budget<'a>,
}

impl Input<'_> {
    pub fn function(&self) -> &Function {
        &self.call.function
    }

    pub fn ty(&self, arg: usize) -> &Type {
        &self.call.types[arg]
    }

    pub fn result(&self) -> &Type {
        &self.call.result
    }

    /// An argument under a wider type.
    pub fn cast(&self, arg: usize, to: &Type) -> Result<Column> {
        let column = &self.args[arg];
        let cast = || cast_array(&column.array, self.ty(arg), to, self.budget);
        let array = if column.constant { self.budget.for_all_rows(cast) } else { cast() }?;
        Ok(Column { array, constant: column.constant })
    }

    /// The rows where some argument is null.
    pub fn nulls(&self) -> Option<NullBuffer> {
        self.args.iter().fold(None, |nulls, column| match column.array.nulls() {
            Some(_) if column.constant && column.array.is_null(0) => Some(NullBuffer::new_null(self.rows)),
            own if !column.constant => NullBuffer::union(nulls.as_ref(), own),
            _ => nulls,
        })
    }

    /// An argument with a value for each row.
    pub fn expand(&self, column: Column) -> Result<ArrayRef> {
        if !column.constant || self.rows == 1 {
            return Ok(column.array);
        }
        gather(&column.array, &repeated(self.rows), self.budget)
    }
}

/// An argument. A constant is an array of one row.
#[derive(Clone)]
pub(crate) struct Column {
    pub array: ArrayRef,
    pub constant: bool,
}

impl Column {
    /// Where the array holds the value for `row`.
    #[inline]
    pub fn at(&self, row: usize) -> usize {
        if self.constant { 0 } else { row }
    }

    pub fn is_valid(&self, row: usize) -> bool {
        self.array.is_valid(self.at(row))
    }

    pub fn numbers<T: ArrowPrimitiveType>(&self) -> &[T::Native] {
        self.array.as_primitive::<T>().values()
    }

    /// The string of each row. That of a null is any string.
    pub fn texts<'a>(&'a self) -> impl Fn(usize) -> &'a str {
        let texts = self.array.as_string::<i32>();
        move |row| texts.value(self.at(row))
    }

    /// The bytes of a copy for `rows` rows.
    pub fn weight(&self, rows: usize) -> usize {
        total_weight(&self.array).saturating_mul(if self.constant { rows } else { 1 })
    }

    pub fn with(&self, array: impl Array + 'static) -> Self {
        Self { array: Arc::new(array), constant: self.constant }
    }

    /// The argument as lists, whether it is a `List` or a dictionary of them.
    pub fn lists(&self) -> Lists<'_> {
        match self.array.as_dictionary_opt::<Int32Type>() {
            Some(dictionary) => {
                Lists { column: self, lists: dictionary.values().as_list(), keys: Some(dictionary.keys()) }
            }
            None => Lists { column: self, lists: self.array.as_list(), keys: None },
        }
    }
}

impl Datum for Column {
    fn get(&self) -> (&dyn Array, bool) {
        (self.array.as_ref(), self.constant)
    }
}

pub(crate) struct Lists<'a> {
    column: &'a Column,
    lists: &'a ListArray,
    keys: Option<&'a Int32Array>,
}

impl<'a> Lists<'a> {
    pub fn items(&self) -> &'a ArrayRef {
        self.lists.values()
    }

    /// Where a row's list lies in [`items`](Self::items); `None` if it is null.
    #[inline]
    pub fn range(&self, row: usize) -> Option<Range<usize>> {
        let row = self.column.at(row);
        let list = match self.keys {
            Some(keys) => keys.is_valid(row).then(|| keys.value(row) as usize)?,
            None => row,
        };
        let offsets = self.lists.value_offsets();
        self.lists.is_valid(list).then(|| offsets[list] as usize..offsets[list + 1] as usize)
    }
}
