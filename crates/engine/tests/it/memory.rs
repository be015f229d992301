use datafusion_cypher::{CypherError, ErrorKind, Result};

use crate::common::{answer, both_ways, parameter, ring};

const MB: usize = 1 << 20;

#[test]
fn sorts_and_aggregates_spill() {
    // A million rows of 16 bytes, each with its own `x`.
    let rows = "MATCH (a), (b) WITH a.id * 1000 + b.id AS x, b.id AS y";
    for graph in both_ways(ring(1000, 1).memory_limit(12 * MB)) {
        for (rest, expected) in [
            ("WITH x, count(*) AS n RETURN count(*), sum(n)", "1000000, 1000000"),
            ("RETURN x, y ORDER BY y DESC, x SKIP 999997 LIMIT 2", "997000, 0; 998000, 0"),
        ] {
            let query = format!("{rows} {rest}");
            assert_eq!(answer(&graph, &query), expected);
            let profile = graph.query(&query).explain(true).unwrap();
            assert!(profile.contains("spilled_rows="), "{profile}");
        }
    }
}

#[test]
fn a_grouping_beside_a_collected_list_spills() {
    let query = "MATCH (n) WITH collect(n.id) AS ids MATCH (a), (b) WITH ids, a.id * 1000 + b.id AS x, count(*) AS n
                 RETURN sum(n), max(size(ids))";
    for graph in both_ways(ring(1000, 1).memory_limit(64 * MB)) {
        assert_eq!(answer(&graph, query), "1000000, 1000");
    }
}

#[test]
fn what_cannot_spill_fails_and_the_graph_goes_on() {
    for graph in both_ways(ring(3000, 2).memory_limit(8 * MB)) {
        for query in [
            "RETURN range(1, 100000000)",
            "MATCH (a), (b) RETURN a.id, b.id",
            "MATCH (a), (b) RETURN size(collect(a.id + b.id)[1..])",
            "RETURN reduce(s = 'ab', x IN range(1, 28) | s + s)",
            "RETURN size(reduce(xs = [1], x IN range(1, 28) | xs + xs))",
            "RETURN size([x IN range(1, 10000) | range(x, x + 10000)])",
        ] {
            let outcome = graph.query(query).execute().map(|result| result.num_rows());
            assert_eq!(
                outcome.clone().map_err(|error| error.kind()),
                Err(ErrorKind::MemoryLimit),
                "{query}: {outcome:?}"
            );
            assert_eq!(answer(&graph, "MATCH ()-->(b) RETURN count(DISTINCT b.id)"), "3000");
        }
    }
}

#[test]
fn the_index_counts_towards_the_limit() {
    let graph = ring(50_000, 10).memory_limit(MB).build().unwrap();
    assert_eq!(graph.warm().unwrap_err().kind(), ErrorKind::MemoryLimit);
    assert_eq!(answer(&graph, "RETURN 1"), "1");
}

#[test]
fn a_stream_may_be_larger_than_the_limit() {
    for graph in both_ways(ring(1500, 1).memory_limit(8 * MB)) {
        let batches = graph.query("MATCH (a), (b) RETURN a.id, b.id").stream().unwrap();
        assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 2_250_000);
    }
}

#[test]
fn many_hops_under_a_limit_stop_early() {
    for graph in both_ways(ring(200, 20).memory_limit(32 * MB)) {
        for pattern in ["-->()".repeat(9) + "-->", "-[*10]->".to_owned(), "-[*3..]->".to_owned()] {
            let query = format!("MATCH (a){pattern}(b) RETURN a.id, b.id LIMIT 5");
            let result = graph.query(&query).timeout(std::time::Duration::from_secs(60)).execute();
            assert_eq!(result.map(|result| result.num_rows()), Ok(5), "{query}");
        }
    }
}

#[test]
fn a_condition_on_every_step_prunes_an_open_range() {
    let query = "MATCH p = ({id: 0})-[*]->() WHERE all(n IN nodes(p) WHERE n.id < 4) RETURN count(*)";
    for graph in both_ways(ring(200, 20)) {
        assert_eq!(crate::common::text(graph.query(query).timeout(std::time::Duration::from_secs(60)).execute()), "7");
    }
}

#[test]
fn parameters_kept_results_and_open_streams_count() {
    let graph = ring(100_000, 1).memory_limit(32 << 20).build().unwrap();
    let is_refused = |error: Option<CypherError>| error.is_some_and(|error| error.kind() == ErrorKind::MemoryLimit);
    assert!(is_refused(graph.execute("RETURN size($s)", &parameter("s", "x".repeat(40 << 20))).err()));

    let query = || graph.query("MATCH (n) RETURN n.id + 1, n.id + 2");
    assert!(is_refused((0..100).map(|_| query().execute()).collect::<Result<Vec<_>>>().err()));
    assert!(is_refused((0..1000).map(|_| query().stream()).collect::<Result<Vec<_>>>().err()));
    assert_eq!(query().execute().unwrap().num_rows(), 100_000);
}
