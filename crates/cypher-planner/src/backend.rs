//! The three backends that a plan can be made for, and what the binder and the optimizer ask of them.
//!
//! What lowering asks of a backend is its `AccessMethod`, in [`lower`](crate::lower).

use std::sync::Arc;

use datafusion_cypher_udfs::IdKind;

use crate::FastPath;
use crate::index::GraphIndex;

#[derive(Clone)]
pub(crate) enum Backend {
    /// Hops follow a CSR index, and properties are fetched by row number.
    Indexed(Arc<GraphIndex>),
    /// Hops are scans and hash joins.
    Joins,
    /// As `Joins`, in a plan that can be sent to other machines.
    Workers,
}

impl Backend {
    pub fn index(&self) -> Option<&GraphIndex> {
        match self {
            Self::Indexed(index) => Some(index),
            Self::Joins | Self::Workers => None,
        }
    }

    /// What identifies a node or a relationship.
    pub fn ids(&self) -> IdKind {
        match self {
            Self::Indexed(_) => IdKind::Row,
            Self::Joins | Self::Workers => IdKind::Key,
        }
    }

    /// The fast paths that its operators can serve.
    pub fn fast_paths(&self) -> Vec<FastPath> {
        let serves = |fast_path: &FastPath| match self {
            Self::Indexed(_) => true,
            Self::Joins | Self::Workers => !fast_path.needs_index(),
        };
        FastPath::ALL.iter().copied().filter(serves).collect()
    }

    /// Whether a lenient copy of a condition is worth running early. It cannot be sent to a worker, so it would keep
    /// the joins above it on the coordinator.
    pub fn runs_lenient_filters(&self) -> bool {
        !matches!(self, Self::Workers)
    }

    /// Whether a breadth-first search finds the distinct ends of a short hop range sooner than fixed hops do. Without
    /// an index it must build an adjacency first.
    pub fn searches_cheaply(&self) -> bool {
        matches!(self, Self::Indexed(_))
    }
}
