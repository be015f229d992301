//! A workload of queries derived from SNB: `queries/NAME.cypher`, with parameters and answers in cases.json.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use datafusion_cypher::{Graph, Query};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::answer::{Answer, Question, Rows, describe, parameters_from_json, read_json, read_text, rows_from_json};
use crate::cases::{FLOAT_DIGITS, check_all};
use crate::options::Options;
use crate::report::KnownFailures;

/// Its lists are paths, and its sort key has ties. In the others it is the order of collected lists that is open.
const QUERY_WITH_TIED_PATHS: &str = "ic14";

#[derive(Args)]
pub struct Arguments {
    /// The folder with cases.json, queries/ and sf0.1/
    folder: PathBuf,
    /// Time or explain the queries on this graph, for which there are no answers to check
    #[arg(long, value_name = "GRAPH.toml", requires = "mode")]
    graph: Option<PathBuf>,
    /// Print each query's median time over this many rounds, averaged over its parameter sets
    #[arg(long, value_name = "ROUNDS", group = "mode", value_parser = clap::value_parser!(u32).range(1..))]
    time: Option<u32>,
    /// Print each query's plan
    #[arg(long, group = "mode")]
    explain: bool,
    /// Print each query's plan with the rows and times of a run
    #[arg(long, group = "mode")]
    profile: bool,
    /// Use only this set of parameters, counted from 0
    #[arg(long)]
    set: Option<usize>,
    #[command(flatten)]
    options: Options,
}

#[derive(Deserialize)]
struct ParameterSet {
    params: Map<String, Json>,
    rows: Vec<Vec<Json>>,
}

/// Each query's name, and a question for each of its numbered parameter sets.
type Workload = Vec<(String, Vec<(usize, Question)>)>;

pub fn run(arguments: &Arguments) -> Result<bool> {
    let options = &arguments.options;
    let workload = read_workload(arguments)?;
    ensure!(!workload.is_empty(), "there is nothing to run");
    let manifest = arguments.graph.clone().unwrap_or_else(|| arguments.folder.join("sf0.1/graph.toml"));
    if arguments.time.is_some() || arguments.explain || arguments.profile {
        return inspect(&manifest, &workload, arguments);
    }
    let questions = workload.into_iter().flat_map(|(name, sets)| {
        sets.into_iter().map(move |(set, question)| (name.clone(), format!("{name}#{set}"), question))
    });
    check_all(&manifest, questions.collect(), &KnownFailures::default(), options)
}

fn read_workload(Arguments { folder, set: only_set, options, .. }: &Arguments) -> Result<Workload> {
    let selected = options.selection();
    let cases: Map<String, Json> = read_json(&folder.join("cases.json"))?;
    let mut workload = Workload::new();
    for (name, sets) in cases.into_iter().filter(|(name, _)| selected(&[name])) {
        let query = read_text(&folder.join(format!("queries/{name}.cypher")))?;
        let question = |(number, set): (usize, ParameterSet)| {
            let answer = Answer::Rows(Rows {
                columns: None,
                rows: rows_from_json(&set.rows)?,
                any_row_order: name == QUERY_WITH_TIED_PATHS,
                unordered_list_levels: usize::from(name != QUERY_WITH_TIED_PATHS),
                float_digits: Some(FLOAT_DIGITS),
            });
            Ok((number, Question { query: query.clone(), parameters: parameters_from_json(&set.params)?, answer }))
        };
        let sets = serde_json::from_value::<Vec<ParameterSet>>(sets)?.into_iter().enumerate();
        let sets = sets.filter(|(number, _)| only_set.is_none_or(|only| only == *number));
        let sets = sets.map(question).collect::<Result<Vec<_>>>()?;
        if !sets.is_empty() {
            workload.push((name, sets));
        }
    }
    Ok(workload)
}

/// Prints times or plans, indexed unless the other way is asked for.
fn inspect(manifest: &Path, workload: &Workload, arguments: &Arguments) -> Result<bool> {
    let start = Instant::now();
    let graph = arguments.options.open(manifest, arguments.options.ways()[0])?;
    if !arguments.explain {
        graph.warm()?;
        println!("opened and warmed in {:.2} s", start.elapsed().as_secs_f64());
    }
    if arguments.time.is_some() {
        println!("{:8}{:>12}{:>12}  medians of the parameter sets", "ms", "mean", "first run");
    }
    let mut passed = true;
    for (name, sets) in workload {
        let text = match arguments.time {
            Some(rounds) => time(&graph, sets, rounds, arguments),
            None => plan(&graph, &sets[0].1, arguments),
        };
        passed &= text.is_ok();
        println!("{name:8}{}", text.unwrap_or_else(|error| format!("FAIL {error:#}")));
    }
    Ok(passed)
}

fn time(graph: &Graph, sets: &[(usize, Question)], rounds: u32, arguments: &Arguments) -> Result<String> {
    let round = || sets.iter().map(|(_, question)| milliseconds(query(graph, question, arguments))).collect();
    let first: Result<Vec<f64>> = round();
    let first = first?[0];
    let times: Vec<Vec<f64>> = (0..rounds).map(|_| round()).try_collect()?;
    let median = |set: usize| times.iter().map(|round| round[set]).sorted_by(f64::total_cmp).nth(times.len() / 2);
    let medians = (0..sets.len()).filter_map(median).collect_vec();
    if arguments.graph.is_none() {
        sets.iter().try_for_each(|(_, question)| question.check(graph, arguments.options.timeout()))?;
    }
    let mean = medians.iter().sum::<f64>() / medians.len() as f64;
    Ok(format!("{mean:12.3}{first:12.3}  {:.3}", medians.iter().format(" ")))
}

fn milliseconds(query: Query<'_>) -> Result<f64> {
    let start = Instant::now();
    query.execute().map_err(|error| anyhow!(describe(&error)))?;
    Ok(start.elapsed().div_duration_f64(Duration::from_millis(1)))
}

fn plan(graph: &Graph, question: &Question, arguments: &Arguments) -> Result<String> {
    if arguments.profile {
        // The profile should not count what only a first run does.
        milliseconds(query(graph, question, arguments))?;
    }
    let plan = query(graph, question, arguments).explain(arguments.profile);
    Ok(format!("\n{}\n", plan.map_err(|error| anyhow!(describe(&error)))?))
}

fn query<'a>(graph: &'a Graph, question: &'a Question, arguments: &Arguments) -> Query<'a> {
    graph.query(&question.query).parameters(&question.parameters).timeout(arguments.options.timeout())
}
