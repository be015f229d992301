//! Warnings that arise while a plan runs.

use parking_lot::Mutex;

use crate::ExecutionSlot;

/// A procedure that is called for each row may have something to say of each.
const MOST_WARNINGS: usize = 20;

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl ExecutionSlot {
    /// Adds a warning for whoever reads this execution's rows, unless it has this one already, or 20 others.
    pub fn warn(&self, message: String) {
        let warnings = self.cache::<Warnings>();
        let mut warnings = warnings.0.lock();
        if warnings.len() < MOST_WARNINGS && !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    /// The warnings of this execution so far.
    pub fn warnings(&self) -> Vec<String> {
        let caches = self.0.caches.lock();
        let warnings = caches.iter().find_map(|cache| cache.downcast_ref::<Warnings>());
        warnings.map(|warnings| warnings.0.lock().clone()).unwrap_or_default()
    }
}
