#![doc = include_str!("../README.md")]

mod apply;
mod eviction;
mod group;
mod keys;
mod memory_pool;
#[doc(hidden)]
pub mod operator;
mod planner;
mod reuse;
mod rows;
mod sort;

pub use apply::{Apply, ApplyMode, Chunk, SharedInput};
#[doc(hidden)]
pub use eviction::{Evictable, Evictor};
pub use group::PackedGrouping;
pub use memory_pool::HeadroomPool;
pub use planner::{OperatorPlanner, is_stateless};
pub use reuse::ReusablePlan;
#[doc(hidden)]
pub use reuse::{Deep, Stack, Threading};
pub use rows::{AsyncColumn, FirstGroups, RowNumber, Spread, TopCut, TopOfGroups, Unwind};
