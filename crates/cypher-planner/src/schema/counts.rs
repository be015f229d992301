//! What has to be counted in a table before queries can be planned.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::functions_aggregate::count::count_all;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident};
use datafusion::prelude::DataFrame;
use datafusion_cypher_udfs::{Type, Typed};

use super::TableColumn;
use super::definition::Table;

/// The declared number of rows, or that of the statistics. Only a table with neither is scanned.
pub(super) async fn rows(state: &SessionState, table: &Table) -> Result<usize> {
    let provider = &table.provider;
    if let Some(rows) = table.rows.or_else(|| provider.statistics()?.num_rows.get_value().copied()) {
        return Ok(rows);
    }
    let plan = provider.scan(state, Some(&vec![0]), &[], None).await?;
    match plan.partition_statistics(None)?.num_rows.get_value() {
        Some(&rows) => Ok(rows),
        None => scan(state, table)?.count().await,
    }
}

pub(super) async fn has_values(state: &SessionState, table: &Table, column: &TableColumn) -> Result<bool> {
    if column.ty == Type::Null {
        return Ok(false);
    }
    let first = scan(state, table)?.filter(ident(column.field.name()).is_not_null())?.limit(0, Some(1))?;
    Ok(first.count().await? > 0)
}

/// The number of rows for each value of a column of names, null included. It stops after `most` values.
pub(super) async fn rows_by_name(
    state: &SessionState,
    table: &Table,
    column: &TableColumn,
    most: usize,
) -> Result<BTreeMap<Option<String>, usize>> {
    let name: Expr = Typed::column(ident(column.field.name()), &column.field)?.cast(&Type::String)?.expr;
    let names = scan(state, table)?.select([name.alias("name")])?;
    let groups = names.aggregate(vec![ident("name")], vec![count_all()])?.limit(0, Some(most))?;
    let mut counts = BTreeMap::new();
    for batch in groups.collect().await? {
        add_groups(&batch, &mut counts).ok_or_else(|| internal_datafusion_err!("names must be counted as Utf8"))?;
    }
    Ok(counts)
}

fn add_groups(batch: &RecordBatch, counts: &mut BTreeMap<Option<String>, usize>) -> Option<()> {
    let [names, rows] = batch.columns() else { return None };
    for (name, &rows) in names.as_string_opt::<i32>()?.iter().zip(rows.as_primitive_opt::<Int64Type>()?.values()) {
        counts.insert(name.map(str::to_owned), rows.try_into().ok()?);
    }
    Some(())
}

fn scan(state: &SessionState, table: &Table) -> Result<DataFrame> {
    let plan = LogicalPlanBuilder::scan("t", provider_as_source(Arc::clone(&table.provider)), None)?.build()?;
    Ok(DataFrame::new(state.clone(), plan))
}
