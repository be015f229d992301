//! The DataFusion sessions that a graph plans with.

use std::sync::{Arc, OnceLock};

use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use datafusion_csr_exec::CsrPlanner;
use datafusion_cypher_udfs::register_all;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::memory::HeadroomPool;
use super::rules;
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

    pub fn memory_limit(&self) -> Option<usize> {
        if let MemoryLimit::Finite(limit) = self.memory_pool().memory_limit() { Some(limit) } else { None }
    }

    /// It has DataFusion's functions and Cypher's, and no tables.
    pub(super) fn sql(&self) -> Result<&SessionState> {
        if let Some(state) = self.sql.get() {
            return Ok(state);
        }
        let mut config = self.tables.config().clone();
        // Names are case-sensitive in Cypher, and the tables are the same.
        config.options_mut().sql_parser.enable_ident_normalization = false;
        let mut state = SessionStateBuilder::new_with_default_features()
            .with_config(config)
            .with_runtime_env(Arc::clone(self.tables.runtime_env()))
            .with_physical_optimizer_rules(rules::with_deadlines(self.tables.physical_optimizers().to_vec()))
            .build();
        register_all(&mut state)?;
        Ok(self.sql.get_or_init(|| state))
    }
}

fn for_cypher(tables: &SessionState, graph: &Definition, is_small: bool) -> Result<SessionState> {
    let mut config = tables.config().clone().with_create_default_catalog_and_schema(false);
    let options = config.options_mut();
    // They keep what they have learnt when a plan runs again, as a cached plan or a subquery does.
    options.set("datafusion.optimizer.enable_dynamic_filter_pushdown", "false")?;
    // The planner has chosen the sides. DataFusion takes any join's output to be small, and would build tables from it.
    options.optimizer.join_reordering = false;
    // Logical plans prove more `CASE` expressions to be never null than physical ones, and the check takes that for a fault.
    options.execution.skip_physical_aggregate_schema_check = true;
    if is_small {
        options.execution.target_partitions = 1;
    }
    let (logical, physical) = if graph.joins {
        (rules::joins_logical(tables.optimizers()), rules::joins_physical(tables.physical_optimizers()))
    } else {
        options.optimizer.max_passes = 1;
        options.optimizer.enable_round_robin_repartition = false;
        (rules::indexed_logical(), rules::indexed_physical())
    };
    let physical = if is_small { rules::on_one_thread(physical) } else { physical };
    let mut builder = SessionStateBuilder::new();
    *builder.analyzer() = Some(tables.analyzer().clone());
    Ok(builder
        .with_config(config)
        .with_runtime_env(Arc::clone(tables.runtime_env()))
        .with_table_options(tables.table_options().clone())
        .with_query_planner(graph.workers.clone().unwrap_or_else(|| Arc::new(CsrPlanner)))
        .with_optimizer_rules(logical)
        .with_physical_optimizer_rules(rules::with_deadlines(physical))
        .build())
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
