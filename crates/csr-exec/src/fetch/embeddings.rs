//! Lists of 32-bit floats, which are so long that they are copied whole and passed on in small batches.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float32Array, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, FieldRef, Float32Type};
use datafusion::common::Result;

use super::Output;
use super::gather::Budget;
use crate::store::ColumnData;

/// Such a batch stays in the processor's cache. In a scan it mostly lies within one chunk, and is then not copied at all.
const FLOATS_PER_BATCH: usize = 256 << 10;

impl Output {
    /// The field of the items, if the values are embeddings.
    pub(super) fn embedding_item(&self) -> Option<&FieldRef> {
        match &self.data_type {
            DataType::List(item) if *item.data_type() == DataType::Float32 => Some(item),
            _ => None,
        }
    }

    /// How many embeddings make a batch, judged by the first chunk of each loaded column.
    pub(super) fn embeddings_per_batch(&self) -> Option<usize> {
        self.embedding_item()?;
        let length = |data: &ColumnData| {
            let offsets = data.chunks()[0].as_list::<i32>().offsets();
            (offsets[offsets.len() - 1] - offsets[0]) as usize / (offsets.len() - 1).max(1)
        };
        let longest = self.sources.values().iter().filter_map(|source| Some(length(source.data()?.0))).max()?;
        Some((FLOATS_PER_BATCH / longest.max(1)).max(1))
    }
}

/// `None` if a list holds a null, or all are too long for one array. Arrow's `interleave` would copy them float by float.
pub(super) fn gather<'a>(
    item: &FieldRef,
    cells: impl Iterator<Item = Option<(&'a ColumnData, usize)>>,
    budget: &mut Budget<'_>,
) -> Result<Option<ArrayRef>> {
    let mut lists: Vec<Option<&[f32]>> = Vec::new();
    for cell in cells {
        let place = cell.map(|(data, row)| (data, data.locate(row)));
        let place = place.map(|(data, (chunk, row))| (data.chunks()[chunk].as_list::<i32>(), row));
        let Some((chunk, row)) = place.filter(|(chunk, row)| chunk.is_valid(*row)) else {
            lists.push(None);
            continue;
        };
        let (floats, offsets) = (chunk.values().as_primitive::<Float32Type>(), chunk.value_offsets());
        let range = offsets[row] as usize..offsets[row + 1] as usize;
        if floats.nulls().is_some_and(|nulls| nulls.slice(range.start, range.len()).null_count() > 0) {
            return Ok(None);
        }
        lists.push(Some(&floats.values()[range]));
    }
    let lengths = lists.iter().map(|list| list.map_or(0, <[f32]>::len));
    let count: usize = lengths.clone().sum();
    if i32::try_from(count).is_err() {
        return Ok(None);
    }
    budget.spend(count * size_of::<f32>())?;
    let mut floats = Vec::with_capacity(count);
    lists.iter().flatten().for_each(|list| floats.extend_from_slice(list));
    let (floats, nulls) = (Arc::new(Float32Array::from(floats)), lists.iter().map(Option::is_some).collect());
    Ok(Some(Arc::new(ListArray::try_new(Arc::clone(item), OffsetBuffer::from_lengths(lengths), floats, Some(nulls))?)))
}
