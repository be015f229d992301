//! Generates queries, checks them and reports what differs.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use clap::Parser;
use itertools::Itertools;

use crate::check::{Case, Check, Fault, WRONG_ROWS};
use crate::engines::{Engines, Way};
use crate::generate::{self, Random};
use crate::interpret::Graph;
use crate::mutate;
use crate::shrink::{Editor, shrink};
use crate::tables::Table;

const QUERIES_A_GRAPH: u64 = 10;
const SHRINKING_TIME: Duration = Duration::from_secs(20);

/// Checks the engine against a naive interpreter, on generated graphs and queries.
#[derive(Debug, Parser)]
pub struct Options {
    /// How many queries to generate.
    #[arg(long, default_value_t = 1000)]
    queries: u64,
    /// With a query's number, it fixes the query and its graph.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number of the first query.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// The most variants to try of each query: indexed, joins, indexed with inflated estimates, then the others in turn.
    #[arg(long, default_value_t = usize::MAX, hide_default_value = true)]
    variants: usize,
    /// The most clauses in a query, before its `RETURN`. Nesting is limited in proportion.
    #[arg(long, default_value_t = 5)]
    clauses: usize,
    /// Start no query after this many seconds.
    #[arg(long)]
    seconds: Option<u64>,
    /// Generate only quantified groups, selectors and match modes.
    #[arg(long)]
    paths: bool,
    /// Try each query only across workers.
    #[arg(long)]
    workers: bool,
    /// Plan damaged texts instead, and report panics and internal errors.
    #[arg(long)]
    mutate: bool,
    /// Report every query as it starts.
    #[arg(long)]
    verbose: bool,
}

/// What a run has done.
#[derive(Debug, Default)]
pub struct Summary {
    /// The queries generated.
    pub queries: u64,
    /// The times that the engine answered, or planned, one of them.
    pub runs: usize,
    /// How many queries showed each kind of difference.
    pub differences: BTreeMap<String, usize>,
}

/// Passes each wrong answer to `report`, and the first error of each kind, after shrinking them.
pub fn run(options: &Options, mut report: impl FnMut(String)) -> Summary {
    let (started, mut summary) = (Instant::now(), Summary::default());
    let numbers = options.first..options.first.saturating_add(options.queries);
    let numbers = numbers.take_while(|_| options.seconds.is_none_or(|seconds| started.elapsed().as_secs() < seconds));
    for (graph_number, numbers) in &numbers.chunk_by(|number| number / QUERIES_A_GRAPH) {
        let tables = generate::tables(&mut Random::new([options.seed, 0, graph_number]));
        let (graph, mut engines) = (Graph::new(&tables), Engines::new(tables));
        for number in numbers {
            let mut random = Random::new([options.seed, 1, number]);
            let (case, expected) = generate::case_of(&mut random, &graph, options.clauses, options.paths);
            let paths = if options.paths { " --paths" } else { "" };
            let title = format!("--seed {} --clauses {} --first {number}{paths}", options.seed, options.clauses);
            if options.verbose {
                report(format!("{title}\n{case}"));
            }
            summary.queries += 1;
            if options.mutate {
                for (way, text) in mutate::mutants(&mut random, &case) {
                    match mutate::plan(&mut engines, way, &text, &case) {
                        Ok(is_planned) => summary.runs += usize::from(is_planned),
                        Err(fault) if summary.is_news(&fault) => {
                            let text = mutate::shrunk(&mut engines, way, &text, &case, &fault);
                            report(format!("{title} ({way})\n{text}\n{}", fault.details));
                        }
                        Err(_) => {}
                    }
                }
                continue;
            }
            let checks =
                if options.workers { vec![Check::Rows(Way::WORKERS)] } else { checks(number, options.variants) };
            for check in checks {
                match check.run(&mut engines, &graph, &case, &expected) {
                    Ok(runs) => summary.runs += runs,
                    Err(fault) => {
                        if summary.is_news(&fault) {
                            report(format!(
                                "{title} ({check})\n{}",
                                shrunk(check, case, engines.tables.clone(), fault)
                            ));
                        }
                        break;
                    }
                }
            }
        }
    }
    summary
}

fn checks(number: u64, variants: usize) -> Vec<Check> {
    let mut checks = Check::all();
    /// Indexed, with joins, and indexed with inflated estimates.
    const ALWAYS: usize = 3;
    let others = &mut checks[ALWAYS..];
    others.rotate_left(number as usize * variants.saturating_sub(ALWAYS).min(others.len()) % others.len());
    checks.truncate(variants);
    checks
}

fn shrunk(check: Check, mut case: Case, mut tables: Vec<Table>, mut fault: Fault) -> String {
    let started = Instant::now();
    let mut fails = |case: &Case, tables: &[Table]| {
        let graph = Graph::new(tables);
        let Some(Ok(expected)) = (started.elapsed() < SHRINKING_TIME).then(|| case.expected(&graph)) else {
            return false;
        };
        let found = check.run(&mut Engines::new(tables.to_vec()), &graph, case, &expected).err();
        found.filter(|found| found.kind == fault.kind).map(|found| fault = found).is_some()
    };
    while shrink(&mut case, |editor, case| editor.query(&mut case.query), |case| fails(case, &tables))
        | shrink(&mut tables, Editor::tables, |tables| fails(&case, tables))
    {}
    format!("{case}\n{}\n{}", tables.iter().format("\n"), fault.details)
}

impl Summary {
    /// Counts the fault, and says whether it is worth a report.
    fn is_news(&mut self, fault: &Fault) -> bool {
        let count = self.differences.entry(fault.kind.clone()).or_default();
        *count += 1;
        *count == 1 || fault.kind == WRONG_ROWS
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} queries, {} runs, {} differences",
            self.queries,
            self.runs,
            self.differences.values().sum::<usize>()
        )?;
        self.differences.iter().try_for_each(|(kind, count)| write!(f, "\n{count:6} {kind}"))
    }
}
