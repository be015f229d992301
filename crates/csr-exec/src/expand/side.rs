//! The neighbours of one of an input row's nodes, as a set that can be probed.

use std::ops::Range;

use datafusion::common::Result;
use datafusion_cypher_exec::operator::Run;

use super::NULL_ID;
use crate::id::{row_of, table_of};
use crate::store::{Csr, HopIndex, Link};

/// What a binary search costs, in marks set or read.
pub(super) const SEARCH_COST: usize = 12;
/// Clearing this many bytes of new marks costs as much as setting one.
const BYTES_CLEARED_PER_MARK: usize = 16;
/// A list up to this long is searched without a look at the list at the other end.
const SHORT_LIST: usize = 32;

/// A leg, or a test of adjacency, at the current input row.
pub(super) struct Side<'a> {
    pub role: Role,
    pub argument: usize,
    pub node: u64,
    pub links: &'a [Link],
    pub degree: usize,
    /// Whether the row before had the same node.
    pub repeats: bool,
    pub index: &'a HopIndex,
    marks: &'a mut Marks,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Leg,
    Required,
    Forbidden,
}

/// For each node of one table, how many relationships lead to it from the marked node. It lasts across batches.
#[derive(Default)]
pub(super) struct Marks {
    /// The node, and the table of its neighbours.
    marked: Option<(u64, u32)>,
    /// `u8::MAX` means at least that many.
    counts: Vec<u8>,
    /// What searching has cost for the current node, and in all.
    node_cost: usize,
    total_cost: usize,
}

impl<'a> Side<'a> {
    pub fn new(role: Role, argument: usize, index: &'a HopIndex, marks: &'a mut Marks) -> Self {
        Self { role, argument, node: NULL_ID, links: &[], degree: 0, repeats: false, index, marks }
    }

    #[inline]
    pub fn move_to(&mut self, node: u64) {
        self.repeats = node == self.node;
        if !self.repeats {
            self.node = node;
            self.links = self.index.leaving(node);
            self.degree = degree(self.links, node);
            self.marks.node_cost = 0;
        }
    }

    /// Announces probes for nodes of a table. Marks the neighbours once searching would have cost as much.
    #[inline]
    pub fn expect(&mut self, table: u32, probes: usize, run: &mut Run) -> Result<()> {
        if self.marks.marked == Some((self.node, table)) {
            return Ok(());
        }
        self.marks.node_cost += probes * SEARCH_COST;
        self.marks.total_cost += probes * SEARCH_COST;
        if self.marks.node_cost > 2 * self.degree + probes { self.mark(table, run) } else { Ok(()) }
    }

    fn mark(&mut self, table: u32, run: &mut Run) -> Result<()> {
        let marks = &mut *self.marks;
        let Some(link) = into_table(self.links, table).next() else { return Ok(()) };
        let nodes = link.back.node_count();
        if nodes > marks.counts.len() {
            // A small query on a large graph must not pay for the size of the graph. Searching also needs no memory.
            if marks.total_cost < nodes / BYTES_CLEARED_PER_MARK
                || run.reservation().try_grow(nodes - marks.counts.len()).is_err()
            {
                return Ok(());
            }
            marks.counts.resize(nodes, 0);
        }
        let counts = marks.counts.as_mut_slice();
        if let Some((node, table)) = marks.marked.replace((self.node, table)) {
            for link in into_table(self.index.leaving(node), table) {
                link.out.list(row_of(node)).iter().for_each(|&row| counts[row as usize] = 0);
            }
        }
        for link in into_table(self.links, table) {
            for &row in link.out.list(row_of(self.node)) {
                counts[row as usize] = counts[row as usize].saturating_add(1);
            }
        }
        marks.node_cost = 0;
        Ok(())
    }

    #[inline]
    fn marks_of(&self, table: u32) -> Option<&[u8]> {
        (self.marks.marked == Some((self.node, table))).then_some(&self.marks.counts)
    }

    /// The number of relationships to `target`.
    #[inline]
    pub fn count(&self, target: u64) -> usize {
        match self.marks_of(table_of(target)).and_then(|counts| counts.get(row_of(target) as usize)) {
            Some(&count) if count < u8::MAX => usize::from(count),
            _ => count_between(self.links, self.node, target),
        }
    }

    /// Sets `hits` to those of some positions in another side's lists whose neighbour this side has too.
    pub fn filter(&self, lists: &Csr, positions: Range<usize>, hits: &mut Vec<u32>) {
        let table = lists.neighbour_table();
        let rows = &lists.neighbours()[positions.clone()];
        hits.clear();
        let Some(counts) = self.marks_of(table) else {
            hits.extend(positions.filter(|&at| self.count(lists.neighbour_id(at)) > 0).map(|at| at as u32));
            return;
        };
        hits.resize(rows.len(), 0);
        let (slots, mut len) = (hits.as_mut_slice(), 0);
        for (&row, at) in rows.iter().zip(positions) {
            slots[len] = at as u32;
            len += usize::from(counts[row as usize] != 0);
        }
        hits.truncate(len);
    }

    /// The sum of [`count`](Self::count) over some rows of a table, if marks give it in one pass.
    #[inline]
    pub fn sum(&self, table: u32, rows: &[u32]) -> Option<u64> {
        let counts = self.marks_of(table)?;
        if self.degree >= usize::from(u8::MAX) && self.most_parallels() >= usize::from(u8::MAX) {
            return None;
        }
        Some(if self.role == Role::Leg {
            rows.iter().map(|&row| u64::from(counts[row as usize])).sum()
        } else {
            rows.iter().map(|&row| u64::from(counts[row as usize] != 0)).sum()
        })
    }

    /// A bound on the relationships to one target.
    fn most_parallels(&self) -> usize {
        self.links.iter().map(|link| if link.out.has_parallels() { self.degree } else { 1 }).sum()
    }

    /// Whether the neighbour at a position of one of the links is met there first.
    #[inline]
    pub fn is_first(&self, link: usize, position: usize) -> bool {
        let lists = &self.links[link].out;
        let repeated = lists.has_parallels()
            && position > lists.positions(row_of(self.node)).start
            && lists.neighbours()[position - 1] == lists.neighbours()[position];
        !repeated && count_between(&self.links[..link], self.node, lists.neighbour_id(position)) == 0
    }

    /// Appends the relationships to `target`.
    pub fn relationships(&self, target: u64, ids: &mut Vec<u64>) {
        for link in into_table(self.links, table_of(target)) {
            let (lists, positions) = between(link, self.node, target);
            lists.extend_relationship_ids(positions, ids);
        }
    }
}

#[inline]
pub(super) fn degree(links: &[Link], node: u64) -> usize {
    links.iter().map(|link| link.out.positions(row_of(node)).len()).sum()
}

/// The number of relationships from `node`, whose hops are `links`, to `target`.
#[inline]
pub(super) fn count_between(links: &[Link], node: u64, target: u64) -> usize {
    into_table(links, table_of(target)).map(|link| between(link, node, target).1.len()).sum()
}

#[inline]
fn into_table(links: &[Link], table: u32) -> impl Iterator<Item = &Link> {
    links.iter().filter(move |link| link.out.neighbour_table() == table)
}

/// Searches from the end with the shorter list.
#[inline]
fn between(link: &Link, node: u64, target: u64) -> (&Csr, Range<usize>) {
    let (node, target) = (row_of(node), row_of(target));
    let degree = link.out.positions(node).len();
    if degree > SHORT_LIST && link.back.positions(target).len() * 4 < degree {
        (&link.back, link.back.between(target, node))
    } else {
        (&link.out, link.out.between(node, target))
    }
}
