//! Runs a function's definition over values, for the types that have no kernel.

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::datatypes::Int32Type;

use super::{Column, Input};
use crate::budget::{Budget, weight};
use crate::error::Result;
use crate::value::array_to_values;
use crate::{Type, Value, values_to_array};

pub(crate) fn evaluate(input: &Input) -> Result<ArrayRef> {
    let columns = input.args.iter().zip(&input.call.types).map(|(column, ty)| Values::read(column, ty, &input.budget));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut args = Vec::with_capacity(columns.len());
    let mut results = Vec::with_capacity(input.rows);
    for row in 0..input.rows {
        args.clear();
        args.extend(columns.iter().map(|column| column.get(row)));
        let result = input.function().evaluate(&args, input.result(), &input.budget)?;
        input.budget.reserve(result.weight())?;
        input.budget.spend(1 + args.iter().map(|arg| steps(arg)).sum::<usize>())?;
        results.push(result);
    }
    values_to_array(&results, input.result())
}

/// About how long a function takes to go through `arg`.
fn steps(arg: &Value) -> usize {
    match arg {
        Value::List(items) => items.len(),
        Value::String(text) => text.len() / 16,
        _ => 0,
    }
}

/// An argument's values. A constant or a dictionary's entry is read once.
struct Values<'a> {
    column: &'a Column,
    values: Vec<Value>,
    keys: Option<&'a Int32Array>,
}

impl<'a> Values<'a> {
    fn read(column: &'a Column, ty: &Type, budget: &Budget) -> Result<Self> {
        let (array, keys) = match column.array.as_dictionary_opt::<Int32Type>() {
            Some(dictionary) => (dictionary.values(), Some(dictionary.keys())),
            None => (&column.array, None),
        };
        // A value takes several times the space of its Arrow form.
        budget.reserve(4 * weight(array, 0..array.len()))?;
        Ok(Self { column, values: array_to_values(array, ty)?, keys })
    }

    fn get(&self, row: usize) -> &Value {
        let row = self.column.at(row);
        match self.keys {
            Some(keys) if keys.is_null(row) => &Value::Null,
            Some(keys) => &self.values[keys.value(row) as usize],
            None => &self.values[row],
        }
    }
}
