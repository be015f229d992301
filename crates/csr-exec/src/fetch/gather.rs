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
use arrow::util::bit_util::get_bit;
use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion_cypher_exec::operator::Run;
use datafusion_cypher_slot::{Splitter, weight};
use foldhash::HashMap;

use super::{Output, embeddings};
use crate::id::{ByTable, row_of, table_of};
use crate::store::ColumnData;

pub(super) fn gather(output: &Output, ids: &UInt64Array, budget: &mut Budget<'_>) -> Result<ArrayRef> {
    let whole = one_column(output, ids);
    if whole.is_none() && one_table(ids).is_some_and(|table| output.sources.get(table).is_empty()) {
        return Ok(new_null_array(&output.data_type, ids.len()));
    }
    // Embeddings cost too much to copy, and it is their scores that get sorted.
    let may_share = |slice: &ArrayRef| output.embedding_item().is_some() || budget.may_share(slice);
    if let Some(slice) = whole.and_then(|data| consecutive(data, ids.values())).filter(may_share) {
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
        (DataType::Boolean, _) if output.sources.values().len() <= FEW_TABLES => Ok(truths(output, ids)),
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

    /// Whether a slice of a column may be passed on without a copy. DataFusion's sorts count the whole column for each
    /// slice that they hold, which a tight limit cannot afford.
    fn may_share(&self, slice: &ArrayRef) -> bool {
        const SLICES_IN_MEMORY: usize = 256;
        match self.run.task.memory_pool().memory_limit() {
            MemoryLimit::Finite(limit) => slice.get_buffer_memory_size() <= limit / SLICES_IN_MEMORY,
            _ => true,
        }
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        Splitter::admit(self.bytes)?;
        if self.bytes > UNRESERVED_BYTES { self.run.reservation().try_resize(self.bytes) } else { Ok(()) }
    }
}

fn one_table(ids: &UInt64Array) -> Option<u32> {
    let first = *ids.values().first()?;
    (table_of(ids.values().iter().fold(0, |differences, id| differences | (id ^ first))) == 0).then(|| table_of(first))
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

/// A pass without branches for each table.
fn truths(output: &Output, ids: &UInt64Array) -> ArrayRef {
    let (rows, only_table) = (ids.values(), one_table(ids));
    let (mut values, mut valid) = (BooleanBuffer::new_unset(rows.len()), BooleanBuffer::new_unset(rows.len()));
    let tables =
        output.sources.iter().map(|(table, _)| table).filter(|table| only_table.is_none_or(|only| only == *table));
    for table in tables {
        let source = output.sources.get(table).first().and_then(|source| source.data());
        let Some((data, mask)) = source.filter(|(data, _)| data.len() > 0) else { continue };
        // A column of truths has one chunk.
        let stored = data.chunks()[0].as_boolean();
        let read = |bits: &BooleanBuffer| {
            let (bytes, offset, len) = (bits.values(), bits.offset(), bits.len());
            BooleanBuffer::collect_bool(rows.len(), |at| {
                let row = (row_of(rows[at]) & mask) as usize;
                let is_inside = (table_of(rows[at]) == table) & (row < len);
                is_inside & get_bit(bytes, offset + select_unpredictable(is_inside, row, 0))
            })
        };
        let len = stored.len();
        let is_inside = |at: usize| (table_of(rows[at]) == table) & (((row_of(rows[at]) & mask) as usize) < len);
        values |= &read(stored.values());
        valid |= &stored
            .nulls()
            .map_or_else(|| BooleanBuffer::collect_bool(rows.len(), is_inside), |nulls| read(nulls.inner()));
    }
    let nulls = Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0);
    Arc::new(BooleanArray::new(values, NullBuffer::union(nulls.as_ref(), ids.nulls())))
}

/// A string up to this long is copied at this length, without a call. The next one overwrites the excess.
const SHORT_STRING: usize = 32;

fn strings(
    output: &Output,
    ids: &UInt64Array,
    whole: Option<&ColumnData>,
    budget: &mut Budget<'_>,
) -> Result<ArrayRef> {
    let values: Vec<_> =
        cells(output, ids, whole).map(|cell| cell.and_then(|(data, row)| data.bytes_from(row))).collect();
    let lengths = values.iter().map(|value| value.map_or(0, |(_, length)| length));
    let size: usize = lengths.clone().sum();
    budget.spend(size)?;
    if i32::try_from(size).is_err() {
        return resources_err!("{} values of `{}` take over 2 GB: lower the batch size", ids.len(), output.name);
    }
    let (mut bytes, mut end) = (vec![0; size + SHORT_STRING], 0);
    for &(rest, length) in values.iter().flatten() {
        match (rest.first_chunk::<SHORT_STRING>(), bytes[end..].first_chunk_mut::<SHORT_STRING>()) {
            (Some(chunk), Some(place)) if length <= SHORT_STRING => *place = *chunk,
            _ => bytes[end..end + length].copy_from_slice(&rest[..length]),
        }
        end += length;
    }
    bytes.truncate(size);
    let nulls = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |at| values[at].is_some()));
    let nulls = Some(nulls).filter(|nulls| nulls.null_count() > 0);
    Ok(Arc::new(StringArray::try_new(OffsetBuffer::from_lengths(lengths), bytes.into(), nulls)?))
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
