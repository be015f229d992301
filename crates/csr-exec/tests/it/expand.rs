//! Random expansions against nested loops.

use datafusion::prelude::*;
use datafusion_csr_exec::*;
use rand::prelude::*;

use crate::graph::*;

const COLUMNS: [&str; 7] = ["row", "a", "b", "c", "r", "s", "weight"];
const NODES: std::ops::Range<usize> = 1..4;
const RELATIONSHIPS: std::ops::Range<usize> = 4..6;
const WEIGHT: usize = 6;

/// The output for an input row and its matches.
type Expect<'a> = &'a dyn Fn(&Row, &[Vec<i64>]) -> Vec<Row>;

/// An expansion, with columns as positions in the input.
#[derive(Default)]
struct Naive {
    legs: Vec<NaiveLeg>,
    bound: Option<usize>,
    differs: Vec<usize>,
    adjacent: Vec<(usize, Vec<Edge>, bool)>,
}

struct NaiveLeg {
    from: usize,
    edges: Vec<Edge>,
    other_columns: Vec<usize>,
    other_legs: Vec<usize>,
}

impl Naive {
    /// Each is the target, then a relationship for each leg.
    fn matches(&self, graph: &Graph, row: &Row) -> Vec<Vec<i64>> {
        let joins = |edge: &Edge, from: usize, target: i64| Some(edge.0) == row[from] && edge.1 == target;
        let allowed = |&&target: &&i64| {
            self.bound.is_none_or(|bound| row[bound] == Some(target))
                && self.differs.iter().all(|&other| row[other] != Some(target))
                && self
                    .adjacent
                    .iter()
                    .all(|(from, edges, wanted)| edges.iter().any(|edge| joins(edge, *from, target)) == *wanted)
        };
        let mut matches: Vec<_> = graph.nodes.iter().filter(allowed).map(|&target| vec![target]).collect();
        for leg in &self.legs {
            let mut longer = Vec::new();
            for partial in &matches {
                for edge in leg.edges.iter().filter(|edge| joins(edge, leg.from, partial[0])) {
                    if leg.other_columns.iter().all(|&other| row[other] != Some(edge.2))
                        && leg.other_legs.iter().all(|&other| partial[1 + other] != edge.2)
                    {
                        longer.push([&partial[..], &[edge.2]].concat());
                    }
                }
            }
            matches = longer;
        }
        matches
    }
}

fn some_of(range: std::ops::Range<usize>, chance: f64, random: &mut StdRng) -> Vec<usize> {
    range.filter(|_| random.random_bool(chance)).collect()
}

fn random_expand(graph: &Graph, random: &mut StdRng) -> (Expand, Naive) {
    let (mut expand, mut naive) = (None::<Expand>, Naive::default());
    let chance = *[0.0, 0.6].choose(random).unwrap();
    for position in 0..*[1, 1, 1, 2, 2, 3].choose(random).unwrap() {
        let (from, (hops, edges)) = (random.random_range(NODES), graph.hops(random));
        let (other_columns, other_legs) =
            (some_of(RELATIONSHIPS, chance, random), some_of(0..position, chance, random));
        let leg = Leg::new(COLUMNS[from], hops)
            .relationship(format!("leg{position}"))
            .relationship_differs_from(other_columns.iter().map(|&other| COLUMNS[other]))
            .relationship_differs_from(other_legs.iter().map(|other| format!("leg{other}")));
        naive.legs.push(NaiveLeg { from, edges, other_columns, other_legs });
        expand = Some(match expand {
            Some(expand) => expand.intersect(leg),
            None => Expand::new(leg),
        });
    }
    naive.differs = some_of(NODES, 0.15, random);
    let mut expand =
        expand.unwrap().to_new("target").target_differs_from(naive.differs.iter().map(|&other| COLUMNS[other]));
    if random.random_bool(0.2) {
        naive.bound = Some(random.random_range(NODES));
        expand = expand.to_bound(COLUMNS[naive.bound.unwrap()]);
    }
    for from in some_of(NODES, 0.2, random) {
        let ((hops, edges), wanted) = (graph.hops(random), random.random());
        naive.adjacent.push((from, edges, wanted));
        expand =
            if wanted { expand.adjacent_to(COLUMNS[from], hops) } else { expand.not_adjacent_to(COLUMNS[from], hops) };
    }
    (expand, naive)
}

/// Values often repeat over consecutive rows, as they do above another expansion.
fn random_rows(graph: &Graph, random: &mut StdRng) -> Vec<Row> {
    let relationships: Vec<i64> = graph.relationships.iter().flat_map(|(_, edges)| edges).map(|edge| edge.2).collect();
    let nulls = *[0.0, 0.1].choose(random).unwrap();
    let mut row = vec![Some(0); COLUMNS.len()];
    let next = |number| {
        row[0] = Some(number);
        for column in some_of(1..COLUMNS.len(), 0.5, random) {
            let offered = match column {
                WEIGHT => &[0, 1, 5][..],
                _ if RELATIONSHIPS.contains(&column) => &relationships,
                _ => &graph.nodes[..random.random_range(1..=graph.nodes.len())],
            };
            row[column] = offered.choose(random).copied().filter(|_| !random.random_bool(nulls));
        }
        row.clone()
    };
    (0..30).map(next).collect()
}

fn count(weight: Option<&str>, unmatched: Unmatched) -> ExpandOutput {
    ExpandOutput::Count { name: "weight".into(), weight: weight.map(Into::into), unmatched }
}

#[tokio::test]
async fn every_mode_agrees_with_nested_loops() {
    let mut seeds_with_matches = 0;
    for seed in 0..400 {
        let random = &mut StdRng::seed_from_u64(seed);
        let graph = Graph::new(random);
        let ((expand, naive), given) = (random_expand(&graph, random), random_rows(&graph, random));
        let matches: Vec<_> = given.iter().map(|row| naive.matches(&graph, row)).collect();
        let total: usize = matches.iter().map(Vec::len).sum();
        seeds_with_matches += usize::from(total > 0);

        let session = session(if total > 3000 { 500 } else { *[1, 7, 8192].choose(random).unwrap() }, 1);
        let columns = COLUMNS.iter().enumerate().map(|(column, &name)| {
            let values = given.iter().map(|row| row[column]);
            (name, if column == 0 || column == WEIGHT { integers(values) } else { ids(values) })
        });
        let input = input(&session, columns.collect());
        let check = async |output: ExpandOutput, keep: &[&str], expect: Expect<'_>| {
            let plan = expand.clone().output(output).keep(keep).build(input.clone()).unwrap();
            let shown = plan.display().to_string();
            let found = rows(&run(&session, plan).await);
            assert!(found.is_sorted_by_key(|row| row.first().copied()), "seed {seed}: {shown}");
            let expected = given.iter().zip(&matches).flat_map(|(row, matches)| expect(row, matches));
            assert!(sorted(found) == sorted(expected.collect()), "seed {seed}: {shown}, keeping {keep:?}");
        };
        let listed =
            |row: &Row, found: &[i64]| [row[0], row[1]].into_iter().chain(found.iter().copied().map(Some)).collect();
        let all = ["row", "a", "target", "leg0", "leg1", "leg2"];
        check(ExpandOutput::Rows, &all, &|row, found| found.iter().map(|found| listed(row, found)).collect()).await;
        check(ExpandOutput::Rows, &all[..3], &|row, found| {
            found.iter().map(|found| listed(row, &found[..1])).collect()
        })
        .await;
        check(ExpandOutput::Rows, &[], &|_, found| vec![Vec::new(); found.len()]).await;

        let weighted = |row: &Row, count: usize| vec![row[0], row[WEIGHT].map(|weight| weight * count as i64)];
        let keep = ["row", "weight"];
        check(count(None, Unmatched::Zero), &keep, &|row, found| vec![vec![row[0], Some(found.len() as i64)]]).await;
        check(count(Some("weight"), Unmatched::One), &keep, &|row, found| vec![weighted(row, found.len().max(1))])
            .await;
        check(count(Some("weight"), Unmatched::Drop), &keep, &|row, found| {
            vec![weighted(row, found.len()); found.len().min(1)]
        })
        .await;
        check(ExpandOutput::Matched, &["row"], &|row, found| vec![vec![row[0]]; found.len().min(1)]).await;
        check(ExpandOutput::NotMatched, &["row"], &|row, found| vec![vec![row[0]]; usize::from(found.is_empty())])
            .await;
        let exists = ExpandOutput::Exists("exists".into());
        check(exists, &["row", "exists"], &|row, found| vec![vec![row[0], Some(found.len().min(1) as i64)]]).await;
    }
    assert!(seeds_with_matches > 200, "{seeds_with_matches}");
}

/// Node 0 has 300 parallel relationships to node 1, and one to each of 2000 others.
fn hub() -> Vec<Hop> {
    let nodes = NodeIndex::new(0, table("nodes", vec![("key", integers(0..2002))]), col("key")).unwrap();
    let nodes = std::sync::Arc::new(nodes);
    let links = table("links", vec![("s", integers([0; 2300])), ("t", integers((2..2002).chain([1; 300])))]);
    let links = Adjacency::new(0, links, (nodes.clone(), col("s")), (nodes, col("t")), None).unwrap();
    vec![Hop::new(links.into(), Direction::Forward)]
}

#[tokio::test]
async fn a_hub_with_hundreds_of_parallel_relationships_is_counted_exactly() {
    let (session, hops) = (session(1000, 1), hub());
    let leg = || Leg::new("a", hops.clone());
    let both = Expand::new(leg()).intersect(leg());
    let different = Expand::new(leg().relationship("first")).intersect(leg().relationship_differs_from(["first"]));
    for (expand, copies, expected) in [
        (both, 2, 300 * 300 + 2000),
        (different, 1, 300 * 299),
        (Expand::new(leg().relationship_differs_from(["r"])).target_differs_from(["b"]), 6000, 2298),
    ] {
        let columns = [("a", 0), ("b", 5), ("r", 1999)].map(|(name, id)| (name, ids(vec![Some(id); copies])));
        let input = input(&session, columns.to_vec());
        let plan = expand.clone().output(count(None, Unmatched::Zero)).keep(["weight"]).build(input.clone()).unwrap();
        assert_eq!(rows(&run(&session, plan).await), vec![vec![Some(expected)]; copies]);
        if copies <= 2 {
            let listed = run(&session, expand.build(input).unwrap()).await;
            assert_eq!(listed.iter().map(|batch| batch.num_rows()).sum::<usize>(), copies * expected as usize);
        }
    }
}

#[tokio::test]
async fn a_count_that_overflows_is_an_error() {
    let session = session(8192, 1);
    let input = input(&session, vec![("a", ids([Some(0)])), ("weight", integers([i64::MAX / 2]))]);
    let plan = Expand::new(Leg::new("a", hub())).output(count(Some("weight"), Unmatched::Drop)).build(input).unwrap();
    let error = DataFrame::new(session.state(), plan).collect().await.unwrap_err();
    assert!(error.to_string().contains("does not fit in 64 bits"), "{error}");
}
