//! The cheapest paths between two nodes that pass no node twice: Yen's algorithm over bidirectional Dijkstra.
//!
//! As in Lawler's variant, a candidate stands for all paths that begin as it does and then avoid certain relationships.
//! Those sets never overlap, so no path is found twice.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::dijkstra::{ByNode, Label, Side};
use super::support::Meter;
use super::{Graph, NONE, Relationship};
use crate::Result;
use crate::budget::{Budget, Held};

pub(crate) struct Path {
    pub nodes: Vec<u32>,
    pub relationships: Vec<Relationship>,
    weights: Vec<f64>,
    /// How many relationships it has in common with the path that it branched from.
    branch: usize,
    /// What it was not allowed to take there.
    avoided: Vec<Relationship>,
    _memory: Held,
}

impl Path {
    pub fn cost(&self) -> f64 {
        self.weights.iter().fold(0.0, |cost, weight| cost + weight)
    }
}

/// Finds one path after another, the cheapest first.
pub(crate) struct CheapestPaths {
    graph: Arc<Graph>,
    budget: Budget,
    target: u32,
    /// How many more are wanted.
    wanted: usize,
    /// By the bits of their cost, and then by when they were found.
    candidates: BTreeMap<(u64, usize), Arc<Path>>,
    found: usize,
    last: Option<Arc<Path>>,
}

impl CheapestPaths {
    pub fn new(graph: Arc<Graph>, source: u32, target: u32, wanted: usize, budget: &Budget) -> Result<Self> {
        let (budget, candidates) = (budget.clone(), BTreeMap::new());
        let mut paths = Self { graph, budget, target, wanted, candidates, found: 0, last: None };
        let first = paths.complete(&[source], &[], &[], Vec::new())?;
        paths.add(first);
        Ok(paths)
    }

    pub fn next_path(&mut self) -> Result<Option<Arc<Path>>> {
        if let Some(path) = self.last.take().filter(|_| self.wanted > 0) {
            let branches = (path.branch..path.relationships.len()).into_par_iter().map(|at| {
                let mut avoided = if at == path.branch { path.avoided.clone() } else { Vec::new() };
                avoided.push(path.relationships[at]);
                self.complete(&path.nodes[..=at], &path.relationships[..at], &path.weights[..at], avoided)
            });
            let branches: Vec<_> = branches.collect::<Result<_>>()?;
            branches.into_iter().for_each(|branch| self.add(branch));
        }
        self.last = self.candidates.pop_first().map(|(_, path)| path);
        self.wanted = self.wanted.saturating_sub(1);
        Ok(self.last.clone())
    }

    fn add(&mut self, path: Option<Path>) {
        self.found += 1;
        self.candidates.extend(path.map(|path| ((path.cost().to_bits(), self.found), Arc::new(path))));
        if self.candidates.len() > self.wanted {
            self.candidates.pop_last();
        }
    }

    /// The cheapest path that begins with these nodes, relationships and weights, and takes nothing that is `avoided`.
    fn complete(
        &self,
        nodes: &[u32],
        relationships: &[Relationship],
        weights: &[f64],
        avoided: Vec<Relationship>,
    ) -> Result<Option<Path>> {
        self.budget.check()?;
        let Some((&start, passed)) = nodes.split_last() else { return Ok(None) };
        let passed: HashSet<u32, ByNode> = passed.iter().copied().collect();
        let mut sides = [Side::new(&self.graph.out, start), Side::new(&self.graph.into, self.target)];
        let (mut cheapest, mut meeting) = if start == self.target { (0.0, start) } else { (f64::INFINITY, NONE) };
        let (memory, mut meter) = (self.budget.reserve(0)?, Meter::new(&self.budget));
        while sides[0].least() + sides[1].least() < cheapest {
            let bytes = sides[0].bytes() + sides[1].bytes();
            if bytes > memory.size() {
                memory.try_resize(bytes)?;
            }
            let [forward, backward] = &mut sides;
            let (own, other) = if forward.work <= backward.work { (forward, backward) } else { (backward, forward) };
            let Some((cost, node)) = own.settle() else { continue };
            let (lists, degree) = (own.lists, own.lists.degree(node));
            own.work += degree + 1;
            meter.add(8 * degree)?;
            for lane in lists.lanes(node) {
                for position in lane.positions(node) {
                    let (next, weight) = (lane.base + lane.neighbours[position], lane.weight(position));
                    let relationship = (lane.table, lane.row(position));
                    let is_barred =
                        passed.contains(&next) || (node == start || next == start) && avoided.contains(&relationship);
                    if !is_barred
                        && own.lower(next, Label { cost: cost + weight, previous: node, relationship, weight })
                        && let Some(rest) = other.labels.get(&next).filter(|rest| cost + weight + rest.cost < cheapest)
                    {
                        (cheapest, meeting) = (cost + weight + rest.cost, next);
                    }
                }
            }
        }
        if meeting == NONE {
            return Ok(None);
        }
        let [mut before, after] = sides.each_ref().map(|side| side.steps_back(meeting));
        before.reverse();
        let steps = || before.iter().chain(&after);
        let onward = before.iter().map(|step| step.previous).chain([meeting]).chain(after.iter().map(|s| s.previous));
        memory.try_resize(size_of::<Path>() + 20 * (nodes.len() + steps().count() + avoided.len()))?;
        Ok(Some(Path {
            nodes: nodes.iter().copied().chain(onward.skip(1)).collect(),
            relationships: relationships.iter().copied().chain(steps().map(|step| step.relationship)).collect(),
            weights: weights.iter().copied().chain(steps().map(|step| step.weight)).collect(),
            branch: relationships.len(),
            avoided,
            _memory: memory,
        }))
    }
}
