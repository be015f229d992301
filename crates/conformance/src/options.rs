//! The options that all suites share.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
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
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Args)]
pub struct Options {
    /// Run only these: a group or a name as the report prints it, or a regular expression for a whole one
    pub filters: Vec<String>,
    /// Run one way only
    #[arg(long)]
    pub way: Option<Way>,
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
        self.way.map_or_else(|| vec![Way::Indexed, Way::Joins], |way| vec![way])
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
