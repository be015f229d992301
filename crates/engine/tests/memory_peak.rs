//! Large values that many rows share, through every function and clause. It is a program of its own, so that the
//! allocator counts one query at a time.

use std::sync::Arc;
use std::time::Duration;

use datafusion_cypher::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion_cypher::{ErrorKind, Graph, NodeTable, Parameters, RelationshipTable, Result, Value};
use datafusion_cypher_udfs::Function;
use peak_alloc::PeakAlloc;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

const SEED: u64 = 20;
const THREADS: usize = 2;
const LIMIT: usize = 32 << 20;
/// What docs/limits.md allows beside the limit.
const PROMISE: usize = LIMIT + THREADS * (32 << 20);
/// A copy of any of the values for each of these rows takes 400 MB.
const ROWS: i64 = 4000;
const VALUE_BYTES: usize = 100_000;

/// Each gives a row for each node `n`, with the same `list`, `words`, `text`, `map` and `mixed`.
const STARTS: [&str; 4] = [
    "WITH $list AS list, $words AS words, $text AS text, $map AS map, $mixed AS mixed MATCH (n:N)",
    "MATCH (n:N) WITH n, $list AS list, $words AS words, $text AS text, $map AS map, $mixed AS mixed",
    "UNWIND $list AS i WITH collect(i) AS list WITH list, $words AS words, $text AS text, $map AS map, $mixed AS mixed \
     MATCH (:N {id: 0})-->(n:N)",
    "UNWIND [$map] AS map WITH map, map.list AS list, $words AS words, $text AS text, $mixed AS mixed \
     OPTIONAL MATCH (:N {id: 0})-->(n:N)",
];
const LARGE: [&str; 5] = ["list", "words", "text", "map", "mixed"];
const SMALL: [&str; 5] = ["n.id", "toString(n.id)", "2", "'a'", "'cosine'"];

/// Operators, in which `@` is an argument.
#[rustfmt::skip]
const OPERATORS: [&str; 22] = [
    "@ + @", "@ = @", "@ < @", "@ IN @", "@[@]", "@[@..]", "@[..@]", "@.list", "[@, @]", "{a: @, b: @}", "@ IS NULL",
    "@ CONTAINS @", "@ STARTS WITH @", "@ =~ @", "CASE WHEN n.id % 2 = 0 THEN @ ELSE @ END", "[x IN @ | @]",
    "[x IN @ WHERE x <> @]", "any(x IN @ WHERE x IN @)", "reduce(a = @, x IN [1, 2] | a + @)", "[x IN [1, 2] | @]",
    "COLLECT { RETURN @ }", "COUNT { UNWIND @ AS x RETURN x }",
];

/// Clauses that take the value `v`.
const CLAUSES: [&str; 14] = [
    "RETURN v",
    "RETURN DISTINCT v",
    "RETURN v, count(*)",
    "RETURN v, n.id, count(*)",
    "RETURN count(v), count(DISTINCT v)",
    "RETURN min(v), max(v)",
    "RETURN collect(v)",
    "RETURN collect(DISTINCT v)",
    "RETURN n.id ORDER BY v, n.id LIMIT 3",
    "WITH v, n ORDER BY n.id DESC RETURN count(v), collect(n.id)",
    "WHERE n.id % 3 = 0 MATCH (n)<--(m) RETURN count(v), count(DISTINCT m)",
    "UNWIND v AS x RETURN count(x)",
    "CALL (v) { RETURN v AS w UNION RETURN v AS w } RETURN count(w)",
    "MATCH (m:N) WHERE m.name = v RETURN count(*)",
];

/// Queries that must give their rows, since nothing in them needs a copy for each row.
const ANSWERED: [(&str, &str); 15] = [
    ("RETURN count(head(list) - n.id), sum(size(tail(list)))", "4000, 49996000"),
    ("WITH list, map, text, mixed, count(*) AS rows RETURN size(list), size(text), rows", "12500, 100000, 4000"),
    ("WITH DISTINCT words, n.id % 2 AS odd RETURN count(*), sum(size(words))", "2, 20000"),
    ("WITH list, n, count(*) AS rows RETURN sum(rows), max(list[n.id])", "4000, 3999"),
    ("RETURN count(DISTINCT list), size(collect(DISTINCT text)), size(max(words))", "1, 1, 10000"),
    ("WHERE any(name IN words WHERE name = n.name) AND n.id IN map.list RETURN count(*)", "4000"),
    ("RETURN sum(size([i IN list WHERE i < 3])), sum(reduce(s = 0, i IN list[..3] | s + i))", "12000, 12000"),
    ("RETURN sum(size([i IN [n.id, -1] WHERE i IN list]))", "4000"),
    ("RETURN sum(size(CASE WHEN n.id = 1 THEN [] ELSE list END)), count(coalesce(map.none, text))", "49987500, 4000"),
    ("RETURN sum(size(toUpper(text))), count(substring(text, n.id, 1))", "400000000, 4000"),
    ("RETURN sum(size(list[n.id..n.id + 2]))", "8000"),
    ("CALL (list) { RETURN list AS l UNION ALL RETURN [1] AS l } RETURN sum(size(l))", "50004000"),
    // These build a large value for each row, a few rows at a time.
    ("RETURN sum(size(list + n.id))", "50004000"),
    ("WHERE text + n.name ENDS WITH 'name 7' RETURN n.id", "7"),
    ("UNWIND [list, [n.id]] AS l RETURN sum(size(l))", "50004000"),
];

/// Node 0 has a long `text`, and a relationship to every node.
fn graph(index: bool) -> Graph {
    let integers = |values: Vec<i64>| Arc::new(Int64Array::from(values)) as ArrayRef;
    let names = StringArray::from_iter_values((0..ROWS).map(|id| format!("name {id}")));
    let texts: StringArray = (0..ROWS).map(|id| (id == 0).then(|| "a".repeat(VALUE_BYTES))).collect();
    let ids = integers((0..ROWS).collect());
    let nodes = RecordBatch::try_from_iter([("id", ids.clone()), ("name", Arc::new(names)), ("text", Arc::new(texts))]);
    let relationships = RecordBatch::try_from_iter([("from", integers(vec![0; ROWS as usize])), ("to", ids)]);
    Graph::builder()
        .threads(THREADS)
        .memory_limit(LIMIT)
        .index(index)
        .nodes(NodeTable::new("N", nodes.unwrap(), "id"))
        .relationships(RelationshipTable::new("R", relationships.unwrap(), ("N", "from"), ("N", "to")))
        .build()
        .unwrap()
}

fn parameters() -> Parameters {
    let list: Vec<Value> = (0..VALUE_BYTES as i64 / 8).map(Value::from).collect();
    let words: Vec<String> = (0..VALUE_BYTES / 10).map(|number| format!("name {number}")).collect();
    let map = Value::Map([("list".to_owned(), list.clone().into())].into());
    let mixed = [&list[..], &["a".into()]].concat();
    let values = [list.into(), words.into(), "a".repeat(VALUE_BYTES).into(), map, mixed.into()];
    LARGE.into_iter().map(str::to_owned).zip(values).collect()
}

/// The rows as text. Whatever the outcome, the query must keep to the promise.
fn run(graph: &Graph, query: &str, parameters: &Parameters, timeout: Duration) -> Result<String> {
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    let result = graph.query(query).parameters(parameters).timeout(timeout).execute();
    let peak = ALLOCATOR.peak_usage().saturating_sub(before);
    assert!(peak <= PROMISE, "{} MB for {query}", peak >> 20);
    let rows = if result.as_ref().is_ok_and(|result| result.num_rows() <= 1) {
        result?.rows()?
    } else {
        result.map(|_| vec![])?
    };
    Ok(rows.iter().flatten().map(Value::to_string).collect::<Vec<_>>().join(", "))
}

fn fill(template: &str, random: &mut StdRng) -> String {
    let parts: Vec<&str> = template.split('@').collect();
    let large = random.random_range(1..parts.len());
    let mut argument =
        |at| *if at == large || random.random_bool(0.2) { &LARGE } else { &SMALL }.choose(random).unwrap();
    parts.iter().enumerate().map(|(at, part)| format!("{}{part}", if at == 0 { "" } else { argument(at) })).collect()
}

#[test]
fn shared_values_stay_within_the_promise() {
    let (graphs, parameters, mut random) = ([graph(true), graph(false)], parameters(), StdRng::seed_from_u64(SEED));
    for ((ending, expected), (number, start)) in ANSWERED.iter().zip(STARTS.iter().cycle().enumerate()) {
        for (way, graph) in graphs.iter().enumerate() {
            let start = if way == 0 { start } else { &STARTS[(number + 1) % STARTS.len()] };
            let query = format!("{start} WITH * {ending}");
            assert_eq!(run(graph, &query, &parameters, Duration::from_secs(120)).as_deref(), Ok(*expected), "{query}");
        }
    }
    let hub = "MATCH (a:N {id: 0})-->(n) RETURN sum(size(a.text + n.name) - size(n.name))";
    assert_eq!(run(&graphs[0], hub, &parameters, Duration::from_secs(120)).as_deref(), Ok("400000000"));

    let calls = Function::names().map(|name| ["@", "@, @", "@, @, @"].map(|list| format!("{name}({list})")).to_vec());
    let operators = OPERATORS.iter().chain(&["@"; CLAUSES.len()]).map(|operator| vec![(*operator).to_owned()]);
    let mut clauses = CLAUSES.iter().cycle();
    let mut ran = 0;
    for templates in calls.chain(operators) {
        // Most arguments have the wrong type, which the binder says at once.
        let fits = |value: &String| {
            let query = format!("{} RETURN {value}", STARTS[1]);
            graphs[0].query(&query).parameters(&parameters).explain(false).is_ok()
        };
        let Some(value) = (0..12).map(|_| fill(templates.choose(&mut random).unwrap(), &mut random)).find(fits) else {
            continue;
        };
        let (start, clause) = (STARTS.choose(&mut random).unwrap(), clauses.next().unwrap());
        let query = format!("{start} WITH n, {value} AS v {clause}");
        let outcome = run(graphs.choose(&mut random).unwrap(), &query, &parameters, Duration::from_millis(500));
        assert!(!outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Internal), "{query}: {outcome:?}");
        ran += 1;
    }
    assert!(ran >= 60, "{ran}");
}
