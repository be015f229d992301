use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use datafusion_cypher::arrow::datatypes::SchemaRef;
use datafusion_cypher::datafusion::catalog::{Session, TableProvider};
use datafusion_cypher::datafusion::common::{Result, Statistics, stats::Precision};
use datafusion_cypher::datafusion::logical_expr::{Expr, TableType};
use datafusion_cypher::datafusion::physical_plan::ExecutionPlan;
use datafusion_cypher::{Cancellation, ErrorKind, Graph, NodeTable, Procedure, Value};

use crate::common::{answer, both_ways, integers, ring};

const TIMEOUT: Duration = Duration::from_millis(200);
/// The promise is 100 ms, for an optimized build that has a core to run on.
const GRACE: Duration = Duration::from_millis(if cfg!(debug_assertions) { 2000 } else { 100 });

const ENDLESS: [&str; 8] = [
    "MATCH (a), (b), (c) WHERE a.id + b.id + c.id < 0 RETURN count(*)",
    "MATCH (a), (b), (c) RETURN sum(a.id + b.id + c.id)",
    "MATCH p = (:N {id: 0})-[*]->() RETURN sum(length(p))",
    "MATCH p = (:N {id: 0}) (()-->()-->())+ () RETURN sum(length(p))",
    "MATCH ALL SHORTEST (p = (:N {id: 0})-->+()-->({id: 9}) WHERE length(p) % 2 = 2) RETURN p",
    "MATCH (a) WHERE EXISTS { MATCH p = (a)-[*]->() WHERE length(p) % 2 = 2 } RETURN a",
    "WITH range(1, 3000) AS xs RETURN reduce(s = 0, a IN xs | s + size([b IN xs WHERE any(c IN xs WHERE a + b + c < 0)]))",
    "UNWIND range(1, 100000) AS a UNWIND range(a, a + 100000) AS b RETURN sum(b)",
];

fn assert_times_out<T>(what: &str, run: impl FnOnce() -> datafusion_cypher::Result<T>) {
    let start = Instant::now();
    let Err(error) = run() else { panic!("{what} ended") };
    assert_eq!((error.kind(), error.message()), (ErrorKind::Timeout, "Query timeout exceeded"), "{what}");
    assert!((TIMEOUT..TIMEOUT + GRACE).contains(&start.elapsed()), "{what} took {:?}", start.elapsed());
}

#[test]
fn endless_queries_end_at_their_deadline_and_free_their_threads() {
    for graph in both_ways(ring(3000, 4)) {
        for query in ENDLESS {
            assert_times_out(query, || graph.query(query).timeout(TIMEOUT).execute());
        }
        let sql = "SELECT count(*) FROM range(1000000) a JOIN range(1000000) b ON a.value + b.value < 0";
        assert_times_out(sql, || graph.sql_query(sql).timeout(TIMEOUT).execute());
        let sql = format!("SELECT * FROM cypher('{}')", ENDLESS[0]);
        assert_times_out(&sql, || graph.sql_query(&sql).timeout(TIMEOUT).execute());
        let after = graph.sql_query("SELECT count(*) FROM R").timeout(Duration::from_secs(20)).execute();
        assert_eq!(crate::common::text(after), "12000");
    }
}

#[test]
fn the_deadline_covers_every_streamed_batch_and_no_later_query() {
    for graph in both_ways(ring(10, 1).batch_size(1)) {
        let query = "MATCH (n) RETURN n.id";
        answer(&graph, query);
        let mut stream = graph.query(query).timeout(Duration::from_secs(1)).stream().unwrap();
        stream.next().unwrap().unwrap();
        graph.query(query).timeout(Duration::from_secs(1)).execute().unwrap();
        thread::sleep(Duration::from_secs(1));
        assert_eq!(stream.next().unwrap().unwrap_err().kind(), ErrorKind::Timeout);
        assert!(stream.next().is_none());
        assert_eq!(graph.query(query).execute().unwrap().num_rows(), 10);
        assert_eq!(graph.query(query).timeout(Duration::ZERO).execute().unwrap_err().kind(), ErrorKind::Timeout);
    }
}

#[derive(Debug)]
struct NeverScans;

#[async_trait]
impl TableProvider for NeverScans {
    fn schema(&self) -> SchemaRef {
        integers([("id", vec![])]).schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(Statistics::new_unknown(&self.schema()).with_num_rows(Precision::Exact(1)))
    }

    async fn scan(&self, _: &dyn Session, _: Option<&Vec<usize>>, _: &[Expr], _: Option<usize>) -> Result<Plan> {
        std::future::pending().await
    }
}

type Plan = Arc<dyn ExecutionPlan>;

#[test]
fn the_deadline_covers_planning_and_index_building() {
    let table = NodeTable::new("N", Arc::new(NeverScans) as Arc<dyn TableProvider>, "id");
    for graph in both_ways(Graph::builder().nodes(table)) {
        let query = || graph.query("MATCH (n {id: 1}) RETURN n").timeout(TIMEOUT);
        assert_times_out("blocking", || query().execute());
        assert_times_out("on another executor", || futures::executor::block_on(query().execute_async()));
    }
}

#[test]
fn another_thread_cancels() {
    let graph = ring(3000, 4).build().unwrap();
    for query in ENDLESS {
        let cancellation = Cancellation::new();
        thread::scope(|scope| {
            let running = scope.spawn(|| graph.query(query).cancellation(cancellation.clone()).execute());
            thread::sleep(Duration::from_millis(100));
            cancellation.cancel();
            assert_eq!(running.join().unwrap().unwrap_err().code(), "Cancelled", "{query}");
        });
    }
}

#[test]
fn an_interrupt_check_runs_on_the_calling_thread() {
    let (graph, caller) = (ring(3000, 4).build().unwrap(), thread::current().id());
    for query in ENDLESS {
        let calls = AtomicUsize::new(0);
        let interrupted = move || {
            assert_eq!(thread::current().id(), caller);
            calls.fetch_add(1, Ordering::Relaxed) == 2
        };
        assert_eq!(graph.query(query).interrupt_check(interrupted).execute().unwrap_err().code(), "Cancelled");
    }
}

#[test]
fn a_dropped_stream_does_no_more_work() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&calls);
    let count = move |_: &[Value]| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(vec![vec![Value::from(1)]])
    };
    let integer = |name: &str| vec![(name.to_owned(), datafusion_cypher::Type::Integer)];
    let procedure = Procedure::new("test.count", integer("x"), integer("one"), count);
    for graph in both_ways(ring(3000, 1).batch_size(64).procedure(procedure)) {
        let query = "MATCH (a), (b), (c) CALL test.count(a.id + b.id + c.id) YIELD one RETURN sum(one)";
        let mut stream = graph.query(query).stream().unwrap().into_async();
        let before = calls.load(Ordering::Relaxed);
        while calls.load(Ordering::Relaxed) == before {
            assert!(futures::FutureExt::now_or_never(futures::StreamExt::next(&mut stream)).is_none());
            thread::sleep(Duration::from_millis(5));
        }
        drop(stream);
        thread::sleep(GRACE / 2);
        let after = calls.load(Ordering::Relaxed);
        thread::sleep(Duration::from_millis(200));
        assert_eq!(calls.load(Ordering::Relaxed), after);
    }
}
