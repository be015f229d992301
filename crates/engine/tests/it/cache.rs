use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use datafusion_cypher::{Graph, Procedure, Type, Value};

use crate::common::{answer, both_ways, parameter, ring, sample, text};

fn stats(graph: &Graph) -> (u64, u64, usize) {
    let stats = graph.cache_stats();
    (stats.hits, stats.misses, stats.entries)
}

#[test]
fn new_values_hit_and_new_types_miss() {
    for graph in both_ways(sample()) {
        let name = |id: Value| text(graph.execute("MATCH (n:Agent {id: $id}) RETURN n.name", &parameter("id", id)));
        assert_eq!([name(1.into()), name(2.into()), name(9.into())], ["'Ada'", "'Bo'", ""]);
        assert_eq!(stats(&graph), (2, 1, 1));
        assert_eq!([name("r1".into()), name(3.into()), name("r2".into())], ["'Rex'", "'Cy'", "'Sam'"]);
        assert_eq!(stats(&graph), (4, 2, 2));
        graph.refresh().unwrap();
        assert_eq!(stats(&graph), (0, 0, 0));
    }
}

#[test]
fn the_least_recently_used_of_128_plans_goes() {
    let graph = Graph::builder().build().unwrap();
    let run = |number: usize| assert_eq!(answer(&graph, &format!("RETURN {number}")), number.to_string());
    (0..128).chain([0, 128]).for_each(run);
    assert_eq!(stats(&graph), (1, 129, 128));
    [0, 2, 128].into_iter().for_each(run);
    assert_eq!(stats(&graph), (4, 129, 128));
    run(1);
    assert_eq!(stats(&graph), (4, 130, 128));
}

#[test]
fn the_plans_of_one_text_count_towards_the_128() {
    let graph = Graph::builder().build().unwrap();
    for key in 0..140 {
        let map = Value::Map(parameter(&format!("k{key}"), key));
        assert_eq!(text(graph.execute("RETURN $map", &parameter("map", map))), format!("{{k{key}: {key}}}"));
    }
    assert_eq!(stats(&graph), (0, 140, 128));
}

#[test]
fn procedures_skip_the_cache_and_run_each_time() {
    let calls = Arc::new(AtomicI64::new(0));
    let next = move |_: &[Value]| Ok(vec![vec![calls.fetch_add(1, Ordering::Relaxed).into()]]);
    let procedure = Procedure::new("test.next", Vec::new(), vec![("n".to_owned(), Type::Integer)], next);
    let graph = Graph::builder().procedure(procedure).build().unwrap();
    assert_eq!([0; 3].map(|_| answer(&graph, "CALL test.next()")), ["0", "1", "2"]);
    assert_eq!(stats(&graph), (0, 0, 0));
}

/// A top-k remembers its threshold, a join its build side, and `max` its best value.
#[test]
fn a_reused_plan_remembers_nothing() {
    type Expected = fn(i64) -> String;
    let cases: [(&str, Expected); 4] = [
        ("MATCH (n:N) WHERE n.id <= $x RETURN n.id ORDER BY n.id DESC LIMIT 1", |x| x.to_string()),
        ("MATCH (n:N) WHERE n.id <= $x RETURN max(n.id)", |x| x.to_string()),
        ("MATCH (a:N), (b:N) WHERE a.id < $x AND a.id + 1 = b.id - 1 RETURN count(*)", |x| x.to_string()),
        ("MATCH (:N {id: $x})-[:R*1..3]->(b) RETURN min(b.id), count(DISTINCT b)", |x| format!("{}, 6", x + 1)),
    ];
    for parallel in [false, true] {
        let graph = ring(100, 2).parallel_small_queries(parallel).build().unwrap();
        for (query, expected) in cases {
            for x in (1..40).rev() {
                assert_eq!(text(graph.execute(query, &parameter("x", x))), expected(x), "{query}");
            }
        }
    }
}

#[test]
fn a_plan_works_after_an_error_and_beside_an_open_stream() {
    for graph in both_ways(sample().batch_size(1)) {
        let query = "UNWIND [6, 12] AS n RETURN n / $by";
        assert_eq!(graph.execute(query, &parameter("by", 0)).unwrap_err().code(), "DivisionByZero");
        let mut open = graph.query(query).parameters(&parameter("by", 2)).stream().unwrap();
        let first = text(open.next_result().unwrap());
        assert_eq!(text(graph.execute(query, &parameter("by", 3))), "2; 4");
        let rest = std::iter::from_fn(|| open.next_result()).map(text);
        assert_eq!(itertools::join(std::iter::once(first).chain(rest), "; "), "3; 6");
    }
}

#[test]
fn a_cached_plan_reads_the_clock_and_draws_anew() {
    for graph in both_ways(Graph::builder()) {
        for query in ["RETURN timestamp()", "RETURN datetime()", "RETURN rand()"] {
            let first = answer(&graph, query);
            std::thread::sleep(std::time::Duration::from_millis(3));
            assert_ne!(answer(&graph, query), first, "{query}");
        }
    }
}

#[test]
fn long_texts_take_a_part_of_the_memory_limit() {
    let graph = Graph::builder().memory_limit(16 << 20).share_plans(false).build().unwrap();
    for number in 0..10 {
        graph.query(&format!("RETURN {number}, '{}'", "a".repeat(5000))).execute().unwrap();
    }
    assert_eq!(graph.cache_stats().entries, 3);
}
