use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion_cypher::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion_cypher::{Graph, GraphBuilder, NodeTable, Parameters, QueryResult, RelationshipTable, Result, Value};
use itertools::Itertools;

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it")
}

pub fn sample() -> GraphBuilder {
    Graph::builder().manifest(folder().join("graph/graph.toml"))
}

/// The graph with its index, then with joins.
pub fn both_ways(builder: GraphBuilder) -> [Graph; 2] {
    [true, false].map(|index| builder.clone().index(index).build().unwrap())
}

pub fn integers<const N: usize>(columns: [(&str, Vec<i64>); N]) -> RecordBatch {
    let columns = columns.map(|(name, values)| (name, Arc::new(Int64Array::from(values)) as ArrayRef));
    RecordBatch::try_from_iter(columns).unwrap()
}

/// `(:N {id})` in a circle, each with an `:R` to the next `degree` nodes.
pub fn ring(nodes: i64, degree: i64) -> GraphBuilder {
    let (from, to) = (0..nodes).cartesian_product(1..=degree).map(|(id, step)| (id, (id + step) % nodes)).unzip();
    Graph::builder()
        .threads(2)
        .nodes(NodeTable::new("N", integers([("id", (0..nodes).collect())]), "id"))
        .relationships(RelationshipTable::new("R", integers([("from", from), ("to", to)]), ("N", "from"), ("N", "to")))
}

pub fn parameter(name: &str, value: impl Into<Value>) -> Parameters {
    Parameters::from([(name.to_owned(), value.into())])
}

/// The rows as Cypher literals: `1, 'a'; 2, 'b'`.
pub fn text(result: Result<QueryResult>) -> String {
    let rows = result.and_then(|result| result.rows()).unwrap_or_else(|error| panic!("{}: {error}", error.kind()));
    rows.iter().map(|row| row.iter().join(", ")).join("; ")
}

pub fn answer(graph: &Graph, query: &str) -> String {
    text(graph.query(query).execute())
}
