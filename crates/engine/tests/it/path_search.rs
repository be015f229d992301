//! Searches that end only because they are pruned or cut short, on a graph whose trails cannot be listed.

use std::time::Duration;

use datafusion_cypher::{GraphBuilder, RelationshipTable};

use crate::common::{both_ways, integers, ring, text};

fn assert_answers(builder: GraphBuilder, cases: &[(&str, &str)]) {
    for graph in both_ways(builder) {
        for (query, expected) in cases {
            assert_eq!(text(graph.query(query).timeout(Duration::from_secs(60)).execute()), *expected, "{query}");
        }
    }
}

#[test]
fn a_search_ends_once_it_has_enough_paths() {
    #[rustfmt::skip]
    assert_answers(ring(300, 2), &[
        // Ten steps of 2, then nine of 2 and two of 1 in any order.
        ("MATCH p = SHORTEST 2 GROUPS (:N {id: 0})-->+(:N {id: 20}) RETURN count(*), max(length(p))", "56, 11"),
        ("MATCH p = SHORTEST 3 (:N {id: 0})-->+(:N {id: 200}) RETURN sum(length(p))", "302"),
        ("MATCH p = ANY SHORTEST (:N {id: 0})-->+({id: 101})-->+(:N {id: 202}) RETURN length(p)", "102"),
        ("MATCH (:N {id: 0}) (()-->()-->())+ (b) RETURN count(DISTINCT b)", "300"),
        ("MATCH p = allShortestPaths((:N {id: 0})-[*]->(:N {id: 8})) WHERE any(n IN nodes(p) WHERE n.id = 3) RETURN count(*)", "6"),
        ("MATCH p = shortestPath((:N {id: 0})-[*]->(:N {id: 8})) WHERE nodes(p)[2].id = 2 RETURN length(p)", "5"),
    ]);
}

#[test]
fn a_search_for_more_paths_than_there_are_leaves_its_dead_ends() {
    // The only way to 0 is the `:BRIDGE`, so a trail that has crossed it can never come back.
    let bridge =
        RelationshipTable::new("BRIDGE", integers([("from", vec![0]), ("to", vec![5])]), ("Isle", "from"), ("N", "to"));
    let isle = datafusion_cypher::NodeTable::new("Isle", integers([("id", vec![0])]), "id");
    #[rustfmt::skip]
    assert_answers(ring(100, 3).nodes(isle).relationships(bridge), &[
        ("MATCH p = SHORTEST 2 (a:Isle)--+(a) RETURN count(*)", "0"),
        ("MATCH p = SHORTEST 2 (:Isle)--+(b) RETURN count(*)", "200"),
    ]);
}
