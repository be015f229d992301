//! Subqueries as joins. The outer rows cannot be shared between machines, so the inner plan starts from something else:
//! from a whole table if it is one hop, and otherwise from a second run of the outer plan.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{self as df, JoinType, LogicalPlan, ident, lit, when};
use datafusion_csr_exec::ApplyMode;
use datafusion_cypher_udfs::{Aggregator, Type, Typed};
use itertools::Itertools;

use super::RowKey;
use crate::Result;
use crate::lower::Lowerer;
use crate::lower::access_method::Keep;
use crate::lower::aggregate::group;
use crate::lower::expr::lost;
use crate::lower::names::Names;
use crate::lower::relation::{Relation, extend, join, project};
use crate::lower::steps::Wanted;
use crate::lower::subquery::Outer;
use crate::plan::{
    Expansion, Expr, ExprKind, PathMode, PatternNode, Step, SubqueryKind, VarSet, any_expression, any_step, live_before,
};

/// Each subquery in a row doubles the plan, so one of more nodes than this is not repeated.
const MOST_REPEATED_NODES: usize = 300;

/// Values of an outer row, each with the inner column that must equal it.
pub(in crate::lower) type JoinKeys = Vec<(df::Expr, String)>;

/// The rows of a subquery, and how they find their outer rows.
pub(in crate::lower) struct KeyedSubquery {
    pub keys: JoinKeys,
    pub inner: Relation,
}

impl Lowerer<'_> {
    /// The inner rows for the outer variables `read`, unless the subquery must run on one machine.
    pub(super) fn keyed_subquery(
        &self,
        steps: &[Step],
        rows: &Relation,
        read: &VarSet,
        wanted: &Wanted,
    ) -> Result<Option<KeyedSubquery>> {
        if let Some((hop, rest)) = as_one_hop(steps, read) {
            let from = hop.legs[0].from;
            let tables = hop.legs[0].routes.iter().map(|route| route.ends(self.schema).0).sorted().dedup().collect();
            let sets = hop.legs[0].routes.iter().map(|route| &self.schema.edge_sets[route.edge_set as usize]);
            let all = sets.map(|set| set.rows as u64).sum();
            let hop = Expansion { target_is_bound: false, rows: [0, all], ..hop.clone() };
            let steps = [&[Step::Scan(PatternNode { var: from, tables }), Step::Expand(hop)], rest].concat();
            let inner =
                self.steps(&steps, Relation::unit(), Wanted { variables: &wanted.variables | read, order: false })?;
            let keys = self.names.all(read).into_iter().map(|name| (ident(&name), name)).collect();
            return Ok(Some(KeyedSubquery { keys, inner }));
        }
        let is_flat = |name: &String| rows.data_type(name).is_some_and(|ty| !ty.is_nested());
        let variables = self.names.all(read);
        let is_random = any_expression(steps, &mut is_random);
        // Without variables it would run even if no row asks for it.
        let may_fail_unasked = variables.is_empty() && steps.iter().any(Step::can_fail);
        if is_random
            || may_fail_unasked
            || !variables.iter().all(is_flat)
            || !variables.is_empty() && !can_repeat(rows)?
        {
            return Ok(None);
        }
        let (mut start, mut key) = (Relation::unit().plan, lit(true));
        if !variables.is_empty() {
            let columns = self.columns_of(read).into_iter().filter(is_flat).map(ident).collect();
            start = group(rows.plan.clone(), columns, Vec::new())?;
            key = RowKey::udf().call(variables.into_iter().map(ident).collect());
        }
        let name = self.names.fresh("row");
        let start = extend(start, vec![(name.clone(), key.clone())], |_| true)?;
        let inner = self.steps(steps, Outer::repeated(name.clone(), start).start(), wanted.clone())?;
        Ok(Some(KeyedSubquery { keys: vec![(key, name)], inner }))
    }
}

/// The hop and the steps after it, if they cannot fail, and give at most a row for each relationship of a table.
#[recursive::recursive]
fn as_one_hop<'s>(steps: &'s [Step], read: &VarSet) -> Option<(&'s Expansion, &'s [Step])> {
    let [Step::Expand(hop), rest @ ..] = steps else { return None };
    let from = hop.legs[0].from;
    let ends: VarSet = std::iter::once(from).chain(hop.target_is_bound.then_some(hop.target)).collect();
    let is_harmless = |step: &Step| match step {
        Step::Filter(value) | Step::Define(_, value) => {
            !value.can_fail() && !value.any(&mut |part| is_random(part) || matches!(part.kind, ExprKind::Subquery(..)))
        }
        Step::FactorizedCount(factor) => {
            as_one_hop(&factor.steps, &live_before(&factor.steps, factor.inner_multiplicity.into_iter().collect()))
                .is_some()
        }
        _ => false,
    };
    (*read == ends && from != hop.target && rest.iter().all(is_harmless)).then_some((hop, rest))
}

fn is_random(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(function, _) if !function.is_deterministic())
}

/// Whether two runs of these steps over the same rows give the same rows, to the last bit.
pub(super) fn repeats_alike(steps: &[Step], names: &Names) -> bool {
    use Type::*;
    let is_exact = |var| matches!(names.ty(var), Node(_) | Relationship(_) | Boolean | Integer | String | Date);
    let may_differ = |step: &Step| match step {
        Step::Slice { .. } | Step::Search(..) | Step::Call(_) => true,
        Step::Paths(walk) => walk.range.search == PathMode::Shortest,
        Step::Aggregate { keys, aggregates } => {
            !keys.iter().chain(aggregates.iter().map(|(var, _)| var)).all(|var| is_exact(*var))
        }
        _ => false,
    };
    let collects = |expr: &Expr| matches!(expr.kind, ExprKind::Subquery(SubqueryKind::Collect(_), _));
    !any_step(steps, &may_differ) && !any_expression(steps, &mut |expr| is_random(expr) || collects(expr))
}

/// A plan that has one of our own operators runs on one machine, where its rows can be shared.
fn can_repeat(rows: &Relation) -> Result<bool> {
    let mut nodes = 0;
    let walk = rows.plan.apply(|node| {
        nodes += 1;
        let is_unfit = nodes > MOST_REPEATED_NODES || matches!(node, LogicalPlan::Extension(_));
        Ok(if is_unfit { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    Ok(rows.is_repeatable && walk != TreeNodeRecursion::Stop)
}

/// What an `Apply` in this mode would give.
pub(in crate::lower) fn join_by_keys(
    outer: LogicalPlan,
    inner: LogicalPlan,
    keys: JoinKeys,
    mode: &ApplyMode,
    keep: &Keep,
    names: &Names,
) -> Result<LogicalPlan> {
    let on: Vec<_> = keys.iter().map(|_| (names.fresh("inner key"), names.fresh("outer key"))).collect();
    let (mut inner_keys, mut outer_keys) = (Vec::new(), Vec::new());
    for ((value, column), (inner_key, outer_key)) in keys.into_iter().zip(&on) {
        inner_keys.push(ident(column).alias(inner_key));
        outer_keys.push((outer_key.clone(), value));
    }
    let grouped = |inner, multiplicity: Option<df::Expr>, calls| {
        let inner = project(inner, inner_keys.iter().cloned().chain(multiplicity).collect())?;
        group(inner, on.iter().map(|(key, _)| ident(key)).collect(), calls)
    };
    let (inner, summary) = match mode {
        ApplyMode::Join | ApplyMode::OptionalJoin => {
            let is_own =
                |name: &&String| keep.contains(*name) && !outer.schema().has_column_with_unqualified_name(name);
            let own = inner.schema().fields().iter().map(|field| field.name()).filter(is_own).map(ident);
            let columns = own.chain(inner_keys.iter().cloned()).collect();
            (project(inner, columns)?, None)
        }
        ApplyMode::Exists { name } => {
            (grouped(inner, None, Vec::new())?, Some((name.clone(), ident(&on[0].0).is_not_null())))
        }
        ApplyMode::Count { name, weight: multiplicity } => {
            let [each, total] = ["multiplicity", "total"].map(|name| names.fresh(name));
            let sum = Aggregator::Sum.call(vec![Typed::new(ident(&each), Type::Integer)], false, None)?;
            let multiplicity = multiplicity.as_ref().map_or(lit(1_i64), ident).alias(each);
            let count = when(ident(&total).is_null(), lit(0_i64)).otherwise(ident(&total))?;
            (grouped(inner, Some(multiplicity), vec![sum.expr.alias(total)])?, Some((name.clone(), count)))
        }
        _ => return Err(lost("a collected list")),
    };
    let kind = if *mode == ApplyMode::Join { JoinType::Inner } else { JoinType::Right };
    let joined = join(inner, extend(outer, outer_keys, |_| true)?, kind, &on)?;
    extend(joined, summary.into_iter().collect(), |name| keep.contains(name))
}
