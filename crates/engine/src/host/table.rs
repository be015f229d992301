//! A Cypher query as a table.
//!
//! To the host it is a leaf. So the host needs no planner of ours, and its rules cannot change what the query means.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::config::ConfigOptions;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion_cypher_planner::Mode;
use datafusion_cypher_slot::ExecutionSlot;
use futures::{TryFutureExt, TryStreamExt};

use crate::execution::{Execution, Limits, Prepared, Selection};
use crate::snapshot::Snapshot;
use crate::{CypherError, ErrorKind, Parameters, QueryStream, Result};

#[derive(Clone)]
pub(super) struct CypherTable {
    snapshot: Arc<Snapshot>,
    prepared: Arc<Prepared>,
    parameters: Arc<Parameters>,
    schema: SchemaRef,
}

impl CypherTable {
    pub async fn plan(snapshot: Arc<Snapshot>, text: String, parameters: Parameters) -> Result<Self> {
        let prepared = match snapshot.cache.get(&text, &parameters) {
            Some(prepared) => prepared,
            None => snapshot.prepare(&text, &parameters).await?,
        };
        if prepared.query.mode() != Mode::Run {
            let message = "A query that is used as a table cannot start with EXPLAIN or PROFILE";
            return Err(CypherError::new(ErrorKind::Unsupported, "Unsupported", message));
        }
        Ok(Self { schema: prepared.header.export_schema()?, snapshot, prepared, parameters: Arc::new(parameters) })
    }
}

/// The deadline of the query around this one. If that one is cancelled, it drops this one.
pub(super) fn limits_of(options: &ConfigOptions) -> Limits {
    Limits::new(ExecutionSlot::of(options).and_then(ExecutionSlot::deadline), None, None)
}

#[async_trait]
impl TableProvider for CypherTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    async fn scan(
        &self,
        _session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>, DataFusionError> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let rows = Rows { table: self.clone(), selection: Selection { columns, limit }, schema: Arc::clone(&schema) };
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![Arc::new(rows)], None, [], false, limit)?))
    }
}

#[derive(Debug)]
struct Rows {
    table: CypherTable,
    selection: Selection,
    schema: SchemaRef,
}

impl PartitionStream for Rows {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, task: Arc<TaskContext>) -> SendableRecordBatchStream {
        let CypherTable { snapshot, prepared, parameters, .. } = self.table.clone();
        let limits = limits_of(task.session_config().options());
        let started = Execution::start_selection(snapshot, prepared, parameters, self.selection.clone(), limits);
        let batches = started.map_ok(|execution| QueryStream::new(execution).into_async()).try_flatten_stream();
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches.err_into()))
    }
}

impl fmt::Debug for CypherTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CypherTable").field("columns", &self.prepared.header.columns).finish_non_exhaustive()
    }
}
