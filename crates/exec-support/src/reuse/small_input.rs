//! The small-input sort and aggregate, which cost little to start.
//!
//! DataFusion's own set up metrics, spilling and buffers each time they run, which takes longer than the work on a few
//! rows. These call the same kernels directly, and hand over to DataFusion's operator if more rows come. A sort
//! does so only once its rows do not fit in memory.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use arrow::compute::{SortColumn, concat_batches, lexsort_to_indices, take_record_batch};
use arrow::datatypes::{DataType, FieldRef, Schema};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::EmitTo;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_plan::aggregates::group_values::new_group_values;
use datafusion::physical_plan::aggregates::order::GroupOrdering;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, InputOrderMode};
use datafusion_cypher_slot::{Splitter, weight};
use futures::{StreamExt, TryStreamExt, stream};

use super::measure::Measure;
use super::stand_in::{StandInExec, Work};
use super::started::StartedExec;
use crate::sort::HeldRows;

type Plan = Arc<dyn ExecutionPlan>;

#[derive(Debug)]
pub(super) struct SmallInput;

impl SmallInput {
    /// What can stand in for `plan`, if anything.
    pub fn instead_of(plan: &Plan, measure: Measure) -> Option<Plan> {
        let [input] = plan.children()[..] else { return None };
        let is_plain_grouping = |grouping: &AggregateExec| {
            let has_keys = !grouping.group_expr().is_true_no_grouping();
            *grouping.mode() == AggregateMode::Single
                && (!has_keys || grouping.group_expr().is_single() && !grouping.group_expr().expr().is_empty())
                && *grouping.input_order_mode() == InputOrderMode::Linear
                && grouping.limit_options().is_none()
                && grouping.filter_expr().iter().all(Option::is_none)
                && grouping.aggr_expr().iter().all(|call| !has_keys || call.groups_accumulator_supported())
        };
        let is_one_partition = input.properties().partitioning.partition_count() == 1;
        let applies = plan.downcast_ref().is_some_and(|sort| is_one_partition || fits_one_batch(sort))
            || is_one_partition && plan.downcast_ref().is_some_and(is_plain_grouping);
        applies.then(|| StandInExec::instead_of(plan, Arc::new(Self), measure))?
    }
}

impl Work for SmallInput {
    fn name(&self) -> &'static str {
        "SmallInputExec"
    }

    fn prefix(&self) -> &'static str {
        "SmallInput"
    }

    fn execute(
        self: Arc<Self>,
        exec: &StandInExec,
        partition: usize,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let output = exec.clone().sort_or_group(partition, exec.input.execute(partition, Arc::clone(&task))?, task);
        Ok(Box::pin(RecordBatchStreamAdapter::new(exec.schema(), stream::once(output).try_flatten())))
    }
}

impl StandInExec {
    async fn sort_or_group(
        self,
        partition: usize,
        mut input: SendableRecordBatchStream,
        task: Arc<TaskContext>,
    ) -> Result<Output> {
        let (schema, mut batches, mut rows, mut bytes) = (input.schema(), Vec::new(), 0, 0);
        while let Some(batch) = input.try_next().await? {
            rows += batch.num_rows();
            // Joining the batches may copy each one's dictionary.
            let values =
                batch.columns().iter().map(|column| column.as_any_dictionary_opt().map_or(column, |d| d.values()));
            bytes += values.map(|values| weight(values, 0..values.len())).sum::<usize>();
            batches.push(batch);
            if rows >= task.session_config().batch_size() || bytes > Splitter::PIECE_BYTES {
                return Ok(self.run_on_many_rows(partition, batches, input, task).await?.right_stream());
            }
        }
        let all = if batches.len() == 1 { batches.remove(0) } else { concat_batches(&schema, &batches)? };
        let output = self.measure.meter(partition).record(|| {
            match (self.original.downcast_ref(), self.original.downcast_ref()) {
                (Some(sort), _) => sorted(sort, all),
                (_, Some(grouping)) => grouped(grouping, &all),
                _ => Err(internal_datafusion_err!("{} has no quick form", self.original.name())),
            }
        })?;
        Ok(stream::iter((output.num_rows() > 0).then_some(Ok(output))).left_stream())
    }

    async fn run_on_many_rows(
        self,
        partition: usize,
        mut batches: Vec<RecordBatch>,
        mut input: SendableRecordBatchStream,
        task: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        if let Some(sort) = self.original.downcast_ref().filter(|sort| fits_one_batch(sort)) {
            let mut held = HeldRows::new(batches, sort, &task);
            if held.fill(&mut input).await? {
                return held.sorted(sort, &task, self.measure.meter(partition));
            }
            batches = held.into_batches();
        }
        let all = RecordBatchStreamAdapter::new(input.schema(), stream::iter(batches).map(Ok).chain(input));
        let rest = StartedExec::instead_of(&self.input, Some(Box::pin(all)));
        let original = self.original.with_new_children(vec![rest])?.reset_state()?;
        let output = original.execute(partition, task)?;
        self.measure.include(|| original.metrics());
        Ok(output)
    }
}

type Output =
    futures::future::Either<stream::Iter<std::option::IntoIter<Result<RecordBatch>>>, SendableRecordBatchStream>;

/// Whether all rows are wanted, and can be copied into one batch. Each batch would bring its own copy of a dictionary.
fn fits_one_batch(sort: &SortExec) -> bool {
    let is_shared = |field: &FieldRef| matches!(field.data_type(), DataType::Dictionary(..));
    sort.fetch().is_none() && !sort.schema().fields().iter().any(is_shared)
}

fn sorted(sort: &SortExec, rows: RecordBatch) -> Result<RecordBatch> {
    if rows.num_rows() <= 1 && sort.fetch() != Some(0) {
        return Ok(rows);
    }
    let keys =
        sort.expr().iter().map(|key| Ok(SortColumn { values: column(&key.expr, &rows)?, options: Some(key.options) }));
    Ok(take_record_batch(&rows, &lexsort_to_indices(&keys.collect::<Result<Vec<_>>>()?, sort.fetch())?)?)
}

fn grouped(grouping: &AggregateExec, rows: &RecordBatch) -> Result<RecordBatch> {
    let (schema, keys) = (grouping.schema(), grouping.group_expr().expr());
    let arguments = |call: &AggregateFunctionExpr| -> Result<Vec<ArrayRef>> {
        call.expressions()
            .iter()
            .chain(call.order_bys().iter().map(|key| &key.expr))
            .map(|expr| column(expr, rows))
            .collect()
    };
    let (mut columns, mut groups) = (Vec::new(), 1);
    if keys.is_empty() {
        for call in grouping.aggr_expr() {
            let mut accumulator = call.create_accumulator()?;
            if rows.num_rows() > 0 {
                accumulator.update_batch(&arguments(call)?)?;
            }
            columns.push(accumulator.evaluate()?.to_array()?);
        }
    } else if rows.num_rows() == 0 {
        return Ok(RecordBatch::new_empty(schema));
    } else {
        let mut values = new_group_values(Arc::new(Schema::new(&schema.fields()[..keys.len()])), &GroupOrdering::None)?;
        let mut numbers = Vec::with_capacity(rows.num_rows());
        values.intern(&keys.iter().map(|(key, _)| column(key, rows)).collect::<Result<Vec<_>>>()?, &mut numbers)?;
        groups = values.len();
        columns = values.emit(EmitTo::All)?;
        for call in grouping.aggr_expr() {
            let mut accumulator = call.create_groups_accumulator()?;
            accumulator.update_batch(&arguments(call)?, &numbers, None, groups)?;
            columns.push(accumulator.evaluate(EmitTo::All)?);
        }
    }
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(groups)))?)
}

fn column(expr: &Arc<dyn PhysicalExpr>, rows: &RecordBatch) -> Result<ArrayRef> {
    expr.evaluate(rows)?.into_array_of_size(rows.num_rows())
}
