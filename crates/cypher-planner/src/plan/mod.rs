//! The graph plan: typed steps over numbered variables, with no names left to resolve.

mod expr;
mod pattern;
mod step;

pub(crate) use expr::*;
pub(crate) use pattern::*;
pub(crate) use step::*;
