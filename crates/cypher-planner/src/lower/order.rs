//! Sorts and slices. A sort only adds its keys as columns; rows are sorted where a step needs them to be.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{self as df, LogicalPlan, LogicalPlanBuilder, Sort, ident, lit};
use datafusion_csr_exec::{Chunk, RowNumber, TopCut};
use datafusion_cypher_exec::{FirstGroups, TopOfGroups};
use datafusion_cypher_udfs::Type;

use super::Lowerer;
use super::relation::{OrderColumn, Relation, extend, place_in_group};
use crate::Result;
use crate::plan::{Expr, GroupPrefilter, MOST_TOP_ROWS, SortKey, Var, VarSet};

/// More rows than any query gives, and few enough that DataFusion can add two such counts.
const ALL_ROWS: u64 = i64::MAX as u64 / 2;

impl Relation {
    /// The rows in one partition and in their order, if they have one.
    pub fn sorted(self) -> Self {
        if self.order.is_empty() {
            return self;
        }
        let sort = Sort { expr: self.sort_keys(), input: Arc::new(self.plan), fetch: None };
        Self { plan: LogicalPlan::Sort(sort), ..self }
    }
}

impl Lowerer<'_> {
    pub fn sort(&self, keys: &[SortKey], mut rows: Relation, live: &VarSet) -> Result<Relation> {
        let mut computed = Vec::new();
        for key in keys {
            let name = match self.expr(&key.expr, &rows)?.sort_key() {
                df::Expr::Literal(..) => continue,
                df::Expr::Column(column) => column.name,
                expr => {
                    let name = self.names.fresh("sort key");
                    computed.push((name.clone(), expr));
                    name
                }
            };
            if rows.order.iter().all(|earlier| earlier.name != name) {
                rows.order.push(OrderColumn { name, descending: key.descending });
            }
        }
        let keep = self.keep(&rows, live);
        rows.map(|plan| extend(plan, computed, |name| keep.contains(name)))
    }

    pub fn slice(&self, skip: u64, limit: Option<u64>, rows: Relation) -> Result<Relation> {
        let (skip, limit) = (skip.min(ALL_ROWS), limit.filter(|limit| *limit < ALL_ROWS));
        let Some(outer) = rows.outer.clone().filter(|outer| outer.chunk != Chunk::Row) else {
            // DataFusion's top-k does not spill, and it may drop the sort below a limit that only skips.
            let end = skip + limit.unwrap_or(ALL_ROWS);
            if end > MOST_TOP_ROWS && !rows.order.is_empty() {
                let (rows, position) = self.numbered(rows)?;
                return rows.filter(ident(&position).gt_eq(lit(skip)).and(ident(position).lt(lit(end))));
            }
            let limit = limit.map(|limit| limit as usize);
            return rows.sorted().map(|plan| LogicalPlanBuilder::from(plan).limit(skip as usize, limit)?.build());
        };
        let rank = self.names.fresh("rank");
        let window = place_in_group(vec![ident(&outer.row_number)], rows.sort_keys())?;
        let rows = rows.map(|plan| LogicalPlanBuilder::from(plan).window([window.alias(&rank)])?.build())?;
        rows.filter(ident(&rank).gt(lit(skip)).and(ident(&rank).lt_eq(lit(skip + limit.unwrap_or(ALL_ROWS)))))
    }

    pub fn first_groups(&self, count: u64, key: Var, condition: &Expr, rows: Relation) -> Result<Relation> {
        let (name, condition) = (self.names.fresh("condition"), self.expr(condition, &rows)?.cast(&Type::Boolean)?);
        let groups = FirstGroups::new(count, ident(self.names.of(key)), ident(&name));
        rows.with_columns(vec![(name, condition.expr)])?.map(|plan| groups.build(plan))
    }

    pub fn top_k_prefilter(&self, key: &SortKey, count: u64, rows: Relation) -> Result<Relation> {
        let key = self.expr(&key.expr, &rows)?.sort_key().sort(!key.descending, key.descending);
        rows.map(|plan| TopCut::new(count.min(ALL_ROWS) as usize, key).build(plan))
    }

    pub fn group_prefilter(&self, prefilter: &GroupPrefilter, rows: Relation) -> Result<Relation> {
        let GroupPrefilter { key, count, groups, counted } = prefilter;
        let key = self.expr(&key.expr, &rows)?.sort_key().sort(!key.descending, key.descending);
        let groups = groups.iter().map(|var| Ok(self.variable(*var, &rows)?.group_key()));
        let groups = groups.chain(rows.outer_row().map(|row| Ok(ident(row)))).collect::<Result<_>>()?;
        let top = match counted {
            Some(counted) => TopOfGroups::rows_of_each(*count as usize, key, groups, self.expr(counted, &rows)?.expr),
            None => TopOfGroups::first_groups(*count as usize, key, groups),
        };
        rows.map(|plan| top.build(plan))
    }

    /// The rows with their order, if they have one, as one ascending UInt64 column.
    pub fn positioned(&self, rows: Relation) -> Result<(Relation, Option<String>)> {
        match rows.order.as_slice() {
            [] => Ok((rows, None)),
            [OrderColumn { name, descending: false }]
                if rows.data_type(name) == Some(&DataType::UInt64) && is_position(name) =>
            {
                let name = name.clone();
                Ok((rows, Some(name)))
            }
            _ => self.numbered(rows).map(|(rows, name)| (rows, Some(name))),
        }
    }

    /// The rows with a position each, in their order or else as they come.
    pub fn numbered(&self, mut rows: Relation) -> Result<(Relation, String)> {
        let name = self.names.fresh("position");
        let numbering = RowNumber::new(&name, rows.sort_keys());
        rows.order = vec![OrderColumn::ascending(name.clone())];
        Ok((rows.map(|plan| numbering.build(plan))?, name))
    }
}

/// Ids are UInt64 too, but may be null.
fn is_position(column: &str) -> bool {
    column.strip_prefix("position~").is_some_and(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
}
