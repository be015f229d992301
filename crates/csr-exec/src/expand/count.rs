//! Counts the matches of each input row without listing them.
//!
//! The count is first taken as if nothing had to differ. A "differs from" condition can change the
//! matches of only one target for each hop, so those few targets are then counted again, exactly.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Int64Type;
use arrow::error::ArrowError;
use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Cursor, Input, Loading, Run, Selection, Step};
use futures::future::try_join_all;

use super::columns::{connections, degrees, plain_ids};
use super::matcher::Matcher;
use super::side::{Marks, Role};
use super::{ExpandOperator, LegPlan, Mode, STEP_WORK, Unmatched};
use crate::id::row_of;

pub(super) struct CountCursor {
    expand: Arc<ExpandOperator>,
    marks: Vec<Marks>,
    scratch: Scratch,
    row: usize,
    rows_seen: usize,
}

#[derive(Default)]
struct Scratch {
    hits: Vec<u32>,
    targets: Vec<u64>,
    picked: Vec<u64>,
}

/// After this many rows, relationships are found in a list by an index rather than by reading it.
const ROWS_BEFORE_INDEX: usize = 4096;

impl CountCursor {
    pub fn new(expand: Arc<ExpandOperator>) -> Self {
        Self { expand, marks: Vec::new(), scratch: Scratch::default(), row: 0, rows_seen: 0 }
    }

    fn index_relationships(&self) -> Result<Option<Loading>> {
        let mut missing = Vec::new();
        for leg in self.expand.legs.iter().filter(|leg| leg.differing_arguments().next().is_some()) {
            let lists = leg.hops.index()?.links().iter().map(|link| &link.out);
            missing.extend(
                lists
                    .filter(|lists| !lists.finds_relationships_quickly())
                    .map(|lists| Arc::clone(lists).index_relationships()),
            );
        }
        Ok((!missing.is_empty()).then(|| Box::pin(async { try_join_all(missing).await.map(drop) }) as Loading))
    }

    /// The counts of these rows or of the first of them. `u64::MAX` stands for anything larger too.
    fn count(&mut self, input: &Input, rows: Range<usize>, run: &mut Run) -> Result<Vec<u64>> {
        let expand = self.expand.as_ref();
        match (expand.only_leg(), expand.bound_target) {
            (Some(leg), None) if leg.differs.is_empty() => return count_lone_leg(expand, leg, input, rows),
            // Until relationships are indexed, each row may read a whole list.
            (Some(leg), None) => {
                let most = if self.rows_seen > ROWS_BEFORE_INDEX { rows.len() } else { ROWS_BEFORE_INDEX / 16 };
                return count_lone_leg(expand, leg, input, rows.start..rows.end.min(rows.start + most));
            }
            (Some(leg), Some(_)) if leg.differs.is_empty() && expand.target_differs.is_empty() => {
                return Ok(expand.connections(input, rows)?.unwrap_or_default());
            }
            _ => {}
        }
        let mut counter = Counter {
            matcher: Matcher::new(expand, input, &mut self.marks)?,
            scratch: &mut self.scratch,
            one_is_enough: !matches!(expand.mode, Mode::Count { .. }),
            run,
        };
        let mut counts = Vec::with_capacity(rows.len());
        for row in rows {
            counts.push(if counter.matcher.move_to(row) { counter.count()? } else { 0 });
            if counter.matcher.work >= STEP_WORK {
                break;
            }
        }
        Ok(counts)
    }
}

impl Cursor for CountCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        if self.rows_seen > ROWS_BEFORE_INDEX
            && self.expand.bound_target.is_none()
            && let Some(loading) = self.index_relationships()?
        {
            return Ok(Step::Wait(loading));
        }
        let mut rows = self.row..input.rows.min(self.row + run.batch_size);
        let mut counts = Vec::new();
        if self.expand.mode != Mode::Unused {
            counts = self.count(input, rows.clone(), run)?;
            rows.end = rows.start + counts.len();
            self.rows_seen += counts.len();
        }
        let finished = rows.end == input.rows;
        self.row = if finished { 0 } else { rows.end };

        let (rows, column): (Selection, Option<ArrayRef>) = match self.expand.mode {
            Mode::Count { weight, unmatched } => {
                let mut rows = Selection::Range(rows);
                match unmatched {
                    Unmatched::Drop if counts.contains(&0) => {
                        rows = rows_where(&counts, rows.positions(), true);
                        counts.retain(|&count| count > 0);
                    }
                    Unmatched::One => counts.iter_mut().for_each(|count| *count = (*count).max(1)),
                    _ => {}
                }
                let weights = weight.map(|weight| rows.select(&input.arguments[weight])).transpose()?;
                (
                    rows,
                    Some(Arc::new(times_multiplicity(
                        counts,
                        weights.as_ref().map(|weights| weights.as_primitive::<Int64Type>()),
                    )?)),
                )
            }
            Mode::Filter { matched } => (rows_where(&counts, Selection::Range(rows).positions(), matched), None),
            Mode::Exists => {
                let exists = BooleanBuffer::collect_bool(counts.len(), |row| counts[row] > 0);
                (Selection::Range(rows), Some(Arc::new(BooleanArray::new(exists, None))))
            }
            Mode::Rows | Mode::Unused => (Selection::Range(rows), None),
        };
        Ok(Step::Output { rows, columns: column.into_iter().collect(), finished })
    }
}

/// The matches of a lone leg to any target: its degree, less those that must differ and do not.
fn count_lone_leg(expand: &ExpandOperator, leg: &LegPlan, input: &Input, rows: Range<usize>) -> Result<Vec<u64>> {
    let column = |argument| Ok(plain_ids(input.ids(argument)?, rows.clone()));
    let (index, nodes) = (leg.hops.index()?, column(leg.from)?);
    let targets: Vec<_> = expand.target_differs.iter().copied().map(column).collect::<Result<_>>()?;
    let relationships: Vec<_> = leg.differing_arguments().map(column).collect::<Result<_>>()?;
    let holds = |columns: &[Cow<[u64]>], row: usize, id: u64| columns.iter().any(|ids| ids[row] == id);

    let mut counts = degrees(index, &nodes);
    for (at, ids) in targets.iter().enumerate() {
        for (row, (count, excess)) in counts.iter_mut().zip(connections(index, &nodes, ids)).enumerate() {
            *count -= if holds(&targets[..at], row, ids[row]) { 0 } else { excess };
        }
    }
    for (at, ids) in relationships.iter().enumerate() {
        for (row, (count, &node)) in counts.iter_mut().zip(&*nodes).enumerate() {
            for lists in index.leaving(node).iter().map(|link| &link.out) {
                *count -= u64::from(lists.position_of(row_of(node), ids[row]).is_some_and(|position| {
                    !holds(&relationships[..at], row, ids[row]) && !holds(&targets, row, lists.neighbour_id(position))
                }));
            }
        }
    }
    Ok(counts)
}

fn rows_where(counts: &[u64], mut rows: Vec<u32>, matched: bool) -> Selection {
    let mut kept = 0;
    for (at, &count) in counts.iter().enumerate() {
        rows[kept] = rows[at];
        kept += usize::from((count > 0) == matched);
    }
    rows.truncate(kept);
    Selection::filtered(rows)
}

fn times_multiplicity(counts: Vec<u64>, weights: Option<&Int64Array>) -> Result<Int64Array> {
    let mut counts: Vec<i64> = counts.into_iter().map(u64::cast_signed).collect();
    let mut overflows = counts.iter().fold(false, |any, &count| any | (count < 0));
    if let Some(weights) = weights {
        for (row, (count, &weight)) in counts.iter_mut().zip(weights.values()).enumerate() {
            let (product, overflow) = count.overflowing_mul(weight);
            overflows |= overflow && weights.is_valid(row);
            *count = product;
        }
    }
    if overflows {
        return Err(ArrowError::ArithmeticOverflow("the number of matches does not fit in 64 bits".into()).into());
    }
    Ok(Int64Array::new(counts.into(), weights.and_then(|weights| weights.nulls().cloned())))
}

struct Counter<'a> {
    matcher: Matcher<'a>,
    scratch: &'a mut Scratch,
    /// Whether it matters only if the count is zero.
    one_is_enough: bool,
    run: &'a mut Run,
}

impl Counter<'_> {
    /// The matches of the current row.
    fn count(&mut self) -> Result<u64> {
        if let Some(target) = self.matcher.bound_target() {
            return self.exact(target);
        }
        if self.matcher.legs_collide {
            return self.count_by_target();
        }
        self.find_affected_targets();
        let mut excess = 0u64;
        for at in 0..self.scratch.targets.len() {
            let target = self.scratch.targets[at];
            let weight = self.matcher.weight(target, None);
            if weight > 0 {
                excess = excess.saturating_add(weight - self.exact(target)?);
            }
        }
        let total = match &self.matcher.sides[..] {
            [leg] => leg.degree as u64,
            [leg, test] if test.role == Role::Forbidden => leg.degree as u64 - self.count_forbidden()?,
            _ => self.sum(if self.one_is_enough { excess } else { u64::MAX })?,
        };
        Ok(if total == u64::MAX { total } else { total - excess })
    }

    /// The targets that must be avoided, and those at the far end of a relationship that must be.
    fn find_affected_targets(&mut self) {
        let (matcher, targets) = (&self.matcher, &mut self.scratch.targets);
        targets.clear();
        let mut add = |target| {
            if !targets.contains(&target) {
                targets.push(target);
            }
        };
        matcher.expand.target_differs.iter().for_each(|&other| add(matcher.id(other)));
        for (leg, side) in matcher.expand.legs.iter().zip(&matcher.sides) {
            for relationship in leg.differing_arguments().map(|other| matcher.id(other)) {
                for lists in side.links.iter().map(|link| &link.out) {
                    if let Some(position) = lists.position_of(row_of(side.node), relationship) {
                        add(lists.neighbour_id(position));
                    }
                }
            }
        }
    }

    /// The relationships of the only leg that lead to a neighbour of the only other side.
    fn count_forbidden(&mut self) -> Result<u64> {
        self.matcher.sides[1].role = Role::Required;
        let count = self.sum(u64::MAX);
        self.matcher.sides[1].role = Role::Forbidden;
        count
    }

    /// The matches as if nothing had to differ. It may stop once there are more than `enough`.
    fn sum(&mut self, enough: u64) -> Result<u64> {
        let matcher = &mut self.matcher;
        let driver = matcher.choose_driver(|role| role != Role::Forbidden);
        let (links, node) = (matcher.sides[driver].links, matcher.sides[driver].node);
        let is_leg = matcher.sides[driver].role == Role::Leg;
        let mut total = 0u64;
        for (link, lists) in links.iter().map(|link| &link.out).enumerate() {
            let positions = lists.positions(row_of(node));
            if matcher.sides.len() == 2 && (is_leg || link == 0 && !lists.has_parallels()) {
                let other = &mut matcher.sides[1 - driver];
                other.expect(lists.neighbour_table(), positions.len(), self.run)?;
                if let Some(sum) = other.sum(lists.neighbour_table(), &lists.neighbours()[positions.clone()]) {
                    matcher.work += positions.len();
                    total = total.saturating_add(sum);
                    continue;
                }
            }
            matcher.candidates(driver, lists, positions, &mut self.scratch.hits, self.run)?;
            for at in self.scratch.hits.iter().map(|&at| at as usize) {
                if total > enough {
                    return Ok(total);
                }
                if is_leg || matcher.sides[driver].is_first(link, at) {
                    total = total.saturating_add(matcher.weight(lists.neighbour_id(at), Some(driver)));
                }
            }
        }
        Ok(total)
    }

    /// Counts exactly at every neighbour of the first leg.
    fn count_by_target(&mut self) -> Result<u64> {
        let (links, node) = (self.matcher.sides[0].links, self.matcher.sides[0].node);
        let mut total = 0u64;
        for (link, lists) in links.iter().map(|link| &link.out).enumerate() {
            for at in lists.positions(row_of(node)) {
                if self.matcher.sides[0].is_first(link, at) {
                    total = total.saturating_add(self.exact(lists.neighbour_id(at))?);
                }
                if total > 0 && self.one_is_enough {
                    return Ok(total);
                }
            }
        }
        Ok(total)
    }

    /// The matches at one target.
    fn exact(&mut self, target: u64) -> Result<u64> {
        let combinations = self.matcher.list(target, None);
        if !self.matcher.legs_collide {
            return Ok(combinations);
        }
        let mut count = 0;
        for combination in 0..combinations {
            count += u64::from(self.matcher.pick(combination, &mut self.scratch.picked));
            if count > 0 && self.one_is_enough {
                break;
            }
            // Very many parallel relationships make this one row long.
            self.matcher.work += 1;
            if combination % STEP_WORK as u64 == 1 {
                self.run.pace.check_deadline()?;
            }
        }
        Ok(count)
    }
}
