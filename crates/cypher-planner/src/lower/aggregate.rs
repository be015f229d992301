//! Grouping. Inside a subquery the outer row is one more key.

use std::mem::take;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::functions_aggregate::expr_fn::min;
use datafusion::logical_expr::{self as df, LogicalPlan, LogicalPlanBuilder, ident, lit, when};
use datafusion_csr_exec::DistinctIds;
use datafusion_cypher_udfs::{Aggregator, Type, Typed};

use super::Lowerer;
use super::relation::{OrderColumn, Relation, project, without_dependencies};
use super::steps::Wanted;
use crate::Result;
use crate::plan::{Aggregate, Var};

impl Lowerer<'_> {
    pub fn aggregate(
        &self,
        keys: &[Var],
        aggregates: &[(Var, Aggregate)],
        rows: Relation,
        after: &Wanted,
    ) -> Result<Relation> {
        if aggregates.is_empty() && rows.outer.is_none() {
            match keys {
                [] => return self.slice(0, Some(1), rows),
                [key] if self.is_dense_id(*key) && rows.order.is_empty() => {
                    let distinct = DistinctIds::new(self.names.of(*key)).keep([self.names.of(*key)]);
                    return rows.map(|plan| distinct.build(plan));
                }
                _ => {}
            }
        }
        let (mut rows, position) = self.positioned(rows)?;
        let mut groups: Vec<df::Expr> = rows.outer_row().into_iter().map(ident).collect();
        let (mut calls, mut copies, mut computed) = (Vec::new(), Vec::new(), Vec::new());
        for key in keys {
            let (name, value) = (self.names.of(*key), self.variable(*key, &rows)?);
            match value.clone().group_key() {
                df::Expr::Column(column) => groups.push(df::Expr::Column(column)),
                group => {
                    groups.push(group.alias(self.names.fresh("group")));
                    calls.push(value.first_in_group(position.as_ref().map(ident)).alias(name));
                }
            }
        }
        for (var, call) in aggregates {
            let arguments = call.arguments.iter().map(|argument| self.expr(argument, &rows));
            let mut arguments: Vec<Typed> = arguments.collect::<Result<_>>()?;
            // Each group keeps a copy of a shared value. Made by a projection, the copies are counted first.
            if !groups.is_empty() && call.function != Aggregator::Count {
                let copied = arguments.iter_mut().filter(|argument| argument.ty.is_unbounded());
                copied.for_each(|argument| argument.expr = self.projected(take(&mut argument.expr), &mut copies));
            }
            let mut result = call.function.call(arguments, call.distinct, position.as_ref().map(ident))?.expr;
            if call.arguments.iter().any(|argument| argument.any(&mut |part| part.ty.is_unbounded())) {
                result = result.map_children(|value| Ok(Transformed::yes(self.projected(value, &mut computed))))?.data;
            }
            calls.push(result.alias(self.names.of(*var)));
        }
        rows = rows.with_columns(copies)?.with_columns(computed)?;
        rows.order.clear();
        if let Some(position) = position.filter(|_| after.order && !keys.is_empty()) {
            let first = self.names.fresh("position");
            calls.push(min(ident(position)).alias(&first));
            rows.order.push(OrderColumn::ascending(first));
        }
        let rows = rows.map(|plan| group(plan, groups, calls))?;
        if rows.outer.is_none() {
            // DataFusion moves a constant condition below a grouping without keys, but not below a limit.
            return if keys.is_empty() { self.slice(0, Some(1), rows) } else { Ok(rows) };
        }
        let has_one_row_each = keys.is_empty() && !aggregates.is_empty();
        let rows = self.rejoin_outer(rows, &after.variables, has_one_row_each)?;
        if has_one_row_each { self.fill_empty_groups(aggregates, rows) } else { Ok(rows) }
    }

    pub fn partial_count(&self, node: Var, multiplicity: Option<Var>, total: Var, rows: Relation) -> Result<Relation> {
        let (node, total) = (self.names.of(node), self.names.of(total));
        let multiplicity = multiplicity.map_or(lit(1_i64), |multiplicity| ident(self.names.of(multiplicity)));
        let rows = rows.map(|plan| project(plan, vec![ident(&node), multiplicity.alias(&total)]))?;
        rows.map(|plan| DistinctIds::new(node).weight(total).build(plan))
    }

    fn is_dense_id(&self, var: Var) -> bool {
        self.backend.has_dense_ids() && matches!(self.names.ty(var), Type::Node(_) | Type::Relationship(_))
    }

    /// Gives an outer row without inner rows what each aggregate is over none.
    fn fill_empty_groups(&self, aggregates: &[(Var, Aggregate)], rows: Relation) -> Result<Relation> {
        let mut columns = Vec::new();
        for (var, call) in aggregates {
            let (name, ty) = (self.names.of(*var), self.names.ty(*var));
            let default = Typed::literal(&call.function.of_no_rows(ty), ty)?.expr;
            columns.push((name.clone(), when(ident(&name).is_null(), default).otherwise(ident(name))?));
        }
        rows.with_columns(columns)
    }
}

pub(super) fn group(input: LogicalPlan, keys: Vec<df::Expr>, calls: Vec<df::Expr>) -> Result<LogicalPlan> {
    let groups = LogicalPlanBuilder::from(input).aggregate(keys, calls)?.build()?;
    if !groups.schema().functional_dependencies().is_empty() {
        return without_dependencies(groups);
    }
    // DataFusion drops an unused aggregate without telling the join above it, unless a projection lies between them.
    let columns = groups.schema().fields().iter().map(|field| ident(field.name())).collect();
    project(groups, columns)
}
