//! A run of steps taken apart into nodes, hops, conditions and definitions, which may run in any order.

use std::collections::BTreeMap;
use std::rc::Rc;

use datafusion_cypher_udfs::{Function, Tables, Type};
use itertools::Itertools;

use super::condition::{Condition, as_label_test};
use super::demand::Demand;
use super::guards::{WrittenFilter, defer_step_errors};
use super::origins::Origin;
use super::sequence::Orderer;
use super::uniqueness;
use crate::plan::{Expr, HopRange, PathMode, Pattern, PatternHop, PatternNode, Step, Var, VarSet};
use crate::{FastPath, Result};

/// The search tries each as a start, and each try goes over all conditions, which would be quadratic in a long `WHERE`.
const MOST_SARGABLES_OF_A_NODE: usize = 16;

#[derive(Default)]
pub(super) struct Region {
    /// The tables of each node, over all the patterns.
    pub nodes: BTreeMap<Var, Vec<u32>>,
    /// How many nodes each variable can be, given its tables and labels.
    pub sizes: BTreeMap<Var, f64>,
    pub hops: Vec<RegionHop>,
    pub conditions: Vec<Condition>,
    pub definitions: BTreeMap<Var, Definition>,
    /// The variables of the patterns that the input does not have.
    pub new: VarSet,
    /// The variables that the input has.
    pub given: VarSet,
    /// The variables of the patterns or the input that are read later, directly or through a definition.
    pub needed: VarSet,
    pub live: VarSet,
    /// Of the nodes that the input has.
    pub origins: BTreeMap<Var, Origin>,
    /// The variables of the input that the region reads, and that are estimated to have one value.
    pub constants: VarSet,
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

impl RegionHop {
    /// Whether its search has much to do for each end that it reaches, and so gains by knowing which are wanted.
    pub fn chooses_for_each_end(&self) -> bool {
        let is_choice = |range: &HopRange| matches!(range.search, PathMode::Shortest | PathMode::AllShortest);
        self.pattern.range.as_ref().is_some_and(|range| range.automaton.is_some() && is_choice(range))
    }
}

pub(super) struct Definition {
    pub value: Expr,
    pub needs: VarSet,
    /// If it can fail: the variables that must be bound first, so that it is computed only for the rows that reach it.
    pub after: Option<Rc<VarSet>>,
    /// Among the definitions, as they are written.
    pub position: usize,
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
        let (mut filters, mut written) = (Vec::new(), Rc::new(VarSet::new()));
        // They wait for the conditions of their `MATCH`, which say where its paths start and end.
        let mut step_checks = Vec::new();
        for (clause, step) in steps.enumerate() {
            let may_be_guarded = step.expressions().into_iter().any(|expr| expr.constants_that_can_fail().is_none());
            if may_be_guarded || matches!(step, Step::Match(_)) {
                filters.append(&mut step_checks);
            }
            let filter = |predicate, region: &Self, after: &Rc<VarSet>, checks_steps| WrittenFilter {
                predicate,
                after: Rc::clone(after),
                hops: region.hops.len(),
                checks_steps,
            };
            match step {
                Step::Match(mut pattern) => {
                    let checks = pattern.hops.iter_mut().map(|hop| defer_step_errors(hop, orderer.variables));
                    let checks: Vec<_> = checks.flatten_ok().collect::<Result<_>>()?;
                    region.add_pattern(pattern, clause);
                    written = Rc::new(region.new.clone());
                    step_checks.extend(checks.into_iter().map(|check| filter(check, &region, &written, true)));
                }
                Step::Filter(predicate) => filters.push(filter(predicate, &region, &written, false)),
                Step::Define(var, value) => region.add_definition(var, value, &written),
                _ => {}
            }
        }
        filters.append(&mut step_checks);
        region.needed = region.sources(live.clone());
        region.narrow_hops(orderer);
        let predicates: Vec<&Expr> = filters.iter().map(|filter| &filter.predicate).collect();
        region.estimate_sizes(&predicates, orderer);
        let mut implicit = region.checks_of_given_nodes(orderer)?;
        implicit.extend(uniqueness::separate_hops(&mut region, &predicates, orderer)?);
        let unwritten = |predicate| WrittenFilter { predicate, after: Rc::default(), hops: 0, checks_steps: false };
        region.add_filters(implicit.into_iter().map(unwritten).collect(), orderer)?;
        region.add_filters(filters, orderer)?;
        region.keep_best_sargables();
        region.note_origins(orderer);
        Ok(region)
    }

    fn note_origins(&mut self, orderer: &Orderer) {
        let nodes = self.nodes.keys().filter(|var| self.given.contains(var));
        self.origins = nodes.clone().filter_map(|var| Some((*var, orderer.origins.of(*var)?.clone()))).collect();
        let read = self.conditions.iter().flat_map(|condition| &condition.needs).chain(nodes);
        let is_constant = |var: &&Var| self.given.contains(var) && orderer.origins.distinct([*var], f64::MAX) <= 1.0;
        self.constants = read.filter(is_constant).filter(|_| orderer.allows(FastPath::Lookup)).copied().collect();
    }

    fn keep_best_sargables(&mut self) {
        let mut kept: BTreeMap<Var, usize> = BTreeMap::new();
        for condition in self.conditions.iter_mut().sorted_by(|a, b| a.selectivity.total_cmp(&b.selectivity)) {
            condition.sargables.retain(|sargable| {
                *kept.entry(sargable.node).and_modify(|count| *count += 1).or_insert(1) <= MOST_SARGABLES_OF_A_NODE
            });
        }
    }

    fn add_definition(&mut self, var: Var, value: Expr, written: &Rc<VarSet>) {
        let reads = value.free_variables();
        let after = if value.can_fail() { Some(Rc::clone(written)) } else { self.place_of_definitions(&reads) };
        let needs = self.sources(reads);
        self.definitions.insert(var, Definition { value, needs, after, position: self.definitions.len() });
    }

    /// What must be bound before the definitions among `variables` are computed, if any of them can fail.
    pub fn place_of_definitions(&self, variables: &VarSet) -> Option<Rc<VarSet>> {
        let places = variables.iter().filter_map(|var| self.definitions.get(var)?.after.as_ref());
        places.max_by_key(|after| after.len()).cloned()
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
            let mut reads = filter.map(|filter| filter.predicate.free_variables()).unwrap_or_default();
            reads.extend(pattern.range.iter().flat_map(HopRange::chains).flat_map(|chain| chain.reads()));
            let needs = &*self.place_of_definitions(&reads).unwrap_or_default() | &self.sources(reads);
            self.hops.push(RegionHop { pattern, clause, distinct_from: Vec::new(), needs });
        }
    }

    /// The variables of the patterns and the input behind `variables`, seen through definitions.
    pub fn sources(&self, mut variables: VarSet) -> VarSet {
        let definitions: Vec<_> = variables.iter().filter_map(|var| self.definitions.get(var)).collect();
        variables.extend(definitions.into_iter().flat_map(|definition| &definition.needs));
        variables.retain(|var| self.new.contains(var) || self.given.contains(var));
        variables
    }

    fn estimate_sizes(&mut self, predicates: &[&Expr], Orderer { statistics, .. }: &Orderer) {
        self.sizes = self.nodes.iter().map(|(var, tables)| (*var, statistics.nodes(tables))).collect();
        for (var, label) in predicates.iter().copied().filter_map(as_label_test) {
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
        let is_read_by = |checks_steps: bool| {
            let mut conditions = self.conditions.iter().filter(|condition| condition.checks_steps == checks_steps);
            conditions.any(|condition| hop.pattern.outputs().any(|var| condition.needs.contains(&var)))
        };
        let is_needed =
            |var: Var| self.needed.contains(&var) || self.hops.iter().any(|other| other.needs.contains(&var));
        let only_ends_matter = search == PathMode::Trails
            && demand == Demand::Presence
            && fast_paths.contains(&FastPath::DistinctEnds)
            && !hop.pattern.outputs().any(is_needed)
            && !is_read_by(false);
        let has_step_filter = hop.pattern.range.as_ref()?.each_step.is_some();
        Some(match only_ends_matter {
            true if !is_read_by(true) => PathMode::Ends,
            // One path to each end shows whether that end is reached without an error.
            true if has_step_filter => PathMode::Shortest,
            _ => search,
        })
    }

    /// Whether a search of this range from `from` to a new node need only count its trails.
    pub fn counts_trails(&self, hop: &RegionHop, from: Var, demand: Demand, fast_paths: &[FastPath]) -> bool {
        let target = hop.pattern.other_end(from);
        let hops_at_target =
            self.hops.iter().filter(|other| [other.pattern.left, other.pattern.right].contains(&target));
        let is_read = |var: Var| {
            self.needed.contains(&var)
                || self.conditions.iter().any(|condition| condition.needs.contains(&var))
                || self.hops.iter().any(|other| other.needs.contains(&var))
        };
        demand == Demand::Count
            && fast_paths.contains(&FastPath::CountTrails)
            && hop.pattern.range.as_ref().is_some_and(HopRange::is_plain)
            && !hop.pattern.outputs().chain([target]).any(is_read)
            && hops_at_target.count() == 1
    }

    /// Whether a scan of `node` alone can compute `expr`.
    pub fn reads_only(&self, expr: &Expr, node: Var) -> bool {
        let reads = expr.free_variables();
        reads.iter().all(|var| !self.definitions.contains_key(var)) && self.sources(reads) == VarSet::from([node])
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
