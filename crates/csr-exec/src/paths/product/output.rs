//! Turns the paths that were found for one input batch into columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Runs, Selection, Step};
use parking_lot::Mutex;

use super::operator::PatternRequest;
use super::walk::Walk;
use crate::Direction;
use crate::paths::cursor::{Mailbox, STEP_WORK, append, lists};
use crate::paths::ids::{Id, IdList};

pub(super) struct Output<'g> {
    pub request: &'g PatternRequest,
    pub mailbox: &'g Mutex<Mailbox>,
    pub batch_size: usize,
    /// The input row that is being searched from.
    pub row: usize,
    pub found: Found<'g>,
}

/// What one step found.
#[derive(Default)]
pub(super) struct Found<'g> {
    work: usize,
    rows: Runs,
    ends: Vec<Id<'g>>,
    lengths: Vec<i64>,
    nodes: Vec<Id<'g>>,
    relationships: Vec<Id<'g>>,
    boundaries: Vec<i64>,
}

impl<'g> Output<'g> {
    /// Takes the walk's current path. True means that the search must hand over.
    #[must_use]
    pub fn push(&mut self, walk: &Walk<'g>) -> bool {
        let (PatternRequest { paths, boundaries, segments, .. }, found) = (self.request, &mut self.found);
        let (is_backward, length) = (walk.direction == Direction::Backward, walk.relationships.len());
        found.rows.push(self.row, 1);
        found.ends.push(walk.nodes[if is_backward { 0 } else { length }]);
        found.lengths.push(length as i64);
        if paths.nodes.is_some() {
            append(&mut found.nodes, &walk.nodes, is_backward != paths.reversed);
        }
        if paths.relationships.is_some() {
            append(&mut found.relationships, &walk.relationships, is_backward != paths.reversed);
        }
        if boundaries.is_some() {
            let first = found.boundaries.len();
            found.boundaries.resize(first + segments, 0);
            let hops = &mut found.boundaries[first..];
            walk.segments.iter().for_each(|&segment| hops[segment] += 1);
            if paths.reversed {
                hops.reverse();
            }
            (1..*segments).for_each(|segment| hops[segment] += hops[segment - 1]);
        }
        self.spend(length + segments) || self.found.lengths.len() >= self.batch_size
    }

    /// Counts moves that were tried. True means that the search must hand over.
    #[must_use]
    pub fn spend(&mut self, work: usize) -> bool {
        /// A move costs a look-up in a hash table, where the other searches read an array.
        const EDGES_PER_MOVE: usize = 2;
        self.found.work += EDGES_PER_MOVE * work;
        self.found.work >= STEP_WORK
    }

    /// Hands over even a few rows, so that a limit above can end a search that finds little.
    pub async fn hand_over(&mut self, finished: bool) -> Result<()> {
        let found = std::mem::take(&mut self.found);
        let step = if found.lengths.is_empty() { Step::nothing(finished) } else { self.step(found, finished)? };
        Mailbox::deliver(self.mailbox, step).await;
        Ok(())
    }

    fn step(&self, found: Found<'g>, finished: bool) -> Result<Step> {
        let PatternRequest { paths, boundaries, segments, has_keys, .. } = self.request;
        let array = |ids: &[Id]| {
            let mut list = IdList::new(*has_keys);
            ids.iter().for_each(|id| list.push(*id));
            list.into_array()
        };
        let mut columns: Vec<ArrayRef> = Vec::new();
        columns.extend(paths.new_target.as_ref().map(|_| array(&found.ends)).transpose()?);
        for (name, ids, extra) in [(&paths.nodes, &found.nodes, 1), (&paths.relationships, &found.relationships, 0)] {
            columns.extend(name.as_ref().map(|_| lists(array(ids)?, &found.lengths, extra)).transpose()?);
        }
        let rows = found.lengths.len();
        if paths.length.is_some() {
            columns.push(Arc::new(Int64Array::from(found.lengths)));
        }
        if boundaries.is_some() {
            columns.push(lists(Arc::new(Int64Array::from(found.boundaries)), &vec![0; rows], *segments)?);
        }
        Ok(Step::Output { rows: Selection::Runs(found.rows), columns, finished })
    }
}
