//! The distinct values of a column, as hashes.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

/// How many of a column's distinct values give a percentage. The smallest hashes are a random sample.
const SAMPLE: usize = 2000;
/// Integers are told from chance if they reach this size, and fill at most one place in `SPARSE` of their range.
const LARGE: i128 = 10_000;
const SPARSE: i128 = 20;

#[derive(Default)]
pub struct Values {
    /// Sorted and distinct, once [`finish`](Self::finish) has run.
    hashes: Vec<u64>,
    /// How many were added.
    pub count: usize,
    /// The least and the greatest of those that are integers.
    range: Option<(i128, i128)>,
    has_text: bool,
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Values {
    /// Numbers come as their text, since a CSV file's 7 refers to a key "7" too.
    pub fn add(&mut self, text: &[u8]) {
        self.add_hash(hash(text));
        if self.has_text {
            return;
        }
        match str::from_utf8(text)
            .ok()
            .filter(|text| text.len() == 1 || !text.starts_with('0'))
            .and_then(|text| text.parse().ok())
        {
            Some(number) => {
                self.range =
                    Some(self.range.map_or((number, number), |(low, high)| (low.min(number), high.max(number))))
            }
            None => self.has_text = true,
        }
    }

    pub fn add_hash(&mut self, hash: u64) {
        self.hashes.push(hash);
        self.count += 1;
    }

    pub fn finish(mut self) -> Self {
        self.hashes.sort_unstable();
        self.hashes.dedup();
        self.hashes.shrink_to_fit();
        self
    }

    pub fn distinct(&self) -> usize {
        self.hashes.len()
    }

    /// The least and the greatest, if all are integers.
    pub fn range(&self) -> Option<(i128, i128)> {
        self.range.filter(|_| !self.has_text)
    }

    /// Whether other values are unlikely to be among these by chance, as small integers are.
    pub fn are_distinctive(&self) -> bool {
        self.range()
            .is_none_or(|(low, high)| high >= LARGE && high.saturating_sub(low) >= SPARSE * self.distinct() as i128)
    }

    /// About what percentage of these `other` has too, rounded down.
    pub fn percent_in(&self, other: &Self) -> usize {
        let sample = &self.hashes[..self.hashes.len().min(SAMPLE)];
        100 * sample.iter().filter(|hash| other.hashes.binary_search(hash).is_ok()).count() / sample.len().max(1)
    }

    /// Exactly how many both have.
    pub fn shared_with(&self, other: &Self) -> usize {
        let (few, many) = if self.distinct() < other.distinct() { (self, other) } else { (other, self) };
        few.hashes.iter().filter(|hash| many.hashes.binary_search(hash).is_ok()).count()
    }
}
