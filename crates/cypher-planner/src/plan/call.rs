//! A call of a procedure that reads the graph: an algorithm, or one of the host's.

use std::sync::Arc;

use datafusion_cypher_algorithms::{Algorithm, Orientation, Procedure};

use super::{Expr, Route, Step, Var};
use crate::StreamingProcedure;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct GraphCall {
    pub callee: Callee,
    pub graph: GraphChoice,
    pub arguments: Vec<(String, Expr)>,
    /// A list of the only nodes that the graph has for each row.
    pub among: Option<Expr>,
    pub outputs: Vec<(String, Var)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    Algorithm(Algorithm),
    Host(Arc<StreamingProcedure>),
}

/// The part of the graph that a procedure is given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct GraphChoice {
    /// Node tables, each with the labels of which a row must have one. With none, all its rows are chosen.
    pub nodes: Vec<(u32, Vec<String>)>,
    /// All forward, and with both ends in those tables.
    pub routes: Vec<Route>,
    pub orientation: Orientation,
    /// A numeric property of all these relationships.
    pub weight: Option<String>,
}

impl GraphChoice {
    pub fn node_tables(&self) -> Vec<u32> {
        self.nodes.iter().map(|(table, _)| *table).collect()
    }
}

impl Callee {
    pub fn name(&self) -> &str {
        match self {
            Self::Algorithm(algorithm) => algorithm.name(),
            Self::Host(procedure) => &procedure.name,
        }
    }

    /// Whether the order of its rows means something, as that of a list's items does.
    pub fn gives_order(&self) -> bool {
        matches!(self, Self::Host(_) | Self::Algorithm(Algorithm::CheapestPaths))
    }
}

impl Step {
    pub fn is_ordered_call(&self) -> bool {
        matches!(self, Self::Call(call) if call.callee.gives_order())
    }
}
