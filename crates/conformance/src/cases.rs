//! A list of queries with answers over one graph.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::answer::{Answer, Question, Rows, parameters_from_json, read_json, rows_from_json};
use crate::options::{Options, Way};
use crate::planner_alone::PlannerAlone;
use crate::report::{KnownFailures, run_and_report};
use crate::suite::Check;

/// The answers come from other programs, which may add floats in another order.
pub const FLOAT_DIGITS: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The folder with cases.json and graph.toml
    folder: PathBuf,
    /// A file of the cases that are expected to fail
    #[arg(long)]
    known_failures: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    kind: String,
    query: String,
    params: Map<String, Json>,
    ordered: bool,
    columns: Option<Vec<String>>,
    #[serde(default)]
    rows: Vec<Vec<Json>>,
    #[serde(default)]
    error: bool,
}

pub fn run(Arguments { folder, known_failures, options }: &Arguments) -> Result<bool> {
    let selected = options.selection();
    let cases: Vec<Case> = read_json(&folder.join("cases.json"))?;
    let cases = cases.into_iter().filter(|case| selected(&[&case.kind, &case.name]));
    let known = known_failures.as_deref().map(KnownFailures::read).transpose()?.unwrap_or_default();
    check_all(&folder.join("graph.toml"), cases.map(Case::into_question).try_collect()?, &known, options)
}

/// Asks one graph all the questions, each of which comes with its group and name.
pub fn check_all(
    manifest: &Path,
    questions: Vec<(String, String, Question)>,
    known: &KnownFailures,
    options: &Options,
) -> Result<bool> {
    let askers = options.ways().into_iter().map(|way| Ok((way, asker(manifest, way, options)?)));
    let askers = askers.collect::<Result<BTreeMap<_, _>>>()?;
    let checks = questions.into_iter().map(|(group, name, question)| {
        let (askers, description) = (askers.clone(), question.to_string());
        Check { group, name, description, run: Arc::new(move |way| askers[&way](&question)) }
    });
    run_and_report(&checks.collect_vec(), known, options)
}

type Asker = Arc<dyn Fn(&Question) -> Result<()> + Send + Sync>;

fn asker(manifest: &Path, way: Way, options: &Options) -> Result<Asker> {
    let timeout = options.timeout();
    if !matches!(way, Way::PlannerIndexed | Way::PlannerJoins) {
        let graph = options.open(manifest, way)?;
        return Ok(Arc::new(move |question| question.check(&graph, timeout)));
    }
    // The engine only opens the files.
    let schema = options.open(manifest, Way::Joins)?.planner_schema();
    let alone = PlannerAlone::new(schema, way == Way::PlannerIndexed, options)?;
    Ok(Arc::new(move |question| question.judge(alone.ask(&question.query, &question.parameters, timeout))))
}

impl Case {
    fn into_question(self) -> Result<(String, String, Question)> {
        let rows = Rows {
            columns: self.columns,
            rows: rows_from_json(&self.rows)?,
            any_row_order: !self.ordered,
            float_digits: Some(FLOAT_DIGITS),
            ..Rows::default()
        };
        let answer = if self.error { Answer::Refusal } else { Answer::Rows(rows) };
        let question = Question { query: self.query, parameters: parameters_from_json(&self.params)?, answer };
        Ok((self.kind, self.name, question))
    }
}
