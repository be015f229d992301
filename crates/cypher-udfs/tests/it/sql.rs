//! The aggregates and temporal functions that `register_all` gives SQL.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};
use datafusion::prelude::SessionContext;
use datafusion_cypher_udfs::{ErrorKind, register_all};

use crate::frames::sql;

const ROWS: &str = "FROM (VALUES (1, 'b'), (3, 'a'), (NULL, NULL), (3, 'a'), (9, 'c')) AS t(x, s)";

#[tokio::test]
async fn aggregates_mean_what_they_do_in_cypher() {
    for (select, rest, expected) in [
        ("cypher_sum(x)", "", "16"),
        ("cypher_sum(x)", "WHERE x < 0", "0"),
        ("cypher_sum(DISTINCT x) + cypher_count(s) + cypher_count(DISTINCT s)", "", "20"),
        ("cypher_sum(x) FILTER (WHERE x > 1)", "", "15"),
        ("cypher_sum(arrow_cast(x, 'UInt8'))", "GROUP BY s ORDER BY s", "6"),
        ("cypher_sum(INTERVAL '1 day')", "", "5 days"),
        ("cypher_avg(x)", "", "4.0"),
        ("cypher_min(s) || cypher_max(s)", "", "ac"),
        ("array_sort(cypher_collect(s))", "", "[a, a, b, c]"),
        ("cypher_collect(s)", "WHERE x < 0", "[]"),
        // The last digit depends on the order in which partitions are merged.
        ("round(cypher_stdevp(x), 14)", "", "3.0"),
        ("cypher_stdev(x)", "WHERE x = 1", "0.0"),
        ("cypher_percentilecont(x, 0.875)", "", "6.75"),
        ("cypher_percentiledisc(x, 0.5)", "", "3"),
        ("cypher_sum(x) OVER (ORDER BY x) AS running", "ORDER BY running DESC", "16"),
    ] {
        assert_eq!(sql(&format!("{select} {ROWS} {rest}")).await.as_deref(), Ok(expected), "{select} {rest}");
    }
    let overflow = sql(&format!("cypher_sum(9223372036854775807) {ROWS}")).await;
    assert_eq!(overflow.unwrap_err().kind(), ErrorKind::ArithmeticError);
    let ordered = sql(&format!("cypher_collect(s ORDER BY x) {ROWS}")).await;
    assert!(ordered.unwrap_err().message().contains("array_agg"));
}

#[tokio::test]
async fn temporal_functions_take_and_give_sqls_types() {
    for (expression, expected) in [
        ("cypher_date('2015-W30-2') + INTERVAL '1 day'", "2015-07-22"),
        ("cypher_date(named_struct('year', 2024, 'ordinalDay', 60))", "2024-02-29"),
        ("cypher_datetime('2020-01-01T01:00+01:00')", "2020-01-01T00:00:00Z"),
        ("cypher_datetime_fromepochmillis(1000)", "1970-01-01T00:00:01Z"),
        ("cypher_date_truncate('quarter', TIMESTAMP '2020-05-17 10:00:00')", "2020-04-01"),
        ("cypher_add(DATE '2020-01-31', cypher_duration('P1M'))", "2020-02-29"),
        ("cypher_field(cypher_duration_indays(DATE '2020-01-01', DATE '2020-03-01'), 'days')", "60"),
        ("cypher_field(DATE '2021-01-03', 'weekYear')", "2020"),
        ("cypher_datetime() = now() AND cypher_datetime_statement() = now()", "true"),
        ("cypher_datetime_realtime() >= now()", "true"),
        ("cypher_date(NULL) IS NULL", "true"),
    ] {
        assert_eq!(sql(expression).await.as_deref(), Ok(expected), "{expression}");
    }
}

#[test]
fn a_session_keeps_its_own_functions() {
    let mut context = SessionContext::new();
    let body = Arc::new(|_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(1.into())));
    context.register_udf(create_udf("cypher_sum", vec![], DataType::Int32, Volatility::Immutable, body));
    let (scalars, aggregates) =
        (context.state().scalar_functions().clone(), context.state().aggregate_functions().clone());
    register_all(&mut context).unwrap();
    assert!(scalars.iter().all(|(name, udf)| context.udf(name).unwrap() == *udf));
    assert!(aggregates.iter().all(|(name, udaf)| context.udaf(name).unwrap() == *udaf));
    assert!(context.udaf("cypher_sum").is_err() && context.udaf("cypher_avg").is_ok());
}
