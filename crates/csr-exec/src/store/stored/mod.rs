//! The stored index: a folder with one file, a *piece*, for each column, key index and adjacency.
//!
//! A piece is mapped, and used as it lies once its checksums agree. One that is missing, stale or damaged is built in
//! memory instead. docs/stored-index.md describes the format.

mod column;
mod directory;
mod external_sort;
mod format;
mod identity;
mod keys;
mod lists;
mod piece;
mod piece_writer;
mod watch;
mod writer;

pub(super) use column::MappedColumn;
pub use directory::IndexDir;
pub(super) use format::Content;
pub(super) use identity::PieceId;
pub(super) use lists::{ListsSource, mapped_lists};
pub(super) use piece::Piece;
pub use writer::{IndexWriter, PieceOutcome};
