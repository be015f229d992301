//! Numbers strings. Most keys are short, and those are hashed and compared as one integer.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow::array::StringArray;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

#[derive(Default)]
pub(super) struct StringNumbers {
    /// By a string's bytes, with its length in the last one.
    short: HashMap<u128, u32>,
    /// The hash of a string, its place in `bytes`, and its number.
    long: HashTable<(u64, Range<usize>, u32)>,
    bytes: Vec<u8>,
    hasher: DefaultHashBuilder,
}

const SHORT_BYTES: usize = size_of::<u128>() - 1;

impl StringNumbers {
    /// The number of each row's string. That of a null is any.
    pub fn of(&mut self, strings: &StringArray) -> Vec<u64> {
        let data = strings.value_data();
        let numbers = strings.value_offsets().windows(2).map(|bounds| {
            let (rest, length) = (&data[bounds[0] as usize..], (bounds[1] - bounds[0]) as usize);
            let next = (self.short.len() + self.long.len()) as u32;
            if length > SHORT_BYTES {
                return u64::from(self.of_long(&rest[..length], next));
            }
            let head = rest
                .first_chunk()
                .copied()
                .unwrap_or_else(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
            let word = u128::from_le_bytes(head) & ((1 << (8 * length)) - 1) | (length as u128) << (8 * SHORT_BYTES);
            u64::from(*self.short.entry(word).or_insert(next))
        });
        numbers.collect()
    }

    fn of_long(&mut self, string: &[u8], next: u32) -> u32 {
        let Self { long, bytes, hasher, .. } = self;
        let hash = hasher.hash_one(string);
        let entry = long.entry(hash, |known| known.0 == hash && bytes[known.1.clone()] == *string, |known| known.0);
        let entry = entry.or_insert_with(|| {
            bytes.extend_from_slice(string);
            (hash, bytes.len() - string.len()..bytes.len(), next)
        });
        entry.get().2
    }

    pub fn bytes(&self) -> usize {
        self.short.allocation_size() + self.long.allocation_size() + self.bytes.capacity()
    }
}
