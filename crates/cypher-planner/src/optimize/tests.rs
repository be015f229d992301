//! Plan snapshots: `snapshots/NAME.plans` has the cases of one rewrite, or of one [`FastPath`] in snake case.
//!
//! A case is `fires: QUERY` or `misses: QUERY`, then its plan, then an empty line. Lines above it that start with `#`
//! say why. With `REWRITE=1` the files get the plans that are found, so a new case needs only its query.
//!
//! Turning a fast path off must change the plan of a case that fires, and must not change that of a near miss.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use datafusion::prelude::SessionContext;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::ErrorKind;
use itertools::Itertools;

use crate::{FastPath, GraphSchema, NodeTable, Parameters, Planner, RelationshipTable};

/// Large enough that every fast path pays. No one knows themselves.
const TABLES: [&str; 3] = [
    "SELECT value AS id, 'name' || (value % 500) AS name, value % 80 AS age, value % 20 AS city FROM range(2000)",
    "SELECT value AS id, 'city' || value AS name FROM range(20)",
    "SELECT value / 10 AS source, (value / 10 + 1 + value % 10 * 7) % 2000 AS target, value % 30 AS since FROM range(20000)",
];

async fn planner() -> Planner {
    let context = SessionContext::new();
    let mut tables = Vec::new();
    for sql in TABLES {
        tables.push(context.sql(sql).await.unwrap().cache().await.unwrap().into_view());
    }
    let [people, cities, knows] = tables.try_into().unwrap();
    let nodes = vec![NodeTable::new("Person", people.clone(), "id"), NodeTable::new("City", cities, "id")];
    let relationships = vec![
        RelationshipTable::new("KNOWS", knows, ("Person", "source"), ("Person", "target")),
        RelationshipTable::new("LIVES_IN", people, ("Person", "id"), ("City", "city")),
    ];
    let schema = GraphSchema::try_new(&context.state(), nodes, relationships).await.unwrap();
    let planner = Planner::indexed(Arc::new(schema), &context.state()).unwrap();
    // Estimates use what is loaded, which would otherwise depend on the cases before.
    planner.warm().await.unwrap();
    planner
}

async fn plan(planner: &Planner, query: &str) -> String {
    let planned = planner.plan(query, &Parameters::new()).await;
    planned.unwrap_or_else(|error| panic!("{query}: {error}")).graph_plan().to_owned()
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/optimize/snapshots")
}

fn file_of(fast_path: FastPath) -> PathBuf {
    let words = format!("{fast_path:?}").chars().fold(String::new(), |mut words, letter| {
        words.extend((letter.is_uppercase() && !words.is_empty()).then_some('_'));
        words + &letter.to_lowercase().to_string()
    });
    folder().join(words).with_extension("plans")
}

#[tokio::test]
async fn plans_are_as_written() {
    let (planner, mut failures) = (planner().await, Vec::new());
    for path in fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()) {
        let (written, mut found, mut kinds) = (fs::read_to_string(&path).unwrap(), Vec::new(), Vec::new());
        let fast_path = FastPath::ALL.iter().copied().find(|fast_path| file_of(*fast_path) == path);
        for case in written.trim_end().split("\n\n") {
            let head = case.lines().take_while_inclusive(|line| line.starts_with('#')).collect_vec();
            let (kind, query) = head[head.len() - 1].split_once(": ").unwrap();
            let usual = plan(&planner, query).await;
            if let Some(fast_path) = fast_path
                && (plan(&planner.clone().with_disabled(fast_path), query).await != usual) != (kind == "fires")
            {
                failures.push(format!("{fast_path:?}: it is not so that it {kind}: {query}\n{usual}"));
            }
            kinds.push(kind);
            found.push(format!("{}\n{usual}", head.join("\n")));
            if std::env::var_os("REWRITE").is_none() && found[found.len() - 1] != case {
                failures.push(format!("{}\n-- expected\n{case}\n-- found\n{usual}", path.display()));
            }
        }
        assert_eq!(kinds.into_iter().sorted().dedup().collect_vec(), ["fires", "misses"], "{}", path.display());
        if std::env::var_os("REWRITE").is_some() {
            fs::write(&path, found.join("\n\n") + "\n").unwrap();
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_fast_path_has_snapshots() {
    let missing = FastPath::ALL.iter().map(|fast_path| file_of(*fast_path)).filter(|path| !path.exists());
    assert_eq!(missing.collect_vec(), Vec::<PathBuf>::new());
}

#[tokio::test]
async fn planning_stops_at_the_deadline() {
    let slot = ExecutionSlot::new(None);
    let planner = planner().await.with_slot(slot.clone());
    assert!(planner.plan("MATCH (a)-->(b) RETURN b", &Parameters::new()).await.is_ok());
    slot.set_deadline(Some(Instant::now()));
    let error = planner.plan("MATCH (a)-->(b) RETURN b", &Parameters::new()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
}
