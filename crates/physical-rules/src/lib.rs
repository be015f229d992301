#![doc = include_str!("../README.md")]

mod checkpoint;
mod deadline;
mod deadline_check;
mod deadline_joins;
mod distinct_counts;

pub use deadline::with_execution_deadline;
pub use deadline_joins::DeadlineJoins;
pub use distinct_counts::state_for_distinct_counts;
