//! A graph's tables and options.

use std::fmt;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::prelude::SessionContext;

use crate::execution::{Runtime, Sessions, block_on};
use crate::host::{CypherFunction, guest_state};
use crate::snapshot::{Definition, Setup};
use crate::{CypherContext, CypherError, ErrorKind, FastPath, Graph, NodeTable, Procedure, RelationshipTable, Result};

const DEFAULT_BATCH_SIZE: usize = 8192;
const SETUP_STACK: usize = 1 << 20;
pub(crate) const MAX_THREADS: usize = 1024;
const MAX_BATCH_SIZE: usize = 1 << 24;

/// Builds a [`Graph`]. Start with [`Graph::builder`].
#[derive(Clone, Default)]
#[must_use]
pub struct GraphBuilder {
    definition: Definition,
    memory_limit: Option<usize>,
    threads: Option<usize>,
    batch_size: Option<usize>,
}

impl GraphBuilder {
    /// Takes the tables of a `graph.toml`, besides any that are added in code.
    pub fn manifest(mut self, path: impl AsRef<Path>) -> Self {
        self.definition.manifest = Some(PathBuf::from(path.as_ref()));
        self
    }

    /// The folder of the [stored index](Graph::store_index), in place of the manifest's `index_dir`.
    pub fn index_dir(mut self, path: impl AsRef<Path>) -> Self {
        self.definition.index_dir = Some(PathBuf::from(path.as_ref()));
        self
    }

    /// Adds a table that views and SQL queries can read by its name.
    pub fn table(mut self, table: crate::NamedTable) -> Self {
        self.definition.tables.push(table);
        self
    }

    /// Adds a table of nodes.
    pub fn nodes(mut self, table: NodeTable) -> Self {
        self.definition.nodes.push(table);
        self
    }

    /// Adds a table of relationships.
    pub fn relationships(mut self, table: RelationshipTable) -> Self {
        self.definition.relationships.push(table);
        self
    }

    /// Whether hops use the CSR index (the default), or plain joins that need nothing built in advance.
    pub fn index(mut self, index: bool) -> Self {
        self.definition.joins = !index;
        self
    }

    /// Whether a query that would get a warning fails instead, with the code `NotInSchema`. The default is false.
    ///
    /// Warnings are for a label, type or property that the graph does not have, and for a hop that no table can make.
    pub fn strict(mut self, strict: bool) -> Self {
        self.definition.strict = strict;
        self
    }

    /// Limits the bytes that indexes, cached columns and running queries hold together.
    ///
    /// The default is 60% of the machine's or the container's memory. Sorts and aggregates spill to disk; other work
    /// fails with [`ErrorKind::MemoryLimit`].
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// The number of threads that one query may use. The default is one a core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// The number of rows that operators pass on at a time. The default is 8,192.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.batch_size = Some(rows);
        self
    }

    /// Runs Cypher queries across workers, with joins and no index. Every table must be Parquet that they can read.
    #[cfg(feature = "distributed")]
    pub fn workers(mut self, workers: crate::distributed::Workers) -> Self {
        self.definition.workers = Some(Arc::new(workers));
        self
    }

    /// Adds a procedure for `CALL`.
    pub fn procedure(mut self, procedure: impl Into<Arc<Procedure>>) -> Self {
        self.definition.procedures.push(procedure.into());
        self
    }

    /// Adds a procedure for `CALL` that reads the graph and streams its rows.
    pub fn streaming_procedure(mut self, procedure: crate::StreamingProcedure) -> Self {
        self.definition.streaming_procedures.push(Arc::new(procedure));
        self
    }

    /// For tests: multiplies the planner's estimates of rows, so that a tiny graph gets the plans of a large one.
    #[doc(hidden)]
    pub fn inflate_estimates(mut self, factor: f64) -> Self {
        self.definition.inflation = Some(factor);
        self
    }

    /// Turns off one of the planner's fast paths. Answers stay the same.
    pub fn disable(mut self, fast_path: FastPath) -> Self {
        self.definition.disabled.push(fast_path);
        self
    }

    /// Whether texts that differ only in literals, variables' names and spacing share a plan. The default is true.
    pub fn share_plans(mut self, share: bool) -> Self {
        self.definition.plans_each_text = !share;
        self
    }

    /// Runs even a query with little work on all threads, so that tests of small graphs reach the parallel plans.
    #[doc(hidden)]
    pub fn parallel_small_queries(mut self, parallel: bool) -> Self {
        self.definition.always_parallel = parallel;
        self
    }

    /// Opens the tables and checks the graph's definition. Indexes are built on first use.
    pub fn build(self) -> Result<Graph> {
        block_on(self.build_async())
    }

    /// [`build`](Self::build) without blocking.
    pub async fn build_async(self) -> Result<Graph> {
        Graph::from_setup(self.into_setup(None)?).await
    }

    /// Builds the graph and adds Cypher to `host`: the `cypher('...')` table function, and Cypher's scalar functions.
    ///
    /// The host keeps its tables, functions, rules and query planner. Its memory pool and object stores serve the
    /// graph, in place of [`memory_limit`](Self::memory_limit), and what is awaited runs on its Tokio runtime.
    /// `cypher` queries the graph that was attached last, and lets go of the one before.
    pub async fn attach(self, host: &SessionContext) -> Result<CypherContext> {
        self.attach_as(CypherFunction::NAME, host).await
    }

    /// [`attach`](Self::attach) with a table function of another name, so that one host can have several graphs.
    pub async fn attach_as(self, name: &str, host: &SessionContext) -> Result<CypherContext> {
        CypherContext::new(Graph::from_setup(self.into_setup(Some(host))?).await?, name, host)
    }

    fn into_setup(self, host: Option<&SessionContext>) -> Result<Arc<Setup>> {
        // Sessions are large values, and the caller's stack may be small.
        stacker::maybe_grow(SETUP_STACK, SETUP_STACK, || self.setup(host).map(Arc::new))
    }

    fn setup(mut self, host: Option<&SessionContext>) -> Result<Setup> {
        let threads = match self.threads {
            Some(threads) => in_range("threads", threads, MAX_THREADS)?,
            None => std::thread::available_parallelism().map_or(1, NonZero::get),
        };
        let batch_size = in_range("batch_size", self.batch_size.unwrap_or(DEFAULT_BATCH_SIZE), MAX_BATCH_SIZE)?;
        if self.definition.workers.is_some() {
            (self.definition.joins, self.definition.always_parallel) = (true, true);
        }
        let sessions = match host {
            Some(host) => Sessions::over(guest_state(host), threads, batch_size, &self.definition)?,
            None => Sessions::standalone(self.memory_limit, threads, batch_size, &self.definition)?,
        };
        // A refresh must find the manifest even if the working directory has changed.
        for path in [&mut self.definition.manifest, &mut self.definition.index_dir] {
            // A URL stays as it is, to be refused as one.
            if let Some(local) = path.as_mut().filter(|path| !path.to_string_lossy().contains("://")) {
                *local = std::path::absolute(&local).unwrap_or_else(|_| local.clone());
            }
        }
        let runtime = Runtime::new(threads, sessions.memory_limit(), host.is_some())?;
        Ok(Setup { definition: self.definition, runtime, sessions })
    }
}

pub(crate) fn in_range(option: &str, value: usize, most: usize) -> Result<usize> {
    if (1..=most).contains(&value) {
        return Ok(value);
    }
    let message = format!("`{option}` must be from 1 to {most}, not {value}");
    Err(CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message))
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GraphBuilder").field("manifest", &self.definition.manifest).finish_non_exhaustive()
    }
}
