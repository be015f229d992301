//! Sorting in memory by abbreviated keys: a 64-bit word for each value, which orders values as far as it tells them apart.

mod abbreviate;
mod in_memory;

use std::cmp::Ordering;

pub(crate) use abbreviate::Abbreviator;
use arrow::array::{DynComparator, UInt32Array, make_comparator};
use arrow::compute::SortColumn;
use datafusion::common::Result;

pub(crate) use in_memory::HeldRows;

use crate::operator::Pace;

/// A row's word, and the row.
type Entry = (u64, u32);

/// So many rows are sorted between two looks at the deadline.
const UNCHECKED_ROWS: usize = 1 << 16;
/// Each abbreviated key is a level of recursion, and later keys seldom decide.
const MOST_ABBREVIATED_KEYS: usize = 8;

/// The rows in the order of `keys`. They are sorted by the first key's words, then each run of ties by the next key's.
fn sorted_rows(keys: &[SortColumn], rows: usize, pace: &Pace) -> Result<UInt32Array> {
    let compare = |key: &SortColumn| make_comparator(&key.values, &key.values, key.options.unwrap_or_default());
    let abbreviate = |key: &SortColumn| Abbreviator::new(&key.values, key.options.unwrap_or_default());
    let sorter = Sorter {
        abbreviators: keys.iter().take(MOST_ABBREVIATED_KEYS).map(abbreviate).collect(),
        comparators: keys.iter().map(compare).collect::<Result<_, _>>()?,
        pace,
    };
    let mut entries: Vec<Entry> = (0..rows as u32).map(|row| (0, row)).collect();
    sorter.sort(&mut entries, 0)?;
    Ok(entries.into_iter().map(|(_, row)| row).collect::<Vec<_>>().into())
}

struct Sorter<'a> {
    abbreviators: Vec<Abbreviator>,
    comparators: Vec<DynComparator>,
    pace: &'a Pace,
}

impl Sorter<'_> {
    /// The rows are equal in the keys before `key`.
    fn sort(&self, entries: &mut [Entry], key: usize) -> Result<()> {
        let Some(abbreviator) = self.abbreviators.get(key) else { return self.sort_by_values(entries, key) };
        abbreviator.fill(entries);
        self.in_pieces(entries, &|a, b| a.0.cmp(&b.0))?;
        let mut unchecked = 0;
        for ties in entries.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
            match abbreviator.is_one_value(ties[0].0) {
                true => self.sort(ties, key + 1)?,
                false => self.sort_by_values(ties, key)?,
            }
            unchecked += ties.len();
            if unchecked > UNCHECKED_ROWS {
                unchecked = 0;
                self.pace.check_deadline()?;
            }
        }
        Ok(())
    }

    fn sort_by_values(&self, entries: &mut [Entry], first_key: usize) -> Result<()> {
        let comparators = &self.comparators[first_key..];
        self.in_pieces(entries, &|a, b| {
            let orders = comparators.iter().map(|compare| compare(a.1 as usize, b.1 as usize));
            orders.into_iter().find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        })
    }

    fn in_pieces(&self, entries: &mut [Entry], compare: &impl Fn(&Entry, &Entry) -> Ordering) -> Result<()> {
        if entries.len() <= UNCHECKED_ROWS {
            entries.sort_unstable_by(compare);
            return Ok(());
        }
        self.pace.check_deadline()?;
        if entries.is_sorted_by(|a, b| compare(a, b).is_le()) {
            return Ok(());
        }
        let (lower, _, upper) = entries.select_nth_unstable_by(entries.len() / 2, compare);
        self.in_pieces(lower, compare)?;
        self.in_pieces(upper, compare)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, BooleanArray, Date32Array, Float64Array, Int64Array, StringArray, UInt64Array};
    use arrow::compute::{SortOptions, lexsort_to_indices, take};
    use datafusion::execution::TaskContext;

    use super::*;

    fn cycled<T: Copy>(values: &[T]) -> Vec<Option<T>> {
        (0..600).map(|row| values.get(row * 7 / 3 % (values.len() + 1)).copied()).collect()
    }

    #[test]
    fn sorts_as_arrow_does() -> Result<()> {
        let texts =
            ["", "a", "a\0", "abcdefg", "abcdefgh", "abcdefgi", "abcdefghz", "abcdefgha", "é", "\u{10ffff}\u{10ffff}"];
        let columns: [ArrayRef; 6] = [
            Arc::new(Int64Array::from(cycled(&[i64::MIN, -1, 0, i64::MAX]))),
            Arc::new(StringArray::from(cycled(&texts))),
            Arc::new(Float64Array::from(cycled(&[f64::NAN, f64::NEG_INFINITY, -1.5, -0.0, 0.0, 2.0]))),
            Arc::new(BooleanArray::from(cycled(&[true, false]))),
            Arc::new(UInt64Array::from(cycled(&[0, u64::MAX, 3]))),
            Arc::new(Date32Array::from(cycled(&[-4, 7, 0, 9, 1, 2, 3]))),
        ];
        for round in 0..24 {
            let options = Some(SortOptions { descending: round / 6 % 2 == 1, nulls_first: round >= 12 });
            let keys = (round..round + 3).map(|key| SortColumn { values: Arc::clone(&columns[key % 6]), options });
            let keys: Vec<_> = keys.collect();
            let ours = sorted_rows(&keys, 600, &Pace::new(&TaskContext::default()))?;
            let arrows = lexsort_to_indices(&keys, None)?;
            for key in &keys {
                assert_eq!(&take(&key.values, &ours, None)?, &take(&key.values, &arrows, None)?);
            }
        }
        Ok(())
    }
}
