//! Expressions.

mod accumulator;
mod apoc;
mod elements;
mod functions;
mod is_predicate;
mod iteration;
mod mismatch;
mod operators;
mod sharing;
mod subquery;
mod typing;
mod unknown_function;

pub(super) use elements::ElementKind;
pub(super) use functions::{Aggregation, function_names};
pub(super) use sharing::Shared;
pub(super) use typing::{Widened, item_type};
