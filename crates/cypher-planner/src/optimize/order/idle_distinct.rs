//! Drops a `DISTINCT` that has hardly any duplicates to remove, so that the patterns around it are ordered as one.
//!
//! ```text
//! Match (a)-->(b); Distinct a, b; Match (b)-->(c)-->(a); Distinct a, c   =>   Match ...; Match ...; Distinct a, c
//! ```
//! It is valid when later steps ignore duplicates.

use super::demand::Demand;
use super::sequence::Orderer;
use crate::plan::{Pattern, Step, Var, VarSet};

/// With about one neighbour, a node tells which that is.
const MOST_NEIGHBOURS: f64 = 1.05;

impl Orderer<'_> {
    /// `steps` start from one empty row, and `demands` has the demand before each of them and after the last.
    pub fn idle_distincts(&self, steps: &[Step], demands: &[Demand]) -> Vec<usize> {
        let (mut patterns, mut idle) = (Vec::new(), Vec::new());
        for (position, step) in steps.iter().enumerate() {
            match (step, steps.get(position + 1)) {
                (Step::Match(pattern), _) if pattern.hops.iter().all(|hop| hop.range.is_none()) => {
                    patterns.push(pattern)
                }
                (Step::Filter(_) | Step::Define(..), _) => {}
                (Step::Aggregate { keys, aggregates }, Some(Step::Match(_)))
                    if aggregates.is_empty()
                        && demands[position + 1] == Demand::Presence
                        && self.tell_all_nodes(keys, &patterns) =>
                {
                    idle.push(position)
                }
                _ => break,
            }
        }
        idle
    }

    fn tell_all_nodes(&self, keys: &[Var], patterns: &[&Pattern]) -> bool {
        let mut single_hops = Vec::new();
        for pattern in patterns {
            for (hop, node) in pattern.hops.iter().flat_map(|hop| pattern.nodes.iter().map(move |node| (hop, node))) {
                let most = MOST_NEIGHBOURS * self.statistics.nodes(&node.tables);
                if [hop.left, hop.right].contains(&node.var) && self.statistics.relationships(&hop.routes) <= most {
                    single_hops.push((node.var, hop.other_end(node.var)));
                }
            }
        }
        let mut told: VarSet = keys.iter().copied().collect();
        while let Some((_, to)) = single_hops.iter().find(|(from, to)| told.contains(from) && !told.contains(to)) {
            told.insert(*to);
        }
        patterns.iter().flat_map(|pattern| &pattern.nodes).all(|node| told.contains(&node.var))
    }
}
