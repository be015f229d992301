use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use datafusion_cypher::arrow::datatypes::DataType;
use datafusion_cypher::arrow::util::display::array_value_to_string;
use datafusion_cypher::datafusion::assert_batches_eq;
use datafusion_cypher::datafusion::common::tree_node::TreeNode;
use datafusion_cypher::datafusion::common::{Result as DataFusionResult, ScalarValue};
use datafusion_cypher::datafusion::config::ConfigOptions;
use datafusion_cypher::datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_cypher::datafusion::logical_expr::{ColumnarValue, LogicalPlan, Volatility};
use datafusion_cypher::datafusion::optimizer::AnalyzerRule;
use datafusion_cypher::datafusion::prelude::*;
use datafusion_cypher::{
    CypherContext, ErrorKind, Graph, NodeTable, Parameters, Procedure, RelationshipTable, Type, Value,
};
use datafusion_cypher_rules::with_execution_deadline;
use itertools::Itertools;

use crate::common::{answer, parameter, ring, text};

async fn attach(host: &SessionContext, index: bool) -> CypherContext {
    for statement in [
        "CREATE TABLE parts(id INT, name TEXT) AS VALUES (1, 'bike'), (2, 'wheel'), (3, 'spoke')",
        "CREATE TABLE all_uses(whole BIGINT, part BIGINT) AS VALUES (1, 2), (2, 3), (3, 3)",
        "CREATE VIEW uses AS SELECT * FROM all_uses WHERE whole IN (SELECT id FROM parts WHERE name <> 'spoke')",
        "CREATE TABLE prices(name TEXT, price INT) AS VALUES ('wheel', 40), ('spoke', 1)",
    ] {
        host.sql(statement).await.unwrap();
    }
    let (parts, uses) = (host.table_provider("parts").await.unwrap(), host.table_provider("uses").await.unwrap());
    let uses = RelationshipTable::new("USES", uses, ("Part", "whole"), ("Part", "part"));
    let builder = Graph::builder().index(index).nodes(NodeTable::new("Part", parts, "id")).relationships(uses);
    builder.attach(host).await.unwrap()
}

#[tokio::test]
async fn results_compose_with_the_hosts_frames_and_sql() {
    let expected = ["+-------+", "| price |", "+-------+", "| 1     |", "| 40    |", "+-------+"];
    for index in [true, false] {
        let host = SessionContext::new();
        let cypher = attach(&host, index).await;
        let query = "MATCH ({id: $id})-[:USES*]->(p) RETURN p.name AS part";
        let parts = cypher.cypher(query, &parameter("id", 1)).await.unwrap();
        let joined = parts.join(host.table("prices").await.unwrap(), JoinType::Inner, &["part"], &["name"], None);
        let prices = joined.unwrap().select_columns(&["price"]).unwrap().sort_by(vec![col("price")]).unwrap();
        assert_batches_eq!(expected, &prices.clone().collect().await.unwrap());
        assert_batches_eq!(expected, &prices.collect().await.unwrap());

        let sql = format!("SELECT price FROM cypher('{query}', '{{\"id\": 1}}') JOIN prices ON part = name ORDER BY 1");
        assert_batches_eq!(expected, &host.sql(&sql).await.unwrap().collect().await.unwrap());
        assert_eq!(cypher.cypher("RETURN x", &Parameters::new()).await.unwrap_err().code(), "UndefinedVariable");
    }
}

#[tokio::test]
async fn the_host_keeps_its_functions_rules_and_settings() {
    let host = SessionContext::new();
    let own = Arc::new(|_: &[ColumnarValue]| Ok(ColumnarValue::Scalar("own".into())));
    host.register_udf(create_udf("cypher_list", vec![DataType::Int64], DataType::Utf8, Volatility::Immutable, own));
    let shape = || {
        let state = host.state();
        (
            state.optimizers().len(),
            state.physical_optimizers().len(),
            state.config_options().entries().len(),
            state.config().batch_size(),
        )
    };
    let before = shape();
    Graph::builder().batch_size(3).attach(&host).await.unwrap();
    assert_eq!(shape(), before);
    let rows =
        host.sql("SELECT cypher_list(1) AS a, cypher_field({x: 2}, 'X') AS b").await.unwrap().collect().await.unwrap();
    assert_batches_eq!(["+-----+---+", "| a   | b |", "+-----+---+", "| own | 2 |", "+-----+---+"], &rows);
}

#[tokio::test]
async fn the_hosts_memory_pool_and_deadline_hold() {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(20 << 20, 1.0).build_arc().unwrap();
    let host = SessionContext::new_with_config_rt(SessionConfig::new(), Arc::clone(&runtime));
    let cypher = ring(3000, 4).attach(&host).await.unwrap();
    cypher.graph().warm_async().await.unwrap();
    assert!(runtime.memory_pool.reserved() > 12_000 * 4);
    let error = cypher.graph().query("RETURN range(1, 10000000)").execute_async().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MemoryLimit);

    let endless = "SELECT * FROM cypher('MATCH (a), (b), (c) RETURN sum(a.id + b.id + c.id)')";
    let deadline = Instant::now() + Duration::from_millis(200);
    let rows = with_execution_deadline(&host, deadline, async |host| host.sql(endless).await?.collect().await);
    assert!(rows.await.unwrap_err().to_string().contains("Query timeout exceeded"));
}

/// The cells of the last column, or the error.
async fn cells(frame: DataFusionResult<DataFrame>) -> String {
    let batches = match async { frame?.collect().await }.await {
        Ok(batches) => batches,
        Err(error) => return error.to_string(),
    };
    let columns = batches.iter().filter_map(|batch| batch.columns().last());
    columns.flat_map(|column| (0..column.len()).map(move |row| array_value_to_string(column, row).unwrap())).join(", ")
}

#[tokio::test]
async fn placeholders_reach_the_query() {
    for index in [true, false] {
        let host = SessionContext::new();
        attach(&host, index).await;
        let part = "'MATCH (p {id: $id}) RETURN p.name'";
        let with = async |sql: String, name: &str, value: ScalarValue| {
            cells(host.sql(&sql).await.and_then(|frame| frame.with_param_values(vec![(name, value)]))).await
        };
        assert_eq!(with(format!("SELECT * FROM cypher({part})"), "id", 2.into()).await, "wheel");
        assert_eq!(with(format!("SELECT * FROM cypher({part}, {{id: $x}})"), "x", 3.into()).await, "spoke");
        assert_eq!(with(format!("SELECT * FROM cypher({part}, $j)"), "j", r#"{"id": 1}"#.into()).await, "bike");
        let first = "SELECT count(*) FROM cypher('MATCH (p) RETURN p.id LIMIT $n')".to_owned();
        assert_eq!(with(first, "n", 2.into()).await, "2");

        host.sql(&format!("PREPARE named(INT) AS SELECT * FROM cypher({part}, {{id: $1}})")).await.unwrap();
        assert_eq!(cells(host.sql("EXECUTE named(2)").await).await, "wheel");
        host.sql("PREPARE next(BIGINT) AS SELECT * FROM cypher('RETURN $x + 1', {x: $1})").await.unwrap();
        assert_eq!(cells(host.sql("EXECUTE next(2)").await).await, "3");

        let untyped = with("SELECT * FROM cypher('RETURN $x')".to_owned(), "x", 2.into()).await;
        assert!(untyped.contains("depends on a placeholder"), "{untyped}");
        let unfilled = cells(host.sql(&format!("SELECT * FROM cypher({part})")).await).await;
        assert!(unfilled.contains("$id"), "{unfilled}");
    }
}

#[test]
fn placeholders_may_be_lists_and_row_counts() {
    let graph = ring(5, 1).build().unwrap();
    let ids = Value::List(vec![Value::Integer(3), Value::Integer(1)]);
    let values = [("ids", ids), ("none", Value::List(Vec::new())), ("n", Value::Integer(2))];
    let values: Parameters = values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    let run = |arguments: &str| {
        let sql = format!("SELECT * FROM cypher({arguments})");
        graph.sql_query(&sql).parameters(&values).execute()
    };
    for (arguments, expected) in [
        ("'MATCH (a) WHERE a.id IN $l RETURN a.id ORDER BY a.id LIMIT $k', {l: $ids, k: $n}", "1; 3"),
        ("'UNWIND $l AS x RETURN x ORDER BY x', {l: CAST($ids AS BIGINT[])}", "1; 3"),
        ("'RETURN $l', {l: CAST($none AS BIGINT[])}", "[]"),
        ("'RETURN $k, $l', {k: CAST($n AS BIGINT), l: [4, 5]}", "2, [4, 5]"),
        ("'MATCH (a) RETURN a.id ORDER BY a.id SKIP ($page - 1) * 3', {page: CAST($n AS BIGINT)}", "3; 4"),
        ("'RETURN 1 AS `cypher parameters`'", "1"),
    ] {
        assert_eq!(text(run(arguments)), expected, "{arguments}");
    }
    assert_eq!(run("'RETURN $k', {k: $n}").unwrap_err().kind(), ErrorKind::SemanticError);
}

#[tokio::test]
async fn explain_shows_the_plans_and_warnings_are_kept() {
    let host = SessionContext::new();
    let cypher = attach(&host, true).await;
    let plan = cells(host.sql("EXPLAIN SELECT * FROM cypher('MATCH (a)-->(b) RETURN b.name, b.nam')").await).await;
    assert!(["Graph plan", "CsrExpandExec", "Warning", "nam"].iter().all(|part| plan.contains(part)), "{plan}");
    assert_eq!((cypher.take_warnings().len(), cypher.take_warnings().len()), (1, 0));
}

#[tokio::test]
async fn graphs_attach_under_names_and_are_freed() {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(200 << 20, 1.0).build_arc().unwrap();
    let host = SessionContext::new_with_config_rt(SessionConfig::new(), Arc::clone(&runtime));
    let attach = async |name, nodes| ring(nodes, 1).attach_as(name, &host).await.unwrap().graph().warm_async().await;
    attach("first", 50_000).await.unwrap();
    let large = runtime.memory_pool.reserved();
    attach("second", 20).await.unwrap();
    attach("first", 10).await.unwrap();
    let counts = "SELECT * FROM first('MATCH (n) RETURN count(*) AS n') UNION ALL SELECT * FROM second('MATCH (n) RETURN count(*) AS n') ORDER BY n";
    host.sql(&format!("CREATE VIEW counts AS {counts}")).await.unwrap();
    assert_eq!(cells(host.sql("SELECT * FROM counts ORDER BY n").await).await, "10, 20");
    assert!(runtime.memory_pool.reserved() < large / 10);
    drop(host);
    // A thread that has handed over its result may hold the graph a moment longer.
    let patience = Instant::now() + Duration::from_secs(10);
    while runtime.memory_pool.reserved() > 0 && Instant::now() < patience {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    assert_eq!(runtime.memory_pool.reserved(), 0);
}

#[test]
fn awaited_work_runs_on_the_hosts_runtime_and_the_graph_outlives_it() {
    let thread_name = |_: &[Value]| Ok(vec![vec![std::thread::current().name().unwrap_or_default().into()]]);
    let procedure = Procedure::new("test.thread", vec![], vec![("name".into(), Type::String)], thread_name);
    let query = "MATCH (a)-->(b) CALL test.thread() YIELD name RETURN DISTINCT name";
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("host").enable_all().build().unwrap();
    let graph = runtime.block_on(async {
        let host = SessionContext::new();
        let cypher = ring(100, 2).procedure(procedure).parallel_small_queries(true).attach(&host).await.unwrap();
        assert_eq!(cells(host.sql(&format!("SELECT * FROM cypher('{query}')")).await).await, "host");
        let deep = format!("MATCH (a)-->(b) RETURN a.id{} AS x, count(*) ORDER BY x LIMIT 1", " + b.id".repeat(300));
        assert_eq!(cells(host.sql(&format!("SELECT * FROM cypher('{deep}')")).await).await, "1");
        cypher.graph().clone()
    });
    drop(runtime);
    assert_eq!(answer(&graph, query), "'cypher'");
}

/// Counts the plans with graph operators that DataFusion is asked to plan.
#[derive(Debug, Default)]
struct CountPlans(AtomicUsize);

impl AnalyzerRule for CountPlans {
    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> DataFusionResult<LogicalPlan> {
        let is_ours = plan.exists(|node| Ok(matches!(node, LogicalPlan::Extension(_))))?;
        self.0.fetch_add(is_ours.into(), Ordering::Relaxed);
        Ok(plan)
    }

    fn name(&self) -> &str {
        "CountPlans"
    }
}

#[tokio::test]
async fn a_table_reuses_its_physical_plan() {
    let (host, plans) = (SessionContext::new(), Arc::new(CountPlans::default()));
    host.add_analyzer_rule(Arc::clone(&plans) as _);
    let cypher = attach(&host, true).await;
    for (id, name) in [(1, "bike"), (2, "wheel"), (3, "spoke")] {
        let frame = cypher.cypher("MATCH (p {id: $id}) RETURN p.id, p.name AS name", &parameter("id", id)).await;
        assert_eq!(cells(frame.unwrap().select_columns(&["name"])).await, name);
    }
    let stats = cypher.graph().cache_stats();
    assert_eq!((stats.hits, stats.misses, plans.0.load(Ordering::Relaxed)), (2, 1, 1));
}

#[tokio::test]
async fn a_check_without_the_index_keeps_to_the_memory_limit() {
    let runtime = RuntimeEnvBuilder::new().with_memory_limit(100 << 10, 1.0).build_arc().unwrap();
    let host = SessionContext::new_with_config_rt(SessionConfig::new(), runtime);
    let cypher = ring(50_000, 2).index(false).attach(&host).await.unwrap();
    assert_eq!(cypher.graph().check_async().await.unwrap_err().kind(), ErrorKind::MemoryLimit);
}
