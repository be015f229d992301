//! Builds neighbour lists by counting sort.

use datafusion::common::Result;
use datafusion::execution::memory_pool::MemoryReservation;

use super::csr::{Csr, CsrArrays, Edge};
use super::table::Origin;
use crate::id::NO_ROW;

/// A node table.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Nodes {
    pub table: u32,
    pub count: usize,
}

/// The forward and backward lists of relationships, given the row of each one's source and target.
pub(super) fn both_directions(
    table: u32,
    source: (Nodes, Vec<u32>),
    target: (Nodes, Vec<u32>),
    origin: &Origin,
) -> Result<[Csr; 2]> {
    // Only the first direction needs its lists sorted by comparison, so it is the one with shorter lists.
    let backward_first = target.0.count > source.0.count;
    let ((owners, nodes), (others, neighbours)) = if backward_first { (target, source) } else { (source, target) };
    let endpoints = origin.reserve("the endpoints", 2 * nodes.len() * size_of::<u32>())?;
    let edges = nodes.iter().zip(&neighbours).enumerate();
    let edges = edges.map(|(row, (&node, &neighbour))| Edge { node, neighbour, relationship: row as u32 });
    let edges = edges.filter(|edge| edge.node != NO_ROW && edge.neighbour != NO_ROW);
    let (mut first, reservation) = bucket(edges.clone().map(|edge| edge.node), edges, owners.count, origin)?;
    drop((nodes, neighbours, endpoints));
    sort_lists(&mut first);
    let first = Csr::new(first, (others.table, table), reservation);

    // The sort is stable and reads sorted lists, so it writes sorted lists.
    let reversed = first.edges().map(Edge::reversed);
    let nodes = first.neighbours.iter().copied().filter(|&node| node != NO_ROW);
    let (second, reservation) = bucket(nodes, reversed, others.count, origin)?;
    let second =
        Csr::new(CsrArrays { has_parallels: first.has_parallels, ..second }, (owners.table, table), reservation);
    let directions = if backward_first { [second, first] } else { [first, second] };
    Ok(directions.map(|lists| lists.deduplicated(&origin.storage.identity_array)))
}

pub(super) fn without_loops(lists: &Csr, origin: &Origin) -> Result<Csr> {
    let edges = || lists.edges().filter(|edge| edge.node != edge.neighbour);
    let tables = (lists.neighbour_table(), lists.relationship_table());
    let (filtered, reservation) = bucket(edges().map(|edge| edge.node), edges(), lists.node_count(), origin)?;
    Ok(Csr::new(CsrArrays { has_parallels: lists.has_parallels, ..filtered }, tables, reservation))
}

/// Without offsets every node takes two slots, which is wasteful if fewer than one in this many has a neighbour.
const MAX_SPARSENESS: usize = 4;

/// For lists of which none has two entries.
pub(super) fn needs_no_offsets(edges: usize, node_count: usize) -> bool {
    edges > 0 && edges * MAX_SPARSENESS >= node_count
}

/// Lists `edges` by node, in the order they come. `nodes` gives the node of each, in any order.
fn bucket(
    nodes: impl Iterator<Item = u32>,
    edges: impl Iterator<Item = Edge>,
    node_count: usize,
    origin: &Origin,
) -> Result<(CsrArrays, MemoryReservation)> {
    let reservation = origin.reserve("the adjacency", (node_count + 2) * size_of::<u32>())?;
    // Counts are two places late, so that placing the edges moves each start to where it belongs.
    let mut offsets = vec![0u32; node_count + 2];
    nodes.for_each(|node| offsets[node as usize + 2] += 1);
    let (mut total, mut longest) = (0, 0);
    for offset in &mut offsets {
        longest = longest.max(*offset);
        total += *offset;
        *offset = total;
    }

    let single = longest == 1 && needs_no_offsets(total as usize, node_count);
    let slots = if single { node_count } else { total as usize };
    if single {
        offsets = Vec::new();
    }
    origin.resize(&reservation, (offsets.len() + 2 * slots) * size_of::<u32>())?;
    let mut neighbours = if single { vec![NO_ROW; slots] } else { vec![0; slots] };
    let mut relationships = vec![0; slots];
    edges.for_each(|edge| {
        let mut position = edge.node as usize;
        if let Some(next) = offsets.get_mut(position + 1) {
            position = *next as usize;
            *next += 1;
        }
        neighbours[position] = edge.neighbour;
        relationships[position] = edge.relationship;
    });
    offsets.pop();
    Ok((CsrArrays { offsets, neighbours, relationships, has_parallels: false }, reservation))
}

fn sort_lists(lists: &mut CsrArrays) {
    let mut pairs: Vec<u64> = Vec::new();
    for bounds in lists.offsets.windows(2) {
        let positions = bounds[0] as usize..bounds[1] as usize;
        let neighbours = &mut lists.neighbours[positions.clone()];
        if neighbours.is_sorted_by(|left, right| left < right) {
            continue;
        }
        let relationships = &mut lists.relationships[positions];
        pairs.clear();
        pairs
            .extend(neighbours.iter().zip(&*relationships).map(|(&high, &low)| u64::from(high) << 32 | u64::from(low)));
        pairs.sort_unstable();
        for ((neighbour, relationship), &pair) in neighbours.iter_mut().zip(relationships).zip(&pairs) {
            (*neighbour, *relationship) = ((pair >> 32) as u32, pair as u32);
        }
        lists.has_parallels |= neighbours.windows(2).any(|pair| pair[0] == pair[1]);
    }
}
