//! Analytic queries on a graph that is large enough for their techniques, against the answers of joins without them.

use std::sync::Arc;

use datafusion_cypher::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion_cypher::{FastPath, Graph, GraphBuilder, NodeTable, RelationshipTable};

use crate::common::{answer, integers};

const PEOPLE: i64 = 400;

/// It has hubs, loops, parallel relationships, nulls, and labels and types both by table and in a column.
fn town() -> GraphBuilder {
    let numbers =
        |count, value: fn(i64) -> Option<i64>| Arc::new((0..count).map(value).collect::<Int64Array>()) as ArrayRef;
    let words =
        |count, value: fn(i64) -> Option<String>| Arc::new((0..count).map(value).collect::<StringArray>()) as ArrayRef;
    let people = RecordBatch::try_from_iter([
        ("id", numbers(PEOPLE, Some)),
        ("age", numbers(PEOPLE, |id| (id % 11 > 0).then_some(id * 7 % 60))),
        ("name", words(PEOPLE, |id| (id % 9 > 0).then(|| format!("a long name {}", id % 23)))),
        ("job", words(PEOPLE, |id| (id % 4 > 0).then(|| format!("Job{}", id % 3)))),
    ]);
    let knows = RecordBatch::try_from_iter([
        ("from", numbers(4000, |n| Some(n % 389))),
        ("to", numbers(4000, |n| Some(n * n % 1009 * (1 + n % 3) % PEOPLE))),
        ("since", numbers(4000, |n| (n % 13 > 0).then_some(n * 31 % 97))),
    ]);
    let visits = RecordBatch::try_from_iter([
        ("person", numbers(1200, |n| Some(n * 7 % 350))),
        ("club", numbers(1200, |n| Some(n * n % 31 % 12))),
        ("kind", words(1200, |n| Some(["JOINED", "LEFT", "KNOWS"][n as usize % 3].to_owned()))),
    ]);
    Graph::builder()
        .threads(2)
        .nodes(NodeTable::new("Person", people.unwrap(), "id").label_column("job"))
        .nodes(NodeTable::new("Club", integers([("id", (0..12).collect())]), "id"))
        .relationships(RelationshipTable::new("KNOWS", knows.unwrap(), ("Person", "from"), ("Person", "to")))
        .relationships(
            RelationshipTable::new("visits", visits.unwrap(), ("Person", "person"), ("Club", "club"))
                .type_column("kind"),
        )
}

/// Each query must have the fast path in its plan.
fn agree(fast_path: FastPath, queries: &[&str]) {
    let (fast, in_small_batches) = (town().build().unwrap(), town().batch_size(100).build().unwrap());
    let (plain, joins) =
        (town().disable(fast_path).build().unwrap(), town().index(false).disable(fast_path).build().unwrap());
    let mut missed: Vec<&str> = Vec::new();
    for query in queries {
        let expected = answer(&joins, query);
        assert!(!expected.is_empty(), "{query}");
        assert_eq!(answer(&fast, query), expected, "{query}");
        assert_eq!(answer(&in_small_batches, query), expected, "{query}");
        let [with, without] = [&fast, &plain].map(|graph| graph.query(query).explain(false).unwrap());
        missed.extend((with == without).then_some(*query));
    }
    assert!(missed.is_empty(), "{fast_path:?} is not used for {missed:#?}");
}

#[test]
fn subqueries_are_looked_up() {
    let queries = [
        "MATCH (c:Club {id: 1}), (p:Person)-[:KNOWS]-(f:Person)
         RETURN sum(p.id * COUNT { (f)-[:KNOWS]-(g:Person)-[:JOINED]->(c) WHERE g.age > 9 })",
        "MATCH (c:Club {id: 4}), (p:Person)-[:KNOWS]-(f:Person)
         RETURN sum(CASE WHEN NOT EXISTS { (f)-[:KNOWS]-(:Person {age: 7})-[:LEFT]->(c) } THEN p.id END)",
        "MATCH (p:Person)-[:KNOWS]-(f:Person) OPTIONAL MATCH (f)-[:KNOWS]-(g:Person)-[k:KNOWS]->(h:Person {id: 4})
         RETURN count(*), sum(g.id * p.id), sum(k.since), count(DISTINCT h.name)",
        "MATCH (p:Person)-[:KNOWS]-() OPTIONAL MATCH (p)-[:JOINED]->(c:Club {id: 1})
         WITH p, c, [p.id % 3, 5] AS ages RETURN sum(COUNT { (c)<-[:LEFT]-(q) WHERE q.age IN ages })",
    ];
    agree(FastPath::Lookup, &queries[..3]);
    // Person 0 has not left this club, so no row may divide by that id.
    let guarded = "MATCH (c:Club {id: 1}), (p:Person)-[:KNOWS]-(f:Person)
                   OPTIONAL MATCH (f)-[:KNOWS]-(g:Person)-[:LEFT]->(c) WHERE 1000 / g.id > 5 RETURN count(*), sum(p.id * g.id)";
    agree(FastPath::Lookup, &[guarded]);
    let [indexed, joins] = [true, false].map(|index| answer(&town().index(index).build().unwrap(), queries[3]));
    assert_eq!(indexed, joins);
}

#[test]
fn a_subquery_too_large_to_hold_is_searched_for_each_row() {
    let query = "MATCH (:Person)-[k:KNOWS]-(f:Person) OPTIONAL MATCH (f)-[:KNOWS]-(:Person)-[:KNOWS]-(h:Person)
                 WITH k.since AS since, h.name AS name LIMIT 10 RETURN count(*), count(since) + count(name) <= 20";
    for (limit, is_looked_up) in [(4 << 20, false), (1 << 30, true)] {
        let graph = town().memory_limit(limit).build().unwrap();
        assert_eq!(graph.query(query).explain(false).unwrap().contains("LookupExec"), is_looked_up);
        assert_eq!(answer(&graph, query), "10, true");
    }
}

#[test]
fn optional_matches_are_not_multiplied() {
    let matches = "MATCH (p:Person) OPTIONAL MATCH (p)<-[:KNOWS]-(f) OPTIONAL MATCH (p)-[:JOINED]->(c)";
    let queries = [
        "RETURN p.id, count(DISTINCT f), size(collect(DISTINCT f.name)), count(DISTINCT c) ORDER BY p.id",
        "RETURN p.name, count(DISTINCT f), max(c.id), sum(DISTINCT f.age), min(p.age) ORDER BY p.name",
        "RETURN p.id, count(DISTINCT {f: f.age}), count(DISTINCT coalesce(c.id, p.id)) ORDER BY p.id",
        "OPTIONAL MATCH (c)<-[:LEFT]-(q {age: 7}) RETURN count(DISTINCT f), count(DISTINCT c), count(DISTINCT [q, c])",
        "RETURN p.id, count(DISTINCT [f, c]), count(DISTINCT c) ORDER BY p.id",
    ];
    let queries = queries.map(|rest| format!("{matches} {rest}"));
    agree(FastPath::SplitOptionals, &queries.each_ref().map(String::as_str));
}

#[test]
fn optional_matches_are_tested() {
    let queries = [
        "MATCH (p:Person) OPTIONAL MATCH (p)-[j:JOINED]->(c) WHERE c.id > 3 WITH p, j WHERE j IS NULL RETURN sum(p.id)",
        "MATCH (p:Person) OPTIONAL MATCH (p)<-[:KNOWS]-(f {age: 7})
         WITH DISTINCT p.age AS age, CASE WHEN f IS NOT NULL THEN 1 ELSE 0 END AS has RETURN count(*), sum(has * age)",
    ];
    agree(FastPath::TestOptional, &queries);
}

#[test]
fn trails_are_counted() {
    let queries = [
        "MATCH (p:Person)-[:KNOWS*1..3]-() WHERE p.id < 4 RETURN p.id, count(*) ORDER BY p.id",
        "MATCH (p:Person {age: 7})-[*0..2]->(:Club) RETURN sum(p.id)",
        "MATCH (p:Person {age: 7}) RETURN p.id, COUNT { (p)<-[:KNOWS*2..3]-() } ORDER BY p.id",
        "MATCH (p:Person {age: 7}) MATCH (p)-[:JOINED]->() MATCH (p)-[:KNOWS*..2]-() MATCH (p)-[*0..1]->() RETURN count(*)",
    ];
    agree(FastPath::CountTrails, &queries);
}

#[test]
fn quantifiers_prune_searches() {
    let queries = [
        "MATCH r = (:Person {id: 1})-[:KNOWS*1..3]-(f) WHERE all(k IN relationships(r) WHERE k.since > 40) RETURN sum(f.id)",
        "MATCH r = (p:Person)-[:KNOWS*0..3]->(f {id: 4}) WHERE none(x IN nodes(r) WHERE x.age > 40) RETURN sum(p.id)",
        "MATCH (:Person {id: 1})-[ks:KNOWS*1..3]-(f)
         WHERE all(i IN range(0, size(ks) - 2) WHERE ks[i].since < ks[i + 1].since) RETURN count(*), sum(f.id)",
        "MATCH (p)-[ks:KNOWS*1..3]->(:Person {id: 4})
         WHERE all(i IN range(1, size(ks) - 1) WHERE ks[i].since <= ks[i - 1].since) RETURN count(*), sum(p.id)",
    ];
    agree(FastPath::PushQuantifiers, &queries);
}

#[test]
fn groups_keep_their_first_rows() {
    let queries = [
        "MATCH (p:Person)-[k:KNOWS]-(f:Person) WITH p, k, f ORDER BY k.since DESC, f.id
         RETURN p.id, collect(f.name)[..3], collect(f.id)[0], max(k.since) ORDER BY p.id",
        "MATCH (p:Person)-[:KNOWS]-(f:Person) WITH p, f ORDER BY f.name, f.id RETURN p.age, head(collect(f.age)) ORDER BY p.age",
        "MATCH (p:Person) CALL (p) { MATCH (p)-[k:KNOWS]-(f) RETURN f ORDER BY k.since, f.id SKIP 1 LIMIT 2 }
         RETURN sum(p.id * f.id)",
        "MATCH (p:Person)-[k:KNOWS]-(f:Person) WITH f ORDER BY k.since, p.id, f.id WITH DISTINCT f LIMIT 150 RETURN f.id",
        "MATCH (p:Person)-[k:KNOWS]-(f:Person) RETURN DISTINCT k.since AS since, p.age AS age ORDER BY since, age LIMIT 70",
    ];
    agree(FastPath::GroupPrefilter, &queries);
}

#[test]
fn labels_and_strings_are_not_fetched() {
    let queries = [
        "MATCH (a)-[r]->(b) RETURN labels(a) AS x, type(r) AS t, labels(b) AS y, count(*), max(a.age) ORDER BY x, t, y",
        "MATCH (a) OPTIONAL MATCH (a)-[r]->() RETURN labels(a)[0] AS x, type(r) AS t, count(r) ORDER BY x, t",
    ];
    agree(FastPath::GroupByLabels, &queries);
    let queries = [
        "MATCH (a:Person)-[:KNOWS]-(b)-[]->(c) RETURN c.name IS NULL AS x, count(*), sum(a.id + b.id) ORDER BY x",
        "MATCH (a:Person)-[:KNOWS]-(:Person)-[:KNOWS]->(c:Person) RETURN a.name <> c.name AS x, count(*) ORDER BY x",
    ];
    agree(FastPath::SkipStrings, &queries);
}

/// The rows of a person are grouped one person after another, in one table, or by DataFusion where memory is short.
#[test]
fn groupings_and_sorts_agree_however_much_memory_they_have() {
    let queries = [
        "MATCH (a:Person)-[:KNOWS]-(b:Person)-[k:KNOWS]->(c:Person) WITH c.name AS name, k.since AS since, a, count(*) AS n
         WITH a, max(n) AS most, count(*) AS groups RETURN sum(a.id * most), sum(groups * groups)",
        "MATCH (a:Person)-[:KNOWS]-(b:Person)-[k:KNOWS]->(c:Person) WITH a.id - c.id AS gap, b.age * 0.5 AS half, k, count(*) AS n
         RETURN count(*), sum(n * n * gap)",
        "MATCH (a:Person)-[:KNOWS]-(b:Person)-[k:KNOWS]->(c:Person)
         RETURN c.name, k.since, a.id ORDER BY c.name DESC, k.since, a.id SKIP 70000",
    ];
    let graphs =
        [town(), town().threads(1), town().memory_limit(8 << 20).batch_size(1000)].map(|graph| graph.build().unwrap());
    let joins = town().index(false).build().unwrap();
    for query in queries {
        let expected = answer(&joins, query);
        assert!(!expected.is_empty(), "{query}");
        graphs.iter().for_each(|graph| assert_eq!(answer(graph, query), expected, "{query}"));
    }
    assert!(graphs[0].query(queries[0]).explain(false).unwrap().contains("Clustered on"));
}

#[test]
fn groupings_agree_with_those_of_datafusion() {
    let queries = [
        "MATCH (:Club {id: 1})<--(a:Person)-[:KNOWS]-(b)-[:KNOWS]->(c) WITH a, c, count(DISTINCT b) AS n
         RETURN count(*), sum(n * n * a.id + c.id)",
        "MATCH (a:Person)-[:KNOWS]->(b) RETURN a.age * 0.5 AS half, count(*), count(DISTINCT b), count(DISTINCT b.name),
         count(DISTINCT b.age > 9), count(DISTINCT toUpper(b.job)) ORDER BY half",
        "MATCH (a:Person) OPTIONAL MATCH (a)<-[:KNOWS]-(b) WITH a, count(b) AS n OPTIONAL MATCH (a)-[:LEFT]->(c)
         WITH a, n, max(c.id) AS most RETURN count(*), sum(a.id * n), sum(a.id * most)",
    ];
    agree(FastPath::PackedGrouping, &queries);
    let graph = town().build().unwrap();
    graph.warm().unwrap();
    assert!(graph.query(queries[0]).explain(false).unwrap().contains("Dispatch morsels by"));
}

#[test]
fn a_distinct_that_merges_no_rows_is_skipped() {
    let query = "MATCH (a:Person)-[:KNOWS]->(b:Person) WITH DISTINCT a, b MATCH (b)-[:KNOWS]->(c)-[:KNOWS]->(a)
                 WITH DISTINCT a, b, c RETURN count(*), sum(a.id * b.id + c.id)";
    agree(FastPath::MergeFrontier, &[query]);
}

/// The same trails are found by a search with an open end, which a filter then closes.
#[test]
fn trails_between_two_nodes_meet_in_the_middle() {
    for graph in [town(), town().index(false).batch_size(100)].map(|graph| graph.build().unwrap()) {
        for (hops, target) in [("-[r:KNOWS*0..3]-", 1), ("-[r:KNOWS*2..4]->", 4), ("<-[r:KNOWS*1..4]-", 1)] {
            let sums = "RETURN count(*), sum(size(r)), sum(r[1].since * r[-1].since), sum(nodes(p)[-2].id)";
            let ends = format!("MATCH (a:Person {{id: 1}}), (b:Person {{id: {target}}}) WITH a, b LIMIT 1");
            let bound = answer(&graph, &format!("{ends} MATCH p = (a){hops}(b) {sums}"));
            assert!(!bound.starts_with("0,"), "{hops}");
            assert_eq!(
                bound,
                answer(&graph, &format!("{ends} MATCH p = (a){hops}(c:Person) WHERE c.id - b.id = 0 {sums}"))
            );
        }
    }
}
