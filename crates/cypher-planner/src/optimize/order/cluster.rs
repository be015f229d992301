//! Brings the rows of each node together while they are few, so that a large grouping by that node can finish one node
//! after another, in the cache and with no exchange.
//!
//! ```text
//! Expand (t)<--(a); Expand (a)-->(b); Aggregate by a, b   =>   Expand (t)<--(a); Dispatch morsels by a; Expand ...
//! ```

use datafusion_cypher_udfs::{Aggregator, Type};

use super::sequence::{Flow, Orderer};
use crate::FastPath;
use crate::plan::{Step, Var};

/// A grouping of fewer rows fits the cache as it is.
const LEAST_ROWS: f64 = 5_000.0;
/// The rows are sorted, which pays if the grouping has so many times as many.
const LEAST_GROWTH: f64 = 3.0;
/// All rows of a node go to one core, so there must be enough nodes to keep all cores busy.
const LEAST_NODES: f64 = 16.0;

/// A place in a list of steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// From here on, a node's rows come together unless they are dispatched.
    Together(usize),
    /// From here on they could.
    Scattered(usize),
}

impl Orderer<'_> {
    /// `steps` are ordered, and lead to `next`.
    pub fn cluster(&self, steps: &mut Vec<Step>, next: &Step, later: &[Step], flow: &Flow) {
        let Step::Aggregate { keys, aggregates } = next else { return };
        let keeps_values = aggregates.iter().any(|(_, call)| call.distinct || call.function == Aggregator::Collect);
        let is_allowed = self.allows(FastPath::PackedGrouping) && self.allows(FastPath::Spread);
        if !is_allowed || flow.in_subquery || flow.rows < LEAST_ROWS || keys.len() < 2 && !keeps_values {
            return;
        }
        let is_early = |var: Var| self.origins.rows_with(var).is_some_and(|rows| LEAST_GROWTH * rows <= flow.rows);
        let pays = |&(place, node): &(Place, Var)| {
            self.origins.distinct([&node], flow.rows) >= LEAST_NODES
                && (matches!(place, Place::Together(_)) || is_early(node))
        };
        let is_lost_later =
            |node: &Var| matches!(later.first(), Some(Step::Aggregate { keys, .. }) if !keys.contains(node));
        let nodes = keys.iter().copied().filter(|key| matches!(self.variables.ty(*key), Type::Node(_)));
        let places = nodes.filter_map(|node| Some((place_for(steps, node)?, node))).filter(pays);
        let Some((place, node)) = places.min_by_key(|(place, node)| (is_lost_later(node), *place)) else { return };
        let (Place::Together(at) | Place::Scattered(at)) = place;
        // A subquery that joins shuffles the rows of each batch.
        let last_join = steps.iter().rposition(|step| matches!(step, Step::Apply { .. })).filter(|join| *join >= at);
        let place = match last_join.filter(|join| steps[*join].binds().into_iter().any(is_early)) {
            Some(join) => Place::Scattered(join + 1),
            None => place,
        };
        let (Place::Together(at) | Place::Scattered(at)) = place;
        let at = at + steps[at..].iter().take_while(|step| matches!(step, Step::Filter(_))).count();
        let mut rest = steps.split_off(at);
        match (place, steps.last(), rest.first()) {
            (Place::Scattered(_), ..) => steps.push(Step::DispatchMorsels(Some(node))),
            // Each node has one row here, so it cannot be torn apart.
            (_, Some(Step::Aggregate { .. }), Some(dispatch @ Step::DispatchMorsels(None))) => {
                steps.push(dispatch.clone())
            }
            _ => {}
        }
        rest.retain(|step| *step != Step::DispatchMorsels(None));
        steps.append(&mut rest);
    }
}

fn place_for(steps: &[Step], node: Var) -> Option<Place> {
    let mut after_grouping = None;
    for (step, after) in steps.iter().zip(1..steps.len() + 1).rev() {
        match step {
            Step::Scan(scanned) if scanned.var == node => return Some(Place::Together(after)),
            Step::DispatchMorsels(Some(by)) if *by == node => return Some(Place::Together(after)),
            Step::Aggregate { keys, .. } if *keys == [node] => return Some(Place::Together(after)),
            Step::Aggregate { .. } => after_grouping = after_grouping.or(Some(Place::Scattered(after))),
            Step::Expand(_)
            | Step::Seek(_)
            | Step::Paths(_)
            | Step::Unwind(..)
            | Step::Call(_)
            | Step::Define(..)
            | Step::Apply { .. } => {
                if step.binds().contains(&node) {
                    return after_grouping.or(Some(Place::Scattered(after)));
                }
            }
            Step::Filter(_) | Step::FactorizedCount(_) | Step::DispatchMorsels(None) => {}
            _ => break,
        }
    }
    after_grouping
}
