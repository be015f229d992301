//! Copies stored values into one array, in the order of some ids.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, ArrowPrimitiveType, AsArray, BooleanArray, BooleanBufferBuilder, Int64Array,
    StringArray, UInt32Array, UInt64Array, make_array, new_null_array,
};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::{interleave, take};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use datafusion::common::{Result, resources_err};
use datafusion_cypher_exec::operator::Run;
use datafusion_cypher_slot::{Splitter, weight};
use foldhash::HashMap;

use super::{Output, embeddings};
use crate::id::{ByTable, row_of, table_of};
use crate::store::ColumnData;

pub(super) fn gather(output: &Output, ids: &UInt64Array, budget: &mut Budget<'_>) -> Result<ArrayRef> {
    let whole = one_column(output, ids);
    if let Some(slice) = whole.and_then(|data| consecutive(data, ids.values())) {
        return Ok(slice);
    }
    if let Some(item) = output.embedding_item()
        && let Some(lists) = embeddings::gather(item, cells(output, ids, whole), budget)?
    {
        return Ok(lists);
    }
    match (&output.data_type, output.data_type.primitive_width()) {
        (DataType::Int64, _) => {
            let (values, nulls) = fixed::<Int64Type>(output, ids, whole);
            Ok(Arc::new(Int64Array::new(values.into(), nulls)))
        }
        (_, Some(8)) => typed(output, ids.len(), fixed::<Int64Type>(output, ids, whole)),
        (_, Some(4)) => typed(output, ids.len(), fixed::<Int32Type>(output, ids, whole)),
        (DataType::Boolean, _) => Ok(truths(output, ids, whole)),
        (DataType::Utf8, _) => strings(output, ids, whole, budget),
        _ => any_type(output, ids, whole, budget),
    }
}

/// Reserves the variable-width values of one batch, once there are enough to matter.
pub(super) struct Budget<'a> {
    run: &'a mut Run,
    bytes: usize,
}

const UNRESERVED_BYTES: usize = 1 << 20;

impl<'a> Budget<'a> {
    pub fn new(run: &'a mut Run) -> Self {
        Self { run, bytes: 0 }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        Splitter::admit(self.bytes)?;
        if self.bytes > UNRESERVED_BYTES { self.run.reservation().try_resize(self.bytes) } else { Ok(()) }
    }
}

/// The column that has a row for every id, if there is one.
fn one_column<'a>(output: &'a Output, ids: &UInt64Array) -> Option<&'a ColumnData> {
    let table = table_of(*ids.values().first()?);
    let (data, mask) = output.sources.get(table).first()?.data()?;
    let rows = data.len() as u32;
    let inside = |all, &id: &u64| all & (table_of(id) == table) & (row_of(id) < rows);
    (mask != 0 && ids.null_count() == 0 && ids.values().iter().fold(true, inside)).then_some(data)
}

fn consecutive(data: &ColumnData, ids: &[u64]) -> Option<ArrayRef> {
    let (&first, &last) = (ids.first()?, ids.last()?);
    if last.wrapping_sub(first) != ids.len() as u64 - 1 || !ids.iter().zip(first..=last).all(|(&id, next)| id == next) {
        return None;
    }
    data.window(row_of(first) as usize, ids.len()).filter(|window| window.len() == ids.len())
}

/// The column and row of each id.
#[inline]
fn cells<'a>(
    output: &'a Output,
    ids: &'a UInt64Array,
    whole: Option<&'a ColumnData>,
) -> impl Iterator<Item = Option<(&'a ColumnData, usize)>> {
    ids.iter().map(move |id| {
        let id = id?;
        if let Some(data) = whole {
            return Some((data, row_of(id) as usize));
        }
        let (data, mask) = output.sources.get(table_of(id)).first()?.data()?;
        let row = (row_of(id) & mask) as usize;
        (row < data.len()).then_some((data, row))
    })
}

/// A null buffer that is allocated at the first null.
struct Nulls {
    len: usize,
    valid: Option<BooleanBufferBuilder>,
}

impl Nulls {
    fn new(len: usize) -> Self {
        Self { len, valid: None }
    }

    fn set(&mut self, row: usize) {
        let valid = self.valid.get_or_insert_with(|| {
            let mut valid = BooleanBufferBuilder::new(self.len);
            valid.append_n(self.len, true);
            valid
        });
        valid.set_bit(row, false);
    }

    fn finish(self) -> Option<NullBuffer> {
        self.valid.map(|mut valid| valid.finish().into())
    }
}

/// Gathers any primitive type that is as wide as `T`.
fn fixed<T: ArrowPrimitiveType>(
    output: &Output,
    ids: &UInt64Array,
    whole: Option<&ColumnData>,
) -> (Buffer, Option<NullBuffer>) {
    if let Some(data) = whole {
        let (stored, ids) = (data.fixed::<T::Native>(), ids.values());
        let values: Vec<_> = ids.iter().map(|&id| stored[row_of(id) as usize]).collect();
        let nulls = data
            .fixed_nulls()
            .map(|nulls| BooleanBuffer::collect_bool(ids.len(), |at| nulls.is_valid(row_of(ids[at]) as usize)).into());
        return (values.into(), nulls);
    }
    if output.sources.values().len() <= FEW_TABLES {
        return by_table::<T>(output, ids);
    }
    // Each table's values are found once, not once for each id.
    let tables = output.sources.iter().filter_map(|(table, source)| {
        let (data, mask) = source.data()?;
        Some((table, (data.fixed::<T::Native>(), mask, data.fixed_nulls())))
    });
    let (tables, mut nulls) = (ByTable::new(tables), Nulls::new(ids.len()));
    let values = ids.values().iter().enumerate().map(|(at, &id)| {
        let value = tables.get(table_of(id)).first().and_then(|&(values, mask, stored_nulls)| {
            let row = (row_of(id) & mask) as usize;
            values.get(row).filter(|_| stored_nulls.is_none_or(|nulls| nulls.is_valid(row)))
        });
        value.copied().unwrap_or_else(|| {
            nulls.set(at);
            T::Native::default()
        })
    });
    (values.collect::<Vec<_>>().into(), NullBuffer::union(nulls.finish().as_ref(), ids.nulls()))
}

const FEW_TABLES: usize = 4;

/// A pass without branches for each table, so that many cache misses overlap.
fn by_table<T: ArrowPrimitiveType>(output: &Output, ids: &UInt64Array) -> (Buffer, Option<NullBuffer>) {
    let (mut values, mut valid) = (vec![T::Native::default(); ids.len()], vec![false; ids.len()]);
    let sources = output.sources.iter().filter_map(|(table, source)| Some((table, source.data()?)));
    // Of two sources for one table, the first counts.
    for (table, (data, mask)) in Vec::from_iter(sources).into_iter().rev().filter(|(_, (data, _))| data.len() > 0) {
        let stored = data.fixed::<T::Native>();
        let place = |id: u64| {
            let row = (row_of(id) & mask) as usize;
            let is_inside = (table_of(id) == table) & (row < stored.len());
            (select_unpredictable(is_inside, row, 0), is_inside)
        };
        for ((value, valid), &id) in values.iter_mut().zip(&mut valid).zip(ids.values()) {
            let (row, is_inside) = place(id);
            *value = select_unpredictable(is_inside, stored[row], *value);
            *valid |= is_inside;
        }
        if let Some(nulls) = data.fixed_nulls() {
            for (valid, (row, is_inside)) in valid.iter_mut().zip(ids.values().iter().map(|&id| place(id))) {
                *valid &= !is_inside | nulls.is_valid(row);
            }
        }
    }
    let nulls = valid.contains(&false).then(|| NullBuffer::from(valid));
    (values.into(), NullBuffer::union(nulls.as_ref(), ids.nulls()))
}

fn typed(output: &Output, len: usize, (values, nulls): (Buffer, Option<NullBuffer>)) -> Result<ArrayRef> {
    Ok(make_array(ArrayData::builder(output.data_type.clone()).len(len).add_buffer(values).nulls(nulls).build()?))
}

fn truths(output: &Output, ids: &UInt64Array, whole: Option<&ColumnData>) -> ArrayRef {
    // A column of truths has one chunk. Neighbouring ids mostly have the same one.
    let mut last: Option<(&ColumnData, &BooleanArray)> = None;
    let values = cells(output, ids, whole).map(|cell| {
        let (data, row) = cell?;
        last.take_if(|(known, _)| !std::ptr::eq(*known, data));
        let (_, truths) = last.get_or_insert_with(|| (data, data.chunks()[0].as_boolean()));
        truths.is_valid(row).then(|| truths.value(row))
    });
    let values: Vec<Option<bool>> = values.collect();
    let bits = |test: fn(Option<bool>) -> bool| BooleanBuffer::collect_bool(values.len(), |at| test(values[at]));
    Arc::new(BooleanArray::new(bits(|value| value == Some(true)), Some(bits(|value| value.is_some()).into())))
}

fn strings(
    output: &Output,
    ids: &UInt64Array,
    whole: Option<&ColumnData>,
    budget: &mut Budget<'_>,
) -> Result<ArrayRef> {
    let mut nulls = Nulls::new(ids.len());
    let values = cells(output, ids, whole).enumerate().map(|(at, cell)| {
        cell.and_then(|(data, row)| data.bytes(row)).unwrap_or_else(|| {
            nulls.set(at);
            &[]
        })
    });
    let values: Vec<&[u8]> = values.collect();
    let size: usize = values.iter().map(|value| value.len()).sum();
    budget.spend(size)?;
    if i32::try_from(size).is_err() {
        return resources_err!("{} values of `{}` take over 2 GB: lower the batch size", ids.len(), output.name);
    }
    let mut bytes = Vec::with_capacity(size);
    values.iter().for_each(|value| bytes.extend_from_slice(value));
    let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.len()));
    Ok(Arc::new(StringArray::try_new(offsets, bytes.into(), nulls.finish())?))
}

fn any_type(
    output: &Output,
    ids: &UInt64Array,
    whole: Option<&ColumnData>,
    budget: &mut Budget<'_>,
) -> Result<ArrayRef> {
    // Views and dictionaries point into the stored column, which is reserved already. They weigh next to nothing.
    let bytes = cells(output, ids, whole).flatten().map(|(data, row)| {
        let (chunk, row) = data.locate(row);
        weight(&data.chunks()[chunk], row..row + 1)
    });
    budget.spend(if output.data_type == DataType::Boolean { 0 } else { bytes.sum() })?;
    let gathered = if let Some([chunk]) = whole.map(ColumnData::chunks) {
        take(chunk, &UInt32Array::from_iter_values(ids.values().iter().map(|&id| row_of(id))), None)?
    } else {
        // `interleave` takes time for each array it is given, so it gets only the chunks in use.
        let null = new_null_array(&output.data_type, 1);
        let mut chunks: Vec<&dyn Array> = Vec::new();
        let mut known = HashMap::default();
        let positions = cells(output, ids, whole).map(|cell| {
            let (chunk, row) = cell.map_or((&null, 0), |(data, row)| {
                let (chunk, row) = data.locate(row);
                (&data.chunks()[chunk], row)
            });
            let position = known.entry(std::ptr::from_ref(chunk)).or_insert_with(|| {
                chunks.push(chunk.as_ref());
                chunks.len() - 1
            });
            (*position, row)
        });
        let positions: Vec<_> = positions.collect();
        interleave(&chunks, &positions)?
    };
    Ok(gathered)
}
