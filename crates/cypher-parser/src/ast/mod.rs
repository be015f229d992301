//! The syntax tree. Its root is [`Statement`].
//!
//! Trees compare and hash by structure: spans, spacing and redundant parentheses do not count.
//! Every node prints as Cypher through `Display`.
//!
//! The enums are exhaustive on purpose: code that gives the tree a meaning should stop compiling
//! when the grammar grows.

mod clause;
mod expr;
mod pattern;
#[doc(hidden)]
pub mod pattern_calls;
mod spanned;

pub use clause::*;
pub use expr::*;
pub use pattern::*;
pub use spanned::*;
