//! Lists the neighbours of each input row, by copying slices of the adjacency.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, UInt64Array};
use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Cursor, Input, Run, Runs, Selection, Step};

use super::columns::{FEW_LINKS, plain_ids};
use super::{ExpandOperator, NULL_ID, id_array, id_at};
use crate::element_id;
use crate::id::{NO_ROW, row_of};
use crate::store::{Csr, HopIndex, Link};

pub(super) struct NeighboursCursor {
    expand: Arc<ExpandOperator>,
    /// The first input row whose lists are not found yet.
    row: usize,
    segments: Vec<Segment>,
    /// How many of them were given.
    listed: usize,
}

/// Output rows, with the columns that were asked for.
struct Listed {
    rows: Selection,
    targets: Option<Vec<u64>>,
    relationships: Option<Vec<u64>>,
}

#[derive(Clone, Copy)]
struct Wanted {
    targets: bool,
    relationships: bool,
}

impl NeighboursCursor {
    pub fn new(expand: Arc<ExpandOperator>) -> Self {
        Self { expand, row: 0, segments: Vec::new(), listed: 0 }
    }
}

impl Cursor for NeighboursCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let expand = Arc::clone(&self.expand);
        let leg = &expand.legs[0];
        let (index, from) = (leg.hops.index()?, input.ids(leg.from)?);
        let wanted = Wanted {
            targets: expand.outputs_target || !expand.target_differs.is_empty(),
            relationships: leg.outputs_relationship || !leg.differs.is_empty(),
        };
        let mut listed = if index.has_one_neighbour_at_most() && index.links().len() <= FEW_LINKS {
            let rows = self.row..input.rows.min(self.row + run.batch_size);
            self.row = rows.end;
            look_up(index, from, rows, wanted)
        } else {
            if self.listed == self.segments.len() {
                self.find_segments(index, from, run.batch_size);
            }
            self.copy_lists(index, run.batch_size, wanted)
        };
        if !expand.target_differs.is_empty() || !leg.differs.is_empty() {
            listed = without_equals(listed, input, &expand.target_differs, leg.differing_arguments())?;
        }

        let finished = self.row == input.rows && self.listed == self.segments.len();
        if finished {
            self.row = 0;
        }
        let targets = listed.targets.filter(|_| expand.outputs_target);
        let relationships = listed.relationships.filter(|_| leg.outputs_relationship);
        let columns = targets.into_iter().chain(relationships).map(id_array).collect();
        Ok(Step::Output { rows: listed.rows, columns, finished })
    }
}

/// For a few hops that give no node two neighbours. If every row has one, the input's columns are not copied.
fn look_up(index: &HopIndex, from: &UInt64Array, rows: Range<usize>, wanted: Wanted) -> Listed {
    let nodes = plain_ids(from, rows.clone());
    let gather = |column: fn(&Csr) -> (u32, &[u32])| -> Vec<u64> {
        let mut ids = vec![NULL_ID; nodes.len()];
        for link in index.links() {
            let ((table, values), first) = (column(&link.out), element_id(link.back.neighbour_table(), 0));
            for (id, &node) in ids.iter_mut().zip(&*nodes).filter(|_| !values.is_empty()) {
                let row = node.wrapping_sub(first);
                let is_inside = row < values.len() as u64;
                let found = element_id(table, values[select_unpredictable(is_inside, row, 0) as usize]);
                *id = select_unpredictable(is_inside, found, *id);
            }
        }
        ids
    };
    let mut targets = gather(|lists| (lists.neighbour_table(), lists.neighbours()));
    let mut relationships =
        wanted.relationships.then(|| gather(|lists| (lists.relationship_table(), lists.relationships())));
    let rows = if targets.iter().fold(true, |all, &id| all & (row_of(id) != NO_ROW)) {
        Selection::Range(rows)
    } else {
        let keep: Vec<bool> = targets.iter().map(|&id| row_of(id) != NO_ROW).collect();
        let mut rows = rows.map(|row| row as u32).collect();
        retain(&mut rows, &keep);
        relationships.iter_mut().chain([&mut targets]).for_each(|ids| retain(ids, &keep));
        Selection::filtered(rows)
    };
    Listed { rows, targets: Some(targets), relationships }
}

/// What is left of one input row's list on one hop.
#[derive(Clone, Copy, Default)]
struct Segment {
    row: u32,
    link: u32,
    start: u32,
    len: u32,
}

impl NeighboursCursor {
    /// Finds the lists of the next rows. Copying comes after, so that cache misses overlap.
    fn find_segments(&mut self, index: &HopIndex, from: &UInt64Array, limit: usize) {
        let (first, links) = (self.row, index.links());
        let nodes = plain_ids(from, first..from.len().min(first + limit));
        (self.listed, self.row) = (0, first + nodes.len());
        self.segments.clear();
        if links.len() > FEW_LINKS {
            for (row, &node) in (first..).zip(&*nodes) {
                if self.segments.len() >= limit {
                    self.row = row;
                    break;
                }
                self.segments.extend(index.positions_leaving(node).filter_map(|link| {
                    let list = links[link].out.positions(row_of(node));
                    let (start, len) = (list.start as u32, list.len() as u32);
                    (len > 0).then_some(Segment { row: row as u32, link: link as u32, start, len })
                }));
            }
            return;
        }
        self.segments.resize(nodes.len() * links.len(), Segment::default());
        for (link, Link { out, back }) in links.iter().enumerate() {
            let slots = self.segments.chunks_exact_mut(links.len()).zip(first as u32..);
            out.find_lists(back.neighbour_table(), &nodes, slots, |(slots, row), start, len| {
                slots[link] = Segment { row, link: link as u32, start, len };
            });
        }
        let (segments, mut kept) = (self.segments.as_mut_slice(), 0);
        for at in 0..segments.len() {
            let segment = segments[at];
            segments[kept] = segment;
            kept += usize::from(segment.len > 0);
        }
        self.segments.truncate(kept);
    }

    fn copy_lists(&mut self, index: &HopIndex, limit: usize, wanted: Wanted) -> Listed {
        let left = &mut self.segments[self.listed..];
        let (mut runs, mut taken, mut rest) = (Runs::with_capacity(left.len().min(limit)), 0, None);
        while let Some(segment) = left.get_mut(taken).filter(|_| runs.len() < limit) {
            let room = (limit - runs.len()) as u32;
            if segment.len > room {
                rest = Some(Segment { start: segment.start + room, len: segment.len - room, ..*segment });
                segment.len = room;
            }
            runs.push(segment.row as usize, segment.len as usize);
            taken += 1;
        }
        let copy = |column: fn(&Csr) -> (u32, &[u32])| {
            let columns: Vec<_> = index.links().iter().map(|link| column(&link.out)).collect();
            copy(&left[..taken], runs.len(), &columns)
        };
        let targets = wanted.targets.then(|| copy(|lists| (lists.neighbour_table(), lists.neighbours())));
        let relationships =
            wanted.relationships.then(|| copy(|lists| (lists.relationship_table(), lists.relationships())));
        if let Some(rest) = rest {
            taken -= 1;
            left[taken] = rest;
        }
        self.listed += taken;
        Listed { rows: Selection::Runs(runs), targets, relationships }
    }
}

/// A list up to this long is copied at this length, without a loop. The next one overwrites the excess.
const SHORT_LIST: usize = 8;

/// `columns` has a table and its rows for each hop.
fn copy(segments: &[Segment], len: usize, columns: &[(u32, &[u32])]) -> Vec<u64> {
    let (mut ids, mut end) = (vec![0; len + SHORT_LIST], 0);
    for segment in segments {
        let (table, rows) = columns[segment.link as usize];
        let (rows, len, first) = (&rows[segment.start as usize..], segment.len as usize, element_id(table, 0));
        match (rows.first_chunk::<SHORT_LIST>(), ids[end..].first_chunk_mut::<SHORT_LIST>()) {
            (Some(rows), Some(ids)) if len <= SHORT_LIST => {
                (0..SHORT_LIST).for_each(|at| ids[at] = first | u64::from(rows[at]));
            }
            _ => ids[end..].iter_mut().zip(&rows[..len]).for_each(|(id, &row)| *id = first | u64::from(row)),
        }
        end += len;
    }
    ids.truncate(len);
    ids
}

/// Drops the rows whose target or relationship equals the input's value in one of the given arguments.
fn without_equals(
    Listed { rows, mut targets, mut relationships }: Listed,
    input: &Input,
    target_differs: &[usize],
    relationship_differs: impl Iterator<Item = usize>,
) -> Result<Listed> {
    let mut positions = rows.positions();
    let mut keep = vec![true; positions.len()];
    let tests = target_differs.iter().map(|&other| (&targets, other));
    for (ids, other) in tests.chain(relationship_differs.map(|other| (&relationships, other))) {
        let others = input.ids(other)?;
        let cells = keep.iter_mut().zip(ids.as_deref().unwrap_or_default()).zip(&positions);
        if others.null_count() == 0 {
            let others: &[u64] = others.values();
            cells.for_each(|((keep, &id), &row)| *keep &= id != others[row as usize]);
        } else {
            cells.for_each(|((keep, &id), &row)| *keep &= id != id_at(others, row as usize));
        }
    }
    if !keep.contains(&false) {
        return Ok(Listed { rows, targets, relationships });
    }
    retain(&mut positions, &keep);
    targets.iter_mut().chain(&mut relationships).for_each(|ids| retain(ids, &keep));
    Ok(Listed { rows: Selection::Take(positions.into()), targets, relationships })
}

/// `Vec::retain` without a branch for each value.
fn retain<T: Copy>(values: &mut Vec<T>, keep: &[bool]) {
    let mut kept = 0;
    for (at, &keep) in keep.iter().enumerate() {
        values[kept] = values[at];
        kept += usize::from(keep);
    }
    values.truncate(kept);
}
