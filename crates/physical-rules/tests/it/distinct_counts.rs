use std::borrow::Cow;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::record_batch;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionContext;
use datafusion_cypher_rules::state_for_distinct_counts;

const NO_ROWS: &str = "select count(distinct a) as a, count(distinct b) as b from s where a = 2 and b = 10";

fn context() -> SessionContext {
    let context = SessionContext::new();
    context.register_batch("s", record_batch!(("a", Int64, vec![1, 3]), ("b", Int64, vec![10, 30])).unwrap()).unwrap();
    context
}

async fn first_row(sql: &str, with_workaround: bool) -> Vec<i64> {
    let (state, plan) = context().sql(sql).await.unwrap().into_parts();
    let state = if with_workaround { state_for_distinct_counts(&state, &plan).unwrap().into_owned() } else { state };
    let batches = collect(state.create_physical_plan(&plan).await.unwrap(), state.task_ctx()).await.unwrap();
    batches[0].columns().iter().map(|column| column.as_primitive::<Int64Type>().value(0)).collect()
}

/// When this fails, DataFusion has been fixed and the workaround can go.
#[tokio::test]
async fn datafusion_counts_values_that_the_filter_removed() {
    assert_eq!(first_row(NO_ROWS, false).await, [1, 1]);
}

#[tokio::test]
async fn distinct_counts_are_right_in_queries_and_subqueries() {
    assert_eq!(first_row(NO_ROWS, true).await, [0, 0]);
    assert_eq!(first_row(&format!("select (select a + b from ({NO_ROWS}))"), true).await, [0]);
}

#[tokio::test]
async fn a_plain_count_keeps_the_rule() {
    let (state, plan) = context().sql("select count(a) from s").await.unwrap().into_parts();
    assert!(matches!(state_for_distinct_counts(&state, &plan).unwrap(), Cow::Borrowed(_)));
}
