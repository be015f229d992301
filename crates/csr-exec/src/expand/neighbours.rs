//! Lists the neighbours of each input row, by copying slices of the adjacency.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, UInt64Array};
use datafusion::common::Result;

use super::{ExpandOperator, NULL_ID, id_array, id_at};
use crate::element_id;
use crate::id::{NO_ROW, row_of, table_of};
use crate::operator::{Cursor, Input, Rows, Run, Runs, Step};
use crate::store::{Csr, HopIndex};

pub(super) struct NeighboursCursor {
    expand: Arc<ExpandOperator>,
    next: Next,
}

/// The next neighbour to list: an input row, one of its hops, and a place in that hop's list.
#[derive(Default)]
struct Next {
    row: usize,
    link: usize,
    offset: usize,
}

/// Output rows, with the columns that were asked for.
struct Listed {
    rows: Rows,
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
        Self { expand, next: Next::default() }
    }
}

impl Cursor for NeighboursCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let (expand, leg) = (&self.expand, &self.expand.legs[0]);
        let (index, from) = (leg.hops.index()?, input.ids(leg.from)?);
        let wanted = Wanted {
            targets: expand.outputs_target || !expand.target_differs.is_empty(),
            relationships: leg.outputs_relationship || !leg.differs.is_empty(),
        };
        let mut listed = if index.has_one_neighbour_at_most() {
            let rows = self.next.row..input.rows.min(self.next.row + run.batch_size);
            self.next.row = rows.end;
            look_up(index, from, rows, wanted)
        } else {
            copy_lists(index, from, &mut self.next, run.batch_size, wanted)
        };
        if !expand.target_differs.is_empty() || !leg.differs.is_empty() {
            listed = without_equals(listed, input, &expand.target_differs, leg.differing_arguments())?;
        }

        let finished = self.next.row == input.rows;
        if finished {
            self.next = Next::default();
        }
        let targets = listed.targets.filter(|_| expand.outputs_target);
        let relationships = listed.relationships.filter(|_| leg.outputs_relationship);
        let columns = targets.into_iter().chain(relationships).map(id_array).collect();
        Ok(Step::Output { rows: listed.rows, columns, finished })
    }
}

/// For hops that give no node two neighbours. If every row has one, the input's columns are not copied.
fn look_up(index: &HopIndex, from: &UInt64Array, rows: Range<usize>, wanted: Wanted) -> Listed {
    let gather = |column: fn(&Csr) -> (u32, &[u32])| -> Vec<u64> {
        let id =
            |(table, values): (u32, &[u32]), id| element_id(table, *values.get(row_of(id) as usize).unwrap_or(&NO_ROW));
        match index.links() {
            [link] if from.null_count() == 0 => {
                let (table, column) = (link.back.neighbour_table(), column(&link.out));
                let ids = from.values()[rows.clone()].iter();
                ids.map(|&from| if table_of(from) == table { id(column, from) } else { NULL_ID }).collect()
            }
            _ => {
                let ids = rows.clone().map(|row| id_at(from, row));
                ids.map(|from| index.leaving(from).first().map_or(NULL_ID, |link| id(column(&link.out), from)))
                    .collect()
            }
        }
    };
    let mut targets = gather(|lists| (lists.neighbour_table(), lists.neighbours()));
    let mut relationships =
        wanted.relationships.then(|| gather(|lists| (lists.relationship_table(), lists.relationships())));
    let rows = if targets.iter().fold(true, |all, &id| all & (row_of(id) != NO_ROW)) {
        Rows::Range(rows)
    } else {
        let keep: Vec<bool> = targets.iter().map(|&id| row_of(id) != NO_ROW).collect();
        let mut rows = rows.map(|row| row as u32).collect();
        retain(&mut rows, &keep);
        relationships.iter_mut().chain([&mut targets]).for_each(|ids| retain(ids, &keep));
        Rows::filtered(rows)
    };
    Listed { rows, targets: Some(targets), relationships }
}

/// A part of one node's list.
struct Segment<'a> {
    lists: &'a Csr,
    start: u32,
    len: u32,
}

/// Finds all the lists first and copies them after, so that cache misses overlap and buffers have their exact size.
fn copy_lists(index: &HopIndex, from: &UInt64Array, next: &mut Next, limit: usize, wanted: Wanted) -> Listed {
    let capacity = limit.min(from.len() - next.row);
    let (mut runs, mut segments) = (Runs::with_capacity(capacity), Vec::with_capacity(capacity));
    let Next { mut row, mut link, mut offset } = *next;
    let (mut table, mut links) = (table_of(NULL_ID), index.leaving(NULL_ID));
    'rows: while row < from.len() {
        let id = id_at(from, row);
        if table_of(id) != table {
            (table, links) = (table_of(id), index.leaving(id));
        }
        while let Some(lists) = links.get(link).map(|link| link.out.as_ref()) {
            let positions = lists.positions(row_of(id));
            let start = positions.start + offset;
            let len = (positions.end - start).min(limit - runs.len());
            if len > 0 {
                runs.push(row, len);
                segments.push(Segment { lists, start: start as u32, len: len as u32 });
            }
            if start + len < positions.end {
                offset += len;
                break 'rows;
            }
            (link, offset) = (link + 1, 0);
        }
        (row, link) = (row + 1, 0);
    }
    *next = Next { row, link, offset };
    let len = runs.len();
    Listed {
        rows: Rows::Runs(runs),
        targets: wanted.targets.then(|| copy(&segments, len, |lists| (lists.neighbour_table(), lists.neighbours()))),
        relationships: wanted
            .relationships
            .then(|| copy(&segments, len, |lists| (lists.relationship_table(), lists.relationships()))),
    }
}

/// A list up to this long is copied at this length, without a loop. The next one overwrites the excess.
const SHORT_LIST: usize = 8;

fn copy(segments: &[Segment<'_>], len: usize, column: impl Fn(&Csr) -> (u32, &[u32])) -> Vec<u64> {
    let mut ids = Vec::with_capacity(len + SHORT_LIST);
    for segment in segments {
        let (table, rows) = column(segment.lists);
        let (rows, len) = (&rows[segment.start as usize..], segment.len as usize);
        match rows.first_chunk::<SHORT_LIST>() {
            Some(chunk) if len <= SHORT_LIST => {
                let end = ids.len() + len;
                ids.extend_from_slice(&chunk.map(|row| element_id(table, row)));
                ids.truncate(end);
            }
            _ => ids.extend(rows[..len].iter().map(|&row| element_id(table, row))),
        }
    }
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
    Ok(Listed { rows: Rows::Take(positions.into()), targets, relationships })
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
