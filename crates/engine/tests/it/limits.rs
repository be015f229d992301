use std::time::Duration;

use datafusion_cypher::{ErrorKind, Graph, NodeTable, RelationshipTable, Value};
use itertools::Itertools;

use crate::common::{answer, both_ways, integers, parameter, ring, text};

/// The graph is made and dropped there too.
fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

#[test]
fn two_thousand_ors() {
    on_a_small_stack(|| {
        let ors = (0..2000).map(|n| format!("n.id + {n} = {}", 3 * n)).join(" OR ");
        for graph in both_ways(ring(100, 1)) {
            assert_eq!(answer(&graph, &format!("MATCH (n) WHERE {ors} RETURN count(*)")), "50");
        }
    });
}

#[test]
fn many_ands_are_tested_in_their_order() {
    let ands = (0..300).map(|n| format!("n.id <> {}", 2 * n)).join(" AND ");
    for graph in both_ways(ring(1000, 1)) {
        assert_eq!(answer(&graph, &format!("MATCH (n) WHERE {ands} RETURN count(*)")), "700");
        assert_eq!(answer(&graph, &format!("MATCH (n) WHERE {ands} AND 5 / (n.id - 100) > 0 RETURN count(*)")), "3");
    }
}

#[test]
fn a_list_parameter_of_100_000_items() {
    let ids = parameter("ids", Value::List((0..100_000).map(|n| Value::from(2 * n)).collect()));
    for graph in both_ways(ring(20_000, 1)) {
        for query in
            ["MATCH (n) WHERE n.id IN $ids RETURN count(*)", "UNWIND $ids AS id MATCH (n {id: id}) RETURN count(*)"]
        {
            assert_eq!(text(graph.execute(query, &ids)), "10000", "{query}");
        }
    }
}

#[test]
fn a_join_on_a_key_that_is_mostly_null() {
    let key = |node: &str| format!("CASE WHEN {node}.id < 3 THEN toString({node}.id) END");
    let query = format!("MATCH (a), (b) WHERE {} = {} RETURN count(*)", key("a"), key("b"));
    for graph in both_ways(ring(200_000, 1)) {
        assert_eq!(text(graph.query(&query).timeout(Duration::from_secs(60)).execute()), "3");
    }
}

#[test]
fn a_pattern_of_50_hops() {
    on_a_small_stack(|| {
        for graph in both_ways(ring(100, 1)) {
            assert_eq!(answer(&graph, &format!("MATCH ({{id: 3}}){}-->(b) RETURN b.id", "-->()".repeat(49))), "53");
        }
    });
}

#[test]
fn a_schema_of_1000_relationship_tables() {
    let nodes = Graph::builder().nodes(NodeTable::new("N", integers([("id", (0..1001).collect())]), "id"));
    let table = |n| {
        RelationshipTable::new(format!("R{n}"), integers([("a", vec![n]), ("b", vec![n + 1])]), ("N", "a"), ("N", "b"))
    };
    for graph in both_ways((0..1000).map(table).fold(nodes, |builder, table| builder.relationships(table))) {
        assert_eq!(answer(&graph, "MATCH ({id: 500})-[r]->(b) RETURN type(r), b.id"), "'R500', 501");
    }
}

#[test]
fn deep_queries_need_no_stack_of_the_callers() {
    on_a_small_stack(|| {
        for graph in both_ways(Graph::builder()) {
            let sum = format!("UNWIND [1] AS x RETURN x{}", " + x".repeat(400));
            let clauses = format!("WITH 0 AS x {}RETURN x", "UNWIND [x + 1] AS y WITH y AS x ".repeat(150));
            let lists = format!("UNWIND [1] AS x RETURN size({}x{})", "[".repeat(90), "]".repeat(90));
            for (query, expected) in [(sum, "401"), (clauses, "150"), (lists, "1")] {
                assert_eq!([answer(&graph, &query), answer(&graph, &query)], [expected; 2]);
            }
        }
    });
}

#[test]
fn past_a_limit_comes_an_error() {
    on_a_small_stack(|| {
        let graph = ring(3, 1).build().unwrap();
        for query in [
            format!("RETURN {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
            format!("RETURN 1{}", " + 1".repeat(100_000)),
            format!("MATCH (){} RETURN 1", "-->()".repeat(10_000)),
            format!("WITH 1 AS x {}RETURN x", "WITH x ".repeat(10_000)),
            format!("RETURN '{}'", "a".repeat(17 << 20)),
        ] {
            assert_eq!(graph.query(&query).execute().unwrap_err().kind(), ErrorKind::LimitExceeded, "{query:.40}");
        }
    });
}

#[test]
fn options_out_of_range_are_refused() {
    for builder in [Graph::builder().threads(0), Graph::builder().threads(usize::MAX), Graph::builder().batch_size(0)] {
        assert_eq!(builder.build().unwrap_err().kind(), ErrorKind::ArgumentError);
    }
}
