//! One version of a graph's tables, with everything that is derived from them.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::context::QueryPlanner;
use datafusion_cypher_planner::{GraphSchema, IndexDir, Mode, Planner};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_tables::{Manifest, NamedTable, OpenTables, Opener};

use crate::cache::PlanCache;
use crate::execution::{Prepared, Runtime, Sessions};
use crate::tables::{cypher_error, node_table, relationship_table, with_search};
use crate::{CypherError, ErrorKind, FastPath, NodeTable, Parameters, Procedure, RelationshipTable, Result};

/// A graph as its user described it.
#[derive(Clone, Default)]
pub(crate) struct Definition {
    pub manifest: Option<PathBuf>,
    pub index_dir: Option<PathBuf>,
    pub tables: Vec<NamedTable>,
    pub nodes: Vec<NodeTable>,
    pub relationships: Vec<RelationshipTable>,
    pub procedures: Vec<Arc<Procedure>>,
    pub streaming_procedures: Vec<Arc<crate::StreamingProcedure>>,
    pub disabled: Vec<FastPath>,
    pub inflation: Option<f64>,
    pub joins: bool,
    pub strict: bool,
    pub always_parallel: bool,
    pub plans_each_text: bool,
    /// Plans for other processes.
    pub workers: Option<Arc<dyn QueryPlanner + Send + Sync>>,
}

/// What all snapshots of a graph share.
pub(crate) struct Setup {
    pub definition: Definition,
    pub sessions: Sessions,
    pub runtime: Runtime,
}

/// Never changes, but for what is loaded on first use. A query holds one from its start to its end.
pub(crate) struct Snapshot {
    pub cache: PlanCache,
    pub planner: Planner,
    pub version: Version,
    /// If the folder exists.
    pub stored_index: Option<Arc<IndexDir>>,
    pub setup: Arc<Setup>,
}

/// The tables as they were at one moment.
pub(crate) struct Version {
    pub schema: Arc<GraphSchema>,
    pub tables: OpenTables,
    pub index_dir: Option<PathBuf>,
}

impl Definition {
    /// Reads the graph.toml, and adds what was given in code.
    pub fn manifest(&self) -> Result<Manifest> {
        let listed = self.manifest.as_ref().map(Manifest::read).transpose().map_err(cypher_error)?;
        let mut manifest = listed.unwrap_or_default();
        manifest.tables.extend_from_slice(&self.tables);
        manifest.nodes.extend_from_slice(&self.nodes);
        manifest.relationships.extend_from_slice(&self.relationships);
        manifest.index_dir = self.index_dir.clone().or(manifest.index_dir);
        Ok(manifest)
    }
}

impl Version {
    pub async fn open(setup: &Setup, manifest: &Manifest, earlier: Option<&Self>, is_to_store: bool) -> Result<Self> {
        let session = &setup.sessions.tables;
        let opener = Opener::new(session)
            .for_workers(setup.definition.workers.is_some())
            .wait_for_new_files(is_to_store)
            .after(earlier.map(|earlier| &earlier.tables));
        let tables = opener.open(manifest).await.map_err(cypher_error)?;

        let nodes = tables.nodes.iter().map(node_table).collect();
        let relationships = tables.relationships.iter().map(relationship_table).collect();
        let schema = match earlier {
            Some(earlier) => earlier.schema.next_version(session, nodes, relationships).await?,
            None => GraphSchema::try_new(session, nodes, relationships).await?,
        };
        let schema = Arc::new(with_search(schema, &tables.nodes, session)?);
        Ok(Self { schema, tables, index_dir: manifest.index_dir.clone() })
    }
}

impl Snapshot {
    /// It keeps what still holds of what `earlier` has read and built.
    pub async fn open(setup: Arc<Setup>, earlier: Option<Arc<Self>>) -> Result<Arc<Self>> {
        setup.runtime.offload(Self::read(Arc::clone(&setup), earlier)).await
    }

    async fn read(setup: Arc<Setup>, earlier: Option<Arc<Self>>) -> Result<Arc<Self>> {
        let (manifest, before) = (setup.definition.manifest()?, earlier.as_ref().map(|earlier| &earlier.version));
        let version = Version::open(&setup, &manifest, before, false).await?;
        let snapshot = Self::of(setup, version)?;
        if let Some(earlier) = &earlier {
            snapshot.planner.inherit(&earlier.planner).await?;
        }
        Ok(Arc::new(snapshot))
    }

    /// With nothing loaded.
    pub fn of(setup: Arc<Setup>, version: Version) -> Result<Self> {
        let (Setup { definition, sessions, .. }, schema) = (setup.as_ref(), Arc::clone(&version.schema));
        let folder = version.index_dir.as_ref().filter(|folder| !definition.joins && folder.is_dir());
        let stored_index = folder.map(|folder| Arc::new(IndexDir::new(folder)));
        let planner = match (definition.joins, &stored_index) {
            (true, _) if definition.workers.is_some() => Planner::distributed(schema),
            (true, _) => Planner::new(schema),
            (false, Some(stored)) => Planner::with_stored_index(schema, &sessions.tables, Arc::clone(stored))?,
            (false, None) => Planner::indexed(schema, &sessions.tables)?,
        };
        let planner = definition.procedures.iter().cloned().fold(planner, Planner::with_procedure);
        let planner = definition.streaming_procedures.iter().cloned().fold(planner, Planner::with_streaming_procedure);
        let planner = definition.disabled.iter().copied().fold(planner, Planner::with_disabled);
        let planner = definition.inflation.into_iter().fold(planner, Planner::with_inflated_estimates);
        let cache = PlanCache::new(sessions.memory_limit());
        Ok(Self { cache, planner, version, stored_index, setup })
    }

    /// Fails if reading the stored index could crash the process.
    pub fn check_stored_index(&self) -> Result<()> {
        Ok(self.stored_index.as_ref().map_or(Ok(()), |stored| stored.check_unchanged())?)
    }

    /// A query may lack memory only because it had to build what the stored index should have had.
    pub fn with_stale_index(&self, error: CypherError) -> CypherError {
        let stored = self.stored_index.as_ref().filter(|_| error.kind() == ErrorKind::MemoryLimit);
        match stored.map(|stored| stored.warnings()).unwrap_or_default().first() {
            Some(warning) => CypherError::new(error.kind(), error.code(), format!("{}. {warning}", error.message())),
            None => error,
        }
    }

    /// Runs `work` on one of the graph's threads.
    pub async fn offload<T, F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.setup.runtime.offload(work(Arc::clone(self))).await
    }

    /// Plans a query for its text alone, and adds it to the cache. This needs the stack of one of the graph's threads.
    pub async fn prepare(&self, text: &str, parameters: &Parameters, slot: &ExecutionSlot) -> Result<Arc<Prepared>> {
        let query = self.planner_within(slot).plan(text, parameters).await.map_err(|error| match error.span() {
            Some(_) => error.with_source(text),
            None => error,
        })?;
        self.check_strictly(query.warnings())?;
        let prepared = Arc::new(Prepared::new(query, None, &self.setup)?);
        if prepared.query.mode() == Mode::Run {
            self.cache.insert(text, None, parameters, &prepared);
        }
        Ok(prepared)
    }

    /// The planner, held to the deadline and the memory pool of `slot`.
    pub fn planner_within(&self, slot: &ExecutionSlot) -> Planner {
        self.planner.clone().with_slot(slot.clone())
    }

    /// In a strict graph, a query's warnings are an error.
    pub fn check_strictly(&self, warnings: &[String]) -> Result<()> {
        if self.setup.definition.strict && !warnings.is_empty() {
            return Err(CypherError::new(ErrorKind::SemanticError, "NotInSchema", warnings.join("\n")));
        }
        Ok(())
    }
}
