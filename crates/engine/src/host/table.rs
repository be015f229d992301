//! A Cypher query as a table.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::plan_err;
use datafusion::error::DataFusionError;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown as PushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion_cypher_exec::Stack;
use datafusion_cypher_planner::Mode;
use datafusion_cypher_slot::ExecutionSlot;

use super::Warnings;
use super::arguments::{HIDDEN_COLUMN, Placeholders, carried, filled_in};
use super::exec::{CypherExec, Scan};
use crate::execution::Selection;
use crate::snapshot::Snapshot;
use crate::{CypherError, ErrorKind, Parameters, Result};

pub(super) struct CypherTable {
    snapshot: Arc<Snapshot>,
    text: Arc<str>,
    parameters: Parameters,
    schema: SchemaRef,
    /// The position of the hidden column, if there are placeholders.
    hidden: Option<usize>,
}

impl CypherTable {
    /// Checks the query and finds its columns. A table function cannot wait, so the scan plans it.
    pub fn new(
        snapshot: Arc<Snapshot>,
        text: &str,
        parameters: Parameters,
        placeholders: Option<&Placeholders>,
        deadline: Option<Instant>,
        warnings: &Warnings,
    ) -> Result<Self> {
        let slot = ExecutionSlot::new(Some(Arc::clone(snapshot.setup.sessions.memory_pool())));
        slot.set_deadline(deadline);
        let planner = snapshot.planner_within(&slot);
        let mut described = parameters.clone();
        described.extend(placeholders.iter().flat_map(|placeholders| placeholders.samples(text)));
        let description = Stack::LARGEST.run(|| planner.describe(text, &described))?;
        if description.mode != Mode::Run {
            let message = "A query that is used as a table cannot start with EXPLAIN or PROFILE";
            return Err(CypherError::new(ErrorKind::Unsupported, "Unsupported", message));
        }
        snapshot.check_strictly(&description.warnings)?;
        warnings.add(&description.warnings);
        let mut fields = description.columns.arrow_schema()?.fields().to_vec();
        let hidden = placeholders.map(|_| fields.len());
        fields.extend(placeholders.map(|_| Arc::new(Field::new(HIDDEN_COLUMN, DataType::Boolean, true))));
        Ok(Self { snapshot, text: text.into(), parameters, schema: Arc::new(Schema::new(fields)), hidden })
    }
}

#[async_trait]
impl TableProvider for CypherTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<PushDown>, DataFusionError> {
        Ok(filters.iter().map(|filter| carried(filter).map_or(PushDown::Unsupported, |_| PushDown::Exact)).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>, DataFusionError> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        if self.hidden.is_some_and(|hidden| columns.contains(&hidden)) {
            return plan_err!(
                "placeholders reach cypher() only by the rules push_down_filter and optimize_projections"
            );
        }
        let mut parameters = self.parameters.clone();
        parameters.extend(filled_in(filters, session)?);
        let (snapshot, text) = (Arc::clone(&self.snapshot), Arc::clone(&self.text));
        let scan = Scan { snapshot, text, parameters, selection: Selection { columns, limit } };
        Ok(Arc::new(CypherExec::plan(scan, schema, session.config_options()).await?))
    }
}

impl fmt::Debug for CypherTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CypherTable").field("text", &self.text).finish_non_exhaustive()
    }
}
