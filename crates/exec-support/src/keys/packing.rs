//! Packs the bits in which some columns of words differ into one word.

use super::words::Words;

/// Each half of a word keeps its low bits, up to the highest that has varied. A row id has its table in the high half.
pub(super) struct Packing {
    columns: Vec<Variation>,
    bits: u32,
    has_rows: bool,
}

#[derive(Clone, Copy, Default)]
struct Variation {
    first: u64,
    low_bits: u32,
    high_bits: u32,
}

impl Packing {
    pub fn new(columns: usize) -> Self {
        Self { columns: vec![Variation::default(); columns], bits: 0, has_rows: false }
    }

    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// Whether only equal keys pack alike. If not, the packed word is a hash.
    #[inline]
    pub fn is_exact(&self) -> bool {
        self.bits <= u64::BITS
    }

    /// The word that a column had until it first varied.
    pub fn first(&self, column: usize) -> u64 {
        self.columns[column].first
    }

    pub fn varying(&self) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(|&column| self.columns[column].low_bits + self.columns[column].high_bits > 0)
    }

    /// Makes room for the bits of a batch that has rows. True if that changes how earlier keys pack.
    pub fn widen(&mut self, words: &[Words]) -> bool {
        let is_first = !std::mem::replace(&mut self.has_rows, true);
        for (column, words) in self.columns.iter_mut().zip(words) {
            if is_first {
                column.first = words.get(0);
            }
            let first = column.first;
            let changed = words
                .values()
                .map_or(words.get(0) ^ first, |all| all.iter().fold(0, |bits, word| bits | (word ^ first)));
            column.low_bits = column.low_bits.max(u32::BITS - (changed as u32).leading_zeros());
            column.high_bits = column.high_bits.max(u32::BITS - ((changed >> 32) as u32).leading_zeros());
        }
        let bits = self.columns.iter().map(|column| column.low_bits + column.high_bits).sum();
        std::mem::replace(&mut self.bits, bits) != bits
    }

    /// `words` gives a column's words, or nothing if all rows have the one that `constant` gives.
    pub fn pack<'a>(
        &self,
        words: impl Fn(usize) -> Option<&'a [u64]>,
        rows: usize,
        packed: &mut Vec<u64>,
        constant: impl Fn(usize) -> u64,
    ) {
        packed.clear();
        packed.resize(rows, 0);
        let mut shift = 0;
        for column in self.varying().filter(|_| rows > 0) {
            let Variation { low_bits, high_bits, .. } = self.columns[column];
            let words = words(column).ok_or_else(|| constant(column));
            if self.is_exact() {
                let (low, high) = ((1 << low_bits) - 1, ((1 << high_bits) - 1) << 32);
                fold(packed, words, |packed, word| packed | ((word & low) | (word & high) >> (32 - low_bits)) << shift);
                shift += low_bits + high_bits;
            } else {
                fold(packed, words, |packed, word| mix(packed) ^ word);
            }
        }
    }
}

#[inline]
fn fold(packed: &mut [u64], words: Result<&[u64], u64>, add: impl Fn(u64, u64) -> u64) {
    match words {
        Ok(words) => packed.iter_mut().zip(words).for_each(|(packed, &word)| *packed = add(*packed, word)),
        Err(word) => packed.iter_mut().for_each(|packed| *packed = add(*packed, word)),
    }
}

/// Spreads every bit of a word over all bits, by folding its product with 2^64 divided by the golden ratio.
#[inline]
pub(crate) fn mix(word: u64) -> u64 {
    let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
