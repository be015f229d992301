//! The handle that everything starts from.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::RwLock;

use crate::execution::block_on;
use crate::query::Language;
use crate::snapshot::{Setup, Snapshot};
use crate::{CacheStats, GraphBuilder, GraphDescription, Parameters, Query, QueryResult, Result};

/// A graph that answers Cypher queries. Clones share their tables, indexes and plan cache.
#[derive(Clone)]
pub struct Graph(Arc<Shared>);

struct Shared {
    snapshot: RwLock<Arc<Snapshot>>,
    /// Keeps a slow refresh from replacing the snapshot of a later one.
    refreshing: tokio::sync::Mutex<()>,
}

impl Graph {
    /// Opens the graph that a `graph.toml` describes, with the default options.
    pub fn open(manifest: impl AsRef<Path>) -> Result<Self> {
        Self::builder().manifest(manifest).build()
    }

    /// [`open`](Self::open) without blocking.
    pub async fn open_async(manifest: impl AsRef<Path>) -> Result<Self> {
        Self::builder().manifest(manifest).build_async().await
    }

    /// Starts a graph with no tables and the default options.
    pub fn builder() -> GraphBuilder {
        GraphBuilder::default()
    }

    pub(crate) async fn from_setup(setup: Arc<Setup>) -> Result<Self> {
        let snapshot = RwLock::new(Snapshot::open(setup, None).await?);
        Ok(Self(Arc::new(Shared { snapshot, refreshing: tokio::sync::Mutex::default() })))
    }

    /// Runs a query to its end.
    pub fn execute(&self, text: &str, parameters: &Parameters) -> Result<QueryResult> {
        self.query(text).parameters(parameters).execute()
    }

    /// [`execute`](Self::execute) without blocking.
    pub async fn execute_async(&self, text: &str, parameters: &Parameters) -> Result<QueryResult> {
        self.query(text).parameters(parameters).execute_async().await
    }

    /// Starts a Cypher query, to which parameters, a timeout or a cancellation can be added.
    pub fn query<'a>(&'a self, text: &'a str) -> Query<'a> {
        Query::new(self, text, Language::Cypher)
    }

    /// Runs read-only SQL over the graph's tables. `cypher('...')` in a `FROM` clause is a Cypher query's result.
    pub fn sql(&self, text: &str) -> Result<QueryResult> {
        self.sql_query(text).execute()
    }

    /// [`sql`](Self::sql) without blocking.
    pub async fn sql_async(&self, text: &str) -> Result<QueryResult> {
        self.sql_query(text).execute_async().await
    }

    /// Starts a [`sql`](Self::sql) query with options. Its parameters go to the Cypher queries inside it.
    pub fn sql_query<'a>(&'a self, text: &'a str) -> Query<'a> {
        Query::new(self, text, Language::Sql)
    }

    /// Builds every index and loads every column now, instead of on first use.
    pub fn warm(&self) -> Result<()> {
        block_on(self.warm_async())
    }

    /// [`warm`](Self::warm) without blocking.
    pub async fn warm_async(&self) -> Result<()> {
        self.snapshot().check_stored_index()?;
        self.snapshot().offload(async |snapshot| snapshot.planner.warm().await).await
    }

    /// Reads all keys and endpoints. A null or duplicate key is an error; null and unknown endpoints give warnings.
    ///
    /// It also verifies the checksums of a stored index.
    pub fn check(&self) -> Result<Vec<String>> {
        block_on(self.check_async())
    }

    /// [`check`](Self::check) without blocking.
    pub async fn check_async(&self) -> Result<Vec<String>> {
        self.snapshot().offload(async |snapshot| snapshot.planner.check_in(&snapshot.setup.sessions.tables).await).await
    }

    /// Reads the manifest again and moves to the tables' latest versions, for the queries that start afterwards.
    ///
    /// Indexes and columns that are in memory are brought up to date from what has changed. The plan cache starts
    /// empty. If this fails, nothing changes.
    pub fn refresh(&self) -> Result<()> {
        block_on(self.refresh_async())
    }

    /// [`refresh`](Self::refresh) without blocking.
    pub async fn refresh_async(&self) -> Result<()> {
        self.advance(async |current| Ok((Snapshot::open(Arc::clone(&current.setup), Some(current)).await?, ()))).await
    }

    /// Replaces the snapshot by the one that `next` makes from it.
    pub(crate) async fn advance<T, F>(&self, next: impl FnOnce(Arc<Snapshot>) -> F) -> Result<T>
    where
        F: Future<Output = Result<(Arc<Snapshot>, T)>>,
    {
        let _turn = self.0.refreshing.lock().await;
        let (next, outcome) = next(self.snapshot()).await?;
        // Bound to a name so that its indexes are freed after the lock is released.
        let _previous = std::mem::replace(&mut *self.0.snapshot.write(), next);
        Ok(outcome)
    }

    /// A graph that stays on the present snapshot when this one is refreshed, so that several queries see the same data.
    #[must_use]
    pub fn pinned(&self) -> Self {
        Self(Arc::new(Shared { snapshot: RwLock::new(self.snapshot()), refreshing: tokio::sync::Mutex::default() }))
    }

    /// The version of each table that is in Lance, Delta or Iceberg, by the table's name. Iceberg's is a snapshot's id.
    pub fn versions(&self) -> BTreeMap<String, u64> {
        self.snapshot().version.tables.versions.clone()
    }

    /// The labels, relationship types and properties. Its `Display` is compact text for a language model's prompt.
    pub fn schema(&self) -> GraphDescription {
        self.snapshot().version.schema.describe()
    }

    /// What was read from the files in a way that their author may not expect, such as numbers read as text. After
    /// them come the pieces of a stored index that queries have found stale or damaged.
    pub fn warnings(&self) -> Vec<String> {
        let snapshot = self.snapshot();
        let of_index = snapshot.stored_index.iter().flat_map(|stored| stored.warnings());
        snapshot.version.tables.warnings.iter().cloned().chain(of_index).collect()
    }

    /// How the plan cache has done since the graph was opened or last refreshed.
    pub fn cache_stats(&self) -> CacheStats {
        self.snapshot().cache.stats()
    }

    /// The tables as they are now, for tests that plan over them without the engine.
    #[doc(hidden)]
    pub fn planner_schema(&self) -> Arc<datafusion_cypher_planner::GraphSchema> {
        Arc::clone(&self.snapshot().version.schema)
    }

    pub(crate) fn snapshot(&self) -> Arc<Snapshot> {
        Arc::clone(&self.0.snapshot.read())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}
