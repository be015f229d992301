//! `Display` for the tree: one line of Cypher that parses to an equal tree.

mod clause;
mod encoded;
mod expr;
mod pattern;
mod pieces;
