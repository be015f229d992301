//! The neighbour lists of one relationship table in one direction.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::ScalarBuffer;
use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::identity_array::{IdentityArray, SharedIdentity};
use super::lazy::{Lazy, compute};
use crate::id::{NO_ROW, element_id, row_of, table_of};

/// Compressed sparse rows. Each node's list is sorted by neighbour, then by relationship.
pub(crate) struct Csr {
    /// Empty if no node has two neighbours. A node's row is then its position, where `NO_ROW` is no neighbour.
    pub(super) offsets: ScalarBuffer<u32>,
    pub(super) neighbours: ScalarBuffer<u32>,
    pub(super) relationships: ScalarBuffer<u32>,
    /// The id of row 0 of the neighbours' table.
    neighbour_base: u64,
    /// The id of row 0 of the relationship table.
    relationship_base: u64,
    pub(super) has_parallels: bool,
    positions_by_relationship: Lazy<(Vec<u32>, MemoryReservation)>,
    reservation: MemoryReservation,
    identity_array: Option<Arc<IdentityArray>>,
}

/// The lists of a [`Csr`], while they are built or as they are mapped.
pub(super) struct CsrArrays<Words = Vec<u32>> {
    pub offsets: Words,
    pub neighbours: Words,
    pub relationships: Words,
    pub has_parallels: bool,
}

/// One entry of a list, as rows.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub node: u32,
    pub neighbour: u32,
    pub relationship: u32,
}

impl Edge {
    #[inline]
    pub fn reversed(self) -> Self {
        Self { node: self.neighbour, neighbour: self.node, ..self }
    }
}

/// A list up to this long is searched from its start.
const SHORT_LIST: usize = 8;
/// Shorter lists would save little by sharing, and could keep a long array from being freed.
const MIN_SHARED_ENTRIES: usize = 1 << 14;

impl Csr {
    pub(super) fn new(
        arrays: CsrArrays<impl Into<ScalarBuffer<u32>>>,
        (neighbour_table, relationship_table): (u32, u32),
        reservation: MemoryReservation,
    ) -> Self {
        Self {
            offsets: arrays.offsets.into(),
            neighbours: arrays.neighbours.into(),
            relationships: arrays.relationships.into(),
            neighbour_base: element_id(neighbour_table, 0),
            relationship_base: element_id(relationship_table, 0),
            has_parallels: arrays.has_parallels,
            positions_by_relationship: Lazy::default(),
            reservation,
            identity_array: None,
        }
    }

    /// Keeps equal arrays once. A table that is sorted by one end lists its relationships as 0, 1, 2, ... from that end.
    /// A foreign key has one relationship for each row of a node table, so from the other end they equal the neighbours.
    pub(super) fn deduplicated(mut self, shared: &SharedIdentity) -> Self {
        if self.relationships.len() < MIN_SHARED_ENTRIES {
            return self;
        }
        let are_equal = self.neighbours == self.relationships;
        self.identity_array = shared.share(&mut self.relationships, &self.reservation);
        if are_equal {
            self.reservation.shrink(self.neighbours.inner().len());
            self.neighbours = self.relationships.clone();
        }
        self
    }

    /// Where a node's list is in [`neighbours`](Self::neighbours) and [`relationships`](Self::relationships).
    #[inline]
    pub fn positions(&self, row: u32) -> Range<usize> {
        let row = row as usize;
        if self.offsets.is_empty() {
            return match self.neighbours.get(row) {
                Some(&neighbour) => row..row + usize::from(neighbour != NO_ROW),
                None => 0..0,
            };
        }
        match self.offsets.get(row..row.saturating_add(2)) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    /// Gives `visit` each node's slot, and the start and length of its list. Only nodes of `table` have one.
    #[inline]
    pub fn find_lists<S>(
        &self,
        table: u32,
        nodes: &[u64],
        slots: impl IntoIterator<Item = S>,
        mut visit: impl FnMut(S, u32, u32),
    ) {
        let (first, count) = (element_id(table, 0), self.node_count() as u64);
        let rows = nodes.iter().zip(slots).map(|(node, slot)| {
            let row = node.wrapping_sub(first);
            (slot, select_unpredictable(row < count, row, 0) as usize, u32::from(row < count))
        });
        let (offsets, neighbours) = (&*self.offsets, &*self.neighbours);
        if count == 0 {
            rows.for_each(|(slot, ..)| visit(slot, 0, 0));
        } else if offsets.is_empty() {
            rows.for_each(|(slot, row, inside)| visit(slot, row as u32, inside & u32::from(neighbours[row] != NO_ROW)));
        } else {
            rows.for_each(|(slot, row, inside)| visit(slot, offsets[row], inside * (offsets[row + 1] - offsets[row])));
        }
    }

    /// The rows of a node's neighbours.
    #[inline]
    pub fn list(&self, row: u32) -> &[u32] {
        &self.neighbours[self.positions(row)]
    }

    /// The positions of the relationships from a node to a neighbour.
    #[inline]
    pub fn between(&self, row: u32, neighbour: u32) -> Range<usize> {
        let positions = self.positions(row);
        let list = &self.neighbours[positions.clone()];
        let before = list.partition_point(|&other| other < neighbour);
        let rest = &list[before..];
        let count = match rest.first() {
            Some(&first) if first == neighbour && self.has_parallels => {
                rest.partition_point(|&other| other == neighbour)
            }
            first => usize::from(first == Some(&neighbour)),
        };
        positions.start + before..positions.start + before + count
    }

    #[inline]
    pub fn neighbours(&self) -> &[u32] {
        &self.neighbours
    }

    #[inline]
    pub fn relationships(&self) -> &[u32] {
        &self.relationships
    }

    /// Each node's only neighbour or `NO_ROW`, if no node has two.
    #[inline]
    pub fn single_neighbours(&self) -> Option<&[u32]> {
        self.offsets.is_empty().then_some(&*self.neighbours)
    }

    #[inline]
    pub fn neighbour_id(&self, position: usize) -> u64 {
        self.neighbour_base | u64::from(self.neighbours[position])
    }

    #[inline]
    pub fn relationship_id(&self, position: usize) -> u64 {
        self.relationship_base | u64::from(self.relationships[position])
    }

    #[inline]
    pub fn neighbour_table(&self) -> u32 {
        table_of(self.neighbour_base)
    }

    #[inline]
    pub fn relationship_table(&self) -> u32 {
        table_of(self.relationship_base)
    }

    /// Appends the ids of the relationships at some positions.
    #[inline]
    pub fn extend_relationship_ids(&self, positions: Range<usize>, ids: &mut Vec<u64>) {
        ids.extend(self.relationships[positions].iter().map(|&row| self.relationship_base | u64::from(row)));
    }

    /// The number of rows in the table of the nodes that own the lists.
    pub fn node_count(&self) -> usize {
        self.offsets.len().checked_sub(1).unwrap_or(self.neighbours.len())
    }

    /// Whether some list holds a neighbour twice.
    #[inline]
    pub fn has_parallels(&self) -> bool {
        self.has_parallels
    }

    /// Where a relationship is in a node's list, if it is.
    #[inline]
    pub fn position_of(&self, row: u32, relationship: u64) -> Option<usize> {
        if table_of(relationship) != self.relationship_table() {
            return None;
        }
        let mut positions = self.positions(row);
        match self.positions_by_relationship.get() {
            Some((index, _)) if positions.len() > SHORT_LIST => {
                index.get(row_of(relationship) as usize).map(|&at| at as usize).filter(|at| positions.contains(at))
            }
            _ => positions.find(|&at| self.relationships[at] == row_of(relationship)),
        }
    }

    /// Whether [`position_of`](Self::position_of) takes constant time.
    pub fn finds_relationships_quickly(&self) -> bool {
        self.offsets.is_empty() || self.positions_by_relationship.get().is_some()
    }

    /// Makes [`position_of`](Self::position_of) take constant time.
    pub async fn index_relationships(self: Arc<Self>) -> Result<()> {
        let lists = Arc::clone(&self);
        let build = compute(move || {
            let rows = lists.relationships.iter().max().map_or(0, |&last| last as usize + 1);
            let reservation = lists.reservation.new_empty();
            reservation.try_grow(rows * size_of::<u32>())?;
            let mut index = vec![NO_ROW; rows];
            for (position, &relationship) in lists.relationships.iter().enumerate() {
                index[relationship as usize] = position as u32;
            }
            Ok((index, reservation))
        });
        self.positions_by_relationship.load(build).await.map(drop)
    }

    /// All entries, in the order of the lists.
    pub(super) fn edges(&self) -> impl Iterator<Item = Edge> {
        (0..self.node_count() as u32).flat_map(move |node| {
            self.positions(node).map(move |at| Edge {
                node,
                neighbour: self.neighbours[at],
                relationship: self.relationships[at],
            })
        })
    }
}
