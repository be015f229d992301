//! A seeded graph with loops, parallel relationships, hubs and dangling ends, and helpers to run plans.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::datasource::MemTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::memory_pool::UnboundedMemoryPool;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::*;
use datafusion_csr_exec::*;
use rand::prelude::*;

pub type Row = Vec<Option<i64>>;
/// From, to and relationship.
pub type Edge = (i64, i64, i64);

pub struct Graph {
    pub indexes: Vec<Arc<NodeIndex>>,
    pub nodes: Vec<i64>,
    pub relationships: Vec<(Arc<Adjacency>, Vec<Edge>)>,
}

/// Number, rows, distance between keys and key type.
const NODE_TABLES: [(u32, i64, i64, DataType); 3] =
    [(0, 9, 1, DataType::Int64), (3, 6, 1_000_003, DataType::Int64), (70_000, 3, 7, DataType::Utf8)];
/// Source table, target table, rows, and whether each source has one at most.
const RELATIONSHIP_TABLES: [(usize, usize, i64, bool); 8] = [
    (0, 0, 70, false),
    (0, 0, 12, false),
    (0, 1, 25, false),
    (1, 0, 6, true),
    (0, 0, 9, true),
    (1, 2, 8, false),
    (2, 2, 5, false),
    (0, 2, 0, false),
];

impl Graph {
    pub fn new(random: &mut StdRng) -> Self {
        let keys = |side: usize, rows: &[Option<i64>]| {
            let (_, _, distance, key_type) = &NODE_TABLES[side];
            cast(&rows.iter().map(|row| row.map(|row| row * distance - 2)).collect::<Int64Array>(), key_type).unwrap()
        };
        let id = |side: usize, row: i64| element_id(NODE_TABLES[side].0, row as u32) as i64;
        let mut graph = Self { indexes: Vec::new(), nodes: Vec::new(), relationships: Vec::new() };
        for (side, (number, rows, ..)) in NODE_TABLES.into_iter().enumerate() {
            let table = table("nodes", vec![("key", keys(side, &Vec::from_iter((0..rows).map(Some))))]);
            graph.indexes.push(Arc::new(NodeIndex::new(number, table, col("key")).unwrap()));
            graph.nodes.extend((0..rows).map(|row| id(side, row)));
        }
        for (number, (from, to, rows, single)) in RELATIONSHIP_TABLES.into_iter().enumerate() {
            let mut end = |side: usize| match random.random_range(0..20) {
                0 => None,
                1..8 => Some(0),
                _ => Some(random.random_range(0..=NODE_TABLES[side].1)),
            };
            let sources: Vec<_> = (0..rows).map(|row| if single { Some(row) } else { end(from) }).collect();
            let targets: Vec<_> = (0..rows).map(|_| end(to)).collect();
            let known =
                |side: usize, row: Option<i64>| row.filter(|&row| row < NODE_TABLES[side].1).map(|row| id(side, row));
            let edges = (0..rows as usize).filter_map(|row| {
                Some((
                    known(from, sources[row])?,
                    known(to, targets[row])?,
                    element_id(number as u32, row as u32) as i64,
                ))
            });
            let table = table("links", vec![("s", keys(from, &sources)), ("t", keys(to, &targets))]);
            let (source, target) = ((graph.indexes[from].clone(), col("s")), (graph.indexes[to].clone(), col("t")));
            let adjacency = Adjacency::new(number as u32, table, source, target, None).unwrap();
            graph.relationships.push((Arc::new(adjacency), edges.collect()));
        }
        graph
    }

    /// Some hops, and the edges they walk.
    pub fn hops(&self, random: &mut StdRng) -> (Vec<Hop>, Vec<Edge>) {
        let (mut hops, mut walked) = (Vec::new(), Vec::new());
        let count = *[1, 1, 2, 5].choose(random).unwrap();
        let offered = if random.random() { &self.relationships[..2] } else { &self.relationships[..] };
        for (adjacency, edges) in offered.choose_multiple(random, count) {
            let (forward, backward) = *[(true, false), (false, true), (true, true)].choose(random).unwrap();
            if forward {
                hops.push(Hop::new(adjacency.clone(), Direction::Forward));
                walked.extend(edges);
            }
            if backward {
                hops.push(Hop::new(adjacency.clone(), Direction::Backward).skip_loops(forward));
                walked.extend(
                    edges.iter().filter(|edge| !forward || edge.0 != edge.1).map(|edge| (edge.1, edge.0, edge.2)),
                );
            }
        }
        (hops, walked)
    }
}

/// Cut into batches of five rows.
pub fn batches(columns: Vec<(&str, ArrayRef)>) -> Vec<RecordBatch> {
    let batch =
        RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap();
    (0..batch.num_rows().max(1)).step_by(5).map(|start| batch.slice(start, 5.min(batch.num_rows() - start))).collect()
}

pub fn table(name: &str, columns: Vec<(&str, ArrayRef)>) -> Arc<StoredTable> {
    Arc::new(StoredTable::new(name, Arc::new(batches(columns)), Arc::new(UnboundedMemoryPool::default())))
}

pub fn integers(values: impl IntoIterator<Item = impl Into<Option<i64>>>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<Int64Array>())
}

pub fn ids(values: impl IntoIterator<Item = Option<i64>>) -> ArrayRef {
    Arc::new(values.into_iter().map(|id| id.map(|id| id as u64)).collect::<UInt64Array>())
}

pub fn session(batch_size: usize, partitions: usize) -> SessionContext {
    let config = SessionConfig::new().with_batch_size(batch_size).with_target_partitions(partitions);
    SessionStateBuilder::new().with_config(config).with_query_planner(Arc::new(CsrPlanner)).build().into()
}

/// One batch.
pub fn input(session: &SessionContext, columns: Vec<(&str, ArrayRef)>) -> LogicalPlan {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let table = MemTable::try_new(batch.schema(), vec![vec![batch]]).unwrap();
    session.read_table(Arc::new(table)).unwrap().into_unoptimized_plan()
}

pub async fn run(session: &SessionContext, plan: LogicalPlan) -> Vec<RecordBatch> {
    let batches = DataFrame::new(session.state(), plan).collect().await.unwrap();
    assert!(batches.iter().all(|batch| batch.num_rows() <= session.copied_config().batch_size()));
    batches
}

pub fn rows(batches: &[RecordBatch]) -> Vec<Row> {
    let mut rows = Vec::new();
    for batch in batches {
        let columns: Vec<_> = batch.columns().iter().map(|column| cast(column, &DataType::Int64).unwrap()).collect();
        let mut columns: Vec<_> = columns.iter().map(|column| column.as_primitive::<Int64Type>().iter()).collect();
        rows.extend(
            (0..batch.num_rows()).map(|_| columns.iter_mut().map(|column| column.next().unwrap()).collect::<Row>()),
        );
    }
    rows
}

pub fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort();
    rows
}
