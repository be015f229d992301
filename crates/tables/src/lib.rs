#![doc = include_str!("../README.md")]

mod arrow_ipc;
mod assemble;
mod bucket;
mod computed;
mod csv;
mod data;
mod definition;
mod error;
mod files;
mod fulltext;
mod hive;
mod json;
mod key_types;
#[cfg(any(feature = "delta", feature = "iceberg"))]
mod lakes;
#[cfg(feature = "lance")]
mod lance;
mod listing;
mod manifest;
mod mapping;
mod memory;
mod merge;
mod named_index;
mod open;
mod options;
mod parquet;
mod place;
mod sources;
mod storage;
mod text;

pub use data::TableData;
pub use definition::{Endpoint, NamedTable, NodeTable, RelationshipTable};
pub use error::{Fault, TableError};
#[doc(hidden)]
pub use fulltext::{TextIndex, TextQuery};
pub use manifest::Manifest;
pub use named_index::NamedIndex;
pub use open::{OpenNodes, OpenRelationships, OpenTables, Opener};
pub use options::{Format, TextOptions};
pub use sources::OpenTable;
pub use storage::StorageOptions;

/// Looks into files and folders as the readers do, for `dfcypher init`.
#[doc(hidden)]
pub mod preview {
    pub use crate::csv::Sample;
    pub use crate::json::Document;
    pub use crate::listing::versioned_format;
}
