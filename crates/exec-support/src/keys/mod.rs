//! Numbers the distinct combinations of some key columns, for grouping and for hash joins.
//!
//! Each key becomes a 64-bit word ([`words`]). The bits in which those words differ are packed into one integer
//! ([`packing`]), which indexes an array if it is small, and is hashed if not.

mod packing;
mod strings;
mod words;

use std::hint::black_box;
use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{Result, resources_err};
use packing::Packing;
pub(crate) use packing::mix;
use words::{Encoder, Words};
pub(crate) use words::{MOST_KEYS, bits_of};

/// Numbers keys from 0, in the order of their first rows. Nulls are equal to each other.
pub(crate) struct KeyTable {
    encoder: Encoder,
    packing: Packing,
    /// For each column of words, the word of each key. A column that has never varied keeps none.
    stored: Vec<Vec<u64>>,
    len: usize,
    rows_seen: usize,
    /// Each key's number plus one, by its packed word. If this is empty, `slots` is used.
    array: Vec<u32>,
    /// Open addressing, at most half full.
    slots: Vec<Slot>,
    packed: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    packed: u64,
    /// The key's number plus one, or 0 if the slot is free.
    entry: u32,
}

/// The number that [`KeyTable::find`] gives a key that is not there.
pub(crate) const ABSENT: usize = usize::MAX;

/// An array of up to 16 MB is used once there were rows enough to pay for clearing it.
const MOST_ARRAY_BITS: u32 = 22;
const ARRAY_CELLS_PER_ROW: usize = 8;
/// A table with more slots does not fit the cache, so its slots are loaded ahead, a block of rows at a time.
pub(crate) const CACHED_SLOTS: usize = 1 << 15;
pub(crate) const BLOCK_ROWS: usize = 256;

impl KeyTable {
    pub fn new<'a>(types: impl IntoIterator<Item = &'a DataType>) -> Result<Self> {
        let encoder = Encoder::new(types)?;
        let (packing, stored) = (Packing::new(encoder.width()), vec![Vec::new(); encoder.width()]);
        Ok(Self {
            encoder,
            packing,
            stored,
            len: 0,
            rows_seen: 0,
            array: Vec::new(),
            slots: Vec::new(),
            packed: Vec::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn is_direct(&self) -> bool {
        !self.array.is_empty()
    }

    /// Sets `numbers` to the number of each row's key, and returns the rows whose keys were new.
    pub fn insert(&mut self, columns: &[ArrayRef], rows: usize, numbers: &mut Vec<usize>) -> Result<Vec<u32>> {
        if self.len + rows >= u32::MAX as usize {
            return resources_err!("one partition cannot hold more than {} different keys", u32::MAX);
        }
        let words = self.prepare(columns, rows, rows)?;
        let mut new_rows = Vec::new();
        numbers.resize(rows, 0);
        if self.is_direct() {
            for (row, (number, &packed)) in numbers.iter_mut().zip(&self.packed).enumerate() {
                let cell = &mut self.array[packed as usize];
                if *cell == 0 {
                    new_rows.push(row as u32);
                    *cell = (self.len + new_rows.len()) as u32;
                }
                *number = *cell as usize - 1;
            }
        } else {
            for start in (0..rows).step_by(BLOCK_ROWS) {
                let block = start..rows.min(start + BLOCK_ROWS);
                self.load_ahead(&self.packed[block.clone()]);
                if self.packing.is_exact() {
                    self.insert_exact(block, numbers, &mut new_rows);
                    continue;
                }
                for row in block {
                    let (at, mut entry) = self.probe(&words, row, &new_rows);
                    if entry == 0 {
                        new_rows.push(row as u32);
                        entry = (self.len + new_rows.len()) as u32;
                        self.slots[at] = Slot { packed: self.packed[row], entry };
                    }
                    numbers[row] = entry as usize - 1;
                }
            }
        }
        for column in self.packing.varying() {
            self.stored[column].extend(new_rows.iter().map(|&row| words[column].get(row as usize)));
        }
        self.len += new_rows.len();
        Ok(new_rows)
    }

    /// For keys that are equal where their packed words are.
    fn insert_exact(&mut self, rows: Range<usize>, numbers: &mut [usize], new_rows: &mut Vec<u32>) {
        let (mask, slots) = (self.slots.len() - 1, &mut self.slots[..]);
        for ((row, number), &packed) in rows.clone().zip(&mut numbers[rows.clone()]).zip(&self.packed[rows]) {
            let mut at = mix(packed) as usize & mask;
            while (slots[at].entry != 0) & (slots[at].packed != packed) {
                at = (at + 1) & mask;
            }
            if slots[at].entry == 0 {
                new_rows.push(row as u32);
                slots[at] = Slot { packed, entry: (self.len + new_rows.len()) as u32 };
            }
            *number = slots[at].entry as usize - 1;
        }
    }

    /// Sets `numbers` to the number of each row's key, or to [`ABSENT`].
    pub fn find(&mut self, columns: &[ArrayRef], rows: usize, numbers: &mut Vec<usize>) -> Result<()> {
        let words = self.prepare(columns, rows, 0)?;
        let number = |entry: u32| (entry as usize).wrapping_sub(1);
        numbers.clear();
        if self.is_direct() {
            numbers.extend(self.packed.iter().map(|&packed| number(self.array[packed as usize])));
            return Ok(());
        }
        for start in (0..rows).step_by(BLOCK_ROWS) {
            let block = start..rows.min(start + BLOCK_ROWS);
            self.load_ahead(&self.packed[block.clone()]);
            numbers.extend(block.map(|row| number(self.probe(&words, row, &[]).1)));
        }
        Ok(())
    }

    /// Forgets the keys.
    pub fn clear(&mut self) -> Result<()> {
        self.encoder.clear()?;
        self.packing = Packing::new(self.encoder.width());
        self.stored.iter_mut().for_each(Vec::clear);
        (self.len, self.rows_seen) = (0, 0);
        self.array.clear();
        self.slots.clear();
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        let words = self.packed.capacity() + self.stored.iter().map(Vec::capacity).sum::<usize>();
        let index = self.array.capacity() * size_of::<u32>() + self.slots.capacity() * size_of::<Slot>();
        words * size_of::<u64>() + index + self.encoder.bytes()
    }

    /// Packs the keys of a batch, and makes room for `more` of them.
    fn prepare(&mut self, columns: &[ArrayRef], rows: usize, more: usize) -> Result<Vec<Words>> {
        let words = self.encoder.encode(columns)?;
        self.rows_seen += rows;
        let has_widened = rows > 0 && self.packing.widen(&words);
        if has_widened {
            for column in self.packing.varying() {
                self.stored[column].resize(self.len, self.packing.first(column));
            }
        }
        let bits = self.packing.bits();
        let fits_array = bits <= MOST_ARRAY_BITS && 1 << bits <= ARRAY_CELLS_PER_ROW * self.rows_seen;
        let lacks_room = if fits_array { !self.is_direct() } else { self.slots.len() <= 2 * (self.len + more) };
        if has_widened || lacks_room {
            self.rebuild(fits_array.then_some(bits), self.len + more);
        }
        self.packing.pack(|column| words[column].values(), rows, &mut self.packed, |column| words[column].get(0));
        Ok(words)
    }

    fn rebuild(&mut self, array_bits: Option<u32>, room: usize) {
        self.packing.pack(|column| Some(&self.stored[column]), self.len, &mut self.packed, |_| 0);
        self.array.clear();
        self.slots.clear();
        let entries = self.packed.iter().copied().zip(1..);
        if let Some(bits) = array_bits {
            self.array.resize(1 << bits, 0);
            entries.for_each(|(packed, entry)| self.array[packed as usize] = entry);
            return;
        }
        self.slots.resize((2 * room + 1).next_power_of_two(), Slot::default());
        let mask = self.slots.len() - 1;
        for (packed, entry) in entries {
            let number = entry as usize - 1;
            if number.is_multiple_of(BLOCK_ROWS) {
                self.load_ahead(&self.packed[number..self.len.min(number + BLOCK_ROWS)]);
            }
            let mut at = mix(packed) as usize & mask;
            while self.slots[at].entry != 0 {
                at = (at + 1) & mask;
            }
            self.slots[at] = Slot { packed, entry };
        }
    }

    /// The slot of a row's key or else a free one, and its entry. The keys from `len` on are still in `new_rows`.
    #[inline]
    fn probe(&self, words: &[Words], row: usize, new_rows: &[u32]) -> (usize, u32) {
        let (packed, mask) = (self.packed[row], self.slots.len() - 1);
        let mut at = mix(packed) as usize & mask;
        loop {
            let Slot { packed: other, entry } = self.slots[at];
            if entry == 0 || other == packed && (self.packing.is_exact() || self.is_same(words, row, entry, new_rows)) {
                return (at, entry);
            }
            at = (at + 1) & mask;
        }
    }

    fn is_same(&self, words: &[Words], row: usize, entry: u32, new_rows: &[u32]) -> bool {
        let number = entry as usize - 1;
        let known = |column: usize| match number.checked_sub(self.len) {
            Some(new) => words[column].get(new_rows[new] as usize),
            None => self.stored[column][number],
        };
        self.packing.varying().all(|column| words[column].get(row) == known(column))
    }

    /// No branch here waits for a load, so the processor overlaps the cache misses.
    fn load_ahead(&self, packed: &[u64]) {
        if self.slots.len() > CACHED_SLOTS {
            let mask = self.slots.len() - 1;
            black_box(packed.iter().fold(0, |all, &packed| all ^ self.slots[mix(packed) as usize & mask].entry));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Arc;

    use arrow::array::{BooleanArray, Int64Array, StringArray, UInt64Array};
    use datafusion::common::ScalarValue;

    use super::*;

    /// The keys vary in more bits from batch to batch, so the table goes from an array to packed to hashed keys.
    #[test]
    fn numbers_keys_as_a_hash_map_does() -> Result<()> {
        let mut draws = (1..).map(mix);
        let mut table = KeyTable::new(&[DataType::UInt64, DataType::Int64, DataType::Utf8, DataType::Boolean])?;
        let mut known: HashMap<Vec<ScalarValue>, usize> = HashMap::new();
        let mut numbers = Vec::new();
        for batch in 0..24_u64 {
            let mut column = |has_nulls: bool| -> Vec<Option<u64>> {
                draws.by_ref().take(700).map(|draw| (!has_nulls || draw >> 60 != 0).then_some(draw % 4)).collect()
            };
            let ids = UInt64Array::from(column(batch > 3)).unary(|id| (id % 2) << 32 | id << (batch / 2));
            let integers = column(batch % 5 == 0).into_iter().map(|value| Some(value? as i64 - i64::from(batch > 15)));
            let strings = column(batch > 7).into_iter().map(|value| Some("x".repeat((value? * (batch / 3)) as usize)));
            let columns: [ArrayRef; 4] = [
                Arc::<UInt64Array>::new(ids),
                Arc::new(Int64Array::from_iter(integers)),
                Arc::new(StringArray::from_iter(strings)),
                Arc::new(BooleanArray::from_iter(column(batch == 2).into_iter().map(|value| Some(value? == 0)))),
            ];
            let key = |row| columns.iter().map(|column| ScalarValue::try_from_array(column, row).unwrap()).collect();
            let keys: Vec<Vec<_>> = (0..700).map(key).collect();
            table.find(&columns, 700, &mut numbers)?;
            assert_eq!(numbers, Vec::from_iter(keys.iter().map(|key| known.get(key).copied().unwrap_or(ABSENT))));
            let before = known.len();
            let new_rows = table.insert(&columns, 700, &mut numbers)?;
            for (key, &number) in keys.into_iter().zip(&numbers) {
                let next = known.len();
                assert_eq!(number, *known.entry(key).or_insert(next));
            }
            assert!(new_rows.iter().map(|&row| numbers[row as usize]).eq(before..known.len()));
            if batch == 20 {
                assert!(!table.packing.is_exact());
                table.clear()?;
                known.clear();
            }
        }
        Ok(())
    }
}
