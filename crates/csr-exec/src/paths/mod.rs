//! Paths of variable length, and shortest paths.

mod builder;
mod cursor;
mod edge_graph;
mod graph;
mod hop_graph;
mod ids;
mod operator;
mod product;
mod search;

pub use builder::{PathGraph, PathSearch, Paths};
pub use product::{PathPattern, PatternMove};
