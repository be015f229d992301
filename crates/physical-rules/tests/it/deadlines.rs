use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::common::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_cypher_rules::{DeadlineJoins, with_execution_deadline};
use datafusion_cypher_slot::ExecutionSlot;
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

/// No timer drops these queries, and one thread runs all their tasks: they must stop by themselves.
#[tokio::test]
async fn joins_that_never_return_stop_by_the_rule_alone() {
    let rejects_all = "select count(*) from range(200000) a join range(200000) b \
                       on a.value % 2 = b.value % 2 and a.value + b.value < 0";
    let only_notes = "select count(*) from range(200000) a left semi join range(200000) b on a.value % 2 = b.value % 2";
    for (sql, by_hash) in [(rejects_all, true), (rejects_all, false), (only_notes, true)] {
        let mut config = SessionConfig::new().with_target_partitions(2);
        config.options_mut().optimizer.prefer_hash_join = by_hash;
        config.options_mut().optimizer.join_reordering = false;
        let (slot, deadline) = (ExecutionSlot::new(None), after(500));
        slot.set_deadline(Some(deadline));
        let error = table(with_rule_alone(config, &slot), sql).await.unwrap_err();
        assert!(error.to_string().contains("Query timeout exceeded") && deadline.elapsed() < PATIENCE, "{sql}");
    }
}

/// The key cancels the query when it is first evaluated, which is after the sort has read all its input.
#[tokio::test]
async fn a_sort_stops_between_its_batches() {
    let (slot, calls) = (ExecutionSlot::new(None), Arc::new(AtomicUsize::new(0)));
    let context = with_rule_alone(SessionConfig::new().with_target_partitions(1), &slot);
    let counter = Arc::clone(&calls);
    let key = Arc::new(move |arguments: &[ColumnarValue]| {
        counter.fetch_add(1, Ordering::Relaxed);
        slot.cancel();
        Ok(arguments[0].clone())
    });
    context.register_udf(create_udf("key", vec![DataType::Int64], DataType::Int64, Volatility::Immutable, key));
    let error = table(context, "select value from range(500000) order by key(value)").await.unwrap_err();
    assert!(error.to_string().contains("Query cancelled"), "{error}");
    assert_eq!(calls.load(Ordering::Relaxed), 1);
}

fn with_rule_alone(mut config: SessionConfig, slot: &ExecutionSlot) -> SessionContext {
    slot.install(config.options_mut());
    let builder = SessionStateBuilder::new_with_default_features().with_config(config);
    builder.with_physical_optimizer_rule(Arc::new(DeadlineJoins::new())).build().into()
}
