use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_exec::operator::Keep;

use super::PathPattern;
use crate::Hop;

/// Searches, for each input row, the paths that start at one of its nodes.
///
/// The output has the input's columns, then those of these that were asked for: target, nodes, relationships, length.
#[derive(Debug, Clone)]
pub struct Paths {
    pub(super) graph: PathGraph,
    pub(super) request: Request,
    pub(super) keep: Keep,
}

/// The relationships that [`Paths`] may walk.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum PathGraph {
    /// Any of these hops at every step.
    Hops(Vec<Hop>),
    /// A plan of three UInt64 or Binary id columns: from, to and relationship. It has one row for each direction in
    /// which a relationship may be walked. A Binary id starts with its table's number, in four big-endian bytes.
    ///
    /// It runs once, for all partitions. Like a join's build side, it is kept until the plan's state is reset.
    Edges(Arc<LogicalPlan>),
    /// At each step, those that the pattern allows there. The hop range bounds the whole path.
    Pattern(PathPattern),
}

/// Which trails [`Paths`] gives. A trail is a path that has no relationship twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PathSearch {
    /// Every trail.
    Trails,
    /// Every trail, the shorter ones of each input row first.
    TrailsByLength,
    /// Each distinct end of a trail, once. It has no nodes, relationships or length.
    Ends,
    /// For each end, one of the shortest trails within the hop range.
    Shortest,
    /// For each end, all the shortest trails within the hop range.
    AllShortest,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub from: String,
    pub search: PathSearch,
    pub min: usize,
    pub max: Option<usize>,
    pub new_target: Option<String>,
    pub bound_target: Option<String>,
    pub end_tables: Option<Vec<u32>>,
    pub nodes: Option<String>,
    pub relationships: Option<String>,
    pub length: Option<String>,
    pub reversed: bool,
    /// One row stands for all trails from a start, and its `length` is their number.
    pub counts: bool,
    pub order: Option<StepOrder>,
}

/// How the edges' keys must change from one step to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct StepOrder {
    pub rises: bool,
    pub strictly: bool,
}

impl Paths {
    /// Paths of one hop or more from the id column `from`, to any node.
    pub fn new(from: impl Into<String>, graph: PathGraph, search: PathSearch) -> Self {
        let request = Request {
            from: from.into(),
            search,
            min: 1,
            max: None,
            new_target: None,
            bound_target: None,
            end_tables: None,
            nodes: None,
            relationships: None,
            length: None,
            reversed: false,
            counts: false,
            order: None,
        };
        Self { graph, request, keep: Keep::default() }
    }

    /// Sets the least and the most hops.
    pub fn range(mut self, min: usize, max: Option<usize>) -> Self {
        (self.request.min, self.request.max) = (min, max);
        self
    }

    /// Adds the last node as a new column.
    pub fn to_new(mut self, name: impl Into<String>) -> Self {
        self.request.new_target = Some(name.into());
        self
    }

    /// Gives only the paths that end at the node in this input column.
    pub fn to_bound(mut self, column: impl Into<String>) -> Self {
        self.request.bound_target = Some(column.into());
        self
    }

    /// Gives only the paths that end in one of these node tables.
    pub fn end_tables(mut self, tables: impl IntoIterator<Item = u32>) -> Self {
        self.request.end_tables = Some(tables.into_iter().collect());
        self
    }

    /// Adds the list of the path's nodes, both ends included.
    pub fn nodes(mut self, name: impl Into<String>) -> Self {
        self.request.nodes = Some(name.into());
        self
    }

    /// Adds the list of the path's relationships.
    pub fn relationships(mut self, name: impl Into<String>) -> Self {
        self.request.relationships = Some(name.into());
        self
    }

    /// Adds the number of hops, as Int64.
    pub fn length(mut self, name: impl Into<String>) -> Self {
        self.request.length = Some(name.into());
        self
    }

    /// Gives each input row that has trails once, with their number as an Int64 column, and nothing else of them. It needs
    /// [`PathSearch::Trails`] over [`PathGraph::Hops`], to any node.
    pub fn count(mut self, name: impl Into<String>) -> Self {
        (self.request.length, self.request.counts) = (Some(name.into()), true);
        self
    }

    /// Leaves out the trails in which a relationship's key does not rise, or fall, from that of the one before. The key is
    /// a fourth column of [`PathGraph::Edges`], of integers or dates. A null is in order with any key.
    pub fn in_order(mut self, rises: bool, strictly: bool) -> Self {
        self.request.order = Some(StepOrder { rises, strictly });
        self
    }

    /// Whether both lists run from the target back to the start.
    pub fn reversed(mut self, reversed: bool) -> Self {
        self.request.reversed = reversed;
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }
}
