//! What later clauses need to know of a variable that an earlier one has bound: how many values it has, and whether
//! those are likely to be hubs.

use std::collections::HashMap;

use super::sequence::Flow;
use crate::optimize::Statistics;
use crate::plan::{Route, Step, Var};

/// How a node was found.
#[derive(Clone)]
pub(super) enum Origin {
    /// By a condition on the variable, which may since have got another name.
    Sought(Var),
    Over(Vec<Route>),
}

#[derive(Default)]
pub(super) struct Origins {
    nodes: HashMap<Var, Origin>,
    distinct_values: HashMap<Var, f64>,
    rows: HashMap<Var, f64>,
}

impl Origins {
    pub fn of(&self, node: Var) -> Option<&Origin> {
        self.nodes.get(&node)
    }

    /// How many combinations of values these variables are estimated to have in `rows` rows.
    pub fn distinct<'v>(&self, variables: impl IntoIterator<Item = &'v Var>, rows: f64) -> f64 {
        let each = variables.into_iter().map(|var| self.distinct_values.get(var).copied().unwrap_or(rows));
        each.fold(1.0, |all: f64, values| (all * values).min(rows))
    }

    /// How many rows there were when `var` was bound, or last was the key of a grouping.
    pub fn rows_with(&self, var: Var) -> Option<f64> {
        self.rows.get(&var).copied()
    }

    /// Notes what `step` has bound. `flow` is that after it.
    pub fn note(&mut self, step: &Step, flow: &Flow, statistics: &Statistics) {
        let keys = if let Step::Aggregate { keys, .. } = step { &keys[..] } else { &[] };
        self.rows.extend(step.binds().iter().chain(keys).map(|var| (*var, flow.rows)));
        let (var, values) = match step {
            Step::Apply { .. } | Step::Lookup(_) => return,
            Step::Join(join) => return join.steps.iter().for_each(|step| self.note(step, flow, statistics)),
            Step::Scan(node) => (node.var, statistics.nodes(&node.tables)),
            Step::Seek(seek) => {
                self.nodes.insert(seek.node.var, Origin::Sought(seek.node.var));
                let probes = self.distinct(&seek.probe.free_variables(), flow.rows);
                (
                    seek.node.var,
                    probes * statistics.nodes_found(&seek.node.tables, Some(&seek.property), &seek.probe, seek.any_of),
                )
            }
            Step::Expand(expansion) if !expansion.target_is_bound => {
                let (leg, [before, after]) = (&expansion.legs[0], expansion.rows.map(|rows| rows.max(1) as f64));
                self.nodes.insert(expansion.target, Origin::Over(leg.routes.clone()));
                let tables = Vec::from_iter(leg.routes.iter().map(|route| route.ends(statistics.schema).1));
                let reached = self.distinct([&leg.from], before) * (after / before).max(1.0);
                (expansion.target, reached.min(statistics.nodes(&tables)))
            }
            Step::Define(var, value) if value.is_deterministic() => {
                if let Some(origin) = value.as_variable().and_then(|original| self.nodes.get(&original)) {
                    self.nodes.insert(*var, origin.clone());
                }
                (*var, self.distinct(value.free_variables().intersection(&flow.bound), flow.rows))
            }
            _ => return self.distinct_values.extend(step.binds().into_iter().map(|var| (var, flow.rows))),
        };
        self.distinct_values.insert(var, values.clamp(1.0, flow.rows.max(1.0)));
    }
}
