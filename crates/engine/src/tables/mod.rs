//! Turns the tables that users describe into tables that the planner can scan.

mod arrow_ipc;
mod csv;
mod data;
mod definition;
mod files;
mod json_lines;
mod key_types;
#[cfg(feature = "lance")]
mod lance;
mod memory;
mod open;
mod parquet;
mod place;
mod sources;
mod storage;
#[cfg(test)]
mod tests;

pub use data::TableData;
pub(crate) use definition::with_options;
pub use definition::{NodeTable, RelationshipTable};
pub(crate) use files::{BUFFER_BYTES, file_error, open_text};
pub(crate) use open::open;
pub(crate) use sources::{Opener, Reads};
#[cfg(feature = "distributed")]
pub(crate) use storage::StorageOptions;
