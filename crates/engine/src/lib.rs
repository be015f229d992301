#![doc = include_str!("../README.md")]

mod builder;
mod cache;
#[cfg(feature = "distributed")]
pub mod distributed;
mod execution;
mod graph;
mod host;
pub mod output;
#[doc(hidden)]
pub mod pickle;
mod query;
mod reservation;
mod result;
mod snapshot;
mod stored_index;
mod stream;
mod tables;

pub use arrow;
pub use datafusion;
#[cfg(feature = "lance")]
pub use datafusion_cypher_lance;
pub use datafusion_cypher_planner::{
    FastPath, GraphDescription, IndexProgress, IndexReport, NodeDescription, Parameters, RelationshipDescription,
    SearchIndexDescription, SearchKind, StreamingProcedure, Subgraph,
};
#[doc(hidden)]
pub use datafusion_cypher_tables::preview;
pub use datafusion_cypher_tables::{
    Endpoint, Format, NamedIndex, NamedTable, NodeTable, RelationshipTable, TableData, TextOptions,
};
pub use datafusion_cypher_udfs::register_all as register_functions;
pub use datafusion_cypher_udfs::{
    CypherError, ErrorKind, Node, Path, Point, Procedure, Relationship, Type, Value, temporal,
};

pub use builder::GraphBuilder;
pub use cache::CacheStats;
pub use execution::Cancellation;
pub use graph::Graph;
pub use host::CypherContext;
pub use query::Query;
#[doc(hidden)]
pub use reservation::Reservation;
pub use result::QueryResult;
pub use stream::QueryStream;

/// A result whose error is a [`CypherError`].
pub type Result<T, E = CypherError> = std::result::Result<T, E>;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/algorithms.md")]
struct AlgorithmsManual;

#[cfg(all(doctest, feature = "distributed"))]
#[doc = include_str!("../../../docs/distributed.md")]
struct DistributedManual;
