//! The syntax tree. Its root is [`Statement`].
//!
//! Trees compare and hash by structure: spans, spacing and redundant parentheses do not count.
//! Every node prints as Cypher through `Display`.
//!
//! The types are exhaustive and stay as they are. Later syntax, such as `NEXT` or a type predicate, is encoded
//! as calls of reserved names, and prints as it was written.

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
