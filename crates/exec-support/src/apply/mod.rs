//! Subqueries: an inner plan that runs over chunks of the outer rows.

mod builder;
mod inner;
mod lookup;
mod memo;
mod operator;
mod shared_input;
mod summary;

pub use builder::{Apply, ApplyMode, Chunk, SharedInput};
