//! Drops most rows before a sort with a limit, by its first key alone.
//!
//! ```text
//! Sort a, b; Limit 10   =>   Prefilter the top 10 by a; Sort a, b; Limit 10
//! ```
//! Later passes then fetch `b` only for the rows that pass.

use crate::plan::{MOST_TOP_ROWS, Step};

/// With less work than this, the extra operator costs more than it saves.
const LEAST_WORK: f64 = 50.0;

pub(super) fn top_k_prefilter(steps: &mut Vec<Step>, work: f64) {
    for position in (0..steps.len()).rev() {
        if let [Step::Sort(keys), Step::Slice { skip, limit: Some(limit @ 1..) }, ..] = &steps[position..]
            && let Some(first) = keys.first().filter(|key| key.expr.is_deterministic())
            && work >= LEAST_WORK
            && skip.saturating_add(*limit) <= MOST_TOP_ROWS
        {
            steps.insert(position, Step::TopKPrefilter(first.clone(), skip.saturating_add(*limit)));
        }
    }
}
