//! The items of a column of lists, walked in pieces of bounded size.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Int32Type};
use datafusion_common::{Result, plan_err};

use super::body::Compiled;
use crate::budget::weight;
use crate::types::item_field;

const PIECE_ITEMS: usize = 8192;
/// How much a piece may copy, beyond its first item, to repeat captured values and constant items.
pub(super) const PIECE_BYTES: usize = 4 << 20;

/// A list for each row. Rows may share a list, as they do when it is constant, without copying it.
pub(super) struct Items {
    lists: ListArray,
    ranges: Vec<Option<Range<u32>>>,
    shared: bool,
}

/// Some items in order, with the row each belongs to and the body's result for it.
pub(super) struct Piece<'a> {
    pub rows: &'a [u32],
    pub values: ArrayRef,
    pub results: ArrayRef,
}

impl Items {
    /// `array` has `rows` rows, or one that stands for all.
    pub fn new(array: &ArrayRef, rows: usize) -> Result<Self> {
        let dictionary = array.as_dictionary_opt::<Int32Type>();
        let lists = dictionary.map_or(array, |dictionary| dictionary.values());
        let lists = match lists.data_type() {
            DataType::List(_) => lists.as_list::<i32>().clone(),
            other => cast(lists, &DataType::List(item_field(item_type(other)?)))?.as_list::<i32>().clone(),
        };
        let range = |row: usize| {
            let row = row.min(array.len() - 1);
            let list = dictionary.map_or(Some(row), |dictionary| dictionary.key(row))?;
            lists.is_valid(list).then(|| lists.offsets()[list] as u32..lists.offsets()[list + 1] as u32)
        };
        let ranges = (0..rows).map(range).collect();
        Ok(Self { lists, ranges, shared: dictionary.is_some() || array.len() < rows })
    }

    pub fn rows(&self) -> usize {
        self.ranges.len()
    }

    pub fn values(&self) -> &ArrayRef {
        self.lists.values()
    }

    /// Where a row's items are in [`values`](Self::values); `None` for a null list.
    pub fn range(&self, row: usize) -> Option<Range<u32>> {
        self.ranges[row].clone()
    }

    pub fn nulls(&self) -> Option<NullBuffer> {
        Some(self.ranges.iter().map(Option::is_some).collect::<NullBuffer>()).filter(|nulls| nulls.null_count() > 0)
    }

    /// Evaluates a body of one parameter for every item, in order.
    pub fn for_each_piece(&self, body: &Compiled, mut visit: impl FnMut(Piece) -> Result<()>) -> Result<()> {
        let mut flush = |rows: Vec<u32>, positions: Vec<u32>| {
            let Some((&first, &last)) = positions.first().zip(positions.last()) else { return Ok(()) };
            let values = match !self.shared && (last - first) as usize + 1 == positions.len() {
                true => self.values().slice(first as usize, positions.len()),
                false => take(self.values(), &UInt32Array::from(positions), None)?,
            };
            let rows = UInt32Array::from(rows);
            let results = body.evaluate(vec![values.clone()], &body.captures(&rows)?)?;
            visit(Piece { rows: rows.values(), values, results })
        };
        let (mut rows, mut positions, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (row, range) in self.ranges.iter().enumerate() {
            let Some(mut range) = range.clone().filter(|range| !range.is_empty()) else { continue };
            let mut each = body.captured_bytes(row).max(1);
            if self.shared {
                each += weight(self.values(), range.start as usize..range.end as usize) / range.len();
            }
            while !range.is_empty() {
                let count = range.len().min(PIECE_ITEMS - rows.len()).min((PIECE_BYTES - bytes).div_ceil(each));
                rows.extend(std::iter::repeat_n(row as u32, count));
                positions.extend(range.start..range.start + count as u32);
                range.start += count as u32;
                bytes += count * each;
                if rows.len() == PIECE_ITEMS || bytes >= PIECE_BYTES {
                    flush(std::mem::take(&mut rows), std::mem::take(&mut positions))?;
                    bytes = 0;
                }
            }
        }
        flush(rows, positions)
    }
}

pub(super) fn item_type(list: &DataType) -> Result<DataType> {
    match list {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Ok(item.data_type().clone())
        }
        DataType::Null => Ok(DataType::Null),
        other => plan_err!("expected a list to iterate over, found {other}"),
    }
}
