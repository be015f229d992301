//! A set of pairs of a group and a 64-bit word. Neighbouring words share a slot, so that row ids make a small table.

use std::hint::black_box;

use crate::keys::{BLOCK_ROWS, CACHED_SLOTS, mix};

#[derive(Default)]
pub(super) struct PairSet {
    /// Open addressing, at most half full.
    slots: Vec<Slot>,
    used_slots: usize,
    len: usize,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The words divided by [`WORDS_OF_A_SLOT`].
    quotient: u64,
    group: u32,
    /// A bit for each remainder. The slot is free if it has none.
    remainders: u32,
}

const WORDS_OF_A_SLOT: u64 = u32::BITS as u64;

impl PairSet {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The next larger table is built beside this one.
    pub fn bytes(&self) -> usize {
        3 * self.slots.len() * size_of::<Slot>()
    }

    /// Adds one to the count of a group for each of its words that is new.
    pub fn insert(&mut self, groups: &[usize], words: &[u64], counts: &mut [i64]) {
        for (groups, words) in groups.chunks(BLOCK_ROWS).zip(words.chunks(BLOCK_ROWS)) {
            if self.slots.len() <= 2 * (self.used_slots + words.len()) {
                self.grow(self.used_slots + words.len());
            }
            let pairs = groups.iter().zip(words).map(|(&group, &word)| (group as u32, word / WORDS_OF_A_SLOT, word));
            if self.slots.len() > CACHED_SLOTS {
                // No branch here waits for a load, so the processor overlaps the cache misses.
                let homes = pairs.clone().map(|(group, quotient, _)| self.slots[self.home(group, quotient)].remainders);
                black_box(homes.fold(0, |all, remainders| all ^ remainders));
            }
            for (group, quotient, word) in pairs {
                let (at, bit) = (self.probe(group, quotient), 1 << (word % WORDS_OF_A_SLOT));
                let known = self.slots[at].remainders;
                self.slots[at] = Slot { quotient, group, remainders: known | bit };
                self.used_slots += usize::from(known == 0);
                self.len += usize::from(known & bit == 0);
                counts[group as usize] += i64::from(known & bit == 0);
            }
        }
    }

    /// The words of the first group, then those of the second, and so on.
    pub fn into_words_by_group(self, counts: &[i64]) -> Vec<u64> {
        let starts = counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count as usize)));
        let (mut next, mut words) = (Vec::from_iter(starts), vec![0; self.len]);
        for Slot { quotient, group, mut remainders } in self.slots {
            while remainders != 0 {
                words[next[group as usize]] = quotient * WORDS_OF_A_SLOT + u64::from(remainders.trailing_zeros());
                next[group as usize] += 1;
                remainders &= remainders - 1;
            }
        }
        words
    }

    fn grow(&mut self, room: usize) {
        let old = std::mem::replace(&mut self.slots, vec![Slot::default(); (2 * room + 1).next_power_of_two()]);
        for slot in old.into_iter().filter(|slot| slot.remainders != 0) {
            let at = self.probe(slot.group, slot.quotient);
            self.slots[at] = slot;
        }
    }

    #[inline]
    fn home(&self, group: u32, quotient: u64) -> usize {
        mix(mix(u64::from(group)) ^ quotient) as usize & (self.slots.len() - 1)
    }

    /// The slot of these words, or else a free one.
    #[inline]
    fn probe(&self, group: u32, quotient: u64) -> usize {
        let mut at = self.home(group, quotient);
        loop {
            let slot = self.slots[at];
            if (slot.quotient, slot.group) == (quotient, group) || slot.remainders == 0 {
                return at;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }
}
