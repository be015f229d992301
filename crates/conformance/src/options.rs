//! The options that all suites share.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use datafusion_cypher::{FastPath, Graph, GraphBuilder};
use itertools::Itertools;
use regex::Regex;

/// How hops are made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Way {
    Indexed,
    Joins,
    /// Joins, across workers. It runs only when asked for
    Workers,
    /// The planner alone, with its index, in a plain DataFusion session. For cases and snb, and only when asked for
    PlannerIndexed,
    /// The same with joins
    PlannerJoins,
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

#[derive(Clone, Args)]
pub struct Options {
    /// Run only these: a group or a name as the report prints it, or a regular expression for a whole one
    pub filters: Vec<String>,
    /// Run these ways only
    #[arg(long, value_delimiter = ',')]
    pub way: Vec<Way>,
    /// The workers for `--way workers` [default: two in this process]
    #[arg(long, value_name = "URL,URL", value_delimiter = ',')]
    pub workers: Vec<String>,
    /// The threads that one query may use [default: one a core]
    #[arg(long)]
    pub threads: Option<usize>,
    /// The rows that operators pass on at a time
    #[arg(long)]
    pub batch_size: Option<usize>,
    /// Turn off one of the planner's fast paths
    #[arg(long, value_name = "FAST_PATH", value_parser = fast_path)]
    pub disable: Vec<FastPath>,
    /// Seconds for each query
    #[arg(long, default_value_t = 120)]
    pub timeout: u32,
    /// How many checks run at once
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: u16,
    /// Print one line for each failure
    #[arg(long)]
    pub brief: bool,
}

impl Options {
    pub fn ways(&self) -> Vec<Way> {
        if self.way.is_empty() { vec![Way::Indexed, Way::Joins] } else { self.way.clone() }
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    /// A test of whether the filters select something that goes by any of the given names.
    pub fn selection(&self) -> impl Fn(&[&str]) -> bool {
        let patterns = self.filters.iter().filter_map(|text| Regex::new(&format!("^(?:{text})$")).ok()).collect_vec();
        move |names| {
            let selected = |name: &&str| {
                self.filters.iter().any(|text| text == name) || patterns.iter().any(|pattern| pattern.is_match(name))
            };
            self.filters.is_empty() || names.iter().any(selected)
        }
    }

    pub fn builder(&self, way: Way) -> Result<GraphBuilder> {
        let builder = match way {
            Way::Workers => Graph::builder().workers(crate::workers::find(&self.workers)?),
            Way::PlannerIndexed | Way::PlannerJoins => bail!("`--way {way}` only checks the answers of cases and snb"),
            _ => Graph::builder().index(way == Way::Indexed),
        };
        let builder = self.threads.into_iter().fold(builder, GraphBuilder::threads);
        let builder = self.batch_size.into_iter().fold(builder, GraphBuilder::batch_size);
        Ok(self.disable.iter().copied().fold(builder, GraphBuilder::disable))
    }

    pub fn open(&self, manifest: &Path, way: Way) -> Result<Graph> {
        self.builder(way)?.manifest(manifest).build().with_context(|| format!("cannot open {}", manifest.display()))
    }
}

fn fast_path(name: &str) -> Result<FastPath, String> {
    let found = FastPath::ALL.iter().find(|path| format!("{path:?}").eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| format!("choose from {:?}", FastPath::ALL))
}
