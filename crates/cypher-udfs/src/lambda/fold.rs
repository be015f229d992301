//! `reduce`.

use std::cmp::Reverse;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, PrimitiveArray};
use arrow::buffer::NullBuffer;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int64Type};
use datafusion_common::Result;

use super::body::{Compiled, spread};
use super::items::{Items, Piece};
use crate::budget::{Budget, total_weight};
use crate::kernel::Column;
use crate::kernel::lists::concatenated;
use crate::shared::arrays::{copy_rows, gather};
use crate::value::{read_values, write_values};
use crate::{Function, Type, Value};

/// One position at a time, over all the rows whose lists are that long.
pub(super) fn fold(
    items: &Items,
    initial: &Column,
    ty: &DataType,
    body: &Compiled,
    budget: &Budget,
) -> Result<ArrayRef> {
    let as_accumulator = |array: ArrayRef| match array.data_type() == ty {
        true => Ok(array),
        false => cast_with_options(&array, ty, &CastOptions { safe: false, ..CastOptions::default() }),
    };
    // Longest first, so that the rows still active are always a prefix and captures need only be sliced.
    let mut lists: Vec<_> = (0..items.rows()).filter_map(|row| Some((row as i32, items.range(row)?))).collect();
    lists.sort_by_key(|(_, range)| Reverse(range.len()));

    let rows: Int32Array = lists.iter().map(|(row, _)| *row).collect();
    let mut accumulators = as_accumulator(spread(initial, &rows, budget)?)?;
    let mut captures = body.captures(|| rows.clone(), budget)?;
    let (mut parts, mut active, mut reserved) = (Vec::new(), &lists[..], 0);
    let (mut place_of_row, mut places) = (vec![None; items.rows()], 0..);
    for position in 0.. {
        let ongoing = active.partition_point(|(_, range)| range.len() > position as usize);
        if ongoing < active.len() {
            // A copy, since a slice would keep the buffers of every row alive.
            let done = copy_rows(&accumulators, &Int32Array::from_iter_values(ongoing as i32..active.len() as i32))?;
            active[ongoing..].iter().for_each(|(row, _)| place_of_row[*row as usize] = places.next());
            reserved -= total_weight(&done).min(reserved);
            parts.push(done);
            active = &active[..ongoing];
            accumulators = accumulators.slice(0, ongoing);
            captures = captures.iter().map(|capture| capture.slice(0, ongoing)).collect();
        }
        if active.is_empty() {
            break;
        }
        let step = body.budget(ongoing);
        let positions = Int32Array::from_iter_values(active.iter().map(|(_, range)| (range.start + position) as i32));
        let values = gather(items.values(), &positions, &step)?;
        accumulators = as_accumulator(body.evaluate(vec![accumulators, values], &captures, &step)?)?;
        let size = total_weight(&accumulators);
        budget.reserve(size.saturating_sub(reserved))?;
        reserved = reserved.max(size);
    }
    Ok(gather(&concatenated(parts, ty, budget)?, &Int32Array::from(place_of_row), budget)?)
}

/// For the step `accumulator + term`, whose term does not read the accumulator. `body` gives the terms, for many items
/// at once, and they are added in order. `types` are those of the accumulator and the term.
pub(super) fn sum(
    items: &Items,
    initial: &Column,
    types: &[Type; 2],
    body: &Compiled,
    budget: &Budget,
) -> Result<ArrayRef> {
    let add = |total: Value, term: Value| Function::Add.evaluate(&[&total, &term], &types[0], budget);
    match types {
        [Type::Float, Type::Float] => sum_numbers::<Float64Type>(items, initial, body, |total, term| Ok(total + term)),
        [Type::Integer, Type::Integer] => sum_numbers::<Int64Type>(items, initial, body, |total, term| {
            // The definition words the error.
            total.checked_add(term).map_or_else(|| Ok(add(total.into(), term.into()).map(|_| total)?), Ok)
        }),
        [ty, term_type] => {
            let rows = Int32Array::from_iter_values(0..items.rows() as i32);
            let mut totals = read_values(&spread(initial, &rows, budget)?, ty, budget)?;
            (0..items.rows()).filter(|row| items.range(*row).is_none()).for_each(|row| totals[row] = Value::Null);
            items.for_each_piece(body, |Piece { rows, results, .. }| {
                let mut terms = read_values(&results, term_type, &body.budget(1))?.into_iter();
                for (row, within) in rows {
                    for term in terms.by_ref().take(within.len()) {
                        // Appending in place keeps a long result from being copied for each item.
                        let grows = matches!(totals[row], Value::String(_) | Value::List(_));
                        budget.reserve(if grows { 2 * term.weight() } else { 0 })?;
                        match (&mut totals[row], term) {
                            (Value::String(text), Value::String(more)) => *text += &more,
                            (Value::List(items), Value::List(more)) => items.extend(more),
                            (Value::List(items), item) if !item.is_null() => items.push(item),
                            (total, term) => {
                                let args = [&*total, &term];
                                *total = Function::Add.evaluate(&args, ty, &body.budget(1))?;
                            }
                        }
                    }
                }
                Ok(())
            })?;
            Ok(write_values(&totals, ty, budget)?)
        }
    }
}

fn sum_numbers<T: ArrowPrimitiveType>(
    items: &Items,
    initial: &Column,
    body: &Compiled,
    add: impl Fn(T::Native, T::Native) -> Result<T::Native>,
) -> Result<ArrayRef> {
    let starts = initial.numbers::<T>();
    let mut totals: Vec<_> = (0..items.rows()).map(|row| starts[initial.at(row)]).collect();
    let mut valid: Vec<_> = (0..items.rows()).map(|row| initial.is_valid(row) && items.range(row).is_some()).collect();
    items.for_each_piece(body, |Piece { rows, results, .. }| {
        let terms = results.as_primitive::<T>();
        for (row, within) in rows {
            let first_null = terms.nulls().and_then(|nulls| within.clone().find(|at| nulls.is_null(*at)));
            if valid[row] {
                let known = &terms.values()[within.start..first_null.unwrap_or(within.end)];
                totals[row] = known.iter().try_fold(totals[row], |total, term| add(total, *term))?;
                valid[row] = first_null.is_none();
            }
        }
        Ok(())
    })?;
    Ok(Arc::new(PrimitiveArray::<T>::new(totals.into(), Some(NullBuffer::from(valid)))))
}
