//! Expressions.

mod apoc;
mod elements;
mod functions;
mod iteration;
mod operators;
mod sharing;
mod subquery;
mod typing;

pub(super) use elements::ElementKind;
pub(super) use functions::{Aggregation, function_names};
pub(super) use sharing::Shared;
pub(super) use typing::{Widened, item_type};
