//! The graph plan: typed steps over numbered variables, with no names left to resolve.

mod automaton;
mod call;
mod display;
mod expr;
mod failure;
mod pattern;
mod step;
mod traversal;
mod visit;

pub(crate) use automaton::*;
pub(crate) use call::*;
pub(crate) use expr::*;
pub(crate) use pattern::*;
pub(crate) use step::*;
pub(crate) use traversal::*;
pub(crate) use visit::*;

/// A sort under a larger `SKIP` and `LIMIT` sorts all rows, which can spill, instead of keeping the best in memory.
pub(crate) const MOST_TOP_ROWS: u64 = 100_000;
