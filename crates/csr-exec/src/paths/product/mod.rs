//! The search for any path pattern: a walk in the product of the graph and the pattern's automaton.
//!
//! A vertex of the product is a node with a state. [`distances`] searches it breadth-first, where relationships may
//! repeat, and so gives lower bounds. [`walk`] lists the actual paths depth-first, pruned by those bounds, and
//! [`search`] raises its limit on the length until it has the paths that are wanted.

mod automaton;
mod builder;
mod chains;
mod distances;
mod graph;
mod operator;
mod output;
mod search;
mod walk;

pub use builder::{PathPattern, PatternMove};
pub(super) use operator::plan;

/// The most moves that are tried between two checks of the memory and the deadline.
const STRIDE: usize = 512;
