#![doc = include_str!("../README.md")]

mod apply;
mod memory_pool;
#[doc(hidden)]
pub mod operator;
mod planner;
mod reuse;
mod rows;

pub use apply::{Apply, ApplyMode, Chunk, SharedInput};
pub use memory_pool::HeadroomPool;
pub use planner::{OperatorPlanner, is_stateless};
pub use reuse::ReusablePlan;
#[doc(hidden)]
pub use reuse::{Deep, Stack, Threading};
pub use rows::{AsyncColumn, RowNumber, Spread, TopCut, Unwind};
