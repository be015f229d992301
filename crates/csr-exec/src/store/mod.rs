//! Columns, key indexes and adjacency lists. On first use each is mapped from a stored index, or else built and
//! reserved from a memory pool, from which it is evicted when room is needed.

mod adjacency;
mod cached;
mod column;
mod column_data;
mod counting_sort;
mod csr;
mod endpoints;
mod hop;
mod identity_array;
mod key_layout;
mod key_map;
mod keys;
mod lazy;
mod merge;
mod node_index;
mod parts;
mod reader;
mod slices;
mod source;
mod storage;
mod stored;
mod table;

use std::fmt;

pub use adjacency::Adjacency;
pub(crate) use cached::{Cached, Pin};
pub(crate) use column::Access;
pub use column::StoredColumn;
pub(crate) use column_data::ColumnData;
pub(crate) use csr::Csr;
pub use endpoints::{Dangling, DanglingEnds};
pub use hop::{Direction, Hop};
pub(crate) use hop::{HopIndex, Hops, Link};
pub(crate) use key_map::{KeyMap, ValueIndex};
pub(crate) use keys::{Key, Keys, check_comparable};
pub use node_index::NodeIndex;
pub use parts::Part;
pub use slices::{ColumnValues, NeighbourLists};
pub use source::{ColumnSource, ProviderSource, ranges_within};
pub use storage::Storage;
pub use stored::{IndexDir, IndexWriter, PieceOutcome};
pub use table::StoredTable;

/// Writes `a|b|c` for EXPLAIN, and only counts the rest of a long list.
pub(crate) fn write_some(
    f: &mut fmt::Formatter<'_>,
    items: impl ExactSizeIterator<Item = impl fmt::Display>,
) -> fmt::Result {
    const SHOWN: usize = 8;
    let hidden = items.len().saturating_sub(SHOWN);
    for (position, item) in items.take(SHOWN).enumerate() {
        write!(f, "{}{item}", if position == 0 { "" } else { "|" })?;
    }
    if hidden > 0 { write!(f, "|{hidden} more") } else { Ok(()) }
}
