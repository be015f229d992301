use std::collections::HashSet;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use datafusion_cypher::{ErrorKind, Graph, GraphBuilder, Procedure, Type, Value};
use futures::TryStreamExt;
use parking_lot::Mutex;

use crate::common::{answer, both_ways, parameter, ring, sample, text};

/// The threads that call `test.see(x) YIELD y` while the query runs.
fn threads_of(builder: GraphBuilder, query: &str, expected: &str) -> HashSet<ThreadId> {
    let threads = Arc::new(Mutex::new(HashSet::new()));
    let seen = Arc::clone(&threads);
    let see = move |arguments: &[Value]| {
        seen.lock().insert(thread::current().id());
        Ok(vec![arguments.to_vec()])
    };
    let integer = |name: &str| vec![(name.to_owned(), Type::Integer)];
    let graph = builder.procedure(Procedure::new("test.see", integer("x"), integer("y"), see)).build().unwrap();
    assert_eq!(answer(&graph, query), expected);
    std::mem::take(&mut threads.lock())
}

#[test]
fn a_small_query_stays_on_the_calling_thread_even_with_a_union() {
    let branch = "MATCH (:N {id: 1})-->(b) CALL test.see(b.id) YIELD y RETURN y";
    let query = format!("CALL {{ {branch} UNION ALL {branch} }} RETURN y, count(*) ORDER BY y");
    assert_eq!(threads_of(ring(100, 2), &query, "2, 2; 3, 2"), HashSet::from([thread::current().id()]));
}

#[test]
fn one_large_batch_is_expanded_on_every_thread() {
    let query = "MATCH (a)-->(b) CALL test.see(b.id - a.id) YIELD y RETURN count(y)";
    for index in [true, false] {
        let threads = threads_of(ring(100_000, 3).index(index), query, "300000");
        assert!(threads.len() == 2 && !threads.contains(&thread::current().id()), "{threads:?}");
    }
}

#[test]
fn a_panic_is_an_error_and_the_graph_goes_on() {
    let procedure = Arc::new(Procedure::new("test.panic", vec![], vec![("n".into(), Type::Integer)], |_| panic!("oh")));
    for parallel in [false, true] {
        let graph = sample().procedure(Arc::clone(&procedure)).parallel_small_queries(parallel).build().unwrap();
        let error = graph.query("MATCH (p) CALL test.panic() YIELD n RETURN sum(n)").execute().unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Internal, "Internal error: oh"));
        assert_eq!(answer(&graph, "MATCH (n) RETURN count(*)"), "11");
    }
}

async fn use_both_kinds_of_call() {
    const QUERY: &str = "MATCH (a)-->(b) RETURN a.id + b.id";
    for graph in both_ways(ring(1000, 2).batch_size(4).parallel_small_queries(true)) {
        graph.warm().unwrap();
        assert_eq!(graph.query(QUERY).execute().unwrap().num_rows(), 2000);
        graph.refresh_async().await.unwrap();
        let task = tokio::spawn(async move {
            let batches = graph.query(QUERY).stream_async().await?.into_async();
            batches.try_fold(0, async |rows, batch| Ok(rows + batch.num_rows())).await
        });
        assert_eq!(task.await.unwrap(), Ok(2000));
    }
}

#[tokio::test]
async fn calls_work_inside_a_runtime_of_one_thread() {
    use_both_kinds_of_call().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn calls_work_inside_a_task() {
    tokio::spawn(use_both_kinds_of_call()).await.unwrap();
}

#[tokio::test]
async fn more_queries_than_threads_can_plan_at_once() {
    let graph = sample().build_async().await.unwrap();
    let queries: Vec<_> =
        (0..200).map(|n| format!("SELECT * FROM cypher('MATCH (n:Robot) RETURN count(*) + {n}')")).collect();
    let results = futures::future::join_all(queries.iter().map(|query| graph.sql_async(query))).await;
    assert!(results.into_iter().map(text).eq((2..202).map(|n| n.to_string())));
}

/// `LOAD_SECONDS=300` makes it a soak test.
#[test]
fn mixed_load_gives_right_answers() {
    let seconds = std::env::var("LOAD_SECONDS").map_or(2, |seconds| seconds.parse().unwrap());
    let graphs = both_ways(ring(2000, 3).memory_limit(256 << 20));
    let end = Instant::now() + Duration::from_secs(seconds);
    thread::scope(|scope| {
        for worker in 0..16 {
            let graph = &graphs[worker % 2];
            scope.spawn(move || {
                (worker as i64..).take_while(|_| Instant::now() < end).for_each(|turn| work(graph, turn))
            });
        }
    });
}

fn work(graph: &Graph, turn: i64) {
    let id = turn * 37 % 1900;
    let run = |query| text(graph.execute(query, &parameter("id", id)));
    match turn % 7 {
        0 => assert_eq!(run("MATCH (:N {id: $id})-->(b) RETURN b.id ORDER BY b.id DESC LIMIT 1"), (id + 3).to_string()),
        1 => assert_eq!(run("MATCH (a)-->()-->(c) WHERE a.id < $id RETURN count(c.id)"), (id * 9).to_string()),
        2 => assert_eq!(run("MATCH p = shortestPath(({id: $id})-[*]->({id: $id + 30})) RETURN length(p)"), "10"),
        3 => {
            let query = graph.query("MATCH (a), (b), (c) RETURN sum(a.id + b.id + c.id)");
            assert_eq!(query.timeout(Duration::from_millis(30)).execute().unwrap_err().kind(), ErrorKind::Timeout);
        }
        4 => assert!(graph.query("MATCH (a), (b) RETURN a.id, b.id").stream().unwrap().next().unwrap().is_ok()),
        5 if turn % 5 == 0 => graph.refresh().unwrap(),
        _ => assert_eq!(run("MATCH (n:N {id: $id}) RETURN n.id"), id.to_string()),
    }
}
