//! Patterns, narrowed to the tables they can match.

use super::{Expr, Var};

/// The pattern of one `MATCH`. No two of its hops use the same relationship.
///
/// Properties, and labels that a table's rows do not all have, are filters that follow it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Pattern {
    /// Each node once. It is either new, or already bound and of type `Node`.
    pub nodes: Vec<PatternNode>,
    pub hops: Vec<PatternHop>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct PatternNode {
    pub var: Var,
    /// Sorted. Empty where nothing can match.
    pub tables: Vec<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct PatternHop {
    /// Always a new variable: a relationship, or for a range the list of them from `left` to `right`.
    pub var: Var,
    pub left: Var,
    pub right: Var,
    /// The ways from `left` to `right`. An undirected hop lists both directions of an edge set.
    pub routes: Vec<Route>,
    pub range: Option<HopRange>,
}

/// An edge set, walked in one direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Route {
    pub edge_set: u32,
    /// From source to target.
    pub forward: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct HopRange {
    pub min: u64,
    pub max: Option<u64>,
    pub search: Search,
    /// The list of nodes passed, from `left` to `right`, with both.
    pub nodes: Var,
    /// The number of relationships.
    pub length: Var,
    pub each_step: Option<StepFilter>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Search {
    /// Every path that uses no relationship twice.
    Trails,
    /// The same, shorter ones first, so that a limit ends the search.
    TrailsByLength,
    /// Each end of a trail once.
    Ends,
    Shortest,
    AllShortest,
}

/// What every relationship of a range must satisfy.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct StepFilter {
    pub left: Var,
    pub relationship: Var,
    pub right: Var,
    /// Reads these three, and variables bound outside the range.
    pub predicate: Expr,
}
