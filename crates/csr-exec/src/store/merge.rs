//! Adds a few relationships to neighbour lists, by copying the rest in long pieces.

use datafusion::common::Result;

use super::csr::{Csr, CsrArrays, Edge};
use super::table::Origin;
use crate::id::NO_ROW;

/// The lists of `node_count` nodes, no fewer than before. `None` if lists without offsets would now need them.
pub(super) fn with_edges(old: &Csr, mut added: Vec<Edge>, node_count: usize, origin: &Origin) -> Result<Option<Csr>> {
    added.sort_unstable_by_key(|edge| (edge.node, edge.neighbour, edge.relationship));
    let (offsets, slots) = match old.single_neighbours() {
        None => (node_count + 1, old.neighbours.len() + added.len()),
        Some(_) if stays_single(old, &added) => (0, node_count),
        Some(_) => return Ok(None),
    };
    let reservation = origin.reserve("the adjacency", (offsets + 2 * slots) * size_of::<u32>())?;
    let mut new = CsrArrays {
        offsets: Vec::with_capacity(offsets),
        neighbours: Vec::with_capacity(slots),
        relationships: Vec::with_capacity(slots),
        has_parallels: old.has_parallels,
    };
    if offsets == 0 {
        fill_slots(old, &added, node_count, &mut new);
    } else {
        insert(old, &added, &mut new);
        shift_offsets(old, &added, node_count, &mut new.offsets);
    }
    let lists = Csr::new(new, (old.neighbour_table(), old.relationship_table()), reservation);
    Ok(Some(lists.deduplicated(&origin.storage.identity_array)))
}

fn stays_single(old: &Csr, added: &[Edge]) -> bool {
    added.is_sorted_by(|a, b| a.node < b.node) && added.iter().all(|edge| old.positions(edge.node).is_empty())
}

fn fill_slots(old: &Csr, added: &[Edge], node_count: usize, new: &mut CsrArrays) {
    new.neighbours.extend_from_slice(&old.neighbours);
    new.neighbours.resize(node_count, NO_ROW);
    new.relationships.extend_from_slice(&old.relationships);
    new.relationships.resize(node_count, 0);
    for edge in added {
        new.neighbours[edge.node as usize] = edge.neighbour;
        new.relationships[edge.node as usize] = edge.relationship;
    }
}

fn insert(old: &Csr, added: &[Edge], new: &mut CsrArrays) {
    let mut copied = 0;
    for edge in added {
        let mut position = old.neighbours.len();
        if (edge.node as usize) < old.node_count() {
            let parallels = old.between(edge.node, edge.neighbour);
            new.has_parallels |= !parallels.is_empty();
            position = parallels.start + old.relationships[parallels].partition_point(|&row| row < edge.relationship);
        }
        new.neighbours.extend_from_slice(&old.neighbours[copied..position]);
        new.relationships.extend_from_slice(&old.relationships[copied..position]);
        new.neighbours.push(edge.neighbour);
        new.relationships.push(edge.relationship);
        copied = position;
    }
    new.neighbours.extend_from_slice(&old.neighbours[copied..]);
    new.relationships.extend_from_slice(&old.relationships[copied..]);
    new.has_parallels |= !added.is_sorted_by(|a, b| (a.node, a.neighbour) < (b.node, b.neighbour));
}

fn shift_offsets(old: &Csr, added: &[Edge], node_count: usize, offsets: &mut Vec<u32>) {
    let ends = added.iter().map(|edge| edge.node as usize + 1).chain([node_count + 1]);
    for (shift, end) in (0..).zip(ends) {
        let known = old.offsets.get(offsets.len()..end.min(old.offsets.len())).unwrap_or_default();
        offsets.extend(known.iter().map(|offset| offset + shift));
        offsets.resize(end, old.neighbours.len() as u32 + shift);
    }
}
