//! Lists the matches of an expansion with a bound target, several legs or tests of adjacency.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion_cypher_exec::operator::{Cursor, Input, Run, Runs, Selection, Step};

use super::matcher::Matcher;
use super::side::{Marks, Role};
use super::{ExpandOperator, ROW_WORK, STEP_WORK, id_array};
use crate::id::row_of;

/// The driver's lists are filtered in pieces of this many, so that little is redone when a batch fills up.
const PIECE: usize = 1024;

pub(super) struct MatchesCursor {
    expand: Arc<ExpandOperator>,
    marks: Vec<Marks>,
    hits: Vec<u32>,
    /// For each row of the input batch, the first leg's relationships to a bound target.
    connections: Option<Vec<u64>>,
    next: Next,
}

/// The next match to list, from the outermost loop to the innermost.
#[derive(Default)]
struct Next {
    row: usize,
    driver: Option<usize>,
    link: usize,
    offset: usize,
    combination: u64,
}

/// The output of one step.
struct Output {
    limit: usize,
    /// Whether relationships must be told apart, rather than only counted.
    lists_relationships: bool,
    runs: Runs,
    targets: Vec<u64>,
    /// One for each leg.
    relationships: Vec<Vec<u64>>,
    picked: Vec<u64>,
}

impl MatchesCursor {
    pub fn new(expand: Arc<ExpandOperator>) -> Self {
        Self { expand, marks: Vec::new(), hits: Vec::new(), connections: None, next: Next::default() }
    }
}

impl Cursor for MatchesCursor {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let Self { expand, marks, hits, connections, next } = self;
        if connections.is_none() {
            *connections = expand.connections(input, 0..input.rows)?;
        }
        let mut matcher = Matcher::new(expand, input, marks)?;
        let mut output = Output {
            limit: run.batch_size,
            lists_relationships: expand.legs.iter().any(|leg| leg.outputs_relationship || !leg.differs.is_empty()),
            runs: Runs::default(),
            targets: Vec::new(),
            relationships: vec![Vec::new(); expand.legs.len()],
            picked: Vec::new(),
        };
        let is_plain = !output.lists_relationships
            && !expand.outputs_target
            && expand.only_leg().is_some()
            && expand.target_differs.is_empty();
        while next.row < input.rows && matcher.work < STEP_WORK {
            let is_done = match connections.as_ref().map(|counts| counts[next.row]) {
                Some(0) => true,
                Some(count) if is_plain => output.repeat(count, next).1,
                _ => !matcher.move_to(next.row) || output.add_row(&mut matcher, next, hits, run)?,
            };
            if !is_done {
                break;
            }
            *next = Next { row: next.row + 1, ..Next::default() };
        }
        let finished = next.row == input.rows;
        if finished {
            (next.row, *connections) = (0, None);
        }
        let targets = expand.outputs_target.then_some(output.targets);
        let relationships = expand.legs.iter().zip(output.relationships).filter(|(leg, _)| leg.outputs_relationship);
        let columns = targets.into_iter().chain(relationships.map(|(_, ids)| ids)).map(id_array).collect();
        Ok(Step::Output { rows: Selection::Runs(output.runs), columns, finished })
    }
}

impl Output {
    /// Adds what is left of `count` copies of the input row. Gives how many fitted, and whether that was all.
    #[inline]
    fn repeat(&mut self, count: u64, next: &mut Next) -> (usize, bool) {
        let added = (count - next.combination).min((self.limit - self.runs.len()) as u64);
        self.runs.push(next.row, added as usize);
        next.combination += added;
        (added as usize, next.combination == count)
    }

    /// False if the step ended before the row did.
    fn add_row(
        &mut self,
        matcher: &mut Matcher<'_>,
        next: &mut Next,
        hits: &mut Vec<u32>,
        run: &mut Run,
    ) -> Result<bool> {
        if let Some(target) = matcher.bound_target() {
            return Ok(self.add_target(matcher, target, None, next));
        }
        let driver = *next.driver.get_or_insert_with(|| matcher.choose_driver(|role| role == Role::Leg));
        let (links, node) = (matcher.sides[driver].links, matcher.sides[driver].node);
        while let Some(lists) = links.get(next.link).map(|link| &link.out) {
            let list = lists.positions(row_of(node));
            while next.offset < list.len() {
                if matcher.work >= STEP_WORK {
                    return Ok(false);
                }
                let piece = list.start + next.offset..list.end.min(list.start + next.offset + PIECE);
                matcher.candidates(driver, lists, piece.clone(), hits, run)?;
                for at in hits.iter().map(|&at| at as usize) {
                    next.offset = at - list.start;
                    let relationship = if self.lists_relationships { lists.relationship_id(at) } else { 0 };
                    if !self.add_target(matcher, lists.neighbour_id(at), Some((driver, relationship)), next) {
                        return Ok(false);
                    }
                }
                next.offset = piece.end - list.start;
            }
            (next.link, next.offset) = (next.link + 1, 0);
        }
        Ok(true)
    }

    /// False if the step ended before the matches at this target did.
    #[inline]
    fn add_target(
        &mut self,
        matcher: &mut Matcher<'_>,
        target: u64,
        driver: Option<(usize, u64)>,
        next: &mut Next,
    ) -> bool {
        let room = self.limit - self.runs.len();
        let (mut added, combinations);
        if self.lists_relationships {
            (added, combinations) = (0, matcher.list(target, driver));
            let stop = matcher.work + STEP_WORK;
            while next.combination < combinations && added < room && matcher.work < stop {
                if matcher.pick(next.combination, &mut self.picked) {
                    let columns = matcher.expand.legs.iter().zip(&mut self.relationships).zip(&self.picked);
                    columns.filter(|((leg, _), _)| leg.outputs_relationship).for_each(|((_, ids), &id)| ids.push(id));
                    added += 1;
                }
                next.combination += 1;
                matcher.work += ROW_WORK;
            }
            self.runs.push(next.row, added);
        } else {
            combinations =
                if matcher.is_excluded(target) { 0 } else { matcher.weight(target, driver.map(|(leg, _)| leg)) };
            added = self.repeat(combinations, next).0;
        }
        if matcher.expand.outputs_target {
            self.targets.extend(std::iter::repeat_n(target, added));
        }
        let done = next.combination == combinations;
        if done {
            next.combination = 0;
        }
        done
    }
}
