//! The inside of a range that is more than one repeated relationship.

use super::{Route, Step, Var, VarSet, live_before};

/// A path pattern that one search matches as a whole, from the range's left end to its right.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Automaton {
    pub segments: Vec<Segment>,
    /// For how many paths `Shortest` asks, and for how many lengths `AllShortest`.
    pub count: u64,
    /// `REPEATABLE ELEMENTS`
    pub repeats_relationships: bool,
    /// Gets a list: for each segment, the number of hops up to its end.
    pub boundaries: Var,
}

/// Moves that are made from `min` to `max` times.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Segment {
    pub moves: Vec<PathMove>,
    pub min: u64,
    pub max: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum PathMove {
    Hop(Vec<Route>),
    /// Stays at the node, which must be in one of these tables.
    InTables(Vec<u32>),
    Chain(Chain),
}

/// A node, a relationship or several in a row that have conditions. All their matches are found before the search.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Chain {
    /// From left to right, and one more than `relationships`.
    pub nodes: Vec<Var>,
    pub relationships: Vec<Var>,
    pub steps: Vec<Step>,
    /// The steps start from the outer row of the enclosing subquery, not from nothing. Set when they are ordered.
    pub correlated: bool,
}

impl Automaton {
    pub fn chains(&self) -> impl Iterator<Item = &Chain> {
        let moves = self.segments.iter().flat_map(|segment| &segment.moves);
        moves.filter_map(|each| if let PathMove::Chain(chain) = each { Some(chain) } else { None })
    }

    pub fn chains_mut(&mut self) -> impl Iterator<Item = &mut Chain> {
        let moves = self.segments.iter_mut().flat_map(|segment| &mut segment.moves);
        moves.filter_map(|each| if let PathMove::Chain(chain) = each { Some(chain) } else { None })
    }
}

impl Chain {
    pub fn elements(&self) -> VarSet {
        self.nodes.iter().chain(&self.relationships).copied().collect()
    }

    /// What its conditions read besides its own elements.
    pub fn reads(&self) -> VarSet {
        &live_before(&self.steps, VarSet::new()) - &self.elements()
    }
}
