//! A beam search for the cheapest moves that match a whole region. It is exhaustive for small patterns.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use datafusion_cypher_udfs::{CypherError, ErrorKind};

use super::demand::Demand;
use super::moves::{Plan, State};
use super::region::Region;
use super::sequence::Flow;
use crate::optimize::Statistics;
use crate::plan::VarSet;
use crate::{FastPath, Result};

/// The width of the beam is this, divided by the square of the pattern's size.
const BUDGET: usize = 8_000;
/// What the steps after a region are assumed to cost for each row.
const LATER_COST: f64 = 1.5;

pub(super) struct Search<'a> {
    pub region: &'a Region,
    pub statistics: &'a Statistics<'a>,
    pub fast_paths: &'a [FastPath],
    pub demand: Demand,
    /// The plans for parts of the pattern, by their variables.
    pub parts: RefCell<HashMap<VarSet, Option<Rc<Plan>>>>,
}

/// What is being searched for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    Region {
        can_merge: bool,
    },
    /// A part that hangs on bound nodes.
    Part,
}

impl<'a> Search<'a> {
    pub fn new(region: &'a Region, statistics: &'a Statistics, fast_paths: &'a [FastPath], demand: Demand) -> Self {
        Self { region, statistics, fast_paths, demand, parts: RefCell::default() }
    }

    pub fn cheapest(&self, input: &Flow) -> Result<Plan> {
        let start = State {
            plan: Plan { moves: Vec::new(), rows: input.rows, cost: 0.0, demand: self.demand },
            unbound: self.region.new.clone(),
            open_hops: (0..self.region.hops.len()).collect(),
            open_conditions: (0..self.region.conditions.len()).collect(),
            arrivals: Vec::new(),
        };
        self.complete(start, Goal::Region { can_merge: !input.in_subquery }).ok_or_else(|| {
            let message = "the conditions inside these hop ranges read each other's relationships";
            CypherError::new(ErrorKind::Unsupported, "CircularRangeConditions", message)
        })
    }

    pub fn complete(&self, mut start: State, goal: Goal) -> Option<Plan> {
        let width = (BUDGET / (start.unbound.len() + 1).pow(2)).max(2);
        let rank = |state: &State| state.plan.cost + LATER_COST * state.plan.rows;
        self.filter(&mut start);
        // Every move binds a variable, so states are visited by how many are left.
        let mut levels: Vec<BTreeMap<VarSet, State>> = vec![BTreeMap::new(); start.unbound.len() + 1];
        levels[start.unbound.len()].insert(start.unbound.clone(), start);
        while levels.len() > 1 {
            let mut states: Vec<State> = levels.pop()?.into_values().collect();
            states.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
            for mut next in states.iter().take(width).flat_map(|state| self.successors(state, goal)) {
                self.filter(&mut next);
                if goal == (Goal::Region { can_merge: true }) {
                    self.merge_frontier(&mut next);
                }
                let level = &mut levels[next.unbound.len()];
                if level.get(&next.unbound).is_none_or(|known| rank(&next) < rank(known)) {
                    level.insert(next.unbound.clone(), next);
                }
            }
        }
        levels.pop()?.into_values().next().map(|state| state.plan)
    }

    fn successors(&self, state: &State, goal: Goal) -> Vec<State> {
        let mut next = Vec::new();
        for &index in &state.open_hops {
            let hop = &self.region.hops[index];
            for from in [hop.pattern.left, hop.pattern.right] {
                if state.has(&hop.needs) && !state.unbound.contains(&from) {
                    next.push(self.hop(state, index, from));
                }
            }
        }
        // A pattern is only started afresh where it cannot be continued, or where one row makes that a plain scan.
        if goal != Goal::Part && (next.is_empty() || state.plan.rows < 2.0 && state.open_hops.len() <= 8) {
            let nodes = state.unbound.iter().filter(|var| self.region.nodes.contains_key(var));
            next.extend(nodes.map(|node| self.scan(state, *node)));
        }
        for &condition in &state.open_conditions {
            for (index, finder) in self.region.conditions[condition].finders.iter().enumerate() {
                if state.unbound.contains(&finder.node) && state.has(&finder.needs) {
                    next.push(self.find(state, condition, index));
                }
            }
        }
        next.extend(self.summaries(state, goal));
        next
    }
}
