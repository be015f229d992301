//! Stored data as plain slices, for algorithms that read all of it. It is plumbing, and not a stable interface.

use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion::common::Result;

use super::adjacency::BothDirections;
use super::{Adjacency, ColumnData, Csr, NodeIndex, StoredColumn};

/// The sorted neighbour lists of an adjacency in one direction. They stay in memory while this is held.
#[derive(Clone)]
pub struct NeighbourLists {
    lists: Arc<Csr>,
    _pinned: Arc<BothDirections>,
}

impl NeighbourLists {
    /// Where each node's list starts, and the last one's end. It is empty if no node has two neighbours: a node's row is
    /// then its position, at which `u32::MAX` is no neighbour.
    pub fn offsets(&self) -> &[u32] {
        &self.lists.offsets
    }

    /// The row of the neighbour at each position.
    pub fn neighbours(&self) -> &[u32] {
        self.lists.neighbours()
    }

    /// The row of the relationship at each position.
    pub fn relationships(&self) -> &[u32] {
        self.lists.relationships()
    }

    /// The number of the neighbours' table.
    pub fn neighbour_table(&self) -> u32 {
        self.lists.neighbour_table()
    }

    /// The number of the relationships' table.
    pub fn relationship_table(&self) -> u32 {
        self.lists.relationship_table()
    }
}

/// The values of a column. They stay in memory while this is held.
pub struct ColumnValues(Arc<ColumnData>);

impl ColumnValues {
    /// All rows, in order. Numbers and booleans are in one chunk.
    pub fn chunks(&self) -> &[ArrayRef] {
        self.0.chunks()
    }
}

impl Adjacency {
    /// The forward and the backward lists.
    #[doc(hidden)]
    pub async fn neighbour_lists(&self, skip_loops: bool) -> Result<[NeighbourLists; 2]> {
        let both = Arc::new(self.lists(skip_loops).await?);
        Ok(both.lists.clone().map(|lists| NeighbourLists { lists, _pinned: Arc::clone(&both) }))
    }
}

impl NodeIndex {
    /// The number of nodes.
    #[doc(hidden)]
    pub async fn node_count(&self) -> Result<usize> {
        self.count().await
    }
}

impl StoredColumn {
    /// Loads the column.
    #[doc(hidden)]
    pub async fn all_values(&self) -> Result<ColumnValues> {
        self.values().await.map(ColumnValues)
    }
}
