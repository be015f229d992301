//! Degrees and connections for a whole column of ids.
//!
//! Each pass is a short loop in which no branch depends on what it loads. The processor then waits for many cache
//! misses at once, which on a large graph is several times as fast as waiting for each.

use std::borrow::Cow;
use std::hint::black_box;
use std::ops::Range;

use arrow::array::{Array, UInt64Array};

use super::id_at;
use super::side::{count_between, degree};
use crate::id::{row_of, table_of};
use crate::store::{Csr, HopIndex, Link};

/// With more hops than this, a pass for each is slower than finding the hops of each id.
pub(super) const FEW_LINKS: usize = 4;
/// So many lists stay in the nearest cache between two passes.
const BLOCK: usize = 256;
/// A list up to this long is compared whole.
const SHORT_LIST: usize = 8;

/// For each length, 1 at the places that a list of it has. A mask from a table lets the comparison use vectors.
static INSIDE: [[u32; SHORT_LIST]; SHORT_LIST + 1] = {
    let (mut masks, mut len) = ([[0; SHORT_LIST]; SHORT_LIST + 1], 1);
    while len <= SHORT_LIST {
        masks[len] = masks[len - 1];
        masks[len][len - 1] = 1;
        len += 1;
    }
    masks
};

/// Some rows of a column, with a null as an id that no table has.
pub(super) fn plain_ids(ids: &UInt64Array, rows: Range<usize>) -> Cow<'_, [u64]> {
    if ids.null_count() == 0 { ids.values()[rows].into() } else { rows.map(|row| id_at(ids, row)).collect() }
}

pub(super) fn degrees(index: &HopIndex, nodes: &[u64]) -> Vec<u64> {
    if index.links().len() > FEW_LINKS {
        return nodes.iter().map(|&node| degree(index.leaving(node), node) as u64).collect();
    }
    let mut counts = vec![0; nodes.len()];
    for Link { out, back } in index.links() {
        out.find_lists(back.neighbour_table(), nodes, &mut counts, |count, _, len| *count += u64::from(len));
    }
    counts
}

/// For each pair, the number of relationships from the node to the target.
pub(super) fn connections(index: &HopIndex, nodes: &[u64], targets: &[u64]) -> Vec<u64> {
    if index.links().len() > FEW_LINKS {
        let count = |(&node, &target)| count_between(index.leaving(node), node, target) as u64;
        return nodes.iter().zip(targets).map(count).collect();
    }
    let changes = |ids: &[u64]| ids.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let (node_changes, target_changes) = (changes(nodes), changes(targets));
    let mut counts = vec![0; nodes.len()];
    for Link { out, back } in index.links() {
        // Short lists are best, and next to them a list that stays in the cache.
        let cost = |lists: &Csr, changes: usize| (lists.neighbours().len() > 4 * lists.node_count(), changes);
        if cost(out, node_changes) <= cost(back, target_changes) {
            add_occurrences(out, back.neighbour_table(), nodes, targets, &mut counts);
        } else {
            add_occurrences(back, out.neighbour_table(), targets, nodes, &mut counts);
        }
    }
    counts
}

/// Adds how often each of `sought` is in the list of its owner.
fn add_occurrences(lists: &Csr, table: u32, owners: &[u64], sought: &[u64], counts: &mut [u64]) {
    let (neighbours, mut spans) = (lists.neighbours(), [(0, 0); BLOCK]);
    for ((owners, sought), counts) in owners.chunks(BLOCK).zip(sought.chunks(BLOCK)).zip(counts.chunks_mut(BLOCK)) {
        lists.find_lists(table, owners, &mut spans, |span, start, len| *span = (start, len));
        if lists.single_neighbours().is_some_and(|all| !all.is_empty()) {
            for ((&(start, len), &id), count) in spans.iter().zip(sought).zip(counts) {
                *count += u64::from(len & u32::from(lists.neighbour_id(start as usize) == id));
            }
            continue;
        }
        touch(neighbours, spans[..owners.len()].iter().map(|(start, len)| start + len / 2));
        for ((&(start, len), &id), count) in spans.iter().zip(sought).zip(counts) {
            let (rest, row) = (&neighbours[start as usize..], row_of(id));
            let found = match rest.first_chunk::<SHORT_LIST>() {
                Some(chunk) if len as usize <= SHORT_LIST => {
                    let found: [u32; SHORT_LIST] = std::array::from_fn(|at| u32::from(chunk[at] == row));
                    found.iter().zip(&INSIDE[len as usize]).map(|(found, inside)| found & inside).sum()
                }
                _ => occurrences(&rest[..len as usize], row, lists.has_parallels()),
            };
            *count += u64::from(found) * u64::from(table_of(id) == lists.neighbour_table());
        }
    }
}

#[inline]
fn occurrences(list: &[u32], row: u32, may_repeat: bool) -> u32 {
    let rest = &list[list.partition_point(|&other| other < row)..];
    let is_there = rest.first() == Some(&row);
    if may_repeat && is_there { rest.partition_point(|&other| other == row) as u32 } else { u32::from(is_there) }
}

/// Brings the lists of these nodes into the cache, for code that goes on to take them one at a time.
pub(super) fn load_ahead(index: &HopIndex, nodes: &[u64]) {
    const CACHED_NODES: usize = 1 << 16;
    let links = index.links().iter().take(FEW_LINKS);
    for Link { out, back } in links.filter(|link| link.out.node_count() > CACHED_NODES) {
        let mut starts = [0; BLOCK];
        out.find_lists(back.neighbour_table(), nodes, &mut starts, |first, start, _| *first = start);
        touch(out.neighbours(), starts.into_iter().take(nodes.len()));
    }
}

#[inline]
fn touch(values: &[u32], positions: impl Iterator<Item = u32>) {
    black_box(positions.fold(0, |all, at| all ^ values.get(at as usize).copied().unwrap_or(0)));
}
