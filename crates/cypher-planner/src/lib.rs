#![doc = include_str!("../README.md")]

mod backend;
mod bind;
mod constant;
mod index;
mod lower;
mod optimize;
mod plan;
mod planned;
mod planner;
mod schema;
mod suggest;
mod wire;

use std::collections::BTreeMap;

pub use datafusion_cypher_parser::ast::Mode;
use datafusion_cypher_udfs::{CypherError, Value};
pub use optimize::FastPath;
pub use planned::PlannedQuery;
pub use planner::Planner;
pub use schema::{
    GraphDescription, GraphSchema, NodeDescription, NodeTable, RelationshipDescription, RelationshipTable, Search,
    SearchIndex, SearchIndexDescription, SearchKind,
};
pub use suggest::nearest;
pub use wire::SentFunction;

/// The values of a query's `$parameters`, by name.
pub type Parameters = BTreeMap<String, Value>;

type Result<T, E = CypherError> = std::result::Result<T, E>;
