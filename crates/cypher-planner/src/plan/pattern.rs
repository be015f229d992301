//! Patterns, narrowed to the tables they can match.

use datafusion_cypher_udfs::Type;

use super::{Automaton, Chain, Expr, Var};
use crate::schema::GraphSchema;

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
    /// The routes from `left` to `right`. An undirected hop lists both directions of an edge set.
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

impl Route {
    pub fn reversed(self) -> Self {
        Self { forward: !self.forward, ..self }
    }

    /// The node tables that it leads from and to.
    pub fn ends(self, schema: &GraphSchema) -> (u32, u32) {
        let table = &schema.relationships[schema.edge_sets[self.edge_set as usize].table as usize];
        let (source, target) = (table.source.node_table, table.target.node_table);
        if self.forward { (source, target) } else { (target, source) }
    }

    /// Whether another of `routes` walks its loops already, as in an undirected hop.
    pub fn repeats_loops(self, routes: &[Route]) -> bool {
        !self.forward && routes.contains(&self.reversed())
    }
}

impl PatternHop {
    /// The variables that it binds, but for its nodes.
    pub fn outputs(&self) -> impl Iterator<Item = Var> + use<> {
        std::iter::once(self.var).chain(self.range.as_ref().map(HopRange::outputs).into_iter().flatten())
    }

    pub fn routes_from(&self, end: Var) -> Vec<Route> {
        self.routes.iter().map(|route| if end == self.left { *route } else { route.reversed() }).collect()
    }

    pub fn other_end(&self, end: Var) -> Var {
        if end == self.left { self.right } else { self.left }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct HopRange {
    pub min: u64,
    pub max: Option<u64>,
    pub search: PathMode,
    /// The list of nodes passed, from `left` to `right`, with both.
    pub nodes: Var,
    /// The number of relationships.
    pub length: Var,
    pub each_step: Option<StepFilter>,
    /// The search may leave out the trails that are not in this order. It comes with `each_step`.
    pub order: Option<StepOrder>,
    /// What the path must look like, if not every one of the hop's routes may be taken at every step. It comes without
    /// `each_step`.
    pub automaton: Option<Box<Automaton>>,
}

impl HopRange {
    /// All trails of `min` to `max` hops.
    pub fn new(min: u64, max: Option<u64>, nodes: Var, length: Var) -> Self {
        Self { min, max, search: PathMode::Trails, nodes, length, each_step: None, order: None, automaton: None }
    }

    pub fn outputs(&self) -> impl Iterator<Item = Var> + use<> {
        [self.nodes, self.length].into_iter().chain(self.automaton.as_ref().map(|automaton| automaton.boundaries))
    }

    /// Whether it is all trails over the hop's routes, with no condition.
    pub fn is_plain(&self) -> bool {
        self.search == PathMode::Trails && self.each_step.is_none() && self.automaton.is_none()
    }

    pub fn chains(&self) -> impl Iterator<Item = &Chain> {
        self.automaton.iter().flat_map(|automaton| automaton.chains())
    }

    pub fn chains_mut(&mut self) -> impl Iterator<Item = &mut Chain> {
        self.automaton.iter_mut().flat_map(|automaton| automaton.chains_mut())
    }
}

/// How a property changes from each relationship of a range to the next, from `left` to `right`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct StepOrder {
    pub property: String,
    pub ty: Type,
    pub rises: bool,
    pub strictly: bool,
}

/// Which of the paths of a hop range are wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum PathMode {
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
