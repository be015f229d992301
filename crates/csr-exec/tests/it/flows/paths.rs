use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use arrow::array::BinaryArray;
use datafusion::execution::memory_pool::{MemoryPool, UnboundedMemoryPool};
use datafusion::prelude::col;
use datafusion_csr_exec::PathSearch::{self, AllShortest, Ends, Shortest, Trails, TrailsByLength};
use datafusion_csr_exec::{Adjacency, Direction, Hop, NodeIndex, PathGraph, Paths, StoredTable, element_id};
use datafusion_cypher_slot::ExecutionSlot;
use rand::prelude::*;

use super::*;

/// Node tables 0 and 1, of the same size.
struct Sample {
    rows: u32,
    tables: Vec<Relationships>,
}

struct Relationships {
    between: (u32, u32),
    undirected: bool,
    pairs: Vec<(u32, u32)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Hops,
    RowEdges,
    KeyEdges,
}

/// Nodes and relationships.
type Trail = (Vec<u64>, Vec<u64>);

impl Sample {
    fn random(random: &mut StdRng) -> Self {
        let rows = random.random_range(1..6);
        let tables = [((0, 0), 6), ((0, 1), 3), ((1, 0), 3)].map(|(between, most)| Relationships {
            between,
            undirected: random.random_bool(0.6),
            pairs: (0..random.random_range(0..most))
                .map(|_| (random.random_range(0..rows), random.random_range(0..rows)))
                .collect(),
        });
        Self { rows, tables: tables.into() }
    }

    fn of(rows: u32, undirected: bool, pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        Self { rows, tables: vec![Relationships { between: (0, 0), undirected, pairs: pairs.into_iter().collect() }] }
    }

    fn complete(rows: u32) -> Vec<(u32, u32)> {
        (0..rows).flat_map(|a| (0..a).map(move |b| (a, b))).collect()
    }

    /// From, to and relationship, for each way that a relationship may be walked.
    fn steps(&self) -> Vec<[u64; 3]> {
        let mut steps = Vec::new();
        for (number, table) in (0..).zip(&self.tables) {
            for (row, &(from, to)) in (0..).zip(&table.pairs) {
                let (from, to) = (element_id(table.between.0, from), element_id(table.between.1, to));
                steps.push([from, to, element_id(number, row)]);
                steps.extend((table.undirected && from != to).then_some([to, from, element_id(number, row)]));
            }
        }
        steps
    }

    fn graph(&self, way: Way, session: &SessionContext) -> PathGraph {
        if way != Way::Hops {
            let steps = self.steps();
            let column = |at: usize| way.ids(steps.iter().map(|step| Some(step[at])));
            let edges = table(session, vec![("s", column(0)), ("t", column(1)), ("r", column(2))]);
            return PathGraph::Edges(Arc::new(edges.into_unoptimized_plan()));
        }
        let pool: Arc<dyn MemoryPool> = Arc::new(UnboundedMemoryPool::default());
        let stored = |columns: Vec<(&str, Vec<u32>)>| {
            let columns =
                columns.into_iter().map(|(name, keys)| (name, Arc::new(arrow::array::UInt32Array::from(keys)) as _));
            Arc::new(StoredTable::new(
                "t",
                Arc::new(vec![RecordBatch::try_from_iter(columns).unwrap()]),
                Arc::clone(&pool),
            ))
        };
        let nodes = [0, 1].map(|number| {
            Arc::new(NodeIndex::new(number, stored(vec![("k", (0..self.rows).collect())]), col("k")).unwrap())
        });
        let mut hops = Vec::new();
        for (number, table) in (0..).zip(&self.tables) {
            let (from, to) = table.pairs.iter().copied().unzip();
            let end = |table: u32, name| (Arc::clone(&nodes[table as usize]), col(name));
            let (source, target) = (end(table.between.0, "a"), end(table.between.1, "b"));
            let adjacency =
                Arc::new(Adjacency::new(number, stored(vec![("a", from), ("b", to)]), source, target, None).unwrap());
            hops.extend(
                table.undirected.then(|| Hop::new(Arc::clone(&adjacency), Direction::Backward).skip_loops(true)),
            );
            hops.push(Hop::new(adjacency, Direction::Forward));
        }
        PathGraph::Hops(hops)
    }
}

impl Way {
    fn ids(self, values: impl Iterator<Item = Option<u64>>) -> ArrayRef {
        match self {
            Self::KeyEdges => Arc::new(values.map(|id| id.map(u64::to_be_bytes)).collect::<BinaryArray>()),
            _ => ids(values),
        }
    }
}

fn all_trails(steps: &[[u64; 3]], trail: Trail, max: usize, found: &mut Vec<Trail>) {
    for &[from, to, relationship] in steps {
        if trail.1.len() < max && trail.0.last() == Some(&from) && !trail.1.contains(&relationship) {
            all_trails(steps, ([&trail.0[..], &[to]].concat(), [&trail.1[..], &[relationship]].concat()), max, found);
        }
    }
    found.push(trail);
}

#[derive(Debug, Clone, Copy)]
struct Case {
    way: Way,
    search: PathSearch,
    min: usize,
    max: Option<usize>,
    bound: bool,
    end_table: Option<u32>,
    lists: bool,
    reversed: bool,
}

/// Compares the search with a listing of all trails. Gives the number of rows.
async fn check(sample: &Sample, case: Case, pairs: &[(Option<u64>, Option<u64>)], session: &SessionContext) -> usize {
    let Case { way, search, min, max, bound, end_table, lists, reversed } = case;
    let (starts, targets) = (way.ids(pairs.iter().map(|pair| pair.0)), way.ids(pairs.iter().map(|pair| pair.1)));
    let input = table(session, vec![("i", ids(0..pairs.len() as u64)), ("s", starts), ("t", targets)]);
    let mut paths =
        Paths::new("s", sample.graph(way, session), search).range(min, max).reversed(reversed).to_new("end");
    paths = if bound { paths.to_bound("t") } else { paths };
    paths = if let Some(table) = end_table { paths.end_tables([table]) } else { paths };
    let width = if search == Ends {
        2
    } else if lists {
        5
    } else {
        3
    };
    let keep = &["i", "end", "length", "nodes", "relationships"][..width];
    let plan = paths
        .nodes("nodes")
        .relationships("relationships")
        .length("length")
        .keep(keep)
        .build(input.into_unoptimized_plan());
    let plan = plan_of(frame(session, plan.unwrap()).select_columns(keep));
    let actual = rows_of(
        &collect(session.state().create_physical_plan(&plan).await.unwrap(), session.task_ctx()).await.unwrap(),
    );

    let steps = sample.steps();
    let mut groups = BTreeMap::<_, Vec<Row>>::new();
    for (index, &(start, target)) in (0..).zip(pairs) {
        let mut trails = Vec::new();
        start.inspect(|&start| all_trails(&steps, (vec![start], Vec::new()), max.unwrap_or(usize::MAX), &mut trails));
        for (mut nodes, mut relationships) in trails {
            let (end, length) = (nodes[relationships.len()], relationships.len());
            if reversed {
                nodes.reverse();
                relationships.reverse();
            }
            if length >= min
                && (!bound || target == Some(end))
                && end_table.is_none_or(|table| end >> 32 == u64::from(table))
            {
                let row = vec![vec![index], vec![end], vec![length as u64], nodes, relationships];
                groups.entry((index, end)).or_default().push(row);
            }
        }
    }
    let mut expected = Vec::new();
    for mut group in groups.into_values() {
        let least = group.iter().map(|row| row[2][0]).min();
        group.retain(|row| matches!(search, Trails | TrailsByLength) || Some(row[2][0]) == least);
        group.iter_mut().for_each(|row| row.truncate(width));
        if matches!(search, Shortest | Ends) {
            group = vec![group.iter().find(|row| actual.contains(row)).unwrap_or(&group[0]).clone()];
        }
        expected.extend(group);
    }
    if search == TrailsByLength {
        let mut by_input = actual.clone();
        by_input.sort_by_key(|row| row[0][0]);
        assert!(by_input.is_sorted_by_key(|row| (row[0][0], row[2][0])), "{case:?}");
    }
    assert_eq!(sorted(actual), sorted(expected.clone()), "{case:?} over {steps:?} for {pairs:?}");
    expected.len()
}

#[tokio::test]
async fn every_search_agrees_with_a_listing_of_trails() {
    let (sessions, mut total) = (sessions(), 0);
    for seed in 0..600 {
        let random = &mut StdRng::seed_from_u64(seed);
        let sample = Sample::random(random);
        let known = (0..sample.rows).flat_map(|row| [0, 1].map(|table| Some(element_id(table, row))));
        let nodes: Vec<_> = known.chain([None, Some(element_id(7, 0)), Some(element_id(0, 99))]).collect();
        // Runs of one start, of one target and of one pair, since searches are kept from row to row.
        let mut pairs = Vec::new();
        for &node in &nodes {
            let others: Vec<_> = nodes.choose_multiple(random, 4).copied().chain([node, node]).collect();
            let same_start = random.random();
            pairs.extend(others.iter().map(|&other| if same_start { (node, other) } else { (other, node) }));
        }
        let case = Case {
            way: *[Way::Hops, Way::Hops, Way::RowEdges, Way::KeyEdges].choose(random).unwrap(),
            search: [Trails, TrailsByLength, Ends, Shortest, AllShortest][seed as usize % 5],
            min: *[0, 1, 1, 1, 2, 2, 3].choose(random).unwrap(),
            max: Some(random.random_range(0..6)).filter(|_| random.random_bool(0.7) || sample.steps().len() > 11),
            bound: random.random(),
            end_table: random.random_bool(0.2).then(|| random.random_range(0..2)),
            lists: random.random_bool(0.7),
            reversed: random.random(),
        };
        total += check(&sample, case, &pairs, &sessions[seed as usize % 3]).await;
    }
    assert!(total > 20_000, "the samples have only {total} paths");
}

#[tokio::test]
async fn long_rings_and_hubs() {
    let ring = Sample::of(40, true, (0..40).map(|row| (row, (row + 1) % 40)).chain([(30, 31), (35, 35)]));
    let hub = Sample::of(40, true, (1..40).map(|row| (0, row)).chain((1..30).step_by(2).map(|row| (row, row + 1))));
    for (sample, max) in [(&ring, None), (&hub, Some(4))] {
        for search in [Trails, TrailsByLength, Ends, Shortest, AllShortest] {
            for (min, bound) in [(1, true), (2, false), (2, true)] {
                let case =
                    Case { way: Way::Hops, search, min, max, bound, end_table: None, lists: true, reversed: false };
                assert!(check(sample, case, &[(Some(0), Some(0)), (Some(0), Some(1))], &session(64, 1)).await > 0);
            }
        }
    }
}

fn from_first(session: &SessionContext, sample: &Sample, search: PathSearch) -> (Paths, LogicalPlan) {
    let input = table(session, vec![("s", ids([0])), ("t", ids([u64::from(sample.rows) - 1]))]);
    (Paths::new("s", sample.graph(Way::Hops, session), search).length("n").keep(["n"]), input.into_unoptimized_plan())
}

#[tokio::test]
async fn a_path_has_no_cap() {
    let (session, chain) = (session(8192, 1), Sample::of(100_001, true, (0..100_000).map(|row| (row, row + 1))));
    for search in [Trails, Shortest, AllShortest] {
        let (paths, input) = from_first(&session, &chain, search);
        assert_eq!(rows(&session, &paths.to_bound("t").build(input).unwrap()).await, [[[100_000]]]);
    }
}

#[tokio::test]
async fn endless_listings_stop_at_a_limit_or_are_never_begun() {
    let session = session(8192, 1);
    for search in [Trails, TrailsByLength] {
        let (paths, input) = from_first(&session, &Sample::of(20, true, Sample::complete(20)), search);
        let limited = plan_of(frame(&session, paths.build(input).unwrap()).limit(0, Some(3)));
        assert_eq!(rows(&session, &limited).await.len(), 3);
        let (paths, input) = from_first(&session, &Sample::of(21, true, Sample::complete(20)), search);
        assert_eq!(rows(&session, &paths.to_bound("t").build(input).unwrap()).await.len(), 0);
    }
}

#[tokio::test]
async fn a_search_that_finds_nothing_yields_and_meets_its_deadline() {
    let (slot, mut config) = (ExecutionSlot::new(None), SessionConfig::new().with_target_partitions(1));
    slot.install(config.options_mut());
    let session = session_with(config, 1 << 30);
    let (paths, input) = from_first(&session, &Sample::of(20, true, Sample::complete(20)), Trails);
    let plan = paths.end_tables([5]).build(input).unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(100), batches(&session, &plan)).await.is_err());
    slot.set_deadline(Some(Instant::now() + Duration::from_millis(100)));
    assert!(batches(&session, &plan).await.unwrap_err().to_string().contains("Query timeout exceeded"));
}

#[tokio::test]
async fn a_search_keeps_to_the_memory_limit() {
    let session = session_with(SessionConfig::new().with_target_partitions(1), 100_000);
    let (paths, input) = from_first(&session, &Sample::of(20_000, false, (1..20_000).map(|row| (0, row))), AllShortest);
    let error = batches(&session, &paths.build(input).unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("Resources exhausted"), "{error}");
    assert_eq!(session.runtime_env().memory_pool.reserved(), 0);
}
