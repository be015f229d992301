//! Moves that avoid listing rows which later steps only count, or only need one of.
//!
//! Once some nodes are bound, the rest of a pattern falls into parts that share nothing. A part that no later step
//! reads is replaced by its number of matches, so `k` branches cost their sum and not their product.

use std::rc::Rc;

use super::condition::PairTest;
use super::costs;
use super::demand::Demand;
use super::moves::{Arrival, Move, MovePlan, PartialMatch};
use super::search::{BeamSearch, Goal};
use crate::FastPath;
use crate::plan::{Var, VarSet};

/// Parts are planned for this many input rows, so that estimates below one row each keep their meaning.
pub(super) const SAMPLE_ROWS: f64 = 1000.0;
/// Each part is searched by itself, which in a larger pattern takes longer than it is likely to save.
const LARGEST_SPLIT_PATTERN: usize = 12;
/// Each core remembers only the nodes that it has seen itself, so a remembered part runs about this often for a node.
const RUNS_FOR_EACH_NODE: f64 = 2.0;
/// From so many rows on, some are taken to have the same node, if a hop has led to it.
pub(super) const LEAST_ROWS_TO_REMEMBER: f64 = 500.0;
const SHARE_OF_NEW_NODES: f64 = 0.7;
/// Grouping by a node repays its cost once each node has this many rows.
pub(super) const LEAST_ROWS_TO_GROUP: f64 = 4.0;

impl BeamSearch<'_> {
    pub fn summaries(&self, state: &PartialMatch, goal: Goal) -> Vec<PartialMatch> {
        if self.demand == Demand::Rows || !self.fast_paths.contains(&FastPath::Factorize) {
            return Vec::new();
        }
        let is_whole_goal =
            |part: &VarSet| goal == Goal::Part && part.len() == state.unbound.len() && state.plan.cost == 0.0;
        let is_affordable = |part: &VarSet| part.len() <= 2 || self.region.hops.len() <= LARGEST_SPLIT_PATTERN;
        let parts = self.parts_of(state).into_iter();
        let unread =
            parts.filter(|part| part.is_disjoint(&self.region.needed) && !is_whole_goal(part) && is_affordable(part));
        unread.filter_map(|part| self.summarize(state, part, goal)).collect()
    }

    /// The unbound variables, grouped by the hops and conditions that tie them together.
    fn parts_of(&self, state: &PartialMatch) -> Vec<VarSet> {
        let hops = state.open_hops.iter().map(|index| &self.region.hops[*index]).map(|hop| {
            let distinct_from = hop.distinct_from.iter().map(|other| self.region.hops[*other].pattern.var);
            hop.pattern
                .outputs()
                .chain([hop.pattern.left, hop.pattern.right])
                .chain(distinct_from)
                .chain(hop.needs.clone())
                .collect()
        });
        let conditions = state.open_conditions.iter().map(|index| self.region.conditions[*index].needs.clone());
        let mut parts: Vec<VarSet> = Vec::new();
        for mut tied in hops.chain(conditions) {
            tied.retain(|var: &Var| state.unbound.contains(var));
            let touching: Vec<VarSet> = parts.extract_if(.., |part| !part.is_disjoint(&tied)).collect();
            tied.extend(touching.into_iter().flatten());
            // A condition that can fail may be open though all that it reads is bound.
            parts.extend(Some(tied).filter(|part| !part.is_empty()));
        }
        parts
    }

    fn summarize(&self, state: &PartialMatch, part: VarSet, goal: Goal) -> Option<PartialMatch> {
        let mut next = state.clone();
        next.unbound.retain(|var| !part.contains(var));
        let hops: Vec<usize> =
            next.open_hops.extract_if(.., |index| part.contains(&self.region.hops[*index].pattern.var)).collect();
        let conditions = &self.region.conditions;
        let conditions: Vec<usize> =
            next.open_conditions.extract_if(.., |index| !conditions[*index].needs.is_disjoint(&part)).collect();
        if !self.keeps_guards(&conditions, &next) {
            return None;
        }
        let anchors: Vec<Var> =
            (&self.read_by(&hops, &conditions) - &part).difference(&self.region.constants).copied().collect();
        let known = self.parts.borrow().get(&part).cloned();
        let plan = known.unwrap_or_else(|| {
            let plan = MovePlan { moves: Vec::new(), rows: SAMPLE_ROWS, cost: 0.0, demand: self.demand };
            let (unbound, arrivals) = (part.clone(), state.arrivals.clone());
            let start = PartialMatch { plan, unbound, open_hops: hops, open_conditions: conditions, arrivals };
            let plan = self.complete(start, Goal::Part).map(Rc::new);
            self.parts.borrow_mut().insert(part, plan.clone());
            plan
        })?;
        let rows = state.plan.rows;
        let runs = match anchors.as_slice() {
            [node] if goal != Goal::Part && self.fast_paths.contains(&FastPath::OncePerNode) => {
                let is_reached = state.arrivals.iter().any(|(var, how)| var == node && matches!(how, Arrival::Over(_)));
                let new = if is_reached && rows >= LEAST_ROWS_TO_REMEMBER { SHARE_OF_NEW_NODES * rows } else { rows };
                self.region.sizes.get(node).map_or(rows, |nodes| new.min(RUNS_FOR_EACH_NODE * nodes))
            }
            _ => rows,
        };
        let listed = runs * (plan.cost + plan.rows) / SAMPLE_ROWS + rows * costs::JOIN_BACK;
        let cost = self.cost_from_degrees(state, &plan).map_or(listed, |cost| rows * cost);
        let kept = rows * (plan.rows / SAMPLE_ROWS).min(1.0);
        next.push(Move::Summarize(plan), kept, cost);
        Some(next)
    }

    /// Whether those of a part's conditions that can fail wait for nothing in the `rest` of the region.
    fn keeps_guards(&self, inside: &[usize], rest: &PartialMatch) -> bool {
        let conditions = &self.region.conditions;
        let waiting = rest.open_conditions.iter().find(|index| conditions[**index].after.is_some());
        inside.iter().all(|index| {
            let is_free = |after: &Rc<VarSet>| rest.has(after) && waiting.is_none_or(|waiting| waiting > index);
            conditions[*index].after.as_ref().is_none_or(is_free)
        })
    }

    /// The variables that these hops and conditions need.
    fn read_by(&self, hops: &[usize], conditions: &[usize]) -> VarSet {
        let mut read: VarSet =
            conditions.iter().flat_map(|index| &self.region.conditions[*index].needs).copied().collect();
        for hop in hops.iter().map(|index| &self.region.hops[*index]) {
            read.extend(hop.needs.iter().chain([&hop.pattern.left, &hop.pattern.right]));
            read.extend(hop.distinct_from.iter().map(|other| self.region.hops[*other].pattern.var));
        }
        read
    }

    /// The cost for each row, if the plan is one expansion, which can count without listing.
    fn cost_from_degrees(&self, state: &PartialMatch, plan: &MovePlan) -> Option<f64> {
        let [(Move::Hop { hop, from, target_is_bound, distinct_from }, _), rest @ ..] = plan.moves.as_slice() else {
            return None;
        };
        let hop = Some(&self.region.hops[*hop]).filter(|hop| hop.pattern.range.is_none())?;
        let list_cost = costs::INTERSECTION_START + costs::INTERSECTED_ITEM * self.degree(state, hop, *from);
        let mut cost = self.look_up_cost(state, *from) + if *target_is_bound { costs::CONNECT } else { 0.0 };
        cost += costs::CONNECT * distinct_from.len() as f64;
        for (step, _) in rest {
            let Move::Filter(index) = step else { return None };
            cost += match self.region.conditions[*index].pair_test.as_ref()? {
                PairTest::Differ(..) => costs::CONNECT,
                PairTest::Adjacent { .. } => list_cost,
            };
        }
        Some(cost)
    }

    /// Merges rows where many have arrived at each node and nothing else about them is still needed.
    pub fn merge_frontier(&self, state: &mut PartialMatch) {
        if self.demand == Demand::Rows
            || state.open_hops.len() < 2
            || !self.fast_paths.contains(&FastPath::MergeFrontier)
        {
            return;
        }
        let region = self.region;
        let needed = &region.needed | &self.read_by(&state.open_hops, &state.open_conditions);
        let mut carried = needed.difference(&state.unbound);
        if let (Some(node), None) = (carried.next(), carried.next())
            && let Some(&nodes) = region.sizes.get(node)
            && state.plan.rows > LEAST_ROWS_TO_GROUP * nodes
        {
            state.arrivals.clear();
            state.push(Move::Group(*node), nodes, costs::GROUPED_ROW * state.plan.rows);
        }
    }
}
