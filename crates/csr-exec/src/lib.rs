#![doc = include_str!("../README.md")]

mod apply;
mod expand;
mod fetch;
mod id;
mod operator;
mod paths;
mod planner;
mod rows;
mod scan;
mod seek;
mod stage;
mod store;

pub use apply::{Apply, ApplyMode, Chunk, SharedInput};
pub use expand::{Expand, ExpandOutput, Leg, Unmatched};
pub use fetch::{Fetch, FetchSource};
pub use id::element_id;
pub use paths::{PathGraph, PathSearch, Paths};
pub use planner::{CsrPlanner, is_stateless};
pub use rows::{AsyncColumn, DistinctIds, RowNumber, Spread, TopCut, Unwind};
pub use scan::Scan;
pub use seek::{Probe, Seek};
pub use store::{
    Adjacency, ColumnSource, Dangling, DanglingEnds, Direction, Hop, NodeIndex, Part, ProviderSource, StoredColumn,
    StoredTable, ranges_within,
};
