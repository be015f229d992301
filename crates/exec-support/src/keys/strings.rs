//! Numbers strings. Most keys are short, and those are hashed and compared as two integers.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow::array::{Array, StringArray};
use hashbrown::{DefaultHashBuilder, HashTable};

use super::mix;

#[derive(Default)]
pub(super) struct StringNumbers {
    /// Open addressing, at most half full: a string's bytes with its length in the last one, and its number plus one.
    short: Vec<([u64; 2], u32)>,
    len: u32,
    /// The hash of a string, its place in `bytes`, and its number.
    long: HashTable<(u64, Range<usize>, u32)>,
    bytes: Vec<u8>,
    hasher: DefaultHashBuilder,
}

const WORD_BYTES: usize = size_of::<u64>();
const SHORT_BYTES: usize = 2 * WORD_BYTES - 1;

impl StringNumbers {
    /// The number of each row's string. That of a null is any.
    pub fn of(&mut self, strings: &StringArray) -> Vec<u64> {
        let (data, mut numbers) = (strings.value_data(), vec![0; strings.len()]);
        for (number, bounds) in numbers.iter_mut().zip(strings.value_offsets().windows(2)) {
            let (rest, length) = (&data[bounds[0] as usize..], (bounds[1] - bounds[0]) as usize);
            *number = u64::from(match length {
                ..=SHORT_BYTES => {
                    let high = word(rest, WORD_BYTES, length) | (length as u64) << (8 * (WORD_BYTES - 1));
                    self.of_short([word(rest, 0, length), high])
                }
                _ => self.of_long(&rest[..length]),
            });
        }
        numbers
    }

    #[inline]
    fn of_short(&mut self, words: [u64; 2]) -> u32 {
        if self.short.len() <= 2 * (self.len as usize - self.long.len()) {
            self.grow();
        }
        let at = self.slot_of(words);
        if self.short[at].1 == 0 {
            self.len += 1;
            self.short[at] = (words, self.len);
        }
        self.short[at].1 - 1
    }

    #[inline]
    fn slot_of(&self, [low, high]: [u64; 2]) -> usize {
        let mask = self.short.len() - 1;
        let mut at = mix(mix(low) ^ high) as usize & mask;
        while (self.short[at].1 != 0) & ((self.short[at].0[0] ^ low) | (self.short[at].0[1] ^ high) != 0) {
            at = (at + 1) & mask;
        }
        at
    }

    #[cold]
    fn grow(&mut self) {
        const LEAST_SLOTS: usize = 256;
        let slots = vec![Default::default(); LEAST_SLOTS.max(2 * self.short.len())];
        for slot in std::mem::replace(&mut self.short, slots).into_iter().filter(|slot| slot.1 != 0) {
            let at = self.slot_of(slot.0);
            self.short[at] = slot;
        }
    }

    fn of_long(&mut self, string: &[u8]) -> u32 {
        let Self { long, bytes, hasher, len, .. } = self;
        let hash = hasher.hash_one(string);
        let entry = long.entry(hash, |known| known.0 == hash && bytes[known.1.clone()] == *string, |known| known.0);
        let entry = entry.or_insert_with(|| {
            bytes.extend_from_slice(string);
            *len += 1;
            (hash, bytes.len() - string.len()..bytes.len(), *len - 1)
        });
        entry.get().2
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.short[..]) + self.long.allocation_size() + self.bytes.capacity()
    }
}

/// The bytes from `start` on of the string of `length` bytes with which `rest` begins, padded with zeros.
#[inline]
fn word(rest: &[u8], start: usize, length: usize) -> u64 {
    let kept = length.saturating_sub(start).min(WORD_BYTES);
    match rest.get(start..).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u64::from_le_bytes(*bytes) & u64::MAX.unbounded_shr(8 * (WORD_BYTES - kept) as u32),
        None => (0..kept).fold(0, |word, at| word | u64::from(rest[start + at]) << (8 * at)),
    }
}
