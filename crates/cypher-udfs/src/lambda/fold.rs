//! `reduce`, one position at a time over all the rows whose lists are that long.

use std::cmp::Reverse;

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::DataType;
use datafusion_common::Result;

use super::body::{Compiled, spread};
use super::closed::concatenated;
use super::items::{Items, PIECE_BYTES};
use crate::budget::{Budget, weight};

pub(super) fn fold(
    items: &Items,
    initial: &ArrayRef,
    ty: &DataType,
    body: &Compiled,
    budget: &Budget,
) -> Result<ArrayRef> {
    let as_accumulator = |array: ArrayRef| match array.data_type() == ty {
        true => Ok(array),
        false => cast_with_options(&array, ty, &CastOptions { safe: false, ..CastOptions::default() }),
    };
    let initial = as_accumulator(initial.clone())?;
    // Longest first, so that the rows still active are always a prefix and captures need only be sliced.
    let mut lists: Vec<_> = (0..items.rows()).filter_map(|row| Some((row as u32, items.range(row)?))).collect();
    lists.sort_by_key(|(_, range)| Reverse(range.len()));

    let mut parts = vec![new_empty_array(ty)];
    let (mut place_of_row, mut places) = (vec![None; items.rows()], 0_u32..);
    let mut remaining = &lists[..];
    while !remaining.is_empty() {
        let mut bytes = 0;
        let fitting = remaining.iter().take_while(|(row, _)| {
            let fits = bytes < PIECE_BYTES;
            bytes += body.captured_bytes(*row as usize);
            fits
        });
        let mut active;
        (active, remaining) = remaining.split_at(fitting.count());
        let rows: UInt32Array = active.iter().map(|(row, _)| *row).collect();
        let (mut accumulators, mut captures) = (spread(&initial, &rows)?, body.captures(&rows)?);
        let mut reserved = 0;
        for position in 0.. {
            let ongoing = active.partition_point(|(_, range)| range.len() > position as usize);
            if ongoing < active.len() {
                // A copy, since a slice would keep the buffers of every row alive.
                let done =
                    take(&accumulators, &UInt32Array::from_iter_values(ongoing as u32..active.len() as u32), None)?;
                active[ongoing..].iter().for_each(|(row, _)| place_of_row[*row as usize] = places.next());
                reserved -= reserved.min(weight(&done, 0..done.len()));
                parts.push(done);
                active = &active[..ongoing];
                accumulators = accumulators.slice(0, ongoing);
                captures = captures.iter().map(|capture| capture.slice(0, ongoing)).collect();
            }
            let values = match active {
                [] => break,
                [(_, range)] => items.values().slice((range.start + position) as usize, 1),
                _ => {
                    let positions =
                        UInt32Array::from_iter_values(active.iter().map(|(_, range)| range.start + position));
                    take(items.values(), &positions, None)?
                }
            };
            accumulators = as_accumulator(body.evaluate(vec![accumulators, values], &captures)?)?;
            let size = weight(&accumulators, 0..ongoing);
            if size > reserved {
                budget.reserve(size - reserved)?;
                reserved = size;
            }
        }
    }
    Ok(take(&concatenated(&parts)?, &UInt32Array::from(place_of_row), None)?)
}
