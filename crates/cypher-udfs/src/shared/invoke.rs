//! How every scalar function of this crate is run: once for each distinct set of shared or constant arguments.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, new_empty_array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int32Type};
use datafusion_common::config::ConfigOptions;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::ColumnarValue;

use super::arrays::{Dictionary, Distinct, copy, gather, repeated, select, share};
use super::{LARGE_VALUE_BYTES, Memo};
use crate::budget::{Budget, total_weight};
use crate::kernel::Column;
use crate::kernel::udf::{into_scalar, scalar_array};

/// A function, as far as its arguments' forms are concerned.
pub(crate) struct Invocation<'a> {
    /// The declared type, which is a dictionary if the result is shared.
    pub result: &'a DataType,
    pub is_deterministic: bool,
    /// Whether the kernel takes the argument at this position as a dictionary.
    pub reads_dictionary: &'a dyn Fn(usize) -> bool,
    pub memo: &'a Memo,
    pub options: &'a ConfigOptions,
}

/// From the arguments and the number of rows, a plain array or, if the result is shared, maybe a dictionary.
type Kernel<'a> = &'a dyn Fn(Vec<Column>, usize, &Budget) -> Result<ArrayRef>;

impl Invocation<'_> {
    pub fn run(&self, args: Vec<ColumnarValue>, rows: usize, kernel: Kernel) -> Result<ColumnarValue> {
        // No row asks for the value, so it must not fail.
        if rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(self.result)));
        }
        let reads_rows = args.iter().any(|arg| matches!(arg, ColumnarValue::Array(_)));
        let columns = args.into_iter().map(column).collect::<Result<Vec<_>>>()?;
        let varying = || columns.iter().filter(|column| !column.constant);
        if self.is_deterministic && varying().next().is_none() {
            let value = self.once(columns.into_iter().map(|column| column.array).collect(), kernel)?;
            return match self.shares_result() {
                true => Ok(ColumnarValue::Array(select(&value, repeated(rows))?)),
                // DataFusion would repeat a scalar without asking the pool.
                false if reads_rows && total_weight(&value) > LARGE_VALUE_BYTES => {
                    Ok(ColumnarValue::Array(gather(&value, &repeated(rows), &Budget::new(self.options, rows))?))
                }
                false => into_scalar(&value),
            };
        }
        let budget = Budget::new(self.options, rows);
        let dictionaries: Option<Vec<_>> = varying().map(|column| column.array.as_dictionary_opt()).collect();
        let Some(dictionaries) =
            dictionaries.filter(|all| self.is_deterministic && !all.iter().any(|one| ascends(one)))
        else {
            let result = self.for_rows(columns, rows, &budget, kernel)?;
            return Ok(ColumnarValue::Array(if self.shares_result() { share(&result)? } else { result }));
        };
        let Distinct { number_of_row, first_rows } = Distinct::of(dictionaries, rows);
        let (numbers, first_rows) = (Int32Array::from(number_of_row), Int32Array::from(first_rows));
        let of_first_rows = |column: Column| match column.constant {
            true => Ok(column),
            false => take(&column.array, &first_rows, None).map(|array| Column { array, constant: false }),
        };
        let distinct = columns.into_iter().map(of_first_rows).collect::<Result<_, _>>()?;
        let results = self.for_rows(distinct, first_rows.len(), &budget, kernel)?;
        Ok(ColumnarValue::Array(match self.shares_result() {
            true => select(&results, numbers)?,
            false => gather(&results, &numbers, &budget)?,
        }))
    }

    fn shares_result(&self) -> bool {
        matches!(self.result, DataType::Dictionary(..))
    }

    fn for_rows(&self, mut columns: Vec<Column>, rows: usize, budget: &Budget, kernel: Kernel) -> Result<ArrayRef> {
        for (position, column) in columns.iter_mut().enumerate() {
            if !(self.reads_dictionary)(position) {
                column.array = copy(&column.array, budget)?;
            }
        }
        kernel(columns, rows, budget)
    }

    /// The result for one row of arguments. Each batch asks again, so it is remembered if it took much work.
    fn once(&self, arguments: Vec<ArrayRef>, kernel: Kernel) -> Result<ArrayRef> {
        let budget = Budget::new(self.options, 1);
        let is_large = |array: &ArrayRef| total_weight(array) > LARGE_VALUE_BYTES;
        let reads_much = arguments.iter().any(is_large);
        if (reads_much || self.result.is_nested())
            && let Some(known) = self.memo.get::<ArrayRef>(&arguments, &budget)
        {
            return Ok(ArrayRef::clone(&known));
        }
        let columns = arguments.iter().map(|array| Column { array: array.clone(), constant: false }).collect();
        let result = copy(&kernel(columns, 1, &budget)?, &budget)?;
        if reads_much || (self.result.is_nested() && is_large(&result)) {
            // The call's own reservation covers the same bytes.
            drop(budget);
            self.memo.keep(&arguments, Arc::new(result.clone()), total_weight(&result), &Budget::new(self.options, 1));
        }
        Ok(result)
    }
}

/// A dictionary with one key throughout is a constant.
fn column(arg: ColumnarValue) -> Result<Column> {
    let array = match arg {
        ColumnarValue::Scalar(ScalarValue::Dictionary(_, value)) => return column(ColumnarValue::Scalar(*value)),
        ColumnarValue::Scalar(scalar) => return Ok(Column { array: scalar_array(scalar)?, constant: true }),
        ColumnarValue::Array(array) => array,
    };
    let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() else { return Ok(Column { array, constant: false }) };
    let (keys, values) = (dictionary.keys().values(), dictionary.values());
    let array = match dictionary.null_count() {
        0 if values.len() == 1 => values.clone(),
        0 if keys.iter().all(|key| *key == keys[0]) => values.slice(keys[0] as usize, 1),
        nulls if nulls == keys.len() => new_null_array(values.data_type(), 1),
        _ => return Ok(Column { array, constant: false }),
    };
    Ok(Column { array, constant: true })
}

/// Whether no two rows have the same key, as far as one pass tells.
fn ascends(dictionary: &Dictionary) -> bool {
    dictionary.keys().values().is_sorted_by(|a, b| a < b)
}
