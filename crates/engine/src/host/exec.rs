//! A Cypher query as an operator of the host's plan.
//!
//! To the host it is a leaf. So the host needs no planner of ours, and its rules cannot change what the query means.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::cast;
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use datafusion_cypher_exec::Deep;
use datafusion_cypher_slot::ExecutionSlot;
use futures::{StreamExt, TryFutureExt};
use parking_lot::Mutex;

use crate::execution::{Execution, Limits, Planned, Prepared, Selection, describe, plan_within};
use crate::snapshot::Snapshot;
use crate::{CypherError, ErrorKind, Parameters, QueryStream};

/// What SQL asks of a query.
pub(super) struct Scan {
    pub snapshot: Arc<Snapshot>,
    pub text: Arc<str>,
    pub parameters: Parameters,
    pub selection: Selection,
}

pub(super) struct CypherExec {
    scan: Arc<Scan>,
    /// The plan for the first execution, and what `EXPLAIN` shows of it.
    first: Mutex<Option<Planned>>,
    shown: (Arc<Prepared>, Deep<Arc<dyn ExecutionPlan>>),
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl Scan {
    /// Takes a plan from the cache, or else makes one.
    async fn plan(self: &Arc<Self>, limits: &Limits) -> crate::Result<(Arc<Prepared>, Planned)> {
        let cached = self.snapshot.cache.get(&self.text, None, &self.parameters).map(|(prepared, _)| prepared);
        let idle = cached.as_ref().map(|prepared| prepared.take_idle(&self.parameters, Some(&self.selection)));
        let (prepared, ready) = match (cached, idle.transpose()?.flatten()) {
            (Some(prepared), Some(ready)) => (prepared, ready),
            (cached, _) => {
                let scan = Arc::clone(self);
                let planning = plan_within(&self.snapshot, limits, async move |snapshot, slot| {
                    let prepared = match cached {
                        Some(prepared) => prepared,
                        None => snapshot.prepare(&scan.text, &scan.parameters, &slot).await?,
                    };
                    let selection = Some(scan.selection.clone());
                    let ready = prepared.plan(&snapshot.setup, &scan.parameters, slot, selection, false).await?;
                    Ok((prepared, ready))
                });
                planning.await?
            }
        };
        let home = (!self.snapshot.setup.definition.joins).then(|| Arc::clone(&prepared));
        let header = prepared.header.select(&self.selection.columns);
        Ok((prepared, Planned { header, ready, home }))
    }
}

/// The deadline of the query around this one. If that one is cancelled, it drops this one.
fn limits_of(options: &ConfigOptions) -> Limits {
    Limits::new(ExecutionSlot::of(options).and_then(ExecutionSlot::deadline), None, None)
}

impl CypherExec {
    /// `schema` is what the host was told before it gave the values of its placeholders.
    pub async fn plan(scan: Scan, schema: SchemaRef, options: &ConfigOptions) -> Result<Self> {
        let scan = Arc::new(scan);
        let (prepared, planned) = scan.plan(&limits_of(options)).await?;
        for (found, told) in planned.header.columns.arrow_schema()?.fields().iter().zip(schema.fields()) {
            if !is_as_told(found.data_type(), told.data_type()) {
                let (name, example) = (told.name(), "cypher('...', {x: CAST($x AS BIGINT)})");
                let message =
                    format!("The type of the column `{name}` depends on a placeholder; give it one: {example}");
                return Err(CypherError::new(ErrorKind::SemanticError, "InvalidSql", message).into());
            }
        }
        let (known, one) = (EquivalenceProperties::new(schema), Partitioning::UnknownPartitioning(1));
        let properties = Arc::new(PlanProperties::new(known, one, EmissionType::Incremental, Boundedness::Bounded));
        let shown = (prepared, planned.ready.plan.plan().clone());
        Ok(Self { scan, first: Mutex::new(Some(planned)), shown, properties, metrics: ExecutionPlanMetricsSet::new() })
    }
}

impl ExecutionPlan for CypherExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (scan, first) = (Arc::clone(&self.scan), self.first.lock().take());
        let started = async move {
            let limits = limits_of(task.session_config().options());
            let planned = match first {
                Some(planned) => planned,
                None => scan.plan(&limits).await?.1,
            };
            let execution = Execution::of_plan(Arc::clone(&scan.snapshot), planned, &scan.parameters, limits)?;
            let outer = ExecutionSlot::of(task.session_config().options()).cloned();
            let pass_on = move |warning: &str| outer.iter().for_each(|slot| slot.warn(warning.to_owned()));
            QueryStream::new(execution).map(|stream| stream.on_warning(pass_on).into_async())
        };
        let (schema, metrics) = (self.schema(), BaselineMetrics::new(&self.metrics, partition));
        let batches =
            started.try_flatten_stream().map(move |batch| Ok(as_told(&batch?, &schema)?.record_output(&metrics)));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn name(&self) -> &str {
        "CypherExec"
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

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

/// A column or its items have no type where a placeholder turned out to be null or an empty list.
fn is_as_told(found: &DataType, told: &DataType) -> bool {
    match (found, told) {
        (DataType::List(found), DataType::List(told)) => is_as_told(found.data_type(), told.data_type()),
        _ => found == told || found.is_null(),
    }
}

fn as_told(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), columns.collect::<Result<_, _>>()?, &options)?)
}

impl DisplayAs for CypherExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let (prepared, plan) = &self.shown;
        let warnings = prepared.header.warnings.iter().map(|warning| format!("Warning: {warning}"));
        f.write_str(self.name())?;
        warnings
            .chain(describe(&self.scan.snapshot, Some(prepared), plan, false))
            .try_for_each(|line| write!(f, "\n  | {line}"))
    }
}

impl fmt::Debug for CypherExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CypherExec").field("text", &self.scan.text).finish_non_exhaustive()
    }
}
