//! The operators inside DataFusion's optimizers and runtime.

use std::time::{Duration, Instant};

use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{collect, collect_partitioned, displayable};
use datafusion::prelude::*;
use datafusion_csr_exec::*;
use datafusion_cypher_slot::ExecutionSlot;
use rand::prelude::*;

use crate::graph::*;

fn graph() -> Graph {
    Graph::new(&mut StdRng::seed_from_u64(1))
}

fn hop(graph: &Graph, from: &str, to: &str) -> Expand {
    Expand::new(Leg::new(from, vec![Hop::new(graph.relationships[0].0.clone(), Direction::Forward)])).to_new(to)
}

fn scan(graph: &Graph) -> LogicalPlan {
    Scan::new("a", graph.indexes.clone()).build().unwrap()
}

#[tokio::test]
async fn a_scan_gives_each_node_once() {
    let graph = graph();
    for (batch_size, partitions) in [(1, 1), (4, 1), (8192, 3), (8192, 40)] {
        let found = sorted(rows(&run(&session(batch_size, partitions), scan(&graph)).await));
        assert_eq!(found.concat(), Vec::from_iter(graph.nodes.iter().copied().map(Some)));
    }
}

#[tokio::test]
async fn every_partition_expands_and_a_plan_runs_again_without_growing() {
    let (session, graph) = (session(8192, 3), graph());
    let plan = session.state().create_physical_plan(&hop(&graph, "a", "b").build(scan(&graph)).unwrap()).await.unwrap();
    let shown = displayable(plan.as_ref()).indent(true).to_string();
    assert_eq!(shown, "CsrExpandExec: (a)-[:links>]-(b)\n  CsrScanExec: a in nodes|nodes|nodes\n");
    assert!(is_stateless(plan.as_ref()));

    let expected = sorted(graph.relationships[0].1.iter().map(|edge| vec![Some(edge.0), Some(edge.1)]).collect());
    for round in 1..4 {
        let partitions = collect_partitioned(plan.clone(), session.task_ctx()).await.unwrap();
        assert_eq!(partitions.iter().filter(|batches| !batches.is_empty()).count(), 3);
        assert_eq!(sorted(rows(&partitions.concat())), expected);
        let metrics = plan.metrics().unwrap();
        assert_eq!((metrics.iter().count(), metrics.output_rows()), (6, Some(round * expected.len())));
    }
}

#[tokio::test]
async fn sorts_limits_and_filters_keep_their_meaning_around_an_operator() {
    let graph = graph();
    let pairs = sorted(graph.relationships[0].1.iter().map(|edge| vec![Some(edge.0), Some(edge.1)]).collect());
    for partitions in [1, 3] {
        let session = session(4, partitions);
        let frame = |plan| DataFrame::new(session.state(), plan);
        let column = async |frame: DataFrame, name| {
            rows(&frame.select_columns(&[name]).unwrap().collect().await.unwrap()).concat()
        };
        let top = |frame: DataFrame, name, k| frame.sort_by(vec![col(name)]).unwrap().limit(0, k).unwrap();

        for (inner, outer) in [(None, None), (Some(4), Some(3)), (Some(4), None), (None, Some(3)), (Some(4), Some(30))]
        {
            let below = top(frame(scan(&graph)), "a", inner).into_unoptimized_plan();
            let reached = || pairs.iter().filter(|pair| inner.is_none_or(|k| pair[0] < Some(k as i64)));
            for (keep, name, position) in
                [(&["a", "b"][..], "a", 0), (&["a"], "a", 0), (&["a", "b"], "b", 1), (&["b"], "b", 1)]
            {
                let expanded = frame(hop(&graph, "a", "b").keep(keep).build(below.clone()).unwrap());
                let mut expected: Row = reached().map(|pair| pair[position]).collect();
                expected.sort();
                expected.truncate(outer.unwrap_or(usize::MAX));
                assert_eq!(
                    column(top(expanded, name, outer), name).await,
                    expected,
                    "{inner:?} {outer:?} {keep:?} {name}"
                );
            }
        }

        let expanded = frame(hop(&graph, "a", "b").build(scan(&graph)).unwrap());
        assert_eq!(column(expanded.clone().limit(0, Some(2)).unwrap(), "a").await.len(), 2);
        let filtered = expanded.filter(col("a").lt(col("b"))).unwrap();
        assert_eq!(column(filtered, "a").await.len(), pairs.iter().filter(|pair| pair[0] < pair[1]).count());
    }
}

#[tokio::test]
async fn a_deadline_stops_a_plan_that_emits_nothing_and_other_tasks_still_run() {
    let (session, graph) = (session(8192, 1), graph());
    let mut plan = scan(&graph);
    let mut from = "a".to_owned();
    for step in 0..40 {
        let to = format!("n{step}");
        plan = hop(&graph, &from, &to).keep([&to]).build(plan).unwrap();
        from = to;
    }
    let plan = Expand::new(Leg::new(from, Vec::new())).build(plan).unwrap();
    let (slot, mut state) = (ExecutionSlot::new(None), session.state());
    slot.install(state.config_mut().options_mut());
    let plan = state.create_physical_plan(&plan).await.unwrap();

    let set_deadline = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        slot.set_deadline(Some(Instant::now()));
    };
    let (result, ()) = tokio::join!(collect(plan, state.task_ctx()), set_deadline);
    assert!(result.unwrap_err().to_string().contains("Query timeout exceeded"));
}
