//! The moves that take a partly matched region further, and what each is estimated to cost.

use std::collections::HashSet;
use std::rc::Rc;

use super::condition::{Condition, PairTest, Role, as_label_test};
use super::costs;
use super::demand::Demand;
use super::origins::Origin;
use super::region::RegionHop;
use super::search::BeamSearch;
use crate::plan::{self, HopRange, Var, VarSet};

/// Estimates stop here, so that their products stay finite.
const LARGEST_ESTIMATE: f64 = 1e100;
/// A sample may miss a rare kind of relationship altogether, so a sampled degree counts as at least this much of the mean.
const LEAST_SHARE_OF_MEAN_DEGREE: f64 = 1.0 / 16.0;
/// The share of rows that pass a label test. It mostly restates what the hop or the property that led to the node implies.
const LABEL_TEST_SHARE: f64 = 0.9;
/// Every condition is taken to drop this share more than estimated, so that one that drops nothing still has a rank.
const LEAST_DROPPED_SHARE: f64 = 0.01;
/// The list offsets of a table with fewer nodes than this fit a core's cache.
const CACHED_NODES: f64 = 200_000.0;

#[derive(Clone)]
pub(super) enum Move {
    /// Joins with the nodes that pass the `local` conditions, on the `keys` conditions.
    Scan {
        node: Var,
        local: Vec<usize>,
        keys: Vec<usize>,
        input_is_smaller: bool,
    },
    Find {
        condition: usize,
        sargable: usize,
    },
    Hop {
        hop: usize,
        from: Var,
        target_is_bound: bool,
        distinct_from: Vec<usize>,
    },
    Filter(usize),
    /// Counts, or tests for, the matches of these moves.
    Summarize(Rc<MovePlan>),
    /// Makes one row of those that have the same node, which is all that is still needed.
    Group(Var),
}

/// Some moves, with the rows after each.
#[derive(Clone)]
pub(super) struct MovePlan {
    pub moves: Vec<(Move, f64)>,
    pub rows: f64,
    pub cost: f64,
    pub demand: Demand,
}

#[derive(Clone)]
pub(super) struct PartialMatch {
    pub plan: MovePlan,
    pub unbound: VarSet,
    pub open_hops: Vec<usize>,
    pub open_conditions: Vec<usize>,
    /// How the nodes were reached that were not given.
    pub arrivals: Vec<(Var, Arrival)>,
}

#[derive(Clone, Copy)]
pub(super) enum Arrival {
    Scanned,
    Sought,
    /// Over this hop of the region.
    Over(usize),
}

impl PartialMatch {
    pub fn has(&self, variables: &VarSet) -> bool {
        self.unbound.is_disjoint(variables)
    }

    fn is_ready(&self, condition: &Condition) -> bool {
        self.has(&condition.needs) && condition.after.as_ref().is_none_or(|after| self.has(after))
    }

    fn arrival(&self, node: Var) -> Option<Arrival> {
        self.arrivals.iter().find(|(var, _)| *var == node).map(|(_, arrival)| *arrival)
    }

    pub fn push(&mut self, step: Move, rows: f64, cost: f64) {
        // An estimate of no rows would make all later moves look free.
        self.plan.rows = rows.clamp(1.0, LARGEST_ESTIMATE);
        self.plan.cost += cost.min(LARGEST_ESTIMATE);
        self.plan.moves.push((step, self.plan.rows));
    }
}

impl BeamSearch<'_> {
    pub fn scan(&self, state: &PartialMatch, node: Var) -> PartialMatch {
        let mut next = state.clone();
        next.unbound.remove(&node);
        next.arrivals.push((node, Arrival::Scanned));
        let mut found = self.statistics.nodes(&self.region.nodes[&node]);
        let (mut cost, mut share) = (costs::SCAN_ROW * found, 1.0);
        let (mut local, mut keys) = (Vec::new(), Vec::new());
        let is_first = state.plan.moves.is_empty() && self.region.given.is_empty();
        // Whether a condition on the node alone is left for later, which may be the guard of a key.
        let mut has_open_guard = false;
        for index in state.open_conditions.iter().copied() {
            let condition = &self.region.conditions[index];
            let is_copy = condition.role == Role::Lenient { is_exact: false };
            if !next.has(&condition.needs) || is_copy && is_first && next.is_ready(&self.region.conditions[index + 1]) {
                continue;
            }
            let is_own = |needs: &VarSet| needs.len() == 1 && needs.contains(&node);
            let can_compute = |needs: &VarSet| is_own(needs) || !needs.contains(&node) && next.has(needs);
            let is_local = self.region.reads_only(&condition.predicate, node);
            if is_local && condition.after.is_none() {
                cost += found * condition.cost;
                found *= condition.selectivity;
                local.push(index);
            } else if !is_local
                && !is_copy
                && self.region.join_sides(&condition.predicate, node).is_some()
                && condition.key_needs.iter().all(can_compute)
                && !(has_open_guard && condition.after.is_some())
            {
                cost += costs::HASH_ROW * (found + state.plan.rows);
                share *= condition.selectivity;
                keys.push(index);
            } else {
                has_open_guard |= is_own(&condition.needs) && condition.role != Role::Check;
            }
        }
        let partners = keys.iter().filter_map(|index| self.region.conditions[*index].partner(*index));
        let done: HashSet<usize> = local.iter().chain(&keys).copied().chain(partners).collect();
        next.open_conditions.retain(|index| !done.contains(index));
        let rows = state.plan.rows * found.max(1.0) * share;
        if !state.plan.moves.is_empty() || !self.region.given.is_empty() {
            cost += costs::JOINED_ROW * rows;
        }
        next.push(Move::Scan { node, local, keys, input_is_smaller: state.plan.rows <= found }, rows, cost);
        next
    }

    pub fn find(&self, state: &PartialMatch, condition: usize, sargable: usize) -> PartialMatch {
        let found = &self.region.conditions[condition].sargables[sargable];
        let mut next = state.clone();
        next.unbound.remove(&found.node);
        next.arrivals.push((found.node, Arrival::Sought));
        let partner = self.region.conditions[condition].partner(condition);
        next.open_conditions.retain(|index| !found.is_exact || *index != condition && Some(*index) != partner);
        let tables = &self.region.nodes[&found.node];
        let probes = state.plan.rows * if found.any_of { self.statistics.list_length(&found.probe) } else { 1.0 };
        let rows =
            state.plan.rows * self.statistics.nodes_found(tables, found.property.as_ref(), &found.probe, found.any_of);
        next.push(Move::Find { condition, sargable }, rows, costs::SEEK_PROBE * probes + rows);
        next
    }

    pub fn hop(&self, state: &PartialMatch, index: usize, from: Var) -> PartialMatch {
        let hop = &self.region.hops[index];
        let target = hop.pattern.other_end(from);
        let mut next = state.clone();
        let target_is_bound = !next.unbound.remove(&target);
        for var in hop.pattern.outputs() {
            next.unbound.remove(&var);
        }
        next.open_hops.retain(|open| *open != index);
        let degree = self.degree(state, hop, from);
        let (fan_out, cost) = match &hop.pattern.range {
            Some(range) => self.range_estimate(hop, range, from, target_is_bound),
            None if target_is_bound => {
                let chance = degree * self.degree(state, hop, target)
                    / self.statistics.relationships(&hop.pattern.routes).max(1.0);
                (chance.min(1.0), costs::CONNECT + self.look_up_cost(state, from).max(self.look_up_cost(state, target)))
            }
            None => (degree, self.look_up_cost(state, from) + degree),
        };
        if !target_is_bound && hop.pattern.range.is_none() {
            next.arrivals.push((target, Arrival::Over(index)));
        }
        let distinct_from =
            hop.distinct_from.iter().copied().filter(|other| !state.open_hops.contains(other)).collect();
        let rows = state.plan.rows;
        next.push(Move::Hop { hop: index, from, target_is_bound, distinct_from }, rows * fan_out, rows * cost);
        next
    }

    pub fn degree(&self, state: &PartialMatch, hop: &RegionHop, from: Var) -> f64 {
        let mean = self.statistics.relationships(&hop.pattern.routes) / self.region.sizes[&from];
        let routes = hop.pattern.routes_from(from);
        let after = |arrival: &RegionHop| {
            let arrival = arrival.pattern.routes_from(arrival.pattern.other_end(from));
            self.statistics.degree_after(&arrival, &routes)
        };
        let estimate = match (state.arrival(from), self.region.origins.get(&from)) {
            (Some(Arrival::Over(arrival)), _) => {
                after(&self.region.hops[arrival]).map(|degree| degree.max(mean * LEAST_SHARE_OF_MEAN_DEGREE))
            }
            (Some(Arrival::Sought), _) => Some(self.statistics.degree_of_sought(from, &routes, mean)),
            (None, Some(Origin::Sought(var))) => Some(self.statistics.degree_of_sought(*var, &routes, mean)),
            (None, Some(Origin::Over(arrival))) => {
                self.statistics.degree_after(arrival, &routes).map(|degree| degree.max(mean))
            }
            // After one hop from a node, its rows are as many as its neighbours there.
            (Some(Arrival::Scanned) | None, _) => state.plan.moves.iter().find_map(|(earlier, _)| match earlier {
                Move::Hop { hop, from: start, target_is_bound: false, .. } if *start == from => {
                    Some(&self.region.hops[*hop]).filter(|hop| hop.pattern.range.is_none()).and_then(after)
                }
                _ => None,
            }),
        };
        estimate.unwrap_or(mean)
    }

    /// What it costs to find a node's list: little if nodes come in the order of their table, or if that fits a cache.
    pub fn look_up_cost(&self, state: &PartialMatch, node: Var) -> f64 {
        let scatter = match state.arrival(node) {
            _ if self.region.sizes[&node] < CACHED_NODES => 0.0,
            Some(Arrival::Scanned) => 0.0,
            Some(Arrival::Over(hop)) => {
                let arrival = &self.region.hops[hop].pattern;
                let from = arrival.other_end(node);
                // Each list starts somewhere else, unless the nodes that own them come in order.
                let length = self.statistics.relationships(&arrival.routes) / self.region.sizes[&from];
                let starts = (self.look_up_cost(state, from) - 1.0) / costs::CACHE_MISS / length.max(1.0);
                (self.statistics.scatter(&arrival.routes_from(from)) + starts).min(1.0)
            }
            _ => 1.0,
        };
        1.0 + costs::CACHE_MISS * scatter
    }

    /// The rows and the cost for each input row.
    fn range_estimate(&self, hop: &RegionHop, range: &HopRange, from: Var, target_is_bound: bool) -> (f64, f64) {
        let routes = hop.pattern.routes_from(from);
        let (edges, (trails, longest)) =
            (self.statistics.relationships(&routes), self.statistics.trails(&routes, range));
        let targets = self.region.sizes[&hop.pattern.other_end(from)];
        let lists_trails = matches!(
            self.region.search_for(hop, self.demand, self.fast_paths),
            Some(plan::PathMode::Trails | plan::PathMode::TrailsByLength)
        );
        if hop.chooses_for_each_end() {
            let ends = if range.max.is_some() { trails.min(targets) } else { targets };
            // Rows with the same start share its breadth-first search. A given end may also be out of reach.
            return match target_is_bound {
                true => (ends / targets, trails.min(edges) / targets + 2.0 * costs::WALK_BACK),
                false => (ends, trails.min(edges) + ends * costs::WALK_BACK),
            };
        }
        match (lists_trails, target_is_bound) {
            (true, false) if self.region.counts_trails(hop, from, self.demand, self.fast_paths) => {
                (1.0, costs::TRAIL * (trails - longest))
            }
            (true, false) => (trails, costs::TRAIL * trails),
            (true, true) => (trails / targets, costs::TRAIL * trails),
            (false, false) => (trails.min(targets), trails.min(edges) + trails.min(targets)),
            (false, true) => ((trails / targets).min(1.0), costs::BIDIRECTIONAL_STEP * trails.min(edges).sqrt()),
        }
    }

    /// Applies every condition whose variables are bound, in the order of their cost for each row that they drop.
    pub fn filter(&self, state: &mut PartialMatch) {
        let conditions = &self.region.conditions;
        let (ready, open): (Vec<usize>, _) =
            state.open_conditions.iter().partition(|index| state.is_ready(&conditions[**index]));
        state.open_conditions = open;
        let (mut ranked, mut highest) = (Vec::new(), 0.0);
        for &index in &ready {
            let condition = &conditions[index];
            let is_copy = condition.role == Role::Lenient { is_exact: false };
            if is_copy && ready.binary_search(&(index + 1)).is_ok() {
                continue;
            }
            let rank = match condition.pair_test {
                Some(_) => 0.0,
                None => condition.cost / (1.0 + LEAST_DROPPED_SHARE - condition.selectivity),
            };
            highest = rank.max(highest);
            // What can fail stays behind the conditions that are written before it, as the sort is stable.
            ranked.push((index, if is_copy || condition.after.is_some() { highest } else { rank }));
        }
        ranked.sort_by(|(_, a), (_, b)| a.total_cmp(b));
        for (index, _) in ranked {
            let (condition, rows) = (&conditions[index], state.plan.rows);
            let nodes = condition.needs.iter().filter(|var| self.region.sizes.contains_key(var));
            let misses = nodes.map(|node| self.look_up_cost(state, *node) - 1.0).fold(0.0, f64::max);
            let cost = match condition.pair_test {
                Some(PairTest::Differ(..)) => costs::ID_COMPARISON,
                Some(PairTest::Adjacent { .. }) => costs::ADJACENCY_TEST + misses,
                None => condition.cost + if condition.cost > costs::FETCH { misses } else { 0.0 },
            };
            let share = match condition.role {
                // Its lenient copy has dropped the rows already.
                Role::Check if ready.binary_search(&(index - 1)).is_err() => 1.0,
                _ if as_label_test(&condition.predicate).is_some() => LABEL_TEST_SHARE,
                _ => condition.selectivity,
            };
            state.push(Move::Filter(index), rows * share, rows * cost);
        }
    }
}
