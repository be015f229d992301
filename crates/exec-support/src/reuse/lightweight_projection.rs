//! Projections and filters that cost nothing to start.
//!
//! Each time DataFusion's projection is executed, it prints all of its expressions twice, to label their metrics. Its
//! filter sets up buffers for a whole batch. For a look-up of a few rows, that is most of the work.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::cast::as_boolean_array;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, TryStreamExt, future};

use super::measure::Measure;
use super::stand_in::{StandInExec, Work};

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct LightweightProjection {
    condition: Option<Arc<dyn PhysicalExpr>>,
    columns: Vec<Arc<dyn PhysicalExpr>>,
    schema: SchemaRef,
}

impl LightweightProjection {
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
        StandInExec::instead_of(plan, Arc::new(Self { condition, columns, schema: plan.schema() }), measure)
    }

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

impl Work for LightweightProjection {
    fn name(&self) -> &'static str {
        "LightweightProjectionExec"
    }

    fn prefix(&self) -> &'static str {
        "Lightweight"
    }

    fn execute(
        self: Arc<Self>,
        exec: &StandInExec,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let meter = exec.measure.meter(partition);
        let batches = exec.input.execute(partition, task)?.map(move |batch| meter.record(|| self.apply(&batch?)));
        let batches = batches.try_filter(|batch| future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(exec.schema(), batches)))
    }
}
