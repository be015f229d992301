//! A beam search for the cheapest moves that match a whole region. It is exhaustive for small patterns.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, ErrorKind};

use super::costs;
use super::demand::Demand;
use super::moves::{Arrival, MovePlan, PartialMatch};
use super::region::Region;
use super::sequence::{Flow, Orderer};
use crate::optimize::Statistics;
use crate::plan::VarSet;
use crate::{FastPath, Result};

/// The width of the beam is this, divided by the square of the pattern's size.
const BUDGET: usize = 8_000;
/// Below this estimate the input is one row, so that joining it with a scan is no product.
const ABOUT_ONE_ROW: f64 = 2.0;
/// With more hops left than this, trying a scan of every node at every step takes too long.
const MOST_HOPS_TO_RESTART: usize = 8;

pub(super) struct BeamSearch<'a> {
    pub region: &'a Region,
    pub statistics: &'a Statistics<'a>,
    pub fast_paths: &'a [FastPath],
    slot: &'a ExecutionSlot,
    pub demand: Demand,
    /// The nodes whose scan, as the first move, lets a large grouping after the region finish one node at a time.
    pub clustering: VarSet,
    /// The plans for parts of the pattern, by their variables.
    pub parts: RefCell<HashMap<VarSet, Option<Rc<MovePlan>>>>,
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

impl<'a> BeamSearch<'a> {
    pub fn new<'o>(region: &'a Region, orderer: &Orderer<'o>, demand: Demand) -> Self
    where
        'o: 'a,
    {
        let Orderer { statistics, fast_paths, slot, .. } = *orderer;
        Self { region, statistics, fast_paths, slot, demand, clustering: VarSet::new(), parts: RefCell::default() }
    }

    pub fn cheapest(&self, input: &Flow) -> Result<MovePlan> {
        let start = PartialMatch {
            plan: MovePlan { moves: Vec::new(), rows: input.rows, cost: 0.0, demand: self.demand },
            unbound: self.region.new.clone(),
            open_hops: (0..self.region.hops.len()).collect(),
            open_conditions: (0..self.region.conditions.len()).collect(),
            arrivals: Vec::new(),
        };
        let plan = self.complete(start, Goal::Region { can_merge: !input.in_subquery });
        self.slot.check()?;
        plan.ok_or_else(|| {
            let message = "the conditions inside these hop ranges read each other's relationships";
            CypherError::new(ErrorKind::Unsupported, "CircularRangeConditions", message)
        })
    }

    /// `None` if there is no such plan, or the deadline has passed.
    pub fn complete(&self, mut start: PartialMatch, goal: Goal) -> Option<MovePlan> {
        let width = (BUDGET / (start.unbound.len() + 1).pow(2)).max(2);
        let rank = |state: &PartialMatch| {
            let is_scattered = goal != Goal::Part
                && !self.clustering.is_empty()
                && !matches!(state.arrivals.first(), Some((node, Arrival::Scanned)) if self.clustering.contains(node));
            let grouping = if is_scattered { costs::SCATTERED_GROUPING } else { 0.0 };
            state.plan.cost + (costs::LATER_STEPS + grouping) * state.plan.rows
        };
        self.filter(&mut start);
        // Every move binds a variable, so states are visited by how many are left.
        let mut levels: Vec<BTreeMap<VarSet, PartialMatch>> = vec![BTreeMap::new(); start.unbound.len() + 1];
        levels[start.unbound.len()].insert(start.unbound.clone(), start);
        while levels.len() > 1 {
            let mut states: Vec<PartialMatch> = levels.pop()?.into_values().collect();
            states.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
            for mut next in states.iter().take(width).flat_map(|state| self.successors(state, goal)) {
                self.slot.check().ok()?;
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

    fn successors(&self, state: &PartialMatch, goal: Goal) -> Vec<PartialMatch> {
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
        // So is the far end of a search that is costly for each end.
        if goal != Goal::Part
            && (next.is_empty() || state.plan.rows < ABOUT_ONE_ROW && state.open_hops.len() <= MOST_HOPS_TO_RESTART)
        {
            let nodes = state.unbound.iter().filter(|var| self.region.nodes.contains_key(var));
            next.extend(nodes.map(|node| self.scan(state, *node)));
        } else if goal != Goal::Part {
            let hops = state.open_hops.iter().map(|index| &self.region.hops[*index]);
            let ends =
                hops.filter(|hop| hop.chooses_for_each_end()).flat_map(|hop| [hop.pattern.left, hop.pattern.right]);
            next.extend(ends.filter(|end| state.unbound.contains(end)).map(|end| self.scan(state, end)));
        }
        for &condition in &state.open_conditions {
            for (index, sargable) in self.region.conditions[condition].sargables.iter().enumerate() {
                if state.unbound.contains(&sargable.node) && state.has(&sargable.needs) {
                    next.push(self.find(state, condition, index));
                }
            }
        }
        next.extend(self.summaries(state, goal));
        next
    }
}
