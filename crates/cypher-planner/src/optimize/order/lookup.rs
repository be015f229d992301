//! Chooses between searching a subquery for each row, and computing it once to look the rows up in it.
//!
//! ```text
//! COUNT { (tag)<--(m)-->(friend) }   =>   COUNT { Look up friend in, once for each tag: (tag)<--(m)-->(friend) }
//! ```
//! One node that the outer row gives is found by the subquery instead, and becomes the key of a hash join. That is
//! valid when the subquery is one pattern with conditions that cannot fail, as it now sees matches that no row asks for.
//! A condition that can fail is therefore lenient inside the look-up, and checked after it.

use datafusion::execution::memory_pool::MemoryLimit;
use datafusion_cypher_udfs::Type;
use itertools::Itertools;

use super::costs;
use super::demand::Demand;
use super::factorize::LEAST_ROWS_TO_REMEMBER;
use super::origins::Origin;
use super::region::Region;
use super::sequence::{Flow, Orderer};
use crate::plan::{Leniency, Lookup, PathMode, Step, Var, VarSet, any_expression, any_step, live_before};
use crate::{FastPath, Result};

/// A subquery that costs less is not worth planning again.
const LEAST_COST: f64 = 50_000.0;
/// A look-up must promise this much less work, since all of it is done before the first row, and held in memory.
const LEAST_GAIN: f64 = 2.0;
const MOST_HELD_ROWS: f64 = 2_000_000.0;
/// A held row takes about 64 bytes and cannot spill, so all of them get a quarter of the memory limit.
const LIMIT_BYTES_PER_HELD_ROW: f64 = 256.0;
/// Each node is tried as the key, and each variable is a column of a hash key.
const MOST_READ_VARIABLES: usize = 8;
/// Inside another subquery, what is remembered lasts for one batch of outer rows.
const BATCH_ROWS: f64 = 8192.0;

impl Orderer<'_> {
    /// Orders the steps of a subquery, of which later steps need `needed`. Returns the flow at its end.
    pub fn subquery(&mut self, steps: &mut Vec<Step>, outer: &Flow, needed: &VarSet, demand: Demand) -> Result<Flow> {
        let written = self.may_release_a_node(steps).then(|| steps.clone());
        let work_before = self.work;
        let mut flow = self.list(steps, outer.subquery(), needed, demand)?;
        let Some(mut written) = written.filter(|_| self.work - work_before > LEAST_COST) else { return Ok(flow) };
        let checks = defer_errors(&mut written);
        let Step::Match(pattern) = &written[0] else { return Ok(flow) };
        let own = &live_before(&checks, needed.clone()) - &outer.bound;
        let read = &live_before(&written, own.clone()) & &outer.bound;
        // The checks make the look-up a subquery of the subquery.
        let outer = &if checks.is_empty() { outer.clone() } else { outer.subquery() };
        let mut least_cost = self.work - work_before;
        let mut bar = least_cost / LEAST_GAIN;
        if own.is_empty() && demand != Demand::Rows {
            bar *= self.subjects(&read, outer) / outer.rows;
        }
        let keys = pattern.nodes.iter().map(|node| node.var).filter(|var| read.contains(var));
        for key in keys.filter(|_| read.len() <= MOST_READ_VARIABLES) {
            let (lookup, inner, cost) = self.released(written.clone(), key, &read, &own, outer, demand)?;
            if cost < bar && self.can_hold(inner.rows) && !(lookup.correlated && is_costly_to_start(&lookup.steps)) {
                *steps = [Step::Lookup(lookup)].into_iter().chain(checks.clone()).collect();
                flow.multiplicity = inner.multiplicity;
                (least_cost, bar) = (cost, cost);
            }
        }
        self.work = work_before + least_cost;
        Ok(flow)
    }

    /// Runs the ordered steps of a test or a count once for each value of what they read, where many rows have the same.
    /// Lowering does so by itself for steps that read one node.
    pub fn remember(&self, steps: &mut Vec<Step>, multiplicity: Option<Var>, outer: &Flow) {
        if !self.allows(FastPath::Lookup) || matches!(steps[..], [Step::Expand(_) | Step::Lookup(_)]) {
            return;
        }
        let read = &live_before(steps, multiplicity.into_iter().collect()) & &outer.bound;
        let is_one_node = read.len() == 1 && read.iter().all(|var| matches!(self.variables.ty(*var), Type::Node(_)));
        // Nodes are met again more often than estimates say, since hops lead to hubs.
        let varying = read.iter().filter(|var| self.origins.distinct([*var], f64::MAX) > 1.0);
        let varies_by_one_node =
            varying.exactly_one().is_ok_and(|var| matches!(self.origins.of(*var), Some(Origin::Over(_))));
        let is_repeated = self.subjects(&read, outer) * LEAST_GAIN <= outer.rows
            || varies_by_one_node && outer.rows >= LEAST_ROWS_TO_REMEMBER;
        if !is_one_node
            && read.len() <= MOST_READ_VARIABLES
            && is_repeated
            && !any_expression(steps, &mut |expr| !expr.is_deterministic())
            && !is_costly_to_start(steps)
        {
            *steps = vec![Step::Lookup(Lookup { steps: std::mem::take(steps), keys: Vec::new(), correlated: true })];
        }
    }

    fn can_hold(&self, rows: f64) -> bool {
        let exceeds_limit = match self.slot.memory_pool().map(|pool| pool.memory_limit()) {
            Some(MemoryLimit::Finite(limit)) => rows * LIMIT_BYTES_PER_HELD_ROW > limit as f64,
            _ => false,
        };
        rows <= MOST_HELD_ROWS && !exceeds_limit
    }

    fn may_release_a_node(&self, steps: &[Step]) -> bool {
        let stays_small = |step: &Step| {
            let Step::Match(pattern) = step else {
                return !step.can_fail() || matches!(step, Step::Filter(predicate) if predicate.can_be_lenient());
            };
            // The estimate for an open range holds only where its trails die out, as in a tree.
            pattern.hops.iter().all(|hop| {
                hop.range.as_ref().is_none_or(|range| {
                    let dies_out =
                        || self.statistics.degree_after(&hop.routes, &hop.routes).is_some_and(|onward| onward < 1.0);
                    range.is_plain() && (range.max.is_some() || dies_out())
                })
            })
        };
        self.allows(FastPath::Lookup)
            && !self.is_trying
            && matches!(steps.first(), Some(Step::Match(_)))
            && Region::length_at_start(steps) == steps.len()
            && steps.iter().all(stays_small)
    }

    /// How often a subquery that reads these variables runs, if it is remembered.
    fn subjects(&self, read: &VarSet, outer: &Flow) -> f64 {
        let batches = if outer.in_subquery { (outer.rows / BATCH_ROWS).ceil() } else { 1.0 };
        (self.origins.distinct(read, outer.rows) * batches).min(outer.rows)
    }

    /// The subquery as a look-up by `key`, the flow at its end, and its cost.
    fn released(
        &mut self,
        mut steps: Vec<Step>,
        key: Var,
        read: &VarSet,
        own: &VarSet,
        outer: &Flow,
        demand: Demand,
    ) -> Result<(Lookup, Flow, f64)> {
        let bound = read - &VarSet::from([key]);
        let (correlated, subjects) = (!bound.is_empty(), self.subjects(&bound, outer));
        let start = if correlated { Flow { bound, rows: subjects, ..outer.subquery() } } else { Flow::from_nothing() };
        let work_before = self.work;
        self.is_trying = true;
        let flow = self.list(&mut steps, start, &(own | &VarSet::from([key])), demand)?;
        self.is_trying = false;
        let runs = if correlated { 1.0 } else { subjects };
        let cost = runs * (self.work - work_before + costs::HASH_ROW * flow.rows) + costs::HASH_ROW * outer.rows;
        Ok((Lookup { steps, keys: vec![key], correlated }, flow, cost))
    }
}

/// Makes the filters that can fail lenient, and returns them as they were.
fn defer_errors(steps: &mut [Step]) -> Vec<Step> {
    let mut checks = Vec::new();
    for step in steps.iter_mut().filter(|step| step.can_fail()) {
        if let Step::Filter(predicate) = step {
            checks.push(Step::Filter(predicate.clone()));
            *predicate = predicate.take().lenient(Leniency::Batch);
        }
    }
    checks
}

/// Such steps scan tables, or take their outer rows one at a time, so they must not run anew for each batch.
fn is_costly_to_start(steps: &[Step]) -> bool {
    any_step(steps, &|step| match step {
        Step::Paths(walk) => walk.has_edges() || walk.range.search == PathMode::TrailsByLength,
        step => matches!(step, Step::Join(_) | Step::Slice { .. } | Step::Call(_)),
    })
}
