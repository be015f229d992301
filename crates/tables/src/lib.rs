#![doc = include_str!("../README.md")]

mod arrow_ipc;
mod csv;
mod data;
mod definition;
mod error;
mod files;
mod json;
mod key_types;
#[cfg(feature = "lance")]
mod lance;
mod manifest;
mod memory;
mod open;
mod options;
mod parquet;
mod place;
mod sources;
mod storage;
mod text;

pub use data::TableData;
pub use definition::{NodeTable, RelationshipTable};
pub use error::{Fault, TableError};
pub use manifest::Manifest;
pub use open::{OpenNodes, OpenRelationships, OpenTables, Opener};
pub use options::{Format, TextOptions};
pub use sources::OpenTable;
pub use storage::StorageOptions;

/// Looks into text files as the readers do, for `dfcypher init`.
#[doc(hidden)]
pub mod preview {
    pub use crate::csv::Sample;
    pub use crate::json::Document;
}
