#![doc = include_str!("../README.md")]

mod backend;
mod bind;
mod constant;
mod index;
mod lower;
mod optimize;
mod physical;
mod plan;
mod planned;
mod planner;
mod result_columns;
mod schema;
mod session;
mod shape;
mod suggest;
mod wire;

use std::collections::BTreeMap;

pub use datafusion_cypher_parser::ast::Mode;
use datafusion_cypher_udfs::{CypherError, Value};
pub use optimize::FastPath;
pub use physical::PhysicalQuery;
pub use planned::PlannedQuery;
pub use planner::{Planner, QueryDescription};
pub use result_columns::ResultColumns;
#[doc(hidden)]
pub use schema::{Corpus, DeclaredIndex, TextIndexer};
pub use schema::{
    GraphDescription, GraphSchema, NodeDescription, NodeTable, RelationshipDescription, RelationshipTable, Search,
    SearchIndex, SearchIndexDescription, SearchKind,
};
pub use session::{SessionUse, configure_session};
#[doc(hidden)]
pub use shape::{Lifting, QueryShape, parameter_names, row_count_parameters};
pub use suggest::nearest;
pub use wire::SentFunction;

/// The values of a query's `$parameters`, by name.
pub type Parameters = BTreeMap<String, Value>;

type Result<T, E = CypherError> = std::result::Result<T, E>;
