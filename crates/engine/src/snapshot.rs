//! One version of a graph's tables, with everything that is derived from them.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::context::QueryPlanner;
use datafusion_cypher_planner::{GraphSchema, Mode, Planner};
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
    pub tables: Vec<NamedTable>,
    pub nodes: Vec<NodeTable>,
    pub relationships: Vec<RelationshipTable>,
    pub procedures: Vec<Arc<Procedure>>,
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
    pub schema: Arc<GraphSchema>,
    pub tables: OpenTables,
    pub setup: Arc<Setup>,
}

impl Snapshot {
    /// It keeps what still holds of what `earlier` has read and built.
    pub async fn open(setup: Arc<Setup>, earlier: Option<Arc<Self>>) -> Result<Arc<Self>> {
        setup.runtime.offload(Self::read(Arc::clone(&setup), earlier)).await
    }

    async fn read(setup: Arc<Setup>, earlier: Option<Arc<Self>>) -> Result<Arc<Self>> {
        let Setup { definition, sessions, .. } = setup.as_ref();
        let listed = definition.manifest.as_ref().map(Manifest::read).transpose().map_err(cypher_error)?;
        let mut manifest = listed.unwrap_or_default();
        manifest.tables.extend_from_slice(&definition.tables);
        manifest.nodes.extend_from_slice(&definition.nodes);
        manifest.relationships.extend_from_slice(&definition.relationships);
        let for_workers = definition.workers.is_some();
        let opener = Opener::new(&sessions.tables)
            .for_workers(for_workers)
            .after(earlier.as_ref().map(|earlier| &earlier.tables));
        let tables = opener.open(&manifest).await.map_err(cypher_error)?;

        let nodes = tables.nodes.iter().map(node_table).collect();
        let relationships = tables.relationships.iter().map(relationship_table).collect();
        let schema = match &earlier {
            Some(earlier) => earlier.schema.next_version(&sessions.tables, nodes, relationships).await?,
            None => GraphSchema::try_new(&sessions.tables, nodes, relationships).await?,
        };
        let schema = Arc::new(with_search(schema, &tables.nodes, &sessions.tables)?);
        let planner = match definition.joins {
            true if for_workers => Planner::distributed(Arc::clone(&schema)),
            true => Planner::new(Arc::clone(&schema)),
            false => Planner::indexed(Arc::clone(&schema), &sessions.tables)?,
        };
        if let Some(earlier) = &earlier {
            planner.inherit(&earlier.planner).await?;
        }
        let planner = definition.procedures.iter().cloned().fold(planner, Planner::with_procedure);
        let planner = definition.disabled.iter().copied().fold(planner, Planner::with_disabled);
        let planner = definition.inflation.into_iter().fold(planner, Planner::with_inflated_estimates);
        let cache = PlanCache::new(sessions.memory_limit());
        Ok(Arc::new(Self { cache, planner, schema, tables, setup }))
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
