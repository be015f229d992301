//! The graph that a procedure is given.

mod build;
mod ids;
mod scanned;
mod stored;
mod weights;

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, UInt32Array};
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use crate::Orientation;
use crate::budget::{Budget, Held};
use crate::kernels::{Graph, Lane, Lists};
pub(crate) use ids::path_fields;
use ids::{NodeIds, RelationshipIds};
pub(crate) use scanned::Scanned;
pub(crate) use stored::Stored;
use weights::Weights;

/// The nodes and relationships that a call has chosen. Nodes are numbered from 0, in the order of their ids.
///
/// Clones share the graph, whose memory stays reserved until the last is dropped.
#[derive(Clone)]
pub struct Subgraph(Arc<Parts>);

struct Parts {
    graph: Arc<Graph>,
    nodes: NodeIds,
    /// The lists from source to target, one for each table.
    forward: Vec<Lane>,
    common: Arc<Common>,
    has_valid_weights: OnceLock<()>,
    _memory: Held,
}

/// What a graph shares with the subgraphs that are cut from it.
struct Common {
    tables: Vec<Table>,
    orientation: Orientation,
    /// What messages call the weights.
    weight: String,
    budget: Budget,
}

/// A table of relationships, by row.
struct Table {
    name: String,
    ids: RelationshipIds,
    weights: Option<Weights>,
}

impl Subgraph {
    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.0.graph.nodes
    }

    /// The other end and the weight of each relationship that leads from `node`, in the call's direction. Without
    /// weights, each is 1. A number that is no node has none.
    pub fn neighbours(&self, node: u32) -> impl Iterator<Item = (u32, f64)> {
        let lanes = if (node as usize) < self.node_count() { self.0.graph.out.lanes(node) } else { &[] };
        lanes
            .iter()
            .flat_map(move |lane| lane.positions(node).map(|at| (lane.base + lane.neighbours[at], lane.weight(at))))
    }

    /// The number of the node with each of these ids, or null if it is not in this graph.
    pub fn numbers(&self, ids: &dyn Array) -> Result<UInt32Array> {
        self.0.nodes.numbers(ids)
    }

    /// Fails once the query has timed out or was stopped. Long loops should call it every millisecond or so.
    pub fn check(&self) -> Result<()> {
        self.budget().check()
    }

    /// Counts `bytes` towards the query's memory limit, until the reservation is dropped.
    pub fn reserve(&self, bytes: usize) -> Result<MemoryReservation> {
        self.budget().reserve(bytes)
    }

    /// Adds a warning to the query's result.
    pub fn warn(&self, message: impl Into<String>) {
        self.budget().warn(message.into());
    }

    /// `lanes` has the forward and the backward lists of each table. If the graph is undirected, the latter have no loops.
    fn new(nodes: NodeIds, lanes: Vec<[Lane; 2]>, common: Arc<Common>, memory: Held) -> Self {
        let count = nodes.len();
        let (forward, backward): (Vec<_>, Vec<_>) = lanes.into_iter().map(|[out, back]| (out, back)).unzip();
        let lists = |lanes: &[Lane]| Lists::new(count, lanes);
        let (out, into) = match common.orientation {
            Orientation::Out => (lists(&forward), lists(&backward)),
            Orientation::In => (lists(&backward), lists(&forward)),
            Orientation::Both => {
                let both = lists(&[forward.clone(), backward].concat());
                (both.clone(), both)
            }
        };
        let graph = Graph { nodes: count, out, into, is_undirected: common.orientation == Orientation::Both };
        let (graph, has_valid_weights) = (Arc::new(graph), OnceLock::new());
        Self(Arc::new(Parts { graph, nodes, forward, common, has_valid_weights, _memory: memory }))
    }

    pub(crate) fn graph(&self) -> &Arc<Graph> {
        &self.0.graph
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.0.common.budget
    }
}

impl fmt::Debug for Subgraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subgraph").field("nodes", &self.node_count()).finish_non_exhaustive()
    }
}
