//! The built-in algorithms, as procedures.

mod options;
mod run;

use arrow::datatypes::DataType;
use datafusion::common::Result;

use crate::{Arguments, Batches, Output, Procedure, Subgraph};
use options::Options;

/// A built-in [`Procedure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Gives `node` and `score`. The scores add up to 1.
    PageRank,
    /// Weakly connected components. Gives `node` and `component`.
    Wcc,
    /// Strongly connected components. Gives `node` and `component`.
    Scc,
    /// Gives `node`, `community`, and as `levels` the nested parts that it is in, the smallest first.
    Leiden,
    /// Gives `node`, `triangles` and the local clustering `coefficient`.
    Triangles,
    /// Gives `node` and `core`.
    KCore,
    /// Gives `node` and `score`.
    Betweenness,
    /// Gives `node`, `other` and `score`, for the nodes whose neighbours are most like each node's.
    Similarity,
    /// Gives `node` and `cost`, for each node that `source` reaches.
    Distances,
    /// Gives `path` and `cost`, from `source` to `target`, the cheapest first.
    CheapestPaths,
}

/// What an argument of an [`Algorithm`] takes. Only a node must be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Parameter {
    /// An id. For a null, or a node that is not in the graph, there are no rows.
    Node,
    /// A list of ids.
    Nodes,
    /// An integer.
    Integer,
    /// Any number.
    Float,
    /// A string.
    Text,
}

impl Algorithm {
    /// Every algorithm.
    pub const ALL: &[Self] = &[
        Self::PageRank,
        Self::Wcc,
        Self::Scc,
        Self::Leiden,
        Self::Triangles,
        Self::KCore,
        Self::Betweenness,
        Self::Similarity,
        Self::Distances,
        Self::CheapestPaths,
    ];

    /// The names and kinds of its arguments.
    pub fn parameters(self) -> &'static [(&'static str, Parameter)] {
        use Parameter::*;
        match self {
            Self::PageRank => {
                &[("damping", Float), ("tolerance", Float), ("maxIterations", Integer), ("sources", Nodes)]
            }
            Self::Wcc | Self::Scc | Self::Triangles | Self::KCore => &[],
            Self::Leiden => &[("resolution", Float), ("seed", Integer)],
            Self::Betweenness => &[("samples", Integer), ("seed", Integer)],
            Self::Similarity => &[("topK", Integer), ("metric", Text)],
            Self::Distances => &[("source", Node), ("maxCost", Float)],
            Self::CheapestPaths => &[("source", Node), ("target", Node), ("k", Integer)],
        }
    }

    /// Whether weights change its result.
    pub fn uses_weights(self) -> bool {
        !matches!(self, Self::Wcc | Self::Scc | Self::Triangles | Self::KCore)
    }
}

impl Procedure for Algorithm {
    fn name(&self) -> &str {
        match self {
            Self::PageRank => "algo.pageRank",
            Self::Wcc => "algo.wcc",
            Self::Scc => "algo.scc",
            Self::Leiden => "algo.leiden",
            Self::Triangles => "algo.triangles",
            Self::KCore => "algo.kCore",
            Self::Betweenness => "algo.betweenness",
            Self::Similarity => "algo.similarity",
            Self::Distances => "algo.distances",
            Self::CheapestPaths => "algo.cheapestPaths",
        }
    }

    fn outputs(&self) -> Vec<(&str, Output)> {
        let node = ("node", Output::Node);
        let integer = |name| (name, Output::Value(DataType::Int64));
        let float = |name| (name, Output::Value(DataType::Float64));
        match self {
            Self::PageRank | Self::Betweenness => vec![node, float("score")],
            Self::Wcc | Self::Scc => vec![node, integer("component")],
            Self::Leiden => {
                vec![node, integer("community"), ("levels", Output::Value(DataType::new_list(DataType::Int64, true)))]
            }
            Self::Triangles => vec![node, integer("triangles"), float("coefficient")],
            Self::KCore => vec![node, integer("core")],
            Self::Similarity => vec![node, ("other", Output::Node), float("score")],
            Self::Distances => vec![node, float("cost")],
            Self::CheapestPaths => vec![("path", Output::Path), float("cost")],
        }
    }

    fn call(&self, graph: &Subgraph, arguments: &Arguments) -> Result<Batches> {
        run::run(*self, graph, &Options::new(*self, arguments, graph)?)
    }

    fn ignores_direction(&self) -> bool {
        matches!(self, Self::Wcc | Self::Leiden | Self::Triangles | Self::KCore)
    }

    fn shares_cores(&self) -> bool {
        *self == Self::CheapestPaths
    }
}
