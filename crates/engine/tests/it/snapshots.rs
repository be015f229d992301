use std::fs;
use std::path::Path;

use datafusion_cypher::{ErrorKind, Graph, NodeTable};

use crate::common::{answer, both_ways, text};

fn write_nodes(path: &Path, ids: std::ops::Range<i64>) {
    fs::write(path, format!("id\n{}\n", itertools::join(ids, "\n"))).unwrap();
}

#[test]
fn a_running_query_keeps_its_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("n.csv");
    write_nodes(&path, 0..3);
    let graphs = both_ways(Graph::builder().batch_size(1).nodes(NodeTable::new("N", path.as_path(), "id")));
    write_nodes(&path, 10..12);
    for graph in graphs {
        let mut open = graph.query("MATCH (n) RETURN n.id ORDER BY n.id").stream().unwrap();
        graph.refresh().unwrap();
        assert_eq!(answer(&graph, "MATCH (n) RETURN n.id ORDER BY n.id"), "10; 11");
        drop(graph);
        assert_eq!(itertools::join(std::iter::from_fn(|| open.next_result()).map(text), "; "), "0; 1; 2");
    }
}

#[test]
fn a_failed_refresh_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("n.csv");
    write_nodes(&path, 0..3);
    let graph = Graph::builder().nodes(NodeTable::new("N", path.as_path(), "id")).build().unwrap();
    assert_eq!(answer(&graph, "MATCH (n) RETURN sum(n.id)"), "3");
    fs::write(&path, "other\n1\n").unwrap();
    assert_eq!(graph.refresh().unwrap_err().kind(), ErrorKind::DataError);
    assert_eq!(answer(&graph, "MATCH (n) RETURN sum(n.id)"), "3");
    assert_eq!(graph.cache_stats().hits, 1);
}
