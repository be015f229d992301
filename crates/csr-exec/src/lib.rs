#![doc = include_str!("../README.md")]

mod distinct_ids;
mod expand;
mod fetch;
mod id;
mod paths;
mod pinning;
mod scan;
mod seek;
mod store;

pub use datafusion_cypher_exec::{
    Apply, ApplyMode, AsyncColumn, Chunk, OperatorPlanner as CsrPlanner, RowNumber, SharedInput, Spread, TopCut,
    Unwind, is_stateless,
};
pub use distinct_ids::DistinctIds;
pub use expand::{Expand, ExpandOutput, Leg, Unmatched};
pub use fetch::{Fetch, FetchSource};
pub use id::element_id;
pub use paths::{PathGraph, PathPattern, PathSearch, Paths, PatternMove};
pub use scan::Scan;
pub use seek::{Probe, Seek};
pub use store::{
    Adjacency, ColumnSource, Dangling, DanglingEnds, Direction, Hop, IndexDir, IndexWriter, NodeIndex, Part,
    PieceOutcome, ProviderSource, Storage, StoredColumn, StoredTable, ranges_within,
};
#[doc(hidden)]
pub use store::{ColumnValues, NeighbourLists};
