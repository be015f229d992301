//! Lists of steps, and the steps that work on one row at a time.

use std::num::NonZeroI64;

use datafusion::logical_expr::{self as df, ident};
use datafusion_csr_exec::{Spread, Unwind};
use datafusion_cypher_udfs::{Aggregator, Function, Type, Value};
use recursive::recursive;

use super::Lowerer;
use super::access_method::Keep;
use super::expr::lost;
use super::pinned;
use super::relation::{OrderColumn, Relation, extend};
use crate::Result;
use crate::plan::{Expr, ExprKind, Step, Var, VarSet, liveness};

/// DataFusion may merge this many projections in a row into one expression. Each `CASE` in it can double its time.
const MOST_MERGED_PROJECTIONS: usize = 6;

/// What later steps need of some rows.
#[derive(Clone, Default)]
pub(super) struct Wanted {
    pub variables: VarSet,
    pub order: bool,
}

impl Lowerer<'_> {
    #[recursive]
    pub fn steps(&self, steps: &[Step], mut rows: Relation, wanted: Wanted) -> Result<Relation> {
        let mut orders = vec![wanted.order; steps.len() + 1];
        for (position, step) in steps.iter().enumerate().rev() {
            orders[position] = wants_order(step, orders[position + 1]);
        }
        let wanted = liveness(steps, wanted.variables).into_iter().zip(orders);
        let wanted: Vec<Wanted> = wanted.map(|(variables, order)| Wanted { variables, order }).collect();
        let (mut position, mut mergeable) = (0, 0);
        while position < steps.len() {
            if !wanted[position].order {
                rows.order.clear();
            }
            let definitions = independent_definitions(&steps[position..]);
            let end = position + definitions.len().max(1);
            let (before, after) = (&wanted[position].variables, &wanted[end]);
            let is_repeatable = rows.is_repeatable && self.backend.may_repeat(&steps[position..end]);
            rows = if definitions.is_empty() {
                self.step(&steps[position], rows, before, after)?
            } else {
                self.define(&definitions, rows, before, &after.variables)?
            };
            match steps[position] {
                _ if !definitions.is_empty() => mergeable += 1,
                Step::Filter(_) | Step::Sort(_) | Step::Slice { .. } => {}
                _ => mergeable = 0,
            }
            if mergeable == MOST_MERGED_PROJECTIONS {
                let names = definitions.iter().map(|(var, _)| self.names.of(*var));
                rows = rows.with_columns(names.map(|name| (name.clone(), pinned::unmerged(ident(name)))).collect())?;
                mergeable = 0;
            }
            (position, rows.is_repeatable) = (end, is_repeatable);
        }
        if !wanted[steps.len()].order {
            rows.order.clear();
        }
        Ok(rows)
    }

    fn step(&self, step: &Step, mut rows: Relation, before: &VarSet, after: &Wanted) -> Result<Relation> {
        let live = &after.variables;
        match step {
            Step::Define(var, Expr { kind: ExprKind::Subquery(kind, steps), .. }) => {
                return self.define_by_subquery(*var, *kind, steps, rows, live);
            }
            Step::Filter(predicate) => {
                if let Some((steps, negated)) = predicate.as_exists() {
                    return self.filter_by_subquery(steps, negated, rows, live);
                }
            }
            Step::Sort(_) if !after.order => return Ok(rows),
            Step::Expand(_)
            | Step::Paths(_)
            | Step::Seek(_)
            | Step::Join(_)
            | Step::Apply { .. }
            | Step::Call(_)
            | Step::Unwind(..) => {
                rows = self.share_variables(rows, live)?;
            }
            _ => {}
        }
        let rows = self.fetch(rows, step.expressions(), before)?;
        match step {
            Step::Filter(predicate) => self.filter(predicate, rows),
            Step::Unwind(var, list) => self.unwind(*var, list, rows, after),
            Step::Aggregate { keys, aggregates } => self.aggregate(keys, aggregates, rows, after),
            Step::Search(hits, search) => self.search(*hits, search, rows, live),
            Step::Call(call) => self.graph_call(call, rows, after),
            Step::Sort(keys) => self.sort(keys, rows, live),
            Step::Slice { skip, limit } => self.slice(*skip, *limit, rows),
            Step::FirstGroups { count, key, condition } => self.first_groups(*count, *key, condition, rows),
            Step::TopKPrefilter(key, count) => self.top_k_prefilter(key, *count, rows),
            Step::GroupPrefilter(prefilter) => self.group_prefilter(prefilter, rows),
            Step::Lookup(_) => self.apply(std::slice::from_ref(step), false, rows, after),
            Step::Apply { steps, optional } => self.apply(steps, *optional, rows, after),
            Step::Union { branches, outputs } => self.union(branches, outputs, rows, after),
            Step::FactorizedCount(factor) => self.factorized_count(factor, rows, live),
            Step::PartialCount { node, multiplicity, total } => self.partial_count(*node, *multiplicity, *total, rows),
            Step::Join(join) => self.join(join, rows, live),
            Step::Paths(walk) => self.paths(walk, rows, live),
            Step::Seek(seek) => self.seek(seek, rows, live),
            Step::Scan(node) => Ok(Relation { plan: self.backend.scan(node, &self.keep(&rows, live))?, ..rows }),
            Step::Expand(expansion) => {
                let keep = self.keep(&rows, live);
                rows.map(|plan| self.backend.expand(plan, expansion, &keep))
            }
            Step::DispatchMorsels(node) => {
                let spread = Spread::new().keep(self.keep(&rows, live));
                rows.map(|plan| self.names.all(node).into_iter().fold(spread, Spread::by).build(plan))
            }
            Step::Match(_) | Step::Define(..) => Err(lost("a pattern")),
        }
    }

    /// The columns that must stay for the `live` variables.
    pub fn keep(&self, rows: &Relation, live: &VarSet) -> Keep {
        let mut keep = self.columns_of(live);
        keep.extend(rows.order.iter().map(|column| column.name.clone()).chain(rows.outer_row()));
        keep
    }

    pub fn columns_of(&self, variables: &VarSet) -> Keep {
        let carried = variables.iter().flat_map(|var| self.backend.carried_reads(*var));
        carried.map(|read| read.column.clone()).chain(self.names.all(variables)).collect()
    }

    fn define(&self, definitions: &[(Var, &Expr)], rows: Relation, before: &VarSet, live: &VarSet) -> Result<Relation> {
        let rows = self.fetch(rows, definitions.iter().map(|(_, value)| *value), before)?;
        let columns = definitions.iter().map(|(var, value)| {
            Ok((self.names.of(*var), pinned::definition(self.expr(value, &rows)?.cast(self.names.ty(*var))?)?))
        });
        let (columns, keep) = (columns.collect::<Result<_>>()?, self.keep(&rows, live));
        rows.map(|plan| extend(plan, columns, |name| keep.contains(name)))
    }

    fn filter(&self, predicate: &Expr, rows: Relation) -> Result<Relation> {
        let condition = self.expr(predicate, &rows)?.cast(&Type::Boolean)?;
        // DataFusion would move a condition without columns below any operator, even a grouping without keys.
        let has_a_place = condition.expr.any_column_refs() || matches!(condition.expr, df::Expr::Literal(..));
        let is_movable = !condition.can_fail() && predicate.is_deterministic();
        if has_a_place && is_movable {
            return rows.filter(condition.expr);
        }
        let name = self.names.fresh("condition");
        let value = if is_movable { condition.expr } else { pinned::pinned(condition.expr) };
        rows.with_columns(vec![(name.clone(), value)])?.filter(ident(name))
    }

    fn unwind(&self, var: Var, list: &Expr, mut rows: Relation, after: &Wanted) -> Result<Relation> {
        let mut unwind = match as_range(list) {
            Some(([first, last], step)) => {
                Unwind::range(self.expr(first, &rows)?.expr, self.expr(last, &rows)?.expr, step, self.names.of(var))
            }
            None => Unwind::new(self.expr(list, &rows)?.compact(), self.names.of(var)),
        };
        if after.order {
            let position = self.names.fresh("position");
            unwind = unwind.position(&position, rows.sort_keys());
            rows.order = vec![OrderColumn::ascending(position)];
        }
        let keep = self.keep(&rows, &after.variables);
        rows.map(|plan| unwind.keep(keep).build(plan))
    }
}

/// The bounds and the step, if this is a `range()` that cannot fail. Unwinding it builds no list.
fn as_range(list: &Expr) -> Option<([&Expr; 2], NonZeroI64)> {
    let (first, last, step) = match list.arguments_of(&Function::named("range")?)? {
        [first, last] => (first, last, 1),
        [first, last, Expr { kind: ExprKind::Literal(Value::Integer(step)), .. }] => (first, last, *step),
        _ => return None,
    };
    (first.ty == Type::Integer && last.ty == Type::Integer).then_some(([first, last], NonZeroI64::new(step)?))
}

/// Whether the order of the step's input matters, given whether that of its output does.
fn wants_order(step: &Step, after: bool) -> bool {
    match step {
        Step::Sort(_) => false,
        Step::Slice { .. } => true,
        Step::Aggregate { keys, aggregates } => {
            after && !keys.is_empty() || aggregates.iter().any(|(_, call)| call.function == Aggregator::Collect)
        }
        _ => after,
    }
}

/// The definitions at the start of `steps` that one projection can compute.
fn independent_definitions(steps: &[Step]) -> Vec<(Var, &Expr)> {
    let mut defined = VarSet::new();
    let mut definitions = Vec::new();
    for step in steps {
        match step {
            Step::Define(var, value)
                if !matches!(value.kind, ExprKind::Subquery(..)) && value.free_variables().is_disjoint(&defined) =>
            {
                defined.insert(*var);
                definitions.push((*var, value));
            }
            _ => break,
        }
    }
    definitions
}
