#![doc = include_str!("../README.md")]

mod cache;
#[cfg(feature = "cloud")]
mod cloud;
mod columns;
mod filters;
mod open;
mod rows;
mod scan;
mod search;
mod table;

pub use lance;
pub use open::LanceOptions;
pub use search::{Hits, IndexKind, LanceIndex, Metric, Search};
pub use table::LanceTable;
