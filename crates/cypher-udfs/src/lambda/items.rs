//! The items of a column of lists, walked in pieces of bounded size.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, ListArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int32Type};
use datafusion_common::{Result, plan_err};
use datafusion_cypher_slot::Splitter;

use super::body::Compiled;
use crate::kernel::Column;
use crate::shared::arrays::gather;
use crate::types::item_field;

/// As many as a batch has rows, for the same reason: they stay in the processor's cache.
const PIECE_ITEMS: usize = 8192;

/// A list for each row. Rows may share a list, as they do when it is constant, without copying it.
pub(super) struct Items {
    values: ArrayRef,
    ranges: Vec<Option<Range<u32>>>,
}

/// Some items in order, with the body's result for each.
pub(super) struct Piece {
    /// Rows, each with the positions of its items in this piece.
    pub rows: Vec<(usize, Range<usize>)>,
    pub values: ArrayRef,
    pub results: ArrayRef,
}

/// A row, and how many of its items are done.
type Place = (usize, u32);

impl Items {
    pub fn new(column: &Column, rows: usize) -> Result<Self> {
        let dictionary = column.array.as_dictionary_opt::<Int32Type>();
        let lists = dictionary.map_or(&column.array, |dictionary| dictionary.values());
        let lists: ListArray = match lists.data_type() {
            DataType::List(_) => lists.as_list().clone(),
            other => cast(lists, &DataType::List(item_field(item_type(other)?)))?.as_list().clone(),
        };
        let range = |row: usize| {
            let list = dictionary.map_or(Some(column.at(row)), |dictionary| dictionary.key(row))?;
            lists.is_valid(list).then(|| lists.offsets()[list] as u32..lists.offsets()[list + 1] as u32)
        };
        Ok(Self { ranges: (0..rows).map(range).collect(), values: lists.values().clone() })
    }

    pub fn rows(&self) -> usize {
        self.ranges.len()
    }

    pub fn values(&self) -> &ArrayRef {
        &self.values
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
        let mut left: usize = self.ranges.iter().flatten().map(ExactSizeIterator::len).sum();
        let (mut splitter, mut place) = (Splitter::default(), (0, 0));
        while left > 0 {
            let piece;
            (piece, place) = splitter.attempt(left.min(PIECE_ITEMS), |items| self.piece(place, items, body))?;
            left -= piece.values.len();
            visit(piece)?;
        }
        Ok(())
    }

    /// The next `items` items from `place` on, and the place after them.
    fn piece(&self, (mut row, mut done): Place, items: usize, body: &Compiled) -> Result<(Piece, Place)> {
        let (mut rows, mut sources, mut taken) = (Vec::new(), Vec::<Range<i32>>::new(), 0);
        while taken < items {
            let all = self.range(row).unwrap_or_default();
            let count = (all.len() - done as usize).min(items - taken);
            if count > 0 {
                let start = (all.start + done) as i32;
                match sources.last_mut().filter(|last| last.end == start) {
                    Some(last) => last.end += count as i32,
                    None => sources.push(start..start + count as i32),
                }
                rows.push((row, taken..taken + count));
            }
            (taken, done) = (taken + count, done + count as u32);
            if done as usize == all.len() {
                (row, done) = (row + 1, 0);
            }
        }
        let budget = body.budget(items);
        let values = match &sources[..] {
            [only] => self.values.slice(only.start as usize, items),
            _ => gather(&self.values, &Int32Array::from_iter_values(sources.into_iter().flatten()), &budget)?,
        };
        let row_of_item = || {
            let mut all = Vec::with_capacity(items);
            rows.iter().for_each(|(row, within)| all.resize(within.end, *row as i32));
            Int32Array::from(all)
        };
        let results = body.evaluate(vec![values.clone()], &body.captures(row_of_item, &budget)?, &budget)?;
        Ok((Piece { rows, values, results }, (row, done)))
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
