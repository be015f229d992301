use std::time::{Duration, Instant};

use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::common::Result;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_cypher_rules::with_execution_deadline;
use futures::TryStreamExt;

const NOTHING_MATCHES: &str = "select count(*) from range(1000000) a join range(1000000) b on a.value + b.value < 0";

/// Far above the time that stopping takes, for busy machines, and far below the hours that these queries take.
const PATIENCE: Duration = Duration::from_secs(5);

fn context(partitions: usize) -> SessionContext {
    SessionContext::new_with_config(SessionConfig::new().with_target_partitions(partitions))
}

fn after(milliseconds: u64) -> Instant {
    Instant::now() + Duration::from_millis(milliseconds)
}

async fn table(context: SessionContext, sql: &str) -> Result<String> {
    Ok(pretty_format_batches(&context.sql(sql).await?.collect().await?)?.to_string())
}

#[tokio::test]
async fn endless_queries_stop_at_the_deadline() {
    for sql in [
        NOTHING_MATCHES,
        "select sum(a.value + b.value) from range(1000000) a cross join range(1000000) b",
        "select sum(a.value + b.value) from range(300000) a join range(300000) b on a.value % 2 = b.value % 2",
        "select sum(value % 7) from range(1000000000000)",
    ] {
        for partitions in [1, 4] {
            let deadline = after(200);
            let result = with_execution_deadline(&context(partitions), deadline, |context| table(context, sql)).await;
            assert!(result.unwrap_err().to_string().contains("Query timeout exceeded"), "{sql}");
            assert!(deadline.elapsed() < PATIENCE, "{sql}");
        }
    }
}

#[tokio::test]
async fn answers_and_the_callers_context_are_unchanged() {
    let context = context(2);
    for join in ["join", "left join", "right join", "full join"] {
        for condition in ["a.value < b.value - 3", "true", "false"] {
            let sql = format!("select * from range(5) a {join} range(6) b on {condition} order by 1, 2");
            let limited = with_execution_deadline(&context, after(60_000), |context| table(context, &sql)).await;
            assert_eq!(limited.unwrap(), table(context.clone(), &sql).await.unwrap(), "{sql}");
        }
    }
    let explain = format!("explain {NOTHING_MATCHES}");
    let inside = with_execution_deadline(&context, after(60_000), |context| table(context, &explain)).await;
    assert!(inside.unwrap().contains("filter=within_deadline("));
    assert!(!table(context, &explain).await.unwrap().contains("within_deadline"));
}

#[tokio::test]
async fn a_returned_stream_keeps_the_deadline() {
    let stream = with_execution_deadline(&context(1), after(1000), |context| async move {
        context.sql(NOTHING_MATCHES).await?.execute_stream().await
    })
    .await;
    let error = stream.unwrap().try_next().await.unwrap_err();
    assert!(error.to_string().contains("Query timeout exceeded"));
}

#[tokio::test]
async fn an_inner_scope_cannot_outlast_the_outer() {
    let deadline = after(200);
    let result = with_execution_deadline(&context(1), deadline, |outer| async move {
        with_execution_deadline(&outer, after(600_000), |inner| table(inner, NOTHING_MATCHES)).await
    })
    .await;
    assert!(result.unwrap_err().to_string().contains("Query timeout exceeded"));
    assert!(deadline.elapsed() < PATIENCE);
}
