//! The table in a DataFusion plan.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::{StreamExt, TryStreamExt, stream};

use crate::LanceTable;
use crate::filters::is_plain;

#[async_trait]
impl TableProvider for LanceTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(Statistics::new_unknown(&self.0.schema).with_num_rows(Precision::Exact(self.rows())))
    }

    /// DataFusion tests the rows again, since a scalar index of Lance's may answer by other rules.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Inexact, Unsupported};
        // A column that is text or numbers here may be bytes in Lance.
        let stored = Schema::from(self.dataset().schema());
        let is_pushed = |filter: &Expr| is_plain(filter, &self.0.schema) && is_plain(filter, &stored);
        Ok(filters.iter().map(|filter| if is_pushed(filter) { Inexact } else { Unsupported }).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = datafusion::common::project_schema(&self.0.schema, projection)?;
        let partitions = state.config().target_partitions().min(self.0.fragments.len()).max(1);
        let properties = PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(LanceScanExec {
            table: self.clone(),
            filter: filters.iter().cloned().map(unnormalize_col).reduce(Expr::and),
            limit,
            properties: Arc::new(properties),
            metrics: ExecutionPlanMetricsSet::new(),
        }))
    }
}

/// Deals the fragments out to its partitions. Lance's own plan can run only once, so each execution makes a new one.
#[derive(Debug)]
struct LanceScanExec {
    table: LanceTable,
    filter: Option<Expr>,
    limit: Option<usize>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl ExecutionPlan for LanceScanExec {
    fn name(&self) -> &str {
        "LanceScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let own = self.table.0.fragments.iter().skip(partition).step_by(self.properties.partitioning.partition_count());
        let fragments: Vec<_> = own.map(|fragment| fragment.metadata.clone()).collect();
        if fragments.is_empty() {
            return Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::empty().boxed())));
        }
        let (filter, limit) = (self.filter.clone(), self.limit.and_then(|limit| i64::try_from(limit).ok()));
        let batches = self.table.batches(self.schema(), move |scanner| {
            scanner.with_fragments(fragments).batch_size(task.session_config().batch_size());
            if let Some(filter) = filter {
                scanner.filter_expr(filter);
            }
            scanner.limit(limit, None).map(drop)
        });
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let batches = batches.map_ok(move |batch| batch.record_output(&metrics));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = self.table.rows() / partition.map_or(1, |_| self.properties.partitioning.partition_count());
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Inexact(rows))))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

impl DisplayAs for LanceScanExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let schema = self.schema();
        let columns: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, "{}: {:?}, projection=[{}]", self.name(), self.table, columns.join(", "))?;
        self.filter.iter().try_for_each(|filter| write!(f, ", filter={filter}"))
    }
}
