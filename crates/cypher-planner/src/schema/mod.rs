//! A graph as a view over tables: how users declare it, and what is known of it once it is checked.

mod columns;
mod counts;
mod definition;
mod describe;
mod expressions;
mod indexes;
mod model;
mod names;
mod resolve;
mod search;

pub use definition::{NodeTable, RelationshipTable};
pub use describe::{GraphDescription, NodeDescription, RelationshipDescription, SearchIndexDescription};
pub(crate) use expressions::embedding_type;
pub use indexes::{Corpus, DeclaredIndex, TextIndexer};
pub(crate) use indexes::{Origin, SearchMethod, Searchable};
pub use model::GraphSchema;
pub(crate) use model::{EdgeSet, Endpoint, NodeSchema, RelationshipSchema, TableColumn, TableSchema};
pub use search::{Search, SearchIndex, SearchKind};
