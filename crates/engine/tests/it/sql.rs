use datafusion_cypher::datafusion::common::record_batch;
use datafusion_cypher::{ErrorKind, Graph, NodeTable};

use crate::common::{both_ways, parameter, sample, text};

#[test]
fn sql_reads_the_tables_and_joins_them_with_cypher() {
    for graph in both_ways(sample()) {
        let sql = |query: &str| text(graph.sql(query));
        assert_eq!(sql("SELECT name, founded FROM Place WHERE id = 3"), "'Norway', date('1814-05-17')");
        assert_eq!(sql("SELECT COUNT(*), CAST(2 AS INT) FROM relationships.KNOWS"), "9, 2");
        assert_eq!(
            sql("SELECT a.id, b.id, CAST(a.id AS INT) AS c FROM Person a, Robot b ORDER BY 1 DESC, 2 LIMIT 1"),
            "5, 'r1', 5"
        );
        assert_eq!(sql("SELECT count(DISTINCT id), count(DISTINCT age) FROM Person WHERE id = 9 AND age = 36"), "0, 0");
        let friends = "cypher('MATCH (a)-[:KNOWS]->(b) RETURN a.id AS id, count(b) AS friends')";
        assert_eq!(
            sql(&format!("SELECT name, friends FROM {friends} JOIN Person USING (id) WHERE friends > 1 ORDER BY name")),
            "'Ada', 3; 'Cy', 2"
        );
        assert_eq!(sql(&format!("SELECT count(*) FROM {friends}")), "4");
        assert_eq!(
            sql("SELECT r['properties']['name'] FROM cypher('MATCH (r:Robot {id: $id}) RETURN r', '{\"id\": \"r2\"}')"),
            "'Sam'"
        );
        let own = "SELECT $x, * FROM cypher('RETURN $y + 1', {y: CAST($x AS BIGINT)})";
        assert_eq!(text(graph.sql_query(own).parameters(&parameter("x", 2)).execute()), "2, 3");
        let with_parameter = "SELECT * FROM cypher('RETURN $x + 1')";
        assert_eq!(text(graph.sql_query(with_parameter).parameters(&parameter("x", 2)).execute()), "3");
    }
}

#[test]
fn cypher_computes_only_the_columns_and_rows_that_sql_asks_for() {
    for graph in both_ways(sample()) {
        let failing = "cypher('MATCH (n:Person) RETURN n.id AS id, 1 / (n.id - 1) AS fails')";
        assert_eq!(text(graph.sql(&format!("SELECT sum(id) FROM {failing}"))), "15");
        assert_eq!(graph.sql(&format!("SELECT * FROM {failing}")).unwrap_err().code(), "DivisionByZero");
        let endless = "cypher('UNWIND range(1, 100000) AS a UNWIND range(a, a + 100000) AS b RETURN b')";
        assert_eq!(text(graph.sql(&format!("SELECT b FROM {endless} LIMIT 2"))), "1; 2");
    }
}

#[test]
fn bad_sql_is_the_users_error_and_changes_nothing() {
    let (graph, folder) = (sample().build().unwrap(), tempfile::tempdir().unwrap());
    let copy = format!("COPY Person TO '{}' STORED AS CSV", folder.path().join("out.csv").display());
    for (query, kind) in [
        ("SELEC 1", ErrorKind::SyntaxError),
        ("SELECT nothing FROM Person", ErrorKind::SemanticError),
        ("SELECT * FROM Nowhere", ErrorKind::SemanticError),
        ("SELECT * FROM Person WHERE tags > 1", ErrorKind::SemanticError),
        ("SELECT * FROM cypher(1)", ErrorKind::SemanticError),
        ("SELECT * FROM cypher('RETURN x')", ErrorKind::SyntaxError),
        ("SELECT * FROM cypher('EXPLAIN RETURN 1')", ErrorKind::Unsupported),
        ("INSERT INTO Person (id) VALUES (6)", ErrorKind::ReadOnly),
        ("EXPLAIN ANALYZE DELETE FROM Person", ErrorKind::ReadOnly),
        ("DROP TABLE Person", ErrorKind::ReadOnly),
        (&copy, ErrorKind::ReadOnly),
    ] {
        let error = graph.sql(query).unwrap_err();
        assert_eq!(error.kind(), kind, "{query}: {error}");
    }
    assert_eq!(text(graph.sql("SELECT count(*) FROM Person")), "5");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_warnings_of_cypher_reach_the_result() {
    let result = sample().build().unwrap().sql("SELECT * FROM cypher('MATCH (n:Persn) RETURN count(*)')").unwrap();
    assert!(matches!(result.warnings(), [warning] if warning.contains("Persn")), "{:?}", result.warnings());
}

#[test]
fn a_grouped_top_k_keeps_the_groups_without_a_value() {
    let rows = record_batch!(("id", Int64, vec![1, 2, 3]), ("x", Int64, vec![Some(5), None, Some(7)])).unwrap();
    for graph in both_ways(Graph::builder().nodes(NodeTable::new("N", rows, "id"))) {
        assert_eq!(text(graph.sql("SELECT id, max(x) m FROM N GROUP BY id ORDER BY m DESC LIMIT 2")), "2, null; 3, 7");
        let last = "MATCH (n) RETURN n.id, min(n.x) AS m ORDER BY m LIMIT 3";
        assert_eq!(text(graph.query(last).execute()), "1, 5; 3, 7; 2, null");
    }
}
