use std::ops::Range;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{concat, interleave};
use arrow::datatypes::{DataType, Int64Type};

use super::{Column, Input};
use crate::budget::{Budget, offset, total_weight, weight};
use crate::error::Result;
use crate::function::positions::{Steps, item_position, slice_range};
use crate::shared::LARGE_VALUE_BYTES;
use crate::shared::arrays::{copy_rows, gather, select};
use crate::types::item_field;
use crate::{Function, Type};

/// How much of a long list is built between two looks at the deadline.
const ITEMS_BETWEEN_CHECKS: usize = 1 << 16;

pub(super) fn construct(input: &Input) -> Result<ArrayRef> {
    let (item, width) = (input.result().item(), input.args.len());
    let columns = (0..width).map(|arg| input.cast(arg, &item)).collect::<Result<Vec<_>>>()?;
    input.budget.reserve_nested(columns.iter().map(|column| column.weight(input.rows)).sum())?;
    let items = if let [only] = columns.as_slice() {
        only.array.clone()
    } else {
        let mut picks = input.budget.allocate(input.rows * width)?;
        picks.extend((0..input.rows).flat_map(|row| columns.iter().map(move |column| column.at(row)).enumerate()));
        interleave(&columns.iter().map(|column| column.array.as_ref()).collect::<Vec<_>>(), &picks)?
    };
    list_array(items, OffsetBuffer::from_repeated_length(width, input.rows), None)
}

pub(super) fn size(input: &Input) -> Result<ArrayRef> {
    let lists = input.args[0].lists();
    Ok(Arc::new((0..input.rows).map(|row| lists.range(row).map(|range| range.len() as i64)).collect::<Int64Array>()))
}

pub(super) fn index(input: &Input) -> Result<ArrayRef> {
    let indexes = integers(&input.args[1]);
    pick(input, indexes)
}

/// From each list, the item at that row's index.
pub(crate) fn pick(input: &Input, index: impl Fn(usize) -> Option<i64>) -> Result<ArrayRef> {
    let lists = input.args[0].lists();
    let position = |row| {
        let range = lists.range(row)?;
        Some((range.start + item_position(index(row)?, range.len())?) as i32)
    };
    let positions: Int32Array = (0..input.rows).map(position).collect();
    // A dictionary keeps all the items alive, and operators count and copy them with each batch.
    let is_large = |at: i32| weight(lists.items(), at as usize..at as usize + 1) > LARGE_VALUE_BYTES;
    match input.call.shares_result() && positions.iter().flatten().any(is_large) {
        true => select(lists.items(), positions),
        false => gather(lists.items(), &positions, input.budget),
    }
}

pub(crate) fn is_empty(input: &Input) -> Result<ArrayRef> {
    let lists = input.args[0].lists();
    Ok(Arc::new((0..input.rows).map(|row| lists.range(row).map(|range| range.is_empty())).collect::<BooleanArray>()))
}

pub(super) fn slice(input: &Input) -> Result<ArrayRef> {
    let mut bounds = input.args[1..].iter().map(integers);
    let from = if matches!(input.function(), Function::Slice { from: true, .. }) { bounds.next() } else { None };
    let to = bounds.next();
    cut(input, |row| {
        Some((from.as_ref().map_or(Some(0), |from| from(row))?, to.as_ref().map_or(Some(i64::MAX), |to| to(row))?))
    })
}

/// From each list, the items between that row's bounds.
pub(crate) fn cut(input: &Input, bounds: impl Fn(usize) -> Option<(i64, i64)>) -> Result<ArrayRef> {
    let lists = input.args[0].lists();
    join_ranges(input, [lists.items()], |row| {
        let (range, (from, to)) = (lists.range(row)?, bounds(row)?);
        let part = slice_range(from, to, range.len());
        let kept = range.start + part.start..range.start + part.end;
        Some([kept])
    })
}

/// `list + list`, `list + item` or `item + list`.
pub(super) fn concatenate(input: &Input) -> Result<ArrayRef> {
    let side = |arg: usize| -> Result<Column> {
        if let Type::List(_) = input.ty(arg) {
            return input.cast(arg, input.result());
        }
        let items = input.cast(arg, &input.result().item())?;
        let offsets = OffsetBuffer::from_repeated_length(1, items.array.len());
        Ok(Column { array: list_array(items.array.clone(), offsets, items.array.nulls().cloned())?, ..items })
    };
    let (left, right) = (side(0)?, side(1)?);
    let (left, right) = (left.lists(), right.lists());
    join_ranges(input, [left.items(), right.items()], |row| Some([left.range(row)?, right.range(row)?]))
}

pub(crate) fn reverse(input: &Input) -> Result<ArrayRef> {
    let lists = input.args[0].lists();
    input.budget.reserve(input.args[0].weight(input.rows))?;
    let ranges = (0..input.rows).map(|row| lists.range(row).unwrap_or_default());
    let mut positions = input.budget.allocate(ranges.clone().map(|range| range.len()).sum())?;
    ranges.clone().for_each(|range| positions.extend(range.rev().map(|at| at as i32)));
    let parts = positions.chunks(ITEMS_BETWEEN_CHECKS).map(|positions| {
        input.budget.spend(positions.len())?;
        copy_rows(lists.items(), &Int32Array::from(positions.to_vec()))
    });
    let items = concatenated(parts.collect::<Result<_>>()?, lists.items().data_type(), input.budget)?;
    list_array(items, OffsetBuffer::from_lengths(ranges.map(|range| range.len())), input.nulls())
}

pub(crate) fn range(input: &Input) -> Result<ArrayRef> {
    let args: Vec<_> = input.args.iter().map(integers).collect();
    let steps = |row| Some(Steps::new(args[0](row)?, args[1](row)?, args.get(2).map_or(Some(1), |step| step(row))?));
    let rows = (0..input.rows).map(|row| steps(row).unwrap_or(Ok(Steps::default()))).collect::<Result<Vec<_>>>()?;
    let mut items = input.budget.allocate(rows.iter().map(|steps| steps.len).fold(0, usize::saturating_add))?;
    for steps in &rows {
        for start in (0..steps.len).step_by(ITEMS_BETWEEN_CHECKS) {
            let chunk = start..steps.len.min(start + ITEMS_BETWEEN_CHECKS);
            input.budget.spend(chunk.len())?;
            items.extend(chunk.map(|index| steps.nth(index)));
        }
    }
    let offsets = OffsetBuffer::from_lengths(rows.iter().map(|steps| steps.len));
    list_array(Arc::new(Int64Array::from(items)), offsets, input.nulls())
}

/// For each row, a list of one range from each source; null where `ranges` gives none.
fn join_ranges<const N: usize>(
    input: &Input,
    sources: [&ArrayRef; N],
    ranges: impl Fn(usize) -> Option<[Range<usize>; N]>,
) -> Result<ArrayRef> {
    let rows: Vec<_> = (0..input.rows).map(ranges).collect();
    let parts =
        rows.iter().flatten().flat_map(|ranges| ranges.iter().enumerate()).filter(|(_, range)| !range.is_empty());
    let count: usize = parts.clone().map(|(_, range)| range.len()).sum();
    match sources[0].data_type().primitive_width() {
        Some(width) => input.budget.reserve(count * width)?,
        None => {
            input.budget.reserve_nested(parts.clone().map(|(at, range)| weight(sources[at], range.clone())).sum())?
        }
    }
    offset(count)?;
    let sources = sources.map(|source| source.to_data());
    let mut items = MutableArrayData::new(sources.iter().collect(), false, count);
    for (source, range) in parts {
        for start in range.clone().step_by(ITEMS_BETWEEN_CHECKS) {
            let end = range.end.min(start + ITEMS_BETWEEN_CHECKS);
            input.budget.spend(end - start)?;
            items.extend(source, start, end);
        }
    }
    let offsets = OffsetBuffer::from_lengths(rows.iter().map(|ranges| ranges.iter().flatten().map(Range::len).sum()));
    list_array(make_array(items.freeze()), offsets, input.nulls())
}

fn integers(column: &Column) -> impl Fn(usize) -> Option<i64> {
    let integers = column.array.as_primitive::<Int64Type>();
    move |row| integers.is_valid(column.at(row)).then(|| integers.value(column.at(row)))
}

/// The parts one after another, as an array of type `ty`.
pub(crate) fn concatenated(mut parts: Vec<ArrayRef>, ty: &DataType, budget: &Budget) -> Result<ArrayRef> {
    if parts.len() <= 1 {
        return Ok(parts.pop().unwrap_or_else(|| new_empty_array(ty)));
    }
    let bytes = parts.iter().map(|part| total_weight(part)).sum();
    if ty.is_primitive() { budget.reserve(bytes) } else { budget.reserve_nested(bytes) }?;
    Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

pub(super) fn list_array(items: ArrayRef, offsets: OffsetBuffer<i32>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    Ok(Arc::new(ListArray::try_new(item_field(items.data_type().clone()), offsets, items, nulls)?))
}

/// The same lists with their items converted. Items that a slice has left outside every list are not.
pub(super) fn map_items(lists: &ListArray, convert: impl FnOnce(&ArrayRef) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let offsets = lists.offsets();
    let (start, end) = (offsets[0], offsets[lists.len()]);
    let items = convert(&lists.values().slice(start as usize, (end - start) as usize))?;
    let offsets = if start == 0 { offsets.clone() } else { OffsetBuffer::from_lengths(offsets.lengths()) };
    list_array(items, offsets, lists.nulls().cloned())
}
