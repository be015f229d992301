//! What has to be counted in a table before queries can be planned.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::datasource::provider_as_source;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{LogicalPlanBuilder, ident};
use datafusion::prelude::DataFrame;
use datafusion_cypher_udfs::Type;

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

pub(super) fn scan(state: &SessionState, table: &Table) -> Result<DataFrame> {
    let plan = LogicalPlanBuilder::scan("t", provider_as_source(Arc::clone(&table.provider)), None)?.build()?;
    Ok(DataFrame::new(state.clone(), plan))
}
