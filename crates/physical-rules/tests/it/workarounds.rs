use datafusion::arrow::util::display::array_value_to_string;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use datafusion_cypher_rules::{with_chained_partitions, with_workarounds};

fn contexts() -> [SessionContext; 2] {
    let builder = SessionStateBuilder::new_with_default_features;
    // Twice does no harm.
    [builder(), with_workarounds(with_workarounds(builder()).unwrap()).unwrap()].map(|builder| builder.build().into())
}

/// The first column, as DataFusion gives it and then with the workarounds. When they agree, a workaround can go.
async fn answers(setup: &[&str], sql: &str) -> Vec<String> {
    let mut answers = Vec::new();
    for context in contexts() {
        for statement in setup {
            context.sql(statement).await.unwrap().collect().await.unwrap();
        }
        let batches = context.sql(sql).await.unwrap().collect().await.unwrap();
        let cells =
            batches.iter().flat_map(|rows| (0..rows.num_rows()).map(|row| array_value_to_string(rows.column(0), row)));
        answers.push(cells.map(Result::unwrap).collect::<Vec<_>>().join(" "));
    }
    answers
}

#[tokio::test]
async fn a_grouped_top_k_keeps_null_groups() {
    let table = ["create table t(k int, x int) as values (1, 5), (2, null), (3, 7)"];
    assert_eq!(answers(&table, "select k, max(x) m from t group by k order by m desc limit 2").await, ["3 1", "2 3"]);
}

#[tokio::test]
async fn distinct_counts_are_not_taken_from_statistics() {
    let table = ["create table s(a bigint, b bigint) as values (1, 10), (3, 30)"];
    let sql =
        "select (select a + b from (select count(distinct a) a, count(distinct b) b from s where a = 2 and b = 10))";
    assert_eq!(answers(&table, sql).await, ["2", "0"]);
}

#[tokio::test]
async fn parquet_statistics_hide_no_nan() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let rows = "select * from (values (1, 1.0), (2, cast('NaN' as double))) t(id, x)";
    let write = format!("copy ({rows}) to '{}'", path.display());
    // Exact statistics would stand in for the column itself.
    let unmeasured = "set datafusion.execution.collect_statistics = false";
    let open = format!("create external table t stored as parquet location '{}'", path.display());
    for condition in ["x <> 1", "x > 5 and id > 0", "x not in (1, 2)", "x = cast('NaN' as double) or id = 9"] {
        let found = answers(&[&write, unmeasured, &open], &format!("select id from t where {condition}")).await;
        assert_eq!(found, ["", "2"], "{condition}");
    }
}

#[tokio::test]
async fn a_projection_sees_only_the_rows_that_pass() {
    let mut succeeds = Vec::new();
    for context in contexts() {
        context.sql("set datafusion.execution.target_partitions = 1").await.unwrap();
        context.sql("create table t(id int, a int, b int) as values (1, 6, 3), (2, 6, 0)").await.unwrap();
        succeeds.push(context.sql("select id, a / b from t where id = 1").await.unwrap().collect().await.is_ok());
    }
    assert_eq!(succeeds, [false, true]);
}

#[tokio::test]
async fn a_random_column_is_drawn_once() {
    let sql = "select max(r) < 0.5 from (select random() r from range(1000) where value % 2 = 0) where r < 0.5";
    assert_eq!(answers(&[], sql).await, ["false", "true"]);
}

#[tokio::test]
async fn a_nested_loop_join_keeps_its_sides() {
    let tables = ["create table l(a int) as values (1), (2)", "create table r(b int) as values (3), (9)"];
    assert_eq!(answers(&tables, "select a * 10 + b x from l, r where abs(a) * 2 > abs(b)").await, ["23", "23"]);
}

#[test]
fn a_rule_that_others_are_placed_by_must_be_there() {
    let without_rules = || SessionStateBuilder::new().with_physical_optimizer_rules(Vec::new());
    assert!(with_workarounds(without_rules()).unwrap_err().to_string().contains("SanityCheckPlan"));
    assert!(with_chained_partitions(without_rules()).unwrap_err().to_string().contains("EnforceDistribution"));
}
