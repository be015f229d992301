use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use crate::Hop;

/// A sequence of segments, each of which is a sequence of moves that may repeat.
///
/// A path that matches it in several ways is given once for each.
#[derive(Debug, Clone)]
pub struct PathPattern {
    pub(super) segments: Vec<Segment>,
    pub(super) count: usize,
    pub(super) repeats_relationships: bool,
    pub(super) boundaries: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Segment {
    pub moves: Vec<PatternMove>,
    pub min: usize,
    pub max: Option<usize>,
}

/// One move of a [`PathPattern`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum PatternMove {
    /// Takes any of these hops.
    Hops(Vec<Hop>),
    /// Stays at the node, which must be in one of these tables.
    InTables(Vec<u32>),
    /// Follows any row of a plan that starts at the node. A row is a chain of k relationships, as id columns: its k + 1
    /// nodes, then its relationships. With k = 0, the move only tests the node.
    ///
    /// The plan runs once, for all partitions and for all moves that share the `Arc`.
    Chains(Arc<LogicalPlan>),
}

impl Default for PathPattern {
    fn default() -> Self {
        Self { segments: Vec::new(), count: 1, repeats_relationships: false, boundaries: None }
    }
}

impl PathPattern {
    /// Appends moves that are made from `min` to `max` times. If those differ, the moves must take a relationship.
    pub fn segment(mut self, moves: Vec<PatternMove>, min: usize, max: Option<usize>) -> Self {
        self.segments.push(Segment { moves, min, max });
        self
    }

    /// Sets for how many paths to each end a search for the shortest asks, and for how many lengths a search for all
    /// the shortest. The default is 1.
    pub fn count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// Sets whether a path may have a relationship twice.
    pub fn repeats_relationships(self, repeats_relationships: bool) -> Self {
        Self { repeats_relationships, ..self }
    }

    /// Adds a last column: for each segment, the number of hops up to its end. It is counted from the target if the
    /// paths are [reversed](crate::Paths::reversed).
    pub fn boundaries(self, name: impl Into<String>) -> Self {
        Self { boundaries: Some(name.into()), ..self }
    }
}

impl PatternMove {
    /// How many relationships it takes.
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Hops(_) => 1,
            Self::InTables(_) => 0,
            Self::Chains(plan) => plan.schema().fields().len() / 2,
        }
    }
}
