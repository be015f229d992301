//! Queries whose planning would not end if it took time exponential in their size, or ignored the limits.

use datafusion_cypher::ErrorKind;
use itertools::Itertools;

use crate::common::{answer, both_ways, ring};

fn assert_answer(query: &str, expected: &str) {
    for graph in both_ways(ring(4, 1)) {
        assert_eq!(answer(&graph, query), expected, "{query}");
    }
}

#[test]
fn nested_guards() {
    let sum = |value: String| format!("MATCH (n) WITH n.id AS x RETURN sum({value})");
    assert_answer(&sum(format!("{}x{}", "coalesce(".repeat(40), ", 1 / x)".repeat(40))), "6");
    assert_answer(&sum(format!("{}1 / x{}", "coalesce(x, ".repeat(40), ")".repeat(40))), "6");
    assert_answer(&sum(format!("{}x{}", "CASE WHEN x > 0 THEN 1 + ".repeat(40), " ELSE 0 END".repeat(40))), "126");
    let conditions = format!("{}x > 0{}", "((".repeat(20), " AND 6 / x > 2) OR x > 0 AND 6 / x = 2)".repeat(20));
    assert_answer(&format!("MATCH (n) WITH n.id AS x WHERE {conditions} RETURN count(*)"), "3");
}

#[test]
fn nested_lambdas_that_read_the_graph() {
    let list = format!("{}[n]{}", "[m IN tail([n] + ".repeat(20), ") WHERE m.id > 0]".repeat(20));
    assert_answer(&format!("MATCH (n) RETURN sum(size({list}))"), "3");
    let branches = " WHEN 0 THEN 0 WHEN 2 THEN COLLECT { RETURN 2 / x }[0] ELSE 1 END";
    assert_answer(&format!("MATCH (n) WITH n.id AS x RETURN sum({}x{})", "CASE ".repeat(20), branches.repeat(20)), "3");
}

#[test]
fn deep_expressions() {
    assert_answer(&format!("MATCH (n) WITH n.id AS x RETURN sum(x{})", " + x".repeat(399)), "2400");
    let chosen = format!("{}n.id{}", "CASE ".repeat(80), " WHEN 1 THEN 2 WHEN 2 THEN 3 ELSE 1 END".repeat(80));
    assert_answer(&format!("MATCH (n) RETURN sum({chosen})"), "8");
    let replaced = format!("{}toString(n.id){}", "replace(".repeat(150), ", '3', '7')".repeat(150));
    assert_answer(&format!("MATCH (n) RETURN max({replaced})"), "'7'");
}

#[test]
fn chains_of_definitions() {
    let chain =
        |link: &str| format!("MATCH (n) WITH n, 1.0 * n.id AS x {} WHERE x > 0 RETURN count(*)", link.repeat(50));
    assert_answer(&chain("WITH x + x AS x "), "3");
    assert_answer(&chain("WITH CASE WHEN x > 1 THEN x + 1 ELSE x END AS x "), "3");
    assert_answer(&chain("WITH n, CASE WHEN n.id > 1 THEN x + 1 ELSE 0.0 END AS x "), "2");
}

#[test]
fn wide_and_long_queries() {
    let columns = (0..300).map(|n| format!("n.id + {n} AS c{n}")).join(", ");
    assert_answer(&format!("MATCH (n {{id: 1}}) RETURN {columns}"), &(1..=300).join(", "));
    let counts = (0..20).map(|n| format!("COUNT {{ (n)-->(m) WHERE m.id > {n} }}")).join(" + ");
    assert_answer(&format!("MATCH (n) RETURN sum({counts})"), "6");
    let conditions = (0..2000).map(|n| format!("n.id = {}", n % 2)).join(" AND ");
    assert_answer(&format!("MATCH (n) WHERE {conditions} RETURN count(*)"), "0");
}

#[test]
fn what_planning_evaluates_keeps_to_the_memory_limit() {
    for graph in both_ways(ring(4, 1).memory_limit(20 << 20)) {
        let error = graph.query("RETURN 1 LIMIT size(range(1, 5000000))").execute().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MemoryLimit);
        assert_eq!(answer(&graph, "RETURN 1 LIMIT size(range(1, 5000))"), "1");
    }
}
