//! Projections and filters that cost nothing to start.
//!
//! Each time DataFusion's projection is executed, it prints all of its expressions twice, to label their metrics. Its
//! filter sets up buffers for a whole batch. For a look-up of a few rows, that is most of the work.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::utils::take_function_args;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, future};

use super::measure::Measure;
use super::reset::without_inputs;

type Plan = Arc<dyn ExecutionPlan>;

/// It must see no optimizer rule: its properties stay as they are, whatever input it gets.
#[derive(Debug, Clone)]
pub(super) struct LightweightProjectionExec {
    input: Plan,
    step: Arc<Step>,
    /// Lends its properties and its description. It never runs.
    original: Plan,
    measure: Measure,
}

impl LightweightProjectionExec {
    /// What can stand in for `plan`, if it is a projection or, `with_filters`, a filter.
    pub fn instead_of(plan: &Plan, with_filters: bool, measure: Measure) -> Option<Plan> {
        let (condition, columns) = if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            (None, projection.expr().iter().map(|column| Arc::clone(&column.expr)).collect())
        } else {
            let filter = plan.downcast_ref::<FilterExec>().filter(|_| with_filters && plan.fetch().is_none())?;
            let input = filter.input().schema();
            let kept = filter.projection().as_deref().map_or_else(|| (0..input.fields().len()).collect(), Vec::from);
            let columns = kept.into_iter().map(|at| Arc::new(Column::new(input.field(at).name(), at)) as _);
            (Some(Arc::clone(filter.predicate())), columns.collect())
        };
        let (input, step) = (Arc::clone(plan.children()[0]), Step { condition, columns, schema: plan.schema() });
        Some(Arc::new(Self { original: without_inputs(plan)?, input, step: Arc::new(step), measure }))
    }
}

#[derive(Debug)]
struct Step {
    condition: Option<Arc<dyn PhysicalExpr>>,
    columns: Vec<Arc<dyn PhysicalExpr>>,
    schema: SchemaRef,
}

impl Step {
    fn apply(&self, input: &RecordBatch) -> Result<RecordBatch> {
        let evaluate = |expr: &Arc<dyn PhysicalExpr>| expr.evaluate(input)?.into_array_of_size(input.num_rows());
        let columns = self.columns.iter().map(evaluate).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(input.num_rows()));
        let output = RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?;
        match &self.condition {
            Some(condition) => Ok(filter_record_batch(&output, as_boolean_array(&evaluate(condition)?)?)?),
            None => Ok(output),
        }
    }
}

impl ExecutionPlan for LightweightProjectionExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (step, meter) = (Arc::clone(&self.step), self.measure.meter(partition));
        let batches = self.input.execute(partition, task)?.map(move |batch| meter.record(|| step.apply(&batch?)));
        let batches = batches.try_filter(|batch| future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn name(&self) -> &str {
        "LightweightProjectionExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Arc::new(Self { input, ..Self::clone(&self) }))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(self)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.measure.metrics()
    }
}

impl DisplayAs for LightweightProjectionExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Lightweight")?;
        self.original.fmt_as(format, f)
    }
}
