#![doc = include_str!("../README.md")]

mod apply;
#[doc(hidden)]
pub mod operator;
mod planner;
mod rows;

pub use apply::{Apply, ApplyMode, Chunk, SharedInput};
pub use planner::{OperatorPlanner, is_stateless};
pub use rows::{AsyncColumn, RowNumber, Spread, TopCut, Unwind};
