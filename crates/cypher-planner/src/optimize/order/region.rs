//! A run of steps taken apart into nodes, hops, conditions and definitions, which may run in any order.

use std::collections::BTreeMap;

use datafusion_cypher_udfs::{Function, Tables, Type};

use super::condition::{Condition, as_label_test};
use super::demand::Demand;
use super::sequence::Orderer;
use super::uniqueness;
use crate::plan::{Expr, PathMode, Pattern, PatternHop, PatternNode, Step, Var, VarSet};
use crate::{FastPath, Result};

#[derive(Default)]
pub(super) struct Region {
    /// The tables of each node, over all the patterns.
    pub nodes: BTreeMap<Var, Vec<u32>>,
    /// How many nodes each variable can be, given its tables and labels.
    pub sizes: BTreeMap<Var, f64>,
    pub hops: Vec<RegionHop>,
    pub conditions: Vec<Condition>,
    pub definitions: Vec<Definition>,
    /// The variables of the patterns that the input does not have.
    pub new: VarSet,
    /// The variables that the input has.
    pub given: VarSet,
    /// The variables of the patterns or the input that are read later, directly or through a definition.
    pub needed: VarSet,
    pub live: VarSet,
}

pub(super) struct RegionHop {
    pub pattern: PatternHop,
    /// Which `MATCH` it is from.
    pub clause: usize,
    /// Its relationship-uniqueness constraints: the fixed hops that could use the same relationship, and must not.
    pub distinct_from: Vec<usize>,
    /// What its step filter reads.
    pub needs: VarSet,
}

pub(super) struct Definition {
    pub var: Var,
    pub value: Expr,
    pub needs: VarSet,
}

impl Region {
    /// How many steps at the start of the list form one region.
    pub fn length_at_start(steps: &[Step]) -> usize {
        let mut defined = VarSet::new();
        let belongs = |step: &&Step| match step {
            Step::Match(pattern) => pattern.nodes.iter().all(|node| !defined.contains(&node.var)),
            Step::Filter(predicate) => predicate.is_deterministic(),
            Step::Define(var, value) => defined.insert(*var) && value.is_deterministic(),
            _ => false,
        };
        steps.iter().take_while(belongs).count()
    }

    pub fn new(
        steps: impl Iterator<Item = Step>,
        bound: &VarSet,
        live: &VarSet,
        orderer: &mut Orderer,
    ) -> Result<Self> {
        let mut region = Self { given: bound.clone(), live: live.clone(), ..Self::default() };
        let mut predicates = Vec::new();
        for (clause, step) in steps.enumerate() {
            match step {
                Step::Match(pattern) => region.add_pattern(pattern, clause),
                Step::Filter(predicate) => predicates.push(predicate),
                Step::Define(var, value) => {
                    let needs = region.sources(value.free_variables());
                    region.definitions.push(Definition { var, value, needs });
                }
                _ => {}
            }
        }
        region.needed = region.sources(live.clone());
        region.narrow_hops(orderer);
        region.estimate_sizes(&predicates, orderer);
        let mut implicit = region.checks_of_given_nodes(orderer)?;
        implicit.extend(uniqueness::separate_hops(&mut region, &predicates, orderer)?);
        for predicate in implicit.into_iter().chain(predicates) {
            let condition = Condition::new(predicate, &region, orderer)?;
            region.conditions.push(condition);
        }
        Ok(region)
    }

    fn add_pattern(&mut self, pattern: Pattern, clause: usize) {
        for PatternNode { var, tables } in pattern.nodes {
            self.new.extend((!self.given.contains(&var)).then_some(var));
            let known = self.nodes.entry(var).or_insert_with(|| tables.clone());
            known.retain(|table| tables.binary_search(table).is_ok());
        }
        self.new.extend(pattern.hops.iter().flat_map(PatternHop::outputs));
        for pattern in pattern.hops {
            let filter = pattern.range.as_ref().and_then(|range| range.each_step.as_ref());
            let needs = filter.map(|filter| self.sources(filter.predicate.free_variables())).unwrap_or_default();
            self.hops.push(RegionHop { pattern, clause, distinct_from: Vec::new(), needs });
        }
    }

    /// The variables of the patterns and the input behind `variables`, seen through definitions.
    pub fn sources(&self, mut variables: VarSet) -> VarSet {
        for definition in &self.definitions {
            if variables.contains(&definition.var) {
                variables.extend(&definition.needs);
            }
        }
        variables.retain(|var| self.new.contains(var) || self.given.contains(var));
        variables
    }

    fn estimate_sizes(&mut self, predicates: &[Expr], Orderer { statistics, .. }: &Orderer) {
        self.sizes = self.nodes.iter().map(|(var, tables)| (*var, statistics.nodes(tables))).collect();
        for (var, label) in predicates.iter().filter_map(as_label_test) {
            if let Some(size) = self.sizes.get_mut(&var) {
                *size = size.min(statistics.labelled(&self.nodes[&var], label)).max(1.0);
            }
        }
    }

    /// Keeps the routes that fit both ends, so that a fixed hop needs no check of its nodes' tables.
    fn narrow_hops(&mut self, orderer: &Orderer) {
        for hop in self.hops.iter_mut().map(|hop| &mut hop.pattern).filter(|hop| hop.range.is_none()) {
            let (left, right) = (&self.nodes[&hop.left], &self.nodes[&hop.right]);
            hop.routes.retain(|route| {
                let (from, to) = route.ends(orderer.statistics.schema);
                left.binary_search(&from).is_ok() && right.binary_search(&to).is_ok()
            });
        }
    }

    /// A node of the input may be null or of another table. A fixed hop from it drops those rows by itself.
    fn checks_of_given_nodes(&self, orderer: &Orderer) -> Result<Vec<Expr>> {
        let has_fixed_hop = |var: &Var| {
            self.hops
                .iter()
                .any(|RegionHop { pattern, .. }| pattern.range.is_none() && [pattern.left, pattern.right].contains(var))
        };
        let unchecked = self.nodes.keys().filter(|var| self.given.contains(var) && !has_fixed_hop(var));
        unchecked.map(|var| self.table_check(orderer.variables.expr(*var), *var)).collect()
    }

    /// Whether `value` is a node of one of the tables of `node`.
    pub fn table_check(&self, value: Expr, node: Var) -> Result<Expr> {
        let Type::Node(declared) = &value.ty else { return Ok(Expr::literal(false)) };
        let tables = Tables::new(declared.ids(), self.nodes[&node].iter().copied());
        Expr::call(Function::InTables(tables), vec![value])
    }

    pub fn node(&self, var: Var) -> PatternNode {
        PatternNode { var, tables: self.nodes[&var].clone() }
    }

    /// How to search a range: breadth-first, if only its distinct ends matter.
    pub fn search_for(&self, hop: &RegionHop, demand: Demand, fast_paths: &[FastPath]) -> Option<PathMode> {
        let search = hop.pattern.range.as_ref()?.search;
        let is_read = |var: Var| {
            self.needed.contains(&var)
                || self.conditions.iter().any(|condition| condition.needs.contains(&var))
                || self.hops.iter().any(|other| other.needs.contains(&var))
        };
        let only_ends_matter =
            search == PathMode::Trails && demand == Demand::Presence && !hop.pattern.outputs().any(is_read);
        Some(if only_ends_matter && fast_paths.contains(&FastPath::DistinctEnds) { PathMode::Ends } else { search })
    }

    /// Whether a scan of `node` alone can compute `expr`.
    pub fn reads_only(&self, expr: &Expr, node: Var) -> bool {
        let reads = expr.free_variables();
        self.definitions.iter().all(|definition| !reads.contains(&definition.var))
            && self.sources(reads) == VarSet::from([node])
    }

    /// The two sides of an equality between something that does not read `node` and something that reads only it.
    pub fn join_sides<'e>(&self, predicate: &'e Expr, node: Var) -> Option<(&'e Expr, &'e Expr)> {
        let [a, b] = predicate.arguments_of(&Function::Equal)? else { return None };
        let fits = |(input, side): &(&Expr, &Expr)| {
            self.reads_only(side, node) && !self.sources(input.free_variables()).contains(&node)
        };
        [(a, b), (b, a)].into_iter().find(fits)
    }
}
