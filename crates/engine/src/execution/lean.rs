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
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::utils::take_function_args;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::{StreamExt, TryStreamExt, future};

use super::few_rows::FewRowsExec;

type Plan = Arc<dyn ExecutionPlan>;

/// Replaces the projections of a finished plan, and the sorts and groupings of one partition. In a small plan it
/// replaces the filters too; elsewhere it pays that they gather their rows into full batches.
pub(super) fn without_metrics(plan: Plan, is_small: bool) -> Result<Plan> {
    plan.transform_up(|plan| {
        let (condition, columns) = if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            (None, projection.expr().iter().map(|column| Arc::clone(&column.expr)).collect())
        } else if let Some(filter) = plan.downcast_ref::<FilterExec>().filter(|_| is_small && plan.fetch().is_none()) {
            let input = filter.input().schema();
            let kept = filter.projection().as_deref().map_or_else(|| (0..input.fields().len()).collect(), Vec::from);
            let columns = kept.into_iter().map(|at| Arc::new(Column::new(input.field(at).name(), at)) as _);
            (Some(Arc::clone(filter.predicate())), columns.collect())
        } else {
            return Ok(FewRowsExec::instead_of(&plan).map_or(Transformed::no(plan), Transformed::yes));
        };
        let step = Arc::new(Step { condition, columns, schema: plan.schema() });
        let (input, properties) = (Arc::clone(plan.children()[0]), Arc::clone(plan.properties()));
        Ok(Transformed::yes(Arc::new(LeanExec { input, step, properties }) as Plan))
    })
    .data()
}

/// It must see no optimizer rule: its properties stay as they are, whatever input it gets.
#[derive(Debug)]
pub(super) struct LeanExec {
    input: Plan,
    step: Arc<Step>,
    properties: Arc<PlanProperties>,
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

impl ExecutionPlan for LeanExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let step = Arc::clone(&self.step);
        let batches = self.input.execute(partition, task)?.map(move |batch| step.apply(&batch?));
        let batches = batches.try_filter(|batch| future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn name(&self) -> &str {
        "LeanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Arc::new(Self { input, step: Arc::clone(&self.step), properties: Arc::clone(&self.properties) }))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(self)
    }
}

impl DisplayAs for LeanExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
