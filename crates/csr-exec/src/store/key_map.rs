//! From a key to the row that has it.

use std::ops::Deref;
use std::sync::Arc;

use arrow::array::Array;
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::column_data::{ColumnData, memory_size};
use super::key_layout::KeyLayout;
use super::keys::{Key, Keys};
use super::table::Origin;
use crate::id::NO_ROW;

/// Slots of row numbers over a column of keys, which is not copied.
pub(crate) struct KeyMap<Slots = ScalarBuffer<u32>> {
    /// Int64 or Binary.
    keys: ColumnData,
    slots: Slots,
    layout: KeyLayout,
    reservation: MemoryReservation,
    /// `keys` shares its buffers, so it must not count as evicted.
    _column: Arc<ColumnData>,
}

/// Integer keys are resolved in blocks of this many.
const BLOCK: usize = 256;

impl KeyMap {
    /// Maps each key to its first row. Calls `repeated(row, next row with that key)` for the others.
    pub(super) fn new(
        column: &Arc<ColumnData>,
        origin: &Origin,
        mut repeated: impl FnMut(u32, u32) -> Result<()>,
    ) -> Result<Self> {
        let (keys, reservation) = comparable(column, origin)?;
        let (layout, slots) = KeyLayout::choose(&keys)?;
        origin.resize(&reservation, reservation.size() + slots * size_of::<u32>())?;
        let mut map = KeyMap { keys, slots: vec![NO_ROW; slots], layout, reservation, _column: Arc::clone(column) };
        for row in (0..column.len() as u32).rev() {
            if layout.dense_from.is_none() && (row as usize).is_multiple_of(BLOCK) {
                // Loading the next slots together lets their cache misses overlap.
                let mut homes = [0; BLOCK];
                for (home, row) in homes.iter_mut().zip(row.saturating_sub(BLOCK as u32)..row) {
                    *home = map.key(row).map_or(0, |key| layout.home(key).0);
                }
                map.touch(homes.into_iter());
            }
            let Some(key) = map.key(row) else { continue };
            let (slot, tag) = map.slot(key);
            let replaced = std::mem::replace(&mut map.slots[slot], tag | row);
            if replaced != NO_ROW {
                repeated(row, replaced & layout.row_mask)?;
            }
        }
        let KeyMap { keys, slots, layout, reservation, _column } = map;
        Ok(Self { keys, slots: slots.into(), layout, reservation, _column })
    }

    /// A map whose slots were filled before.
    pub(super) fn with_slots(
        column: &Arc<ColumnData>,
        origin: &Origin,
        layout: KeyLayout,
        slots: ScalarBuffer<u32>,
    ) -> Result<Self> {
        let (keys, reservation) = comparable(column, origin)?;
        Ok(Self { keys, slots, layout, reservation, _column: Arc::clone(column) })
    }
}

/// The column as integers or bytes, and the memory of that if it is a copy.
fn comparable(column: &ColumnData, origin: &Origin) -> Result<(ColumnData, MemoryReservation)> {
    let chunks = column.chunks().iter().map(|chunk| Ok(Keys::of(chunk)?.into_array())).collect::<Result<Vec<_>>>()?;
    let shared = matches!(column.data_type(), DataType::Int64 | DataType::Utf8 | DataType::Binary);
    let reservation = origin.reserve("an index", if shared { 0 } else { memory_size(&chunks)? })?;
    Ok((ColumnData::new(&chunks[0].data_type().clone(), chunks)?, reservation))
}

impl<Slots: Deref<Target = [u32]>> KeyMap<Slots> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// The first row whose key is null or NaN.
    pub(super) fn first_null(&self) -> Option<u32> {
        let has_nulls = self.keys.chunks().iter().any(|chunk| chunk.null_count() > 0);
        has_nulls.then(|| (0..self.len() as u32).find(|&row| self.key(row).is_none()))?
    }

    #[inline]
    pub fn find(&self, key: Key<'_>) -> Option<u32> {
        let entry = *self.slots.get(self.slot(key).0)?;
        (entry != NO_ROW).then_some(entry & self.layout.row_mask)
    }

    /// Appends the row of each key, or `NO_ROW`. The map's keys must be unique and not null.
    pub(super) fn find_all(&self, keys: &Keys, rows: &mut Vec<u32>) {
        match keys {
            Keys::Integers(keys) if keys.null_count() == 0 && self.len() > 0 => match self.layout.dense_from {
                Some(least) => rows.extend(
                    keys.values().iter().map(|&key| self.slots.get(dense_slot(key, least)).copied().unwrap_or(NO_ROW)),
                ),
                None => keys.values().chunks(BLOCK).for_each(|block| self.find_integers(block, rows)),
            },
            _ => {
                let mut last = (None, NO_ROW);
                rows.extend((0..keys.len()).map(|at| keys.get(at)).map(|key| {
                    if key != last.0 {
                        last = (key, key.and_then(|key| self.find(key)).unwrap_or(NO_ROW));
                    }
                    last.1
                }));
            }
        }
    }

    fn find_integers(&self, mut block: &[i64], rows: &mut Vec<u32>) {
        let stored = self.keys.fixed::<i64>();
        // Endpoints often come in the order of their nodes, and then need no hashing.
        let mut row = rows.last().map_or(0, |&row| row as usize);
        while let [key, rest @ ..] = block {
            row = row.saturating_add(usize::from(stored.get(row) != Some(key)));
            if stored.get(row) != Some(key) {
                break;
            }
            rows.push(row as u32);
            block = rest;
        }
        // The passes that miss the cache have no branches, so that many misses overlap.
        let (start, mut homes) = (rows.len(), [(0, 0); BLOCK]);
        homes.iter_mut().zip(block).for_each(|(home, &key)| *home = self.layout.home(Key::Integer(key)));
        self.touch(homes[..block.len()].iter().map(|home| home.0));
        rows.extend(homes[..block.len()].iter().map(|&(slot, tag)| {
            let is_likely = |entry: &&u32| **entry == NO_ROW || **entry & !self.layout.row_mask == tag;
            self.slots[slot..].iter().find(is_likely).unwrap_or(&NO_ROW) & self.layout.row_mask
        }));
        let mut guessed = [0; BLOCK];
        for (guessed, &row) in guessed.iter_mut().zip(&rows[start..]) {
            *guessed = stored[(row as usize).min(stored.len() - 1)];
        }
        for ((row, &key), guessed) in rows[start..].iter_mut().zip(block).zip(guessed) {
            if guessed != key || *row == self.layout.row_mask {
                *row = self.find(Key::Integer(key)).unwrap_or(NO_ROW);
            }
        }
    }

    #[inline]
    fn touch(&self, slots: impl Iterator<Item = usize>) {
        std::hint::black_box(slots.fold(0, |all, slot| all ^ self.slots[slot]));
    }

    #[inline]
    pub(super) fn key(&self, row: u32) -> Option<Key<'_>> {
        let row = row as usize;
        if matches!(self.keys.data_type(), DataType::Binary) {
            return self.keys.bytes(row).map(Key::Bytes);
        }
        self.keys.fixed_nulls().is_none_or(|nulls| nulls.is_valid(row)).then(|| Key::Integer(self.keys.fixed()[row]))
    }

    /// The slot that has the key or would get it, and its tag. It is out of range for some absent dense keys.
    #[inline]
    fn slot(&self, key: Key<'_>) -> (usize, u32) {
        match (self.layout.dense_from, key) {
            (Some(least), Key::Integer(key)) => return (dense_slot(key, least), 0),
            (Some(_), Key::Bytes(_)) => return (usize::MAX, 0),
            (None, _) => {}
        }
        let (mut slot, tag) = self.layout.home(key);
        loop {
            let entry = self.slots[slot];
            if entry == NO_ROW
                || entry & !self.layout.row_mask == tag && self.key(entry & self.layout.row_mask) == Some(key)
            {
                return (slot, tag);
            }
            slot = if slot + 1 == self.slots.len() { 0 } else { slot + 1 };
        }
    }
}

#[inline]
fn dense_slot(key: i64, least: i64) -> usize {
    usize::try_from(key.wrapping_sub(least).cast_unsigned()).unwrap_or(usize::MAX)
}

/// From a value to all the rows that have it, in ascending order.
pub(crate) struct ValueIndex {
    first: KeyMap,
    next: Vec<u32>,
}

impl ValueIndex {
    pub(super) fn new(column: &Arc<ColumnData>, origin: &Origin) -> Result<Self> {
        let chain = origin.reserve("an index", column.len() * size_of::<u32>())?;
        let mut next = vec![NO_ROW; column.len()];
        let first = KeyMap::new(column, origin, |row, later| {
            next[row as usize] = later;
            Ok(())
        })?;
        first.reservation.grow(chain.free());
        Ok(Self { first, next })
    }

    /// For each row, the first that has the same value.
    pub(super) fn firsts(&self) -> Vec<u32> {
        let mut firsts: Vec<u32> = (0..self.next.len() as u32).collect();
        for (row, &next) in self.next.iter().enumerate().filter(|(_, next)| **next != NO_ROW) {
            firsts[next as usize] = firsts[row];
        }
        firsts
    }

    /// The first row with this value, or `NO_ROW`.
    pub fn first(&self, key: Key<'_>) -> u32 {
        self.first.find(key).unwrap_or(NO_ROW)
    }

    /// The next row with the same value, or `NO_ROW`.
    pub fn next(&self, row: u32) -> u32 {
        self.next[row as usize]
    }
}
