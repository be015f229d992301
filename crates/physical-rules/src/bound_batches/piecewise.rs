//! A projection or a filter that takes a batch in as many pieces as its functions ask for.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::task::{Poll, ready};

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::utils::take_function_args;
use datafusion::common::{Result, Statistics, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::LocalLimitExec;
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet, Time};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use datafusion_cypher_slot::{Splitter, weight};
use futures::{StreamExt, stream};

use super::coalesce::coalesced;
use super::{Plan, has_dictionaries, is_unbounded};

type Expr = Arc<dyn PhysicalExpr>;

/// A copy of a smaller literal for each row fits in a piece.
const LARGE_LITERAL_BYTES: usize = 1024;

#[derive(Debug)]
pub(crate) struct PiecewiseExec {
    /// Has the input, the properties and the description. It never runs.
    original: Plan,
    step: Arc<Step>,
    metrics: ExecutionPlanMetricsSet,
    /// Made once for each partition, so that running the plan again leaves nothing behind.
    meters: Vec<OnceLock<(Count, Time)>>,
}

#[derive(Debug)]
struct Step {
    condition: Option<Expr>,
    columns: Vec<Expr>,
    schema: SchemaRef,
}

impl PiecewiseExec {
    /// What stands in for `plan`, if it is a projection or a filter that may build or gather large values.
    pub(super) fn instead_of(plan: &Plan) -> Option<Plan> {
        let step = Step::of(plan)?;
        let gathers_dictionaries = step.condition.is_some() && has_dictionaries(plan);
        if !gathers_dictionaries && !step.columns.iter().chain(&step.condition).any(may_build_large_values) {
            return None;
        }
        let piecewise = Self::new(Arc::clone(plan), Arc::new(step));
        Some(match plan.fetch() {
            Some(rows) => Arc::new(LocalLimitExec::new(piecewise, rows)),
            None => piecewise,
        })
    }

    #[expect(clippy::new_ret_no_self, reason = "it is only ever used as a plan")]
    fn new(original: Plan, step: Arc<Step>) -> Plan {
        let meters = vec![OnceLock::new(); original.output_partitioning().partition_count()];
        Arc::new(Self { original, step, metrics: ExecutionPlanMetricsSet::new(), meters })
    }
}

fn may_build_large_values(expr: &Expr) -> bool {
    let is_large = |expr: &Expr| match expr.downcast_ref::<ScalarFunctionExpr>() {
        Some(call) => is_unbounded(call.return_type()),
        None => expr.downcast_ref::<Literal>().is_some_and(|literal| literal.value().size() > LARGE_LITERAL_BYTES),
    };
    expr.exists(|expr| Ok(is_large(expr))).unwrap_or(true)
}

impl Step {
    fn of(plan: &Plan) -> Option<Self> {
        let (condition, columns) = if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
            (None, projection.expr().iter().map(|column| Arc::clone(&column.expr)).collect())
        } else {
            let filter = plan.downcast_ref::<FilterExec>()?;
            let input = filter.input().schema();
            let kept = filter.projection().as_deref().map_or_else(|| (0..input.fields().len()).collect(), Vec::from);
            let columns = kept.into_iter().map(|at| Arc::new(Column::new(input.field(at).name(), at)) as _);
            (Some(Arc::clone(filter.predicate())), columns.collect())
        };
        Some(Self { condition, columns, schema: plan.schema() })
    }

    fn apply(&self, input: &RecordBatch) -> Result<RecordBatch> {
        let (rows, mut built) = (input.num_rows(), 0);
        let mut evaluate = |expr: &Expr| -> Result<ArrayRef> {
            let value = expr.evaluate(input)?;
            built += match &value {
                ColumnarValue::Scalar(value) if is_unbounded(&value.data_type()) => value.size() * rows,
                ColumnarValue::Array(array) if !expr.is::<Column>() && is_unbounded(array.data_type()) => {
                    weight(array, 0..rows)
                }
                _ => 0,
            };
            Splitter::admit(built)?;
            value.into_array_of_size(rows)
        };
        let columns = self.columns.iter().map(&mut evaluate).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let output = RecordBatch::try_new_with_options(Arc::clone(&self.schema), columns, &options)?;
        match &self.condition {
            Some(condition) => Ok(filter_record_batch(&output, as_boolean_array(&evaluate(condition)?)?)?),
            None => Ok(output),
        }
    }
}

impl ExecutionPlan for PiecewiseExec {
    fn execute(&self, partition: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let meters = self.meters.get(partition).ok_or_else(|| internal_datafusion_err!("no partition {partition}"))?;
        let metric = || MetricBuilder::new(&self.metrics);
        let (rows, time) =
            meters.get_or_init(|| (metric().output_rows(partition), metric().elapsed_compute(partition))).clone();
        let (step, batch_size) = (Arc::clone(&self.step), task.session_config().batch_size());
        let mut input = self.children()[0].execute(partition, task)?;
        let (mut splitter, mut rest) = (Splitter::default(), None);
        let pieces = stream::poll_fn(move |cx| {
            while rest.is_none() {
                let Some(batch) = ready!(input.poll_next_unpin(cx)) else { return Poll::Ready(None) };
                rest = Some(batch?).filter(|batch| batch.num_rows() > 0);
            }
            let _timer = time.timer();
            let output = splitter.next_piece(&mut rest, |piece| step.apply(piece));
            Poll::Ready(output.map(|output| output.inspect(|output| rows.add(output.num_rows()))))
        });
        let pieces = Box::pin(RecordBatchStreamAdapter::new(self.schema(), pieces));
        Ok(if self.step.condition.is_some() { coalesced(pieces, batch_size, false) } else { pieces })
    }

    fn name(&self) -> &str {
        "PiecewiseExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.original.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        self.original.children()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
        let [input] = take_function_args(self.name(), children)?;
        Ok(Self::new(Arc::clone(&self.original).with_new_children(vec![input])?, Arc::clone(&self.step)))
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(self)
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        vec![true]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        self.original.partition_statistics(partition)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

impl DisplayAs for PiecewiseExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Piecewise")?;
        self.original.fmt_as(format, f)
    }
}
