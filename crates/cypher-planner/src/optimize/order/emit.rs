//! Turns the moves chosen for a region into steps.

use std::collections::BTreeMap;

use datafusion_cypher_udfs::{Function, Type};
use itertools::Itertools;
use recursive::recursive;

use super::condition::PairTest;
use super::demand::Demand;
use super::moves::{Move, MovePlan};
use super::region::{Region, RegionHop};
use super::sequence::{Flow, Orderer};
use crate::plan::{
    Access, Chain, Edges, Expansion, Expr, ExprKind, HopRange, Join, Leg, PathWalk, Pattern, PatternHop, PatternNode,
    Seek, Step, StepFilter, Var, VarSet,
};
use crate::{FastPath, Result};

/// Rows are dispatched to all cores in morsels once there are this many, if this much work follows.
const DISPATCH_ROWS: f64 = 16.0;
const DISPATCH_WORK: f64 = 2_000.0;
/// Shorter lists are quicker to list, and to test a column at a time, than to intersect a row at a time.
const INTERSECTED_DEGREE: f64 = 6.0;
/// A condition this costly is tested once for each node, if each is expected to come this many times.
const REMEMBERED_COST: f64 = 3.0;
const REMEMBERED_VISITS: f64 = 4.0;

impl Orderer<'_> {
    pub fn emit_region(&mut self, region: &Region, plan: MovePlan, flow: &mut Flow) -> Result<Vec<Step>> {
        let may_dispatch = plan.cost > DISPATCH_WORK && !flow.in_subquery && self.allows(FastPath::Spread);
        let mut emitter = Emitter { orderer: self, region, flow, steps: Vec::new(), demand: plan.demand, may_dispatch };
        emitter.moves(&plan, 1.0)?;
        emitter.define(region.live.clone())?;
        Ok(emitter.steps)
    }
}

struct Emitter<'a, 'o> {
    orderer: &'a mut Orderer<'o>,
    region: &'a Region,
    flow: &'a mut Flow,
    steps: Vec<Step>,
    demand: Demand,
    may_dispatch: bool,
}

impl Emitter<'_, '_> {
    #[recursive]
    fn moves(&mut self, plan: &MovePlan, scale: f64) -> Result<()> {
        let mut moves: Vec<&(Move, f64)> = plan.moves.iter().rev().collect();
        while let Some((step, rows)) = moves.pop() {
            let first_new = self.steps.len();
            if !matches!(step, Move::Filter(_)) {
                self.prepare(step, plan.rows * scale, moves.iter().any(|(later, _)| matches!(later, Move::Group(_))))?;
            }
            match step {
                Move::Scan { node, local, keys, input_is_smaller } => {
                    self.scan(*node, local, keys, *input_is_smaller)?
                }
                Move::Find { condition, sargable } => self.find(*condition, *sargable)?,
                Move::Hop { hop, from, target_is_bound, distinct_from } => {
                    match &self.region.hops[*hop].pattern.range {
                        Some(range) => self.walk(&self.region.hops[*hop], range, *from, *target_is_bound)?,
                        None => {
                            let leg = self.leg(*hop, *from, distinct_from);
                            self.expand(*hop, leg, *target_is_bound, rows * scale, &mut moves)?
                        }
                    }
                }
                Move::Filter(index) => self.filter(*index)?,
                Move::Summarize(part) => self.summarize(part)?,
                Move::Group(node) => self.group_by_node(*node)?,
            }
            self.flow.rows = (rows * scale).max(1.0);
            self.steps[first_new..].iter().for_each(|step| self.orderer.note(step, self.flow));
        }
        Ok(())
    }

    /// What is best done before a move that changes the number of rows.
    fn prepare(&mut self, next: &Move, final_rows: f64, grouping_follows: bool) -> Result<()> {
        if self.may_dispatch && self.flow.rows >= DISPATCH_ROWS && !matches!(next, Move::Group(_)) {
            self.may_dispatch = false;
            self.push(Step::DispatchMorsels(None));
        }
        // A definition is computed early if there will be more rows later, unless it is a mere read, which is
        // cheaper to fetch than to carry.
        if self.flow.rows < final_rows && !grouping_follows && !self.flow.is_empty_row {
            let early = self.region.definitions.iter().filter(|(var, definition)| {
                self.region.live.contains(var)
                    && definition.needs.is_subset(&self.flow.bound)
                    && definition.after.as_ref().is_none_or(|after| after.is_subset(&self.flow.bound))
                    && !matches!(definition.value.kind, ExprKind::Element(..))
            });
            self.define(early.map(|(var, _)| *var).collect())?;
        }
        Ok(())
    }

    fn push(&mut self, step: Step) {
        self.flow.bound.extend(step.binds());
        self.flow.is_empty_row = false;
        self.steps.push(step);
    }

    /// Emits the definitions of `wanted`, and those they read, unless they are there already.
    fn define(&mut self, wanted: VarSet) -> Result<()> {
        let (mut wanted, mut missing) = (Vec::from_iter(wanted), BTreeMap::new());
        while let Some(var) = wanted.pop() {
            if let Some(definition) = self.region.definitions.get(&var).filter(|_| !self.flow.bound.contains(&var))
                && missing.insert(definition.position, (var, definition)).is_none()
            {
                wanted.extend(definition.value.free_variables());
            }
        }
        for (var, definition) in missing.into_values() {
            let mut value = definition.value.clone();
            self.orderer.subqueries(&mut value, self.flow)?;
            let definition = Step::Define(var, value);
            self.orderer.note(&definition, self.flow);
            self.push(definition);
        }
        Ok(())
    }

    /// A copy of `expr` that can be evaluated at this point.
    fn ready(&mut self, expr: &Expr) -> Result<Expr> {
        self.define(expr.free_variables())?;
        let mut expr = expr.clone();
        self.orderer.subqueries(&mut expr, self.flow)?;
        Ok(expr)
    }

    fn filter(&mut self, index: usize) -> Result<()> {
        let condition = &self.region.conditions[index];
        let mut predicate = self.ready(&condition.test())?;
        if let Ok(node) = predicate.free_variables().into_iter().exactly_one()
            && self.region.sizes.get(&node).is_some_and(|nodes| self.flow.rows > REMEMBERED_VISITS * nodes)
            && condition.cost >= REMEMBERED_COST
            && predicate.as_exists().is_none()
            && self.orderer.allows(FastPath::OncePerNode)
        {
            predicate = Expr::exists(vec![Step::Filter(predicate)]);
        }
        self.push(Step::Filter(predicate));
        Ok(())
    }

    fn scan(&mut self, node: Var, local: &[usize], keys: &[usize], input_is_smaller: bool) -> Result<()> {
        let scanned = Flow {
            bound: VarSet::from([node]),
            rows: self.orderer.statistics.nodes(&self.region.nodes[&node]),
            ..Flow::from_nothing()
        };
        let mut steps = vec![Step::Scan(self.region.node(node))];
        for index in local {
            let mut predicate = self.region.conditions[*index].test();
            self.orderer.subqueries(&mut predicate, &scanned)?;
            steps.push(Step::Filter(predicate));
        }
        self.may_dispatch &= !input_is_smaller;
        if self.flow.is_empty_row && keys.is_empty() {
            self.may_dispatch = false;
            steps.into_iter().for_each(|step| self.push(step));
            return Ok(());
        }
        let mut pairs = Vec::new();
        for (input, side) in
            keys.iter().filter_map(|index| self.region.join_sides(&self.region.conditions[*index].predicate, node))
        {
            let key = self.orderer.variables.declare("key", side.ty.clone());
            let mut side = side.clone();
            self.orderer.subqueries(&mut side, &scanned)?;
            steps.push(Step::Define(key, side));
            pairs.push((self.ready(input)?, self.orderer.variables.expr(key)));
        }
        self.push(Step::Join(Join { steps, keys: pairs, input_is_smaller }));
        Ok(())
    }

    fn find(&mut self, condition: usize, sargable: usize) -> Result<()> {
        let sargable = &self.region.conditions[condition].sargables[sargable];
        let probe = self.ready(&sargable.probe)?;
        if let Some(property) = sargable.property.clone() {
            self.push(Step::Seek(Seek {
                node: self.region.node(sargable.node),
                property,
                probe,
                any_of: sargable.any_of,
            }));
        } else {
            let found = Expr { kind: ExprKind::Variable(sargable.node), ty: probe.ty.clone() };
            self.push(Step::Define(sargable.node, probe));
            self.push(Step::Filter(self.region.table_check(found, sargable.node)?));
        }
        Ok(())
    }

    fn leg(&self, hop: usize, from: Var, distinct_from: &[usize]) -> Leg {
        let pattern = &self.region.hops[hop].pattern;
        let differs_from = distinct_from.iter().map(|other| self.region.hops[*other].pattern.var).collect();
        Leg { from, routes: pattern.routes_from(from), relationship: pattern.var, differs_from }
    }

    /// `later` holds the remaining moves, the next one last. Those that the expansion can do itself are taken out.
    fn expand(
        &mut self,
        hop: usize,
        leg: Leg,
        target_is_bound: bool,
        rows_after: f64,
        later: &mut Vec<&(Move, f64)>,
    ) -> Result<()> {
        let (target, legs) = (self.region.hops[hop].pattern.other_end(leg.from), vec![leg]);
        let is_inequality = |step: &Move| matches!(step, Move::Filter(index) if matches!(self.region.conditions[*index].pair_test, Some(PairTest::Differ(..))));
        let has_long_lists = rows_after >= INTERSECTED_DEGREE * self.flow.rows;
        let rows = [self.flow.rows as u64, rows_after as u64];
        let mut expansion =
            Expansion { legs, target, target_is_bound, target_differs_from: Vec::new(), neighbours: Vec::new(), rows };
        if !target_is_bound && self.orderer.allows(FastPath::Intersect) {
            for position in (0..later.len()).rev() {
                match &later[position].0 {
                    step if (has_long_lists || is_inequality(step)) && self.absorb(step, &mut expansion) => {
                        later.remove(position);
                    }
                    Move::Filter(_) => {}
                    _ => break,
                }
            }
        }
        // An expansion compares relationships only with those of its input, so its own are compared after it.
        let own: Vec<Var> = expansion.legs.iter().map(|leg| leg.relationship).collect();
        let mut checks = Vec::new();
        for leg in &mut expansion.legs {
            for other in leg.differs_from.extract_if(.., |other| own.contains(other)) {
                let sides = [leg.relationship, other].map(|var| self.orderer.variables.expr(var));
                checks.push(Step::Filter(Expr::call(Function::NotEqual, sides.into())?));
            }
        }
        self.push(Step::Expand(expansion));
        self.steps.extend(checks);
        Ok(())
    }

    fn absorb(&self, step: &Move, expansion: &mut Expansion) -> bool {
        let target = expansion.target;
        let closing =
            |hop: &PatternHop| hop.range.is_none() && hop.left != hop.right && [hop.left, hop.right].contains(&target);
        match step {
            Move::Hop { hop, target_is_bound: true, distinct_from, .. } if closing(&self.region.hops[*hop].pattern) => {
                expansion.legs.push(self.leg(*hop, self.region.hops[*hop].pattern.other_end(target), distinct_from));
            }
            Move::Summarize(part) => match part.moves.as_slice() {
                // A closing hop that is only tested for is an adjacency.
                [(Move::Hop { hop, target_is_bound: true, distinct_from, .. }, _)]
                    if closing(&self.region.hops[*hop].pattern)
                        && self.demand == Demand::Presence
                        && distinct_from.is_empty() =>
                {
                    expansion.neighbours.push(PairTest::neighbour_of(&self.region.hops[*hop].pattern, false, target));
                }
                [(hop @ Move::Hop { .. }, _)] => return self.absorb(hop, expansion),
                _ => return false,
            },
            Move::Filter(index) => {
                match self.region.conditions[*index].pair_test.as_ref().filter(|pair_test| pair_test.touches(target)) {
                    Some(PairTest::Differ(a, b)) => {
                        expansion.target_differs_from.push(if *a == target { *b } else { *a })
                    }
                    Some(PairTest::Adjacent { hop, negated }) => {
                        expansion.neighbours.push(PairTest::neighbour_of(hop, *negated, target))
                    }
                    None => return false,
                }
            }
            _ => return false,
        }
        true
    }

    fn walk(&mut self, hop: &RegionHop, range: &HopRange, from: Var, target_is_bound: bool) -> Result<()> {
        let reversed = from != hop.pattern.left;
        let edges = range.each_step.as_ref().map(|filter| self.edges(hop, filter, reversed)).transpose()?;
        let search = self.region.search_for(hop, self.demand, self.orderer.fast_paths).unwrap_or(range.search);
        let counts = !target_is_bound && self.region.counts_trails(hop, from, self.demand, self.orderer.fast_paths);
        let count = counts.then(|| self.orderer.variables.declare("multiplicity", Type::Integer));
        let mut range = HopRange { search, each_step: None, ..range.clone() };
        range.chains_mut().try_for_each(|chain| self.chain(chain))?;
        let walk = PathWalk {
            from,
            target: self.region.node(hop.pattern.other_end(from)),
            target_is_bound,
            routes: hop.pattern.routes_from(from),
            range,
            relationships: hop.pattern.var,
            reversed,
            edges,
            count,
        };
        let (correlated, walk) = (walk.is_correlated(), Step::Paths(Box::new(walk)));
        if count.is_some() && self.flow.multiplicity.is_some() {
            let product = self.orderer.summary(vec![walk], count, false, self.flow, self.demand);
            self.push(product);
            return Ok(());
        }
        self.flow.multiplicity = count.or(self.flow.multiplicity);
        self.push(if correlated { Step::Apply { steps: vec![walk], optional: false } } else { walk });
        Ok(())
    }

    /// The relationships that pass a step filter, planned as a pattern of one hop.
    fn edges(&mut self, hop: &RegionHop, filter: &StepFilter, reversed: bool) -> Result<Edges> {
        let StepFilter { left, relationship, right, predicate } = filter.clone();
        self.define(predicate.free_variables())?;
        let correlated = !predicate.free_variables().is_disjoint(&self.flow.bound);
        let routes = hop.pattern.routes.clone();
        let (lefts, rights): (std::collections::BTreeSet<u32>, std::collections::BTreeSet<u32>) =
            routes.iter().map(|route| route.ends(self.orderer.statistics.schema)).unzip();
        let nodes = [(left, lefts), (right, rights)]
            .map(|(var, tables)| PatternNode { var, tables: tables.into_iter().collect() });
        let hops = vec![PatternHop { var: relationship, left, right, routes, range: None }];
        let mut steps = vec![Step::Match(Pattern { nodes: nodes.into(), hops }), Step::Filter(predicate)];
        let start = if correlated { self.flow.subquery() } else { Flow::from_nothing() };
        let order_key = hop.pattern.range.as_ref().and_then(|range| range.order.clone()).map(|order| {
            let key = self.orderer.variables.declare("key", order.ty.clone());
            let relationship = self.orderer.variables.expr(relationship);
            steps.push(Step::Define(key, Expr::element(Access::Property(order.property), relationship, order.ty)));
            key
        });
        let needed = [left, relationship, right].into_iter().chain(order_key).collect();
        self.orderer.list(&mut steps, start, &needed, Demand::Rows)?;
        let (from, to) = if reversed { (right, left) } else { (left, right) };
        Ok(Edges { steps, from, relationship, to, order_key, correlated })
    }

    fn chain(&mut self, chain: &mut Chain) -> Result<()> {
        let (reads, elements) = (chain.reads(), chain.elements());
        self.define(reads.clone())?;
        chain.correlated = !reads.is_disjoint(&self.flow.bound);
        let start = if chain.correlated { self.flow.subquery() } else { Flow::from_nothing() };
        self.orderer.list(&mut chain.steps, start, &elements, Demand::Rows).map(drop)
    }

    fn summarize(&mut self, part: &MovePlan) -> Result<()> {
        let mut flow = self.flow.subquery();
        let scale = flow.rows / super::factorize::SAMPLE_ROWS;
        let (region, demand) = (self.region, self.demand);
        let mut inner =
            Emitter { orderer: self.orderer, region, flow: &mut flow, steps: Vec::new(), demand, may_dispatch: false };
        inner.moves(part, scale)?;
        let mut steps = inner.steps;
        self.orderer.remember(&mut steps, flow.multiplicity, self.flow);
        let step = self.orderer.summary(steps, flow.multiplicity, false, self.flow, demand);
        self.push(step);
        Ok(())
    }

    fn group_by_node(&mut self, node: Var) -> Result<()> {
        let step = self.orderer.group_by_node(node, self.flow, self.demand)?;
        // Definitions do not survive it, but they read only the node and can be made again.
        for var in self.region.definitions.keys() {
            self.flow.bound.remove(var);
        }
        self.push(step);
        Ok(())
    }
}
