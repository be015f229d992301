//! Walks a list of steps, keeping track of what is bound and how many rows there are.

use datafusion_cypher_algorithms::Algorithm;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{Aggregator, Type};
use recursive::recursive;

use super::demand::{Demand, apply_multiplicity};
use super::factorize::LEAST_ROWS_TO_GROUP;
use super::origins::Origins;
use super::region::Region;
use super::search::BeamSearch;
use crate::optimize::Statistics;
use crate::plan::{
    Aggregate, Callee, Expr, ExprKind, FactorizedCount, Step, SubqueryKind, Var, VarSet, Variables, any_step, liveness,
};
use crate::{FastPath, Result};

/// Returns the estimated work, in rows.
pub(in crate::optimize) fn order_patterns(
    steps: &mut Vec<Step>,
    results: &VarSet,
    variables: &mut Variables,
    statistics: &Statistics,
    fast_paths: &[FastPath],
    slot: &ExecutionSlot,
) -> Result<f64> {
    let mut orderer =
        Orderer { variables, statistics, fast_paths, slot, work: 0.0, origins: Origins::default(), is_trying: false };
    orderer.list(steps, Flow { rows: statistics.first_rows, ..Flow::from_nothing() }, results, Demand::Rows)?;
    Ok(orderer.work)
}

pub(super) struct Orderer<'a> {
    pub variables: &'a mut Variables,
    pub statistics: &'a Statistics<'a>,
    pub fast_paths: &'a [FastPath],
    pub slot: &'a ExecutionSlot,
    pub work: f64,
    pub origins: Origins,
    /// Another plan of a subquery is being tried. Its own subqueries get one plan, or nesting would take exponential time.
    pub is_trying: bool,
}

/// The rows between two steps.
#[derive(Clone)]
pub(super) struct Flow {
    pub bound: VarSet,
    pub rows: f64,
    /// How many rows each row stands for.
    pub multiplicity: Option<Var>,
    pub in_subquery: bool,
    pub may_have_order: bool,
    /// No step has run, and there is no outer row.
    pub is_empty_row: bool,
}

impl Flow {
    pub fn from_nothing() -> Self {
        Self {
            bound: VarSet::new(),
            rows: 1.0,
            multiplicity: None,
            in_subquery: false,
            may_have_order: false,
            is_empty_row: true,
        }
    }

    pub fn subquery(&self) -> Self {
        Self { multiplicity: None, in_subquery: true, is_empty_row: false, ..self.clone() }
    }
}

impl Orderer<'_> {
    pub fn allows(&self, fast_path: FastPath) -> bool {
        self.fast_paths.contains(&fast_path)
    }

    #[recursive]
    pub fn list(&mut self, steps: &mut Vec<Step>, mut flow: Flow, needed: &VarSet, demand: Demand) -> Result<Flow> {
        if flow.is_empty_row && self.allows(FastPath::MergeFrontier) {
            for position in self.idle_distincts(steps, &demand.along(steps)).into_iter().rev() {
                steps.remove(position);
            }
        }
        let (live, demands) = (liveness(steps, needed.clone()), demand.along(steps));
        let total = steps.len();
        let mut rest = std::mem::take(steps).into_iter();
        loop {
            self.slot.check()?;
            let length = Region::length_at_start(rest.as_slice());
            let after = total - rest.len() + length.max(1);
            if length > 0 {
                let mut inside: Vec<Step> = rest.by_ref().take(length).collect();
                let is_searched = demands[after] == Demand::Presence && self.statistics.backend.searches_cheaply();
                if self.allows(FastPath::Unroll) && !is_searched {
                    self.unroll(&mut inside, &live[after]);
                }
                let region = Region::new(inside.into_iter(), &flow.bound, &live[after], self)?;
                let mut search = BeamSearch::new(&region, self, demands[after]);
                if flow.is_empty_row && self.allows(FastPath::PackedGrouping) {
                    search.clustering = keys_of_a_large_grouping(rest.as_slice().first(), &region);
                }
                let plan = search.cheapest(&flow)?;
                self.work += plan.cost;
                steps.extend(self.emit_region(&region, plan, &mut flow)?);
            } else if let Some(step) = rest.next() {
                self.cluster(steps, &step, rest.as_slice(), &flow);
                steps.extend(self.count_densely(&step, &mut flow)?);
                steps.extend(self.step(step, &mut flow, &live[after], demands[after])?);
                self.work += flow.rows;
                steps.extend(self.dispatch_after_distinct(steps.last(), rest.as_slice(), &flow));
            } else {
                return Ok(flow);
            }
            flow.is_empty_row = steps.is_empty() && flow.is_empty_row;
        }
    }

    fn step(&mut self, mut step: Step, flow: &mut Flow, live: &VarSet, demand: Demand) -> Result<Option<Step>> {
        for expr in step.expressions_mut() {
            self.subqueries(expr, flow)?;
        }
        let orders = |step: &Step| {
            matches!(step, Step::Sort(_) | Step::Unwind(..) | Step::Union { .. }) || step.is_ordered_call()
        };
        flow.may_have_order |= orders(&step) || step.lists().into_iter().any(|steps| any_step(steps, &orders));
        match &mut step {
            Step::Unwind(_, list) => flow.rows *= self.statistics.list_length(list).max(1.0),
            Step::Call(call) => {
                self.work += flow.rows * self.statistics.relationships(&call.graph.routes);
                if call.callee != Callee::Algorithm(Algorithm::CheapestPaths) {
                    flow.rows *= self.statistics.nodes(&call.graph.node_tables());
                }
            }
            Step::Aggregate { keys, aggregates } => self.aggregate(keys, aggregates, flow)?,
            Step::Slice { limit: Some(limit), .. } if !flow.in_subquery => {
                flow.rows = flow.rows.min(*limit as f64).max(1.0)
            }
            Step::Apply { steps, optional } => {
                let is_unread =
                    steps.iter().flat_map(Step::binds).all(|var| flow.bound.contains(&var) || !live.contains(&var));
                if is_unread && demand != Demand::Rows && self.allows(FastPath::Factorize) {
                    return self.summarize(std::mem::take(steps), *optional, flow, demand);
                }
                let demand = if demand == Demand::Presence { demand } else { Demand::Rows };
                let inner = self.subquery(steps, flow, live, demand)?;
                flow.rows = if *optional { inner.rows.max(flow.rows) } else { inner.rows };
            }
            Step::Union { branches, .. } => {
                let mut rows = 0.0;
                let demand = if demand == Demand::Presence { demand } else { Demand::Rows };
                for (steps, outputs) in branches {
                    rows += self.list(steps, flow.clone(), &outputs.iter().copied().collect(), demand)?.rows;
                }
                flow.rows = rows;
            }
            _ => {}
        }
        flow.bound.extend(step.binds());
        self.note(&step, flow);
        Ok(Some(step))
    }

    pub fn note(&mut self, step: &Step, flow: &Flow) {
        if !self.is_trying {
            self.origins.note(step, flow, self.statistics);
        }
    }

    /// The distinct values of one node come in one partition. Regions dispatch their rows themselves, but subqueries do not.
    fn dispatch_after_distinct(&self, last: Option<&Step>, later: &[Step], flow: &Flow) -> Option<Step> {
        const LEAST_ROWS: f64 = 1_000.0;
        let is_distinct =
            matches!(last?, Step::Aggregate { keys, aggregates } if keys.len() == 1 && aggregates.is_empty());
        let is_subquery = |expr: &Expr| matches!(expr.kind, ExprKind::Subquery(..));
        let runs_subquery = match later.first()? {
            Step::Define(_, value) => value.any(&mut |expr| is_subquery(expr)),
            step => matches!(step, Step::Apply { .. }),
        };
        let pays = is_distinct && runs_subquery && !flow.in_subquery && flow.rows >= LEAST_ROWS;
        (pays && self.allows(FastPath::Spread)).then_some(Step::DispatchMorsels(None))
    }

    /// Counts by node in an array first, where each node has many rows.
    fn count_densely(&mut self, next: &Step, flow: &mut Flow) -> Result<Option<Step>> {
        let Step::Aggregate { keys, aggregates } = next else { return Ok(None) };
        let &[node] = keys.as_slice() else { return Ok(None) };
        let Type::Node(tables) = self.variables.ty(node) else { return Ok(None) };
        let applies = self.allows(FastPath::DenseCounts)
            && !flow.in_subquery
            && !flow.may_have_order
            && flow.rows > LEAST_ROWS_TO_GROUP * self.statistics.nodes(tables.numbers())
            && !aggregates.is_empty()
            && aggregates.iter().all(|(_, call)| call.function == Aggregator::CountRows);
        applies.then(|| self.group_by_node(node, flow, Demand::Count)).transpose()
    }

    /// The step that makes one row of those that have the same node.
    pub fn group_by_node(&mut self, node: Var, flow: &mut Flow, demand: Demand) -> Result<Step> {
        let mut aggregates = Vec::new();
        if demand == Demand::Count {
            let total = self.variables.declare("multiplicity", Type::Integer);
            let multiplicity = flow.multiplicity.replace(total);
            if self.allows(FastPath::DenseCounts) && !flow.may_have_order {
                return Ok(Step::PartialCount { node, multiplicity, total });
            }
            let mut rows = Aggregate { function: Aggregator::CountRows, arguments: Vec::new(), distinct: false };
            if let Some(multiplicity) = multiplicity {
                apply_multiplicity(&mut rows, self.variables.expr(multiplicity))?;
            }
            aggregates.push((total, rows));
        }
        Ok(Step::Aggregate { keys: vec![node], aggregates })
    }

    fn aggregate(&mut self, keys: &[Var], aggregates: &mut [(Var, Aggregate)], flow: &mut Flow) -> Result<()> {
        let values = keys.iter().map(|key| match self.variables.ty(*key) {
            Type::Node(tables) => self.statistics.nodes(tables.numbers()).min(self.origins.distinct([key], flow.rows)),
            _ => flow.rows.sqrt().min(self.origins.distinct([key], flow.rows)),
        });
        let groups = if flow.in_subquery { flow.rows } else { values.product::<f64>().min(flow.rows) };
        let multiplicity = flow.multiplicity.take();
        for (var, call) in aggregates {
            if call.function == Aggregator::Collect {
                self.statistics.note_collected(*var, flow.rows / groups);
            }
            if let Some(multiplicity) = multiplicity {
                apply_multiplicity(call, self.variables.expr(multiplicity))?;
            }
        }
        self.work += flow.rows;
        flow.rows = groups;
        Ok(())
    }

    /// Replaces a subquery whose variables nothing reads by its effect on the number of rows.
    fn summarize(
        &mut self,
        mut steps: Vec<Step>,
        optional: bool,
        flow: &mut Flow,
        demand: Demand,
    ) -> Result<Option<Step>> {
        if demand == Demand::Presence && optional {
            return Ok(None);
        }
        let inner_multiplicity = self.summarized(&mut steps, flow, demand)?;
        Ok(Some(self.summary(steps, inner_multiplicity, optional, flow, demand)))
    }

    /// The step that multiplies each row's multiplicity by the rows of `steps`, or keeps the rows that have one.
    pub fn summary(
        &mut self,
        steps: Vec<Step>,
        inner_multiplicity: Option<Var>,
        optional: bool,
        flow: &mut Flow,
        demand: Demand,
    ) -> Step {
        if demand == Demand::Presence {
            return Step::Filter(Expr::exists(steps));
        }
        let product = self.variables.declare("multiplicity", Type::Integer);
        Step::FactorizedCount(FactorizedCount {
            steps,
            inner_multiplicity,
            multiplicity: flow.multiplicity.replace(product),
            product,
            optional,
        })
    }

    /// Orders a subquery that is only counted or tested, and returns the multiplicity of its rows.
    fn summarized(&mut self, steps: &mut Vec<Step>, outer: &Flow, demand: Demand) -> Result<Option<Var>> {
        let mut multiplicity = self.subquery(steps, outer, &VarSet::new(), demand)?.multiplicity;
        // A summary of a summary is the inner one.
        match steps.as_mut_slice() {
            [Step::FactorizedCount(factor)] if !factor.optional => {
                multiplicity = factor.inner_multiplicity;
                *steps = std::mem::take(&mut factor.steps);
            }
            [Step::Filter(Expr { kind: ExprKind::Subquery(SubqueryKind::Exists, inner), .. })]
                if demand == Demand::Presence =>
            {
                *steps = std::mem::take(inner);
            }
            _ => {}
        }
        self.remember(steps, multiplicity, outer);
        Ok(multiplicity)
    }

    /// Orders the subqueries inside an expression.
    #[recursive]
    pub fn subqueries(&mut self, expr: &mut Expr, flow: &Flow) -> Result<()> {
        let ExprKind::Subquery(kind, steps) = &mut expr.kind else {
            return expr.children_mut().into_iter().try_for_each(|child| self.subqueries(child, flow));
        };
        match *kind {
            SubqueryKind::Exists => {
                self.summarized(steps, flow, Demand::Presence)?;
            }
            SubqueryKind::Count => {
                *kind = self.summarized(steps, flow, Demand::Count)?.map_or(*kind, SubqueryKind::MultiplicitySum);
            }
            SubqueryKind::Collect(var) | SubqueryKind::MultiplicitySum(var) => {
                self.list(steps, flow.subquery(), &VarSet::from([var]), Demand::Rows)?;
            }
        }
        Ok(())
    }
}

/// The keys of `step` that are nodes of `region`, if it is a grouping that may have too many groups for the cache.
fn keys_of_a_large_grouping(step: Option<&Step>, region: &Region) -> VarSet {
    /// What a key that is no node is taken to have, or an aggregate that keeps its values.
    const ASSUMED_VALUES: f64 = 100.0;
    const CACHED_GROUPS: f64 = 100_000.0;
    let Some(Step::Aggregate { keys, aggregates }) = step else { return VarSet::new() };
    let keeps_values = aggregates.iter().any(|(_, call)| call.distinct || call.function == Aggregator::Collect);
    let values = keys.iter().map(|key| region.sizes.get(key).copied().unwrap_or(ASSUMED_VALUES));
    let is_large = values.chain(keeps_values.then_some(ASSUMED_VALUES)).product::<f64>() > CACHED_GROUPS;
    keys.iter().copied().filter(|key| is_large && region.sizes.contains_key(key)).collect()
}
