//! Paths, subqueries and row operators, each against a naive version.

mod apply;
mod paths;
mod rows;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Int64Type, UInt64Type};
use async_trait::async_trait;
use datafusion::common::Result;
use datafusion::datasource::MemTable;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::{ExecutionPlan, collect, displayable};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use datafusion_csr_exec::CsrPlanner;

/// Each column of a row as its numbers: none for null, one for a scalar, the items for a list.
type Row = Vec<Vec<u64>>;

/// Stands for a null item of a list.
const NULL: u64 = u64::MAX;

#[derive(Debug)]
struct Planner;

#[async_trait]
impl QueryPlanner for Planner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, state: &SessionState) -> Result<Arc<dyn ExecutionPlan>> {
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(CsrPlanner)]);
        planner.create_physical_plan(plan, state).await
    }
}

fn session_with(config: SessionConfig, memory_limit: usize) -> SessionContext {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(memory_limit, 1.0).build_arc().unwrap();
    let state = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime);
    state.with_query_planner(Arc::new(Planner)).build().into()
}

fn session(batch_size: usize, partitions: usize) -> SessionContext {
    session_with(SessionConfig::new().with_batch_size(batch_size).with_target_partitions(partitions), 1 << 30)
}

fn sessions() -> [SessionContext; 3] {
    [session(8192, 1), session(1, 3), session(7, 2)]
}

/// A table that has the session's number of partitions, in batches of five rows.
fn table(session: &SessionContext, columns: Vec<(&str, ArrayRef)>) -> DataFrame {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let count = session.copied_config().target_partitions();
    let mut partitions = vec![Vec::new(); count];
    for (index, start) in (0..batch.num_rows()).step_by(5).enumerate() {
        partitions[index % count].push(batch.slice(start, 5.min(batch.num_rows() - start)));
    }
    session.read_table(Arc::new(MemTable::try_new(batch.schema(), partitions).unwrap())).unwrap()
}

fn frame(session: &SessionContext, plan: LogicalPlan) -> DataFrame {
    DataFrame::new(session.state(), plan)
}

fn plan_of(frame: Result<DataFrame>) -> LogicalPlan {
    frame.unwrap().into_unoptimized_plan()
}

async fn explain(session: &SessionContext, plan: &LogicalPlan) -> String {
    displayable(session.state().create_physical_plan(plan).await.unwrap().as_ref()).indent(true).to_string()
}

/// Runs the plan twice, and checks that batches are bounded.
async fn batches(session: &SessionContext, plan: &LogicalPlan) -> Result<Vec<RecordBatch>> {
    let physical = session.state().create_physical_plan(plan).await?;
    let first = collect(Arc::clone(&physical), session.task_ctx()).await?;
    let second = collect(reset_plan_states(physical)?, session.task_ctx()).await?;
    assert!(first.iter().all(|batch| batch.num_rows() <= session.copied_config().batch_size()));
    assert!(first.is_empty() == second.is_empty());
    Ok(second)
}

async fn rows(session: &SessionContext, plan: &LogicalPlan) -> Vec<Row> {
    rows_of(&batches(session, plan).await.unwrap())
}

fn rows_of(batches: &[RecordBatch]) -> Vec<Row> {
    let row = |batch: &RecordBatch, row| batch.columns().iter().map(|column| numbers(column, row)).collect();
    batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |at| row(batch, at))).collect()
}

fn numbers(column: &ArrayRef, row: usize) -> Vec<u64> {
    match column.data_type() {
        _ if column.is_null(row) => Vec::new(),
        DataType::Boolean => vec![column.as_boolean().value(row).into()],
        DataType::Int64 => vec![column.as_primitive::<Int64Type>().value(row) as u64],
        DataType::Binary => vec![u64::from_be_bytes(column.as_binary::<i32>().value(row).try_into().unwrap())],
        DataType::List(_) => {
            let items = column.as_list::<i32>().value(row);
            (0..items.len()).map(|item| numbers(&items, item).pop().unwrap_or(NULL)).collect()
        }
        _ => vec![column.as_primitive::<UInt64Type>().value(row)],
    }
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

fn ids<T: Into<Option<u64>>>(ids: impl IntoIterator<Item = T>) -> ArrayRef {
    Arc::new(ids.into_iter().map(Into::into).collect::<arrow::array::UInt64Array>())
}
