//! Seeded choices.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

pub struct Random(SmallRng);

impl Random {
    /// Different parts give unrelated choices.
    pub fn new(parts: [u64; 3]) -> Self {
        let stir = |seed: u64, part: u64| SmallRng::seed_from_u64(seed).random::<u64>() ^ part;
        Self(SmallRng::seed_from_u64(parts.into_iter().fold(0, stir)))
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.try_pick(choices).expect("there is a choice")
    }

    pub fn try_pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.choose(&mut self.0).cloned()
    }

    /// Keeps each of `choices` with this chance.
    pub fn subset<T: Clone>(&mut self, choices: &[T], chance: usize) -> Vec<T> {
        choices.iter().filter(|_| self.percent(chance)).cloned().collect()
    }
}
