//! The steps that a pattern becomes once it has an order.

use super::{Expr, HopRange, PatternNode, Route, Step, Var};

/// The nodes whose property equals `probe`, or any item of it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Seek {
    pub node: PatternNode,
    pub property: Sought,
    pub probe: Expr,
    pub any_of: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Sought {
    Property(String),
    /// A seek by this may find other nodes too.
    ElementId,
}

impl std::fmt::Display for Sought {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if let Self::Property(name) = self { name } else { "elementId()" })
    }
}

/// Pairs each row with the rows of `steps`, which start from nothing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Join {
    pub steps: Vec<Step>,
    /// Values that must be equal: one of the input, one of `steps`.
    pub keys: Vec<(Expr, Expr)>,
    pub input_is_smaller: bool,
}

/// Gives each outer row those rows of `steps` that agree with it in `keys`. They run once for each value that they read.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Lookup {
    pub steps: Vec<Step>,
    /// Nodes of the outer row that `steps` find anew.
    pub keys: Vec<Var>,
    /// The steps start from the outer row, not from nothing.
    pub correlated: bool,
}

/// Fixed hops that all end at one node.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Expansion {
    pub legs: Vec<Leg>,
    pub target: Var,
    pub target_is_bound: bool,
    pub target_differs_from: Vec<Var>,
    pub neighbours: Vec<Neighbour>,
    /// The estimated number of rows before it and after it.
    pub rows: [u64; 2],
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Leg {
    pub from: Var,
    pub routes: Vec<Route>,
    pub relationship: Var,
    pub differs_from: Vec<Var>,
}

/// A node from which the target must, or must not, be one hop away.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Neighbour {
    pub from: Var,
    pub routes: Vec<Route>,
    pub negated: bool,
}

/// A hop range, searched from one of its ends.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct PathWalk {
    pub from: Var,
    pub target: PatternNode,
    pub target_is_bound: bool,
    pub routes: Vec<Route>,
    /// Its step filter has become `edges`.
    pub range: HopRange,
    pub relationships: Var,
    /// The search starts at the pattern's right end.
    pub reversed: bool,
    pub edges: Option<Edges>,
    /// Gets the number of trails, which are then not listed.
    pub count: Option<Var>,
}

impl PathWalk {
    /// Whether steps of its own must find relationships or nodes before it can start.
    pub fn has_edges(&self) -> bool {
        self.edges.is_some() || self.range.chains().next().is_some()
    }

    /// Whether those steps read the outer row.
    pub fn is_correlated(&self) -> bool {
        self.edges.as_ref().is_some_and(|edges| edges.correlated) || self.range.chains().any(|chain| chain.correlated)
    }
}

/// The only relationships that a search may use.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Edges {
    pub steps: Vec<Step>,
    pub from: Var,
    pub relationship: Var,
    pub to: Var,
    /// The value that the range's `order` is about.
    pub order_key: Option<Var>,
    /// The steps start from the outer row of the enclosing subquery, not from nothing.
    pub correlated: bool,
}

/// Counts the rows that `steps` give instead of listing them: `product = multiplicity * count`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct FactorizedCount {
    pub steps: Vec<Step>,
    /// How many rows each row of `steps` stands for.
    pub inner_multiplicity: Option<Var>,
    pub multiplicity: Option<Var>,
    pub product: Var,
    /// A row with a count of zero counts as one, instead of being dropped.
    pub optional: bool,
}
