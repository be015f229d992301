//! Runs a function's definition over values, for the types that have no kernel.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int32Type;

use super::{Column, Input};
use crate::budget::{Budget, total_weight};
use crate::error::Result;
use crate::shared::arrays::Distinct;
use crate::value::{read_values, write_values};
use crate::{Type, Value};

pub(crate) fn evaluate(input: &Input) -> Result<ArrayRef> {
    let Input { call, args, rows, budget } = input;
    by_value(args, &call.types, *rows, &call.result, budget, |args| call.function.evaluate(args, &call.result, budget))
}

/// Gives `definition` the values of each row.
pub(crate) fn by_value(
    args: &[Column],
    types: &[Type],
    rows: usize,
    result: &Type,
    budget: &Budget,
    definition: impl Fn(&[&Value]) -> Result<Value>,
) -> Result<ArrayRef> {
    let columns = args.iter().zip(types).map(|(column, ty)| Values::read(column, ty, budget));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let repeated_bytes = columns.iter().map(|column| column.repeated_bytes).sum();
    let mut args = Vec::with_capacity(columns.len());
    let mut results = Vec::with_capacity(rows);
    for row in 0..rows {
        args.clear();
        args.extend(columns.iter().map(|column| column.get(row)));
        let result = definition(&args)?;
        budget.reserve(result.weight())?;
        budget.scan(repeated_bytes)?;
        results.push(result);
    }
    write_values(&results, result, budget)
}

/// An argument's values. A constant or a dictionary's entry is read once.
struct Values<'a> {
    column: &'a Column,
    values: Vec<Value>,
    /// For a dictionary, where each row's value is.
    positions: Option<Vec<i32>>,
    /// The most that a row may go through which other rows go through too.
    repeated_bytes: usize,
}

impl<'a> Values<'a> {
    fn read(column: &'a Column, ty: &Type, budget: &Budget) -> Result<Self> {
        let (array, positions) = match column.array.as_dictionary_opt::<Int32Type>() {
            Some(dictionary) => {
                let distinct = Distinct::of([dictionary], dictionary.len());
                (distinct.entries(dictionary, budget)?, Some(distinct.number_of_row))
            }
            None => (column.array.clone(), None),
        };
        let read = || read_values(&array, ty, budget);
        let values = if column.constant { budget.for_all_rows(read) } else { read() }?;
        let repeated_bytes = if column.constant || positions.is_some() { total_weight(&array) } else { 0 };
        Ok(Self { column, values, positions, repeated_bytes })
    }

    fn get(&self, row: usize) -> &Value {
        &self.values[self.positions.as_ref().map_or(self.column.at(row), |positions| positions[row] as usize)]
    }
}
