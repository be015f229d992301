//! The seam between shared lowering and the backends.

use datafusion::logical_expr::LogicalPlan;
use datafusion_csr_exec::{self as csr, Expand, PathGraph};
use datafusion_cypher_algorithms::GraphSource;
use datafusion_cypher_udfs::Typed;

use super::Lowerer;
use super::expr::lost;
use super::names::Read;
use super::relation::Relation;
use super::steps::Wanted;
use super::workers::KeyedSubquery;
use crate::Result;
use crate::plan::{Expansion, GraphChoice, PathWalk, PatternNode, Route, Seek, Step, Var, VarSet};

/// The names of the columns that later steps use. A plan may have others as well.
pub(super) type Keep = std::collections::BTreeSet<String>;

/// How one backend reads the graph. A method with a default is a shortcut that a backend need not have.
pub(super) trait AccessMethod {
    fn scan(&self, node: &PatternNode, keep: &Keep) -> Result<LogicalPlan>;

    fn expand(&self, input: LogicalPlan, expansion: &Expansion, keep: &Keep) -> Result<LogicalPlan>;

    /// Adds the columns of `reads`, which `keep` names too.
    fn fetch(&self, input: LogicalPlan, reads: &[&Read], keep: &Keep) -> Result<LogicalPlan>;

    fn path_graph(&self, routes: &[Route]) -> Result<PathGraph>;

    /// The graph of a procedure, which needs the ids of relationships only to give paths.
    fn graph_source(&self, graph: &GraphChoice, with_relationship_ids: bool) -> Result<GraphSource>;

    /// The reads that travel with a variable for as long as it lives, because fetching them again would cost more.
    fn carried_reads(&self, var: Var) -> &[Read];

    /// Whether a hop, a fetch or a search reads whole tables, however few rows it is for.
    fn scans_tables(&self) -> bool;

    /// Whether ids are table and row numbers, so that an array can stand in for a hash table of them.
    fn has_dense_ids(&self) -> bool {
        false
    }

    fn seek(&self, _seek: &Seek, _probe: Typed) -> Result<csr::Seek> {
        Err(lost("a seek"))
    }

    /// The expansion as an operator that can count or test its matches without listing them.
    fn summarizing_expansion(&self, _expansion: &Expansion) -> Option<Expand> {
        None
    }

    /// The paths in `graph`, found by joins instead of by a search.
    fn paths_by_joins(
        &self,
        _lowerer: &Lowerer,
        _walk: &PathWalk,
        _graph: &PathGraph,
        _rows: &Relation,
        _live: &VarSet,
    ) -> Result<Option<Relation>> {
        Ok(None)
    }

    /// A subquery that reads the outer variables `read`, as a plan that does not share the outer `rows`.
    fn subquery_by_join(
        &self,
        _lowerer: &Lowerer,
        _steps: &[Step],
        _rows: &Relation,
        _read: &VarSet,
        _wanted: &Wanted,
    ) -> Result<Option<KeyedSubquery>> {
        Ok(None)
    }

    /// Whether it may run these steps a second time, and rely on the same rows.
    fn may_repeat(&self, _steps: &[Step]) -> bool {
        false
    }
}
