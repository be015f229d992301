//! The DataFusion sessions that a graph plans with.

use std::sync::{Arc, OnceLock};

use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::prelude::SessionConfig;
use datafusion_cypher_exec::{HeadroomPool, PackedGrouping};
use datafusion_cypher_planner::{FastPath, SessionUse, configure_session};
use datafusion_cypher_rules::with_workarounds;
use datafusion_cypher_udfs::register_all;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::Result;
use crate::snapshot::Definition;

/// They share one memory pool. Plans hold their functions themselves, so only SQL's session has any: cloning is cheap.
pub(crate) struct Sessions {
    pub threads: usize,
    /// Scans the tables, for the schema and the index.
    pub tables: SessionState,
    pub(super) small: SessionState,
    pub(super) parallel: SessionState,
    sql: OnceLock<SessionState>,
}

impl Sessions {
    pub fn standalone(
        memory_limit: Option<usize>,
        threads: usize,
        batch_size: usize,
        graph: &Definition,
    ) -> Result<Self> {
        let (pool, limit) = memory_pool(memory_limit);
        let runtime = RuntimeEnvBuilder::new().with_memory_pool(pool).build_arc()?;
        let mut config = SessionConfig::new().with_create_default_catalog_and_schema(false);
        // Every partition of a sort sets this much aside, however few rows it gets.
        let for_merging = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *for_merging = (*for_merging).min(limit / (32 * threads));
        let state = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime).build();
        Self::over(state, threads, batch_size, graph)
    }

    pub fn over(mut tables: SessionState, threads: usize, batch_size: usize, graph: &Definition) -> Result<Self> {
        let options = tables.config_mut().options_mut();
        options.execution.target_partitions = threads;
        options.execution.batch_size = batch_size;
        let (small, parallel) = (for_cypher(&tables, graph, true)?, for_cypher(&tables, graph, false)?);
        Ok(Self { threads, tables, small, parallel, sql: OnceLock::new() })
    }

    pub fn memory_pool(&self) -> &Arc<dyn MemoryPool> {
        &self.tables.runtime_env().memory_pool
    }

    /// A host's pool may have no limit, but the machine has.
    pub fn memory_limit(&self) -> usize {
        if let MemoryLimit::Finite(limit) = self.memory_pool().memory_limit() { limit } else { default_memory_limit() }
    }

    /// It has DataFusion's functions and Cypher's, and no tables.
    pub(super) fn sql(&self) -> Result<&SessionState> {
        if let Some(state) = self.sql.get() {
            return Ok(state);
        }
        let mut config = self.tables.config().clone();
        // Names are case-sensitive in Cypher, and the tables are the same.
        config.options_mut().sql_parser.enable_ident_normalization = false;
        let builder = SessionStateBuilder::new_with_default_features()
            .with_config(config)
            .with_runtime_env(Arc::clone(self.tables.runtime_env()))
            .with_physical_optimizer_rules(self.tables.physical_optimizers().to_vec());
        let mut state = with_workarounds(builder)?.build();
        register_all(&mut state)?;
        Ok(self.sql.get_or_init(|| state))
    }
}

fn for_cypher(tables: &SessionState, graph: &Definition, is_small: bool) -> Result<SessionState> {
    let mut config = tables.config().clone().with_create_default_catalog_and_schema(false);
    if is_small {
        config = config.with_target_partitions(1);
    }
    let mut builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(Arc::clone(tables.runtime_env()))
        .with_table_options(tables.table_options().clone())
        .with_optimizer_rules(tables.optimizers().to_vec())
        .with_physical_optimizer_rules(tables.physical_optimizers().to_vec());
    *builder.analyzer() = Some(tables.analyzer().clone());
    let mut builder = configure_session(builder, if graph.joins { SessionUse::Joins } else { SessionUse::Indexed })?;
    if graph.disabled.contains(&FastPath::PackedGrouping) {
        let rules = &mut builder.physical_optimizers().get_or_insert_default().rules;
        rules.retain(|rule| rule.name() != PackedGrouping::new().name());
    }
    Ok(graph.workers.clone().into_iter().fold(builder, SessionStateBuilder::with_query_planner).build())
}

/// The pool of a process that is ours alone, and its limit.
pub(crate) fn memory_pool(limit: Option<usize>) -> (Arc<dyn MemoryPool>, usize) {
    let limit = limit.unwrap_or_else(default_memory_limit);
    (Arc::new(HeadroomPool::new(limit)), limit)
}

fn default_memory_limit() -> usize {
    static LIMIT: OnceLock<usize> = OnceLock::new();
    *LIMIT.get_or_init(|| {
        let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
        let of_container = (system.total_memory() > 0).then(|| system.cgroup_limits()).flatten();
        // Zero means that the system does not tell.
        let total = of_container.map_or(system.total_memory(), |limits| limits.total_memory);
        usize::try_from(total / 10 * 6).ok().filter(|&limit| limit > 0).unwrap_or(usize::MAX / 2)
    })
}
