//! Reshapes tables into what a graph needs: one key column for nodes, and for relationships two columns that each hold
//! the keys of one node table.
//!
//! A table that has this shape already is left alone. Any other becomes a view, which adds the missing columns.

mod decimals;
mod endpoint;
mod implied;
mod keys;
mod nodes;
mod relationships;
mod sql;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::DataType;
use datafusion::common::Result as DataFusionResult;
use datafusion::datasource::ViewTable;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::DataFrame;
use datafusion_csr_exec::Part;
use futures::TryStreamExt;
use itertools::Itertools;

use crate::error::invalid;
use crate::memory::{Rows, arrange, with_nulls_allowed};
use crate::{OpenTable, Opener, TableError};
pub(crate) use nodes::MappedNodes;

type Result<T> = std::result::Result<T, TableError>;

/// Makes the views of one version of a graph.
pub(crate) struct Mapper<'a> {
    opener: &'a Opener<'a>,
    pub warnings: Vec<String>,
    /// For the views whose rows are kept in memory.
    pub reservation: MemoryReservation,
}

impl<'a> Mapper<'a> {
    pub fn new(opener: &'a Opener<'a>, warnings: Vec<String>) -> Self {
        let reservation = MemoryConsumer::new("views").register(&opener.session.runtime_env().memory_pool);
        Self { opener, warnings, reservation }
    }

    fn warn(&mut self, table: &str, cause: String) {
        self.warnings.push(invalid(cause).in_table(table).to_string());
    }

    fn frame(&self, plan: LogicalPlan) -> DataFrame {
        DataFrame::new(self.opener.session.clone(), plan)
    }

    /// For plans with few rows.
    async fn collect(&self, plan: LogicalPlanBuilder) -> Result<Vec<RecordBatch>> {
        let batches = self.frame(plan.build()?).collect().await?;
        Ok(batches.into_iter().filter(|batch| batch.num_rows() > 0).collect())
    }

    /// A table that runs `plan` whenever it is scanned. Its rows are counted now, unless that is the workers' work.
    async fn view(&self, plan: LogicalPlan, mut rows: Option<usize>) -> Result<OpenTable> {
        if rows.is_none() && !self.opener.for_workers {
            rows = Some(self.frame(plan.clone()).count().await?);
        }
        Ok(OpenTable { provider: Arc::new(ViewTable::new(plan, None)), columns: None, rows, version: None })
    }

    /// A table of the rows that `plan` gives now.
    async fn materialize(&self, plan: LogicalPlan) -> Result<OpenTable> {
        Ok(self.rows_of(plan).await?.into_table(self.opener.threads(), &Part::transient_identity())?)
    }

    async fn rows_of(&self, plan: LogicalPlan) -> Result<Rows> {
        let mut stream = self.frame(plan).execute_stream().await?;
        let mut rows = Rows { schema: with_nulls_allowed(&stream.schema()), batches: Vec::new() };
        while let Some(batch) = stream.try_next().await? {
            for column in batch.columns() {
                self.reservation.try_grow(column.to_data().get_slice_memory_size()?)?;
            }
            rows.batches.push(arrange(&batch, &rows.schema)?);
        }
        Ok(rows)
    }
}

/// The type of a column that the definition names for `purpose`.
fn type_of(table: &OpenTable, column: &str, purpose: &str) -> Result<DataType> {
    let schema = table.provider.schema();
    let field = schema.field_with_name(column).map_err(|_| {
        let known = quoted(schema.fields().iter().map(|field| field.name()));
        invalid(format!("there is no column `{column}` for {purpose}. Its columns are {known}"))
    })?;
    Ok(field.data_type().clone())
}

fn quoted<'n>(names: impl IntoIterator<Item = &'n String>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).join(", ")
}

/// A cell as a message shows it.
fn cell_text(batch: &RecordBatch, column: usize, row: usize) -> DataFusionResult<String> {
    Ok(arrow::util::display::array_value_to_string(batch.column(column), row)?)
}
