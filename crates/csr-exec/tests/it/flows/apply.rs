use datafusion::common::JoinType;
use datafusion::functions_aggregate::expr_fn::{count, min};
use datafusion::prelude::{ParquetReadOptions, cast, col, lit};
use datafusion_csr_exec::{Apply, ApplyMode, Chunk, RowNumber, SharedInput, Spread, Unwind};

use super::*;

const CHUNKS: [Chunk; 3] = [Chunk::Row, Chunk::Batch, Chunk::All];

fn key(id: u64) -> Option<u64> {
    (id % 7 != 3).then_some(id % 5)
}

fn outer(session: &SessionContext, rows: u64) -> LogicalPlan {
    table(session, vec![("id", ids(0..rows)), ("key", ids((0..rows).map(key)))]).into_unoptimized_plan()
}

/// Key, value and position.
const FACTS: [(u64, Option<u64>, u64); 7] = [
    (1, Some(10), 6),
    (2, Some(20), 5),
    (1, None, 4),
    (4, Some(40), 3),
    (1, Some(11), 2),
    (9, Some(90), 1),
    (2, Some(21), 0),
];

fn facts(session: &SessionContext) -> DataFrame {
    let columns = vec![("k", ids(FACTS.map(|f| f.0))), ("v", ids(FACTS.map(|f| f.1))), ("p", ids(FACTS.map(|f| f.2)))];
    table(session, columns).with_column("w", cast(col("p"), DataType::Int64)).unwrap()
}

fn with_facts(session: &SessionContext, leaf: LogicalPlan, facts: DataFrame) -> DataFrame {
    frame(session, leaf).join(facts, JoinType::Inner, &["key"], &["k"], None).unwrap()
}

#[tokio::test]
async fn every_mode_agrees_with_nested_loops() {
    let name = || "v".to_owned();
    let modes = [
        ApplyMode::Join,
        ApplyMode::OptionalJoin,
        ApplyMode::Exists { name: name() },
        ApplyMode::Count { name: name(), weight: None },
        ApplyMode::Count { name: name(), weight: Some("w".into()) },
        ApplyMode::Collect { name: name(), value: name(), position: Some("p".into()) },
    ];
    for session in sessions() {
        for (chunk, mode) in CHUNKS.into_iter().flat_map(|chunk| modes.iter().map(move |mode| (chunk, mode))) {
            for has_facts in [true, false] {
                let (outer, shared) = (outer(&session, 17), SharedInput::new("row", ["key"]));
                let inner = with_facts(&session, shared.build(&outer).unwrap(), facts(&session)).filter(lit(has_facts));
                let plan = Apply::new(shared, plan_of(inner), mode.clone()).chunk(chunk).keep(["id", "v"]).build(outer);
                let mut expected = Vec::new();
                for id in 0..17 {
                    let found: Vec<_> =
                        FACTS.iter().rev().filter(|fact| has_facts && Some(fact.0) == key(id)).collect();
                    let values = match mode {
                        ApplyMode::OptionalJoin if found.is_empty() => vec![vec![]],
                        ApplyMode::Exists { .. } => vec![vec![(!found.is_empty()).into()]],
                        ApplyMode::Count { weight: None, .. } => vec![vec![found.len() as u64]],
                        ApplyMode::Count { .. } => vec![vec![found.iter().map(|fact| fact.2).sum()]],
                        ApplyMode::Collect { .. } => vec![found.iter().map(|fact| fact.1.unwrap_or(NULL)).collect()],
                        _ => found.iter().map(|fact| Vec::from_iter(fact.1)).collect(),
                    };
                    expected.extend(values.into_iter().map(|value| vec![vec![id], value]));
                }
                assert_eq!(sorted(rows(&session, &plan.unwrap()).await), sorted(expected), "{chunk:?} {mode:?}");
            }
        }
    }
}

fn counted(name: &str) -> ApplyMode {
    ApplyMode::Count { name: name.into(), weight: None }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_nested_plan_reads_both_inputs_several_times() {
    for session in sessions() {
        for chunk in CHUNKS {
            let (outer, shared) = (outer(&session, 12), SharedInput::new("row", ["id"]));
            let leaf = shared.build(&outer).unwrap();
            let twice = plan_of(
                frame(&session, leaf.clone()).union(frame(&session, Spread::new().build(leaf.clone()).unwrap())),
            );
            let nested = SharedInput::new("nested_row", ["row"]);
            let again = frame(&session, leaf)
                .select([col("row").alias("same"), col("id")])
                .unwrap()
                .filter(col("id").gt(lit(4_u64)));
            let joined = frame(&session, nested.build(&twice).unwrap()).join(
                again.unwrap(),
                JoinType::Inner,
                &["row"],
                &["same"],
                None,
            );
            let inner = Apply::new(nested, plan_of(joined), counted("hits")).build(twice).unwrap();
            let mode = ApplyMode::Count { name: "n".into(), weight: Some("hits".into()) };
            let plan = Apply::new(shared, inner, mode).chunk(chunk).keep(["id", "n"]).build(outer).unwrap();
            let expected: Vec<Row> = (0..12).map(|id| vec![vec![id], vec![if id > 4 { 2 } else { 0 }]]).collect();
            assert_eq!(sorted(rows(&session, &plan).await), expected, "{chunk:?}");
        }
    }
}

#[tokio::test]
async fn dynamic_filters_do_not_leak_from_chunk_to_chunk() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("facts.parquet").display().to_string();
    let mut config = SessionConfig::new().with_target_partitions(2);
    config.options_mut().execution.parquet.pushdown_filters = true;
    let session = session_with(config, 1 << 30);
    facts(&session).write_parquet(&path, Default::default(), None).await.unwrap();
    let stored = session.read_parquet(&path, ParquetReadOptions::default()).await.unwrap();

    let (outer, shared) = (outer(&session, 12), SharedInput::new("row", ["key"]));
    let least = stored.clone().aggregate(vec![], vec![min(col("p")).alias("least")]).unwrap().alias("m").unwrap();
    let joined = with_facts(&session, shared.build(&outer).unwrap(), stored).join_on(
        least,
        JoinType::Inner,
        [col("p").gt(col("least"))],
    );
    let first = joined.unwrap().sort_by(vec![col("p")]).unwrap().limit(0, Some(1));
    let plan =
        Apply::new(shared, plan_of(first), ApplyMode::Join).chunk(Chunk::Row).keep(["id", "p"]).build(outer).unwrap();
    let first_of = |id| FACTS.iter().filter(|fact| Some(fact.0) == key(id) && fact.2 > 0).map(|fact| fact.2).min();
    let expected: Vec<Row> = (0..12).filter_map(|id| Some(vec![vec![id], vec![first_of(id)?]])).collect();
    assert_eq!(sorted(rows(&session, &plan).await), expected);
}

#[tokio::test]
async fn a_plan_without_state_has_no_exchange_and_runs_again_without_a_reset() {
    let session = session(8192, 4);
    let (outer, shared) = (outer(&session, 1200), SharedInput::new("row", ["key"]));
    let outer = RowNumber::new("position", vec![col("id").sort(false, false)]).build(outer).unwrap();
    let inner = frame(&session, shared.build(&outer).unwrap()).filter(col("key").eq(lit(2_u64)));
    let plan = Apply::new(shared, plan_of(inner), counted("n")).chunk(Chunk::Row).keep(["n", "position"]);
    let plan = plan_of(frame(&session, plan.build(outer).unwrap()).sort_by(vec![col("position")]));
    let text = explain(&session, &plan).await;
    assert!(
        text.starts_with("ApplyExec") && text.contains("SharedInputExec") && !text.contains("RepartitionExec"),
        "{text}"
    );
    let physical = session.state().create_physical_plan(&plan).await.unwrap();
    let expected: Vec<Row> = (0..1200).map(|at| vec![vec![at], vec![(key(1199 - at) == Some(2)).into()]]).collect();
    for _ in 0..2 {
        assert_eq!(rows_of(&collect(Arc::clone(&physical), session.task_ctx()).await.unwrap()), expected);
    }
}

#[tokio::test]
async fn exists_stops_an_endless_plan_and_no_rows_start_none() {
    let session = session(8192, 1);
    let (all, shared) = (outer(&session, 3), SharedInput::new("row", ["key"]));
    let list = lit(datafusion::common::ScalarValue::List(Arc::new(
        datafusion::common::utils::SingleRowListArrayBuilder::new(ids(0..10_000)).build_list_array(),
    )));
    let endless = ["a", "b", "c"]
        .iter()
        .fold(shared.build(&all).unwrap(), |plan, &name| Unwind::new(list.clone(), name).build(plan).unwrap());
    let plan = Apply::new(shared.clone(), endless.clone(), ApplyMode::Exists { name: "e".into() })
        .chunk(Chunk::Row)
        .keep(["e"]);
    assert_eq!(rows(&session, &plan.build(all).unwrap()).await, [[[1]]; 3]);

    let plan =
        Apply::new(shared, endless, counted("n")).chunk(Chunk::All).keep([""; 0]).build(outer(&session, 0)).unwrap();
    assert_eq!(rows(&session, &plan_of(frame(&session, plan).aggregate(vec![], vec![count(lit(1))]))).await, [[[0]]]);
}

#[tokio::test]
async fn misuse_is_an_error() {
    let session = session(8192, 1);
    let (outer, shared) = (outer(&session, 3), SharedInput::new("row", ["key"]));
    let leaf = shared.build(&outer).unwrap();
    assert!(batches(&session, &leaf).await.unwrap_err().to_string().contains("outside its Apply"));
    assert!(Apply::new(shared.clone(), outer.clone(), ApplyMode::Join).build(outer.clone()).is_err());
    let shifted = plan_of(frame(&session, leaf).select([(col("row") + lit(1_u32)).alias("row")]));
    let plan = Apply::new(shared, shifted, ApplyMode::Join).build(outer).unwrap();
    assert!(batches(&session, &plan).await.unwrap_err().to_string().contains("no outer row has"));
}
