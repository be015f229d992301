//! `coalesce` and `CASE`: each row takes its value from one of the arguments.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::interleave;
use arrow::datatypes::{DataType, Float64Type, Int64Type, UInt64Type};

use super::{Column, Input, text};
use crate::error::Result;
use crate::shared::arrays::share;

pub(super) fn coalesce(input: &Input) -> Result<ArrayRef> {
    let mut branches = Vec::new();
    for (arg, column) in input.args.iter().enumerate() {
        match column.array.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => return choose(input, &branches, arg),
            Some(nulls) if nulls.null_count() < nulls.len() => branches.push((nulls.inner().clone(), arg)),
            Some(_) => {}
        }
    }
    let last = branches.pop().map_or(0, |(_, arg)| arg);
    choose(input, &branches, last)
}

/// For conditions and results that were cheap to compute for all rows.
pub(super) fn case(input: &Input) -> Result<ArrayRef> {
    let mut branches = Vec::new();
    for arg in (0..input.args.len() - 1).step_by(2) {
        let truths = input.args[arg].array.as_boolean();
        let holds = truths.nulls().map_or_else(|| truths.values().clone(), |nulls| nulls.inner() & truths.values());
        match holds.count_set_bits() {
            0 => {}
            rows if rows == holds.len() => return choose(input, &branches, arg + 1),
            _ => branches.push((holds, arg + 1)),
        }
    }
    choose(input, &branches, input.args.len() - 1)
}

/// For each row, the argument of the first branch that has the row's bit set, or else `default`.
fn choose(input: &Input, branches: &[(BooleanBuffer, usize)], default: usize) -> Result<ArrayRef> {
    let column = |arg: usize| {
        let column = input.cast(arg, input.result())?;
        Ok(if input.call.shares_result() { Column { array: share(&column.array)?, ..column } } else { column })
    };
    let mut columns = branches.iter().map(|(_, arg)| *arg).chain([default]).map(column).collect::<Result<Vec<_>>>()?;
    if branches.is_empty() {
        return input.expand(columns.remove(0));
    }
    let mut picks = vec![branches.len() as u32; input.rows];
    let mut undecided = BooleanBuffer::new_set(input.rows);
    let mut valid = BooleanBuffer::new_unset(input.rows);
    for (pick, column) in columns.iter().enumerate() {
        let mut chosen = undecided.clone();
        if let Some((holds, _)) = branches.get(pick) {
            (chosen, undecided) = (&undecided & holds, &undecided & &!holds);
            chosen.set_indices().for_each(|row| picks[row] = pick as u32);
        }
        valid = match column.array.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => &valid | &chosen,
            Some(_) if column.constant => valid,
            Some(nulls) => &valid | &(&chosen & nulls.inner()),
        };
    }
    let nulls = Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0);
    match columns[0].array.data_type() {
        DataType::Int64 => Ok(numbers::<Int64Type>(&columns, &picks, nulls)),
        DataType::UInt64 => Ok(numbers::<UInt64Type>(&columns, &picks, nulls)),
        DataType::Float64 => Ok(numbers::<Float64Type>(&columns, &picks, nulls)),
        DataType::Utf8 => {
            let texts: Vec<_> = columns.iter().map(Column::texts).collect();
            text::build(input, nulls, |row, out| {
                out.extend_from_slice(texts[picks[row] as usize](row).as_bytes());
                Ok(())
            })
        }
        _ => {
            input.budget.reserve_nested(columns.iter().map(|column| column.weight(input.rows)).sum())?;
            let arrays: Vec<_> = columns.iter().map(|column| column.array.as_ref()).collect();
            let rows = picks.iter().enumerate().map(|(row, pick)| (*pick as usize, columns[*pick as usize].at(row)));
            Ok(interleave(&arrays, &rows.collect::<Vec<_>>())?)
        }
    }
}

fn numbers<T: ArrowPrimitiveType>(columns: &[Column], picks: &[u32], nulls: Option<NullBuffer>) -> ArrayRef {
    // The mask makes every row 0 for a constant, without a branch.
    let mask = |column: &Column| if column.constant { 0 } else { usize::MAX };
    let sources: Vec<_> = columns.iter().map(|column| (column.numbers::<T>(), mask(column))).collect();
    let values = picks.iter().enumerate().map(|(row, pick)| {
        let (numbers, mask) = sources[*pick as usize];
        numbers[row & mask]
    });
    Arc::new(PrimitiveArray::<T>::new(values.collect::<Vec<_>>().into(), nulls))
}
