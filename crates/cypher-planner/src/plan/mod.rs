//! The graph plan: typed steps over numbered variables, with no names left to resolve.

mod display;
mod expr;
mod pattern;
mod step;
mod traversal;
mod visit;

pub(crate) use expr::*;
pub(crate) use pattern::*;
pub(crate) use step::*;
pub(crate) use traversal::*;
pub(crate) use visit::*;
