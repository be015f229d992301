//! The plan so far, and the plain DataFusion nodes that are put on top of it.

use std::rc::Rc;
use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{Column, DFSchema, NullEquality};
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{
    EmptyRelation, Expr, ExprFunctionExt, Filter, JoinType, LogicalPlan, LogicalPlanBuilder, Projection, SortExpr,
    Union, cast, ident,
};

use super::subquery::Outer;
use crate::Result;

/// A plan, with what lowering knows about its rows.
#[derive(Clone)]
pub(super) struct Relation {
    pub plan: LogicalPlan,
    /// The columns by which the rows are in order, for later steps to sort by: partitions keep no order.
    pub order: Vec<OrderColumn>,
    /// Inside a subquery, the rows that it runs for.
    pub outer: Option<Rc<Outer>>,
    /// Whether a second run of the plan is sure to give the same rows. Only workers keep track.
    pub is_repeatable: bool,
}

#[derive(Clone)]
pub(super) struct OrderColumn {
    pub name: String,
    pub descending: bool,
}

impl OrderColumn {
    pub fn ascending(name: String) -> Self {
        Self { name, descending: false }
    }
}

impl Relation {
    /// One row with no columns.
    pub fn unit() -> Self {
        let row = EmptyRelation { produce_one_row: true, schema: Arc::new(DFSchema::empty()) };
        Self { plan: LogicalPlan::EmptyRelation(row), order: Vec::new(), outer: None, is_repeatable: true }
    }

    pub fn is_unit(&self) -> bool {
        matches!(&self.plan, LogicalPlan::EmptyRelation(row) if row.produce_one_row && row.schema.fields().is_empty())
    }

    pub fn has(&self, column: &str) -> bool {
        self.data_type(column).is_some()
    }

    pub fn data_type(&self, column: &str) -> Option<&DataType> {
        self.plan.schema().fields().find(column).map(|(_, field)| field.data_type())
    }

    /// The column that says which outer row a row belongs to.
    pub fn outer_row(&self) -> Option<String> {
        self.outer.as_ref().map(|outer| outer.row_number.clone())
    }

    pub fn sort_keys(&self) -> Vec<SortExpr> {
        // Cypher sorts null after everything else.
        self.order.iter().map(|column| ident(&column.name).sort(!column.descending, column.descending)).collect()
    }

    pub fn map<E>(self, build: impl FnOnce(LogicalPlan) -> Result<LogicalPlan, E>) -> Result<Self>
    where
        datafusion_cypher_udfs::CypherError: From<E>,
    {
        Ok(Self { plan: build(self.plan)?, ..self })
    }

    /// Adds or replaces columns.
    pub fn with_columns(self, added: Vec<(String, Expr)>) -> Result<Self> {
        self.map(|plan| extend(plan, added, |_| true))
    }

    pub fn filter(self, predicate: Expr) -> Result<Self> {
        self.map(|plan| filter(plan, predicate))
    }
}

pub(super) fn project(input: LogicalPlan, columns: Vec<Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(input))?))
}

/// The input's columns that pass `keep`, then `added`.
pub(super) fn extend(
    input: LogicalPlan,
    added: Vec<(String, Expr)>,
    keep: impl Fn(&String) -> bool,
) -> Result<LogicalPlan> {
    let names = input.schema().fields().iter().map(|field| field.name());
    let kept: Vec<Expr> =
        names.filter(|name| keep(name) && added.iter().all(|(new, _)| new != *name)).map(ident).collect();
    if added.is_empty() && kept.len() == input.schema().fields().len() {
        return Ok(input);
    }
    project(input, kept.into_iter().chain(added.into_iter().map(|(name, expr)| expr.alias(name))).collect())
}

/// Hides which columns determine the others. DataFusion drops sort and grouping keys by that, and it takes the wrong
/// column for the key once a projection has a computed column in front of it. A cast to the same type costs nothing.
pub(super) fn without_dependencies(input: LogicalPlan) -> Result<LogicalPlan> {
    let schema = Arc::clone(input.schema());
    let dependencies = schema.functional_dependencies();
    if dependencies.is_empty() {
        return Ok(input);
    }
    let column = |(at, field): (usize, &FieldRef)| {
        let is_key = dependencies.iter().any(|dependency| dependency.source_indices.first() == Some(&at));
        let column = ident(field.name());
        if is_key { cast(column, field.data_type().clone()).alias(field.name()) } else { column }
    };
    project(input, schema.fields().iter().enumerate().map(column).collect())
}

pub(super) fn filter(input: LogicalPlan, predicate: Expr) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Filter(Filter::try_new(predicate, Arc::new(input))?))
}

/// DataFusion builds its table from `left`, unless statistics tell it better. No pairs give a cross join.
pub(super) fn join(
    left: LogicalPlan,
    right: LogicalPlan,
    kind: JoinType,
    on: &[(String, String)],
) -> Result<LogicalPlan> {
    let left = LogicalPlanBuilder::from(left);
    if on.is_empty() {
        return Ok(left.cross_join(right)?.build()?);
    }
    let keys: (Vec<_>, Vec<_>) =
        on.iter().map(|(a, b)| (Column::new_unqualified(a), Column::new_unqualified(b))).unzip();
    Ok(left.join_detailed(right, kind, keys, None, NullEquality::NullEqualsNothing)?.build()?)
}

/// An inner join that builds its table from the side that is said to be smaller, and streams the other.
pub(super) fn inner_join(
    left: LogicalPlan,
    right: LogicalPlan,
    on: Vec<(String, String)>,
    left_is_smaller: bool,
) -> Result<LogicalPlan> {
    if left_is_smaller {
        return join(left, right, JoinType::Inner, &on);
    }
    join(right, left, JoinType::Inner, &on.into_iter().map(|(left, right)| (right, left)).collect::<Vec<_>>())
}

/// Each row's place in its group, from 1.
pub(super) fn place_in_group(group: Vec<Expr>, order: Vec<SortExpr>) -> Result<Expr> {
    let window = row_number().partition_by(group);
    // An empty order would ask for a frame by range, which DataFusion then refuses.
    Ok(if order.is_empty() { window } else { window.order_by(order) }.build()?)
}

/// All rows of at least one plan. They have the same columns.
pub(super) fn concatenate(mut plans: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    if plans.len() == 1 {
        return Ok(plans.remove(0));
    }
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(plans.into_iter().map(Arc::new).collect())?))
}
