use std::sync::Arc;
use std::time::{Duration, Instant};

use datafusion_cypher::arrow::datatypes::DataType;
use datafusion_cypher::datafusion::assert_batches_eq;
use datafusion_cypher::datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_cypher::datafusion::logical_expr::{ColumnarValue, Volatility};
use datafusion_cypher::datafusion::prelude::*;
use datafusion_cypher::{CypherContext, ErrorKind, Graph, NodeTable, Parameters, RelationshipTable};
use datafusion_cypher_rules::with_execution_deadline;

use crate::common::{parameter, ring};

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
