//! The rules on plain SQL.

mod deadlines;
mod distinct_counts;
mod workarounds;
