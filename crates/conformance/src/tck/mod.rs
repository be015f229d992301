//! The openCypher TCK. A scenario's set-up graph becomes Arrow tables, and its query runs over them.

mod features;
mod notation;
mod procedures;
mod scenario;
mod setup;
mod tables;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use datafusion_cypher::Graph;
use itertools::Itertools;
use tempfile::TempDir;

use crate::options::{Options, Way};
use crate::report::{KnownFailures, run_and_report};
use crate::suite::Check;
use scenario::Scenario;
use setup::SetupGraph;

#[derive(Args)]
#[command(mut_arg("timeout", |timeout| timeout.default_value("30")))]
pub struct Arguments {
    /// The folder with features/ and graphs/
    folder: PathBuf,
    /// The list of scenarios that are expected to fail
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/known-failures.txt"))]
    known_failures: PathBuf,
    #[command(flatten)]
    options: Options,
}

struct Runner {
    options: Options,
    /// Most scenarios need no data, and share these.
    empty_graphs: BTreeMap<Way, Graph>,
}

pub fn run(Arguments { folder, known_failures, options }: &Arguments) -> Result<bool> {
    let known = KnownFailures::read(known_failures)?;
    let empty_graphs = options.ways().into_iter().map(|way| anyhow::Ok((way, options.builder(way)?.build()?)));
    let runner = Arc::new(Runner { options: options.clone(), empty_graphs: empty_graphs.try_collect()? });
    let selected = options.selection();
    let (mut checks, mut writing) = (Vec::new(), 0);
    for text in features::read(&folder.join("features"))? {
        let mut names = vec![&*text.group, &text.feature, &text.outline, &text.name];
        names.extend(text.group.split('/'));
        if !selected(&names) {
            continue;
        }
        if scenario::writes(&text.steps) {
            writing += 1;
            continue;
        }
        let scenario = Scenario::from_steps(&text.steps, folder).with_context(|| format!("in {}", text.name))?;
        let (runner, description) = (Arc::clone(&runner), format!("{}\n{scenario}", text.title));
        let run = Arc::new(move |way| runner.run(&scenario, way));
        checks.push(Check { group: text.group, name: text.name, description, run });
    }
    let passed = run_and_report(&checks, &known, options)?;
    println!("{writing} more are out of scope, since their queries write");
    Ok(passed)
}

impl Runner {
    fn run(&self, scenario: &Scenario, way: Way) -> Result<()> {
        let folder = (way == Way::Workers).then(tempfile::tempdir).transpose()?;
        let graph = self.graph(scenario, way, folder.as_ref()).context("in the set-up")?;
        scenario.question.check(&graph, self.options.timeout())
    }

    fn graph(&self, scenario: &Scenario, way: Way, folder: Option<&TempDir>) -> Result<Graph> {
        let empty = &self.empty_graphs[&way];
        if scenario.setup.is_empty() && scenario.procedures.is_empty() {
            return Ok(empty.clone());
        }
        let builder = tables::add(self.options.builder(way)?, &SetupGraph::build(&scenario.setup, empty)?, folder)?;
        let procedures = scenario.procedures.iter().cloned();
        Ok(procedures.fold(builder, |builder, procedure| builder.procedure(procedure)).build()?)
    }
}
