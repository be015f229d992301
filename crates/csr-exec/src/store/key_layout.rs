//! Which slot of a key index a key belongs in. Stored indexes depend on every bit of this.

use std::hash::BuildHasher;

use arrow::compute::{max, min};
use datafusion::common::Result;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{ColumnData, Key, Keys};

/// Keys are dense if they need at most this many slots a row.
const DENSE_SLOTS_PER_ROW: u64 = 4;
/// The fractional bits of the golden ratio and of the square root of 3: any odd numbers with mixed bits would do.
const MULTIPLIERS: [u64; 2] = [0x9e37_79b9_7f4a_7c15, 0xbb67_ae85_84ca_a73b];

/// Dense integers address their slot directly. Other keys are hashed, with linear probing; the
/// bits of a slot that a row number does not need hold part of the hash, which saves reading keys.
#[derive(Clone, Copy)]
pub(super) struct KeyLayout {
    /// The key of the first slot, if keys are dense.
    pub dense_from: Option<i64>,
    pub seed: u64,
    pub row_mask: u32,
    /// The number of slots at which the search for a hashed key can start.
    homes: usize,
}

impl KeyLayout {
    pub fn new(rows: usize, dense_from: Option<i64>, seed: u64) -> Self {
        Self { dense_from, seed, row_mask: ((rows as u64 + 1).next_power_of_two() - 1) as u32, homes: 2 * rows + 1 }
    }

    /// A layout for these keys, and its number of slots.
    pub fn choose(keys: &ColumnData) -> Result<(Self, usize)> {
        let bounds = match keys.chunks() {
            [only] => {
                if let Keys::Integers(keys) = Keys::of(only)? {
                    min(&keys).zip(max(&keys))
                } else {
                    None
                }
            }
            _ => None,
        };
        let dense = bounds.filter(|&(least, most)| most.abs_diff(least) < DENSE_SLOTS_PER_ROW * keys.len() as u64);
        let seed = foldhash::quality::RandomState::default().hash_one(keys.len());
        let layout = Self::new(keys.len(), dense.map(|(least, _)| least), seed);
        Ok((layout, dense.map_or(layout.homes, |(least, most)| most.abs_diff(least) as usize + 1)))
    }

    /// A number that ascends with the key's first slot.
    pub fn rank(&self, key: Key<'_>) -> u64 {
        match (self.dense_from, key) {
            (Some(least), Key::Integer(key)) => key.abs_diff(least),
            _ => self.hash(key),
        }
    }

    /// The first slot to try for a key of this rank, and its tag.
    pub fn place(&self, rank: u64) -> (usize, u32) {
        if self.dense_from.is_some() { (rank as usize, 0) } else { self.place_hash(rank) }
    }

    /// The first slot to try for a hashed key, and its tag.
    #[inline]
    pub fn home(&self, key: Key<'_>) -> (usize, u32) {
        self.place_hash(self.hash(key))
    }

    #[inline]
    fn place_hash(&self, hash: u64) -> (usize, u32) {
        (((u128::from(hash) * self.homes as u128) >> 64) as usize, hash as u32 & !self.row_mask)
    }

    #[inline]
    fn hash(&self, key: Key<'_>) -> u64 {
        match key {
            Key::Integer(key) => MULTIPLIERS.iter().fold(key.cast_unsigned() ^ self.seed, |hash, &multiplier| {
                let product = u128::from(hash) * u128::from(multiplier);
                (product >> 64) as u64 ^ product as u64
            }),
            Key::Bytes(key) => xxh3_64_with_seed(key, self.seed),
        }
    }
}
