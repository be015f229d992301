//! Runs `queries/*.cyt` on `graph/`, in every way that must give the same answer.
//!
//! A case is a query, `----`, and its rows or its error; an empty line ends it. Rows are compared in any order, unless
//! the line is `---- ordered`. A first line `parameters {...}` gives JSON values.
//! With `REWRITE=1`, the files get the answers of the first way.

use std::fs;
use std::sync::Arc;

use datafusion_cypher::datafusion::execution::SessionStateBuilder;
use datafusion_cypher::datafusion::prelude::SessionContext;
use datafusion_cypher::{FastPath, Parameters, Result, Value};
use datafusion_cypher_planner::{PhysicalQuery, Planner, SessionUse, configure_session};
use futures::TryStreamExt;
use itertools::Itertools;
use tokio::runtime::Runtime;

use crate::common::{folder, sample};

type Way = Box<dyn Fn(&str, &Parameters) -> Result<Vec<Vec<Value>>>>;

fn ways() -> Vec<(String, Way)> {
    let mut ways = Vec::new();
    for (way, index) in [("indexed", true), ("joins", false)] {
        let base = sample().index(index);
        let plain = FastPath::ALL.iter().fold(base.clone(), |builder, &fast_path| builder.disable(fast_path));
        for (options, builder) in [
            ("one thread", base.clone().threads(1)),
            ("batches of one row, three threads", base.batch_size(1).threads(3).parallel_small_queries(true)),
            ("no fast paths", plain.batch_size(3).share_plans(false)),
        ] {
            let graph = builder.build().unwrap();
            let run: Way = Box::new(move |query, parameters| graph.execute(query, parameters)?.rows());
            ways.push((format!("{way}, {options}"), run));
        }
        ways.push((format!("{way}, the planner alone"), planner_alone(index)));
    }
    ways
}

/// It takes turns: the logical plan in a plain `SessionContext`, then the second run of a physical plan.
fn planner_alone(index: bool) -> Way {
    let schema = sample().build().unwrap().planner_schema();
    let session = configure_session(SessionStateBuilder::new_with_default_features(), SessionUse::General);
    let (session, runtime) = (session.unwrap().build(), Runtime::new().unwrap());
    let planner = if index { Planner::indexed(schema, &session).unwrap() } else { Planner::new(schema) };
    let reuses = std::cell::Cell::new(false);
    Box::new(move |text, parameters| {
        runtime.block_on(async {
            let reuses = reuses.replace(!reuses.get());
            let query = Arc::new(planner.plan(text, parameters).await?);
            let batches: Vec<_> = if reuses {
                let mut physical = PhysicalQuery::new(Arc::clone(&query), &session).await?;
                physical.execute(parameters, None)?.try_collect::<Vec<_>>().await?;
                physical.execute(parameters, None)?.try_collect().await?
            } else {
                let context = SessionContext::new_with_state(session.clone());
                context.execute_logical_plan(query.with_literals(parameters)?).await?.collect().await?
            };
            query.result_columns().to_values(&batches)
        })
    })
}

fn answer(way: &Way, case: &str, is_ordered: bool) -> String {
    let (json, query) = case.strip_prefix("parameters ").and_then(|rest| rest.split_once('\n')).unwrap_or(("{}", case));
    let members: serde_json::Map<_, _> = serde_json::from_str(json).unwrap();
    let parameters: Parameters = members.into_iter().map(|(name, v)| (name, Value::from_json(&v).unwrap())).collect();
    match way(query, &parameters) {
        Err(error) if error.code() == "Internal" => format!("error: {}", error.message().replace('\n', " ")),
        Err(error) => format!("error: {} {}", error.kind(), error.code()),
        Ok(rows) if rows.is_empty() => "(no rows)".to_owned(),
        Ok(rows) => {
            let mut lines = rows.iter().map(|row| row.iter().join(" | "));
            if is_ordered { lines.join("\n") } else { lines.sorted().join("\n") }
        }
    }
}

#[test]
fn every_way_gives_the_expected_rows() {
    let (ways, rewrite) = (ways(), std::env::var_os("REWRITE").is_some());
    let (mut failures, mut cases) = (Vec::new(), 0);
    for path in fs::read_dir(folder().join("queries")).unwrap().map(|entry| entry.unwrap().path()).sorted() {
        let mut blocks = Vec::new();
        for block in fs::read_to_string(&path).unwrap().replace("\r\n", "\n").trim_end().split("\n\n") {
            let (case, rest) = block.split_once("\n----").unwrap_or_else(|| panic!("no `----` in {block}"));
            let (order, written) = rest.split_once('\n').unwrap_or((rest, ""));
            let is_ordered = order == " ordered";
            let expected = if rewrite { answer(&ways[0].1, case, is_ordered) } else { written.to_owned() };
            // The second run uses the plan that the first has left.
            let answers = ways.iter().flat_map(|way| [way, way]).map(|(way, run)| (answer(run, case, is_ordered), way));
            for (found, ways) in answers.filter(|(found, _)| *found != expected).into_group_map() {
                let ways = ways.iter().dedup().join("; ");
                failures.push(format!("{case}\n-- expected\n{expected}\n-- found ({ways})\n{found}"));
            }
            blocks.push(format!("{case}\n----{order}\n{expected}\n"));
            cases += 1;
        }
        if rewrite {
            fs::write(&path, blocks.join("\n")).unwrap();
        }
    }
    assert!(cases > 100, "only {cases} cases were found");
    assert!(failures.is_empty(), "{} wrong answers:\n\n{}", failures.len(), failures.join("\n\n"));
}
