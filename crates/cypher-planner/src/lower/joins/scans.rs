//! Tables as rows of ids and reads.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{EmptyRelation, Expr, LogicalPlan, LogicalPlanBuilder, ident, lit};

use super::Joins;
use super::key_id::{end_id, own_id};
use crate::Result;
use crate::lower::element_id::element_id;
use crate::lower::names::Read;
use crate::lower::relation::{concatenate, place_in_group, without_dependencies};
use crate::lower::stored::ElementTable;
use crate::plan::{Access, Route};
use crate::schema::Endpoint;

/// What a scan gives for each node or relationship.
pub(super) struct ScanColumns<'a> {
    pub id: Option<String>,
    pub reads: Vec<&'a Read>,
}

impl Joins<'_> {
    pub(super) fn elements<'t>(
        &self,
        tables: impl IntoIterator<Item = ElementTable<'t>>,
        columns: &ScanColumns,
    ) -> Result<LogicalPlan> {
        let plans = tables.into_iter().map(|table| self.table(table, None, Vec::new(), columns));
        union_or_nothing(plans.collect::<Result<_>>()?, &[], columns)
    }

    /// A row for each relationship along each of `routes`, and the columns of the nodes that it leads from and to.
    pub(super) fn edges(&self, routes: &[Route], columns: &ScanColumns) -> Result<(LogicalPlan, [String; 2])> {
        let names = ["from", "to"].map(|end| self.names.fresh(end));
        let mut plans = Vec::new();
        for route in routes {
            let edge_set = &self.schema.edge_sets[route.edge_set as usize];
            let table = &self.schema.relationships[edge_set.table as usize];
            let (source, target) = (&table.source, &table.target);
            let mut only_rows = edge_set.only_rows(self.schema)?;
            if route.repeats_loops(routes) && source.node_table == target.node_table {
                let is_no_loop = source.key(self.schema)?.not_eq(target.key(self.schema)?);
                only_rows = only_rows.into_iter().chain([is_no_loop]).reduce(Expr::and);
            }
            let (from, to) = if route.forward { (source, target) } else { (target, source) };
            let ends = vec![self.end(from)?.alias(&names[0]), self.end(to)?.alias(&names[1])];
            plans.push(self.table(ElementTable::Relationships(edge_set.table, table), only_rows, ends, columns)?);
        }
        Ok((union_or_nothing(plans, &names, columns)?, names))
    }

    pub(super) fn table(
        &self,
        table: ElementTable,
        only_rows: Option<Expr>,
        mut outputs: Vec<Expr>,
        columns: &ScanColumns,
    ) -> Result<LogicalPlan> {
        let (name, source) = (&table.common().name, provider_as_source(Arc::clone(&table.common().provider)));
        let scan = LogicalPlanBuilder::scan(TableReference::bare(name.as_str()), source, None)?.build()?;
        let mut plan = LogicalPlanBuilder::from(without_dependencies(scan)?);
        let mut key = Vec::new();
        if columns.id.is_some() || columns.reads.iter().any(|read| read.access == Access::ElementId) {
            (plan, key) = self.keyed(table, plan)?;
        }
        if let Some(only_rows) = only_rows {
            plan = plan.filter(only_rows)?;
        }
        outputs.extend(columns.id.iter().map(|id| own_id(table, key.clone()).alias(id)));
        for read in &columns.reads {
            let value = match (&read.access, table) {
                (Access::ElementId, _) => element_id(lit(name), key.clone()),
                (Access::StartNode, ElementTable::Relationships(_, table)) => self.end(&table.source)?,
                (Access::EndNode, ElementTable::Relationships(_, table)) => self.end(&table.target)?,
                _ => table.value(read, self.schema)?,
            };
            outputs.push(value.alias(&read.column));
        }
        Ok(plan.project(outputs)?.build()?)
    }

    /// The rows with what tells them apart. Parallel relationships without a key are numbered in the order of all
    /// that can be read of them, so two scans agree wherever it can matter.
    fn keyed(&self, table: ElementTable, plan: LogicalPlanBuilder) -> Result<(LogicalPlanBuilder, Vec<Expr>)> {
        let table = match table {
            ElementTable::Nodes(_, nodes) => return Ok((plan, vec![nodes.key.read()?.expr])),
            ElementTable::Relationships(_, relationships) => relationships,
        };
        if let Some(key) = &table.key {
            return Ok((plan, vec![key.read()?.expr]));
        }
        let key = [table.source.key(self.schema)?, table.target.key(self.schema)?];
        let has_ends = key[0].clone().is_not_null().and(key[1].clone().is_not_null());
        let readable = table.type_column.iter().chain(table.table.properties.values());
        let order = readable.map(|column| Ok(column.read()?.sort_key().sort(true, false))).collect::<Result<_>>()?;
        let place = self.names.fresh("place");
        // Rows are dealt out to machines only by columns.
        let ends = ["source", "target"].map(|end| self.names.fresh(end));
        let columns = plan.schema().columns().into_iter().map(Expr::from);
        let columns: Vec<Expr> = columns.chain(key.into_iter().zip(&ends).map(|(key, name)| key.alias(name))).collect();
        let window = place_in_group(ends.iter().map(ident).collect(), order)?.alias(&place);
        Ok((
            plan.filter(has_ends)?.project(columns)?.window([window])?,
            ends.iter().chain([&place]).map(ident).collect(),
        ))
    }

    pub(super) fn end(&self, end: &Endpoint) -> Result<Expr> {
        Ok(end_id(end.node_table, end.key(self.schema)?))
    }
}

pub(super) fn union_or_nothing(plans: Vec<LogicalPlan>, ends: &[String], columns: &ScanColumns) -> Result<LogicalPlan> {
    if !plans.is_empty() {
        return concatenate(plans);
    }
    let ids = ends.iter().chain(&columns.id).map(|name| Field::new(name, DataType::Binary, true));
    let reads = columns.reads.iter().map(|read| Field::new(&read.column, read.data_type(), true));
    let schema = DFSchema::try_from(Schema::new(ids.chain(reads).collect::<Vec<_>>()))?;
    Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema: Arc::new(schema) }))
}
