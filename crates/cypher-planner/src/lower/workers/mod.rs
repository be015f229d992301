//! The backend for a plan that runs on several machines. It hops by [`Joins`], and where it can it uses only
//! DataFusion's own operators, which can be sent.

mod ranges;
mod row_key;
mod subquery;

use datafusion::logical_expr::LogicalPlan;
use datafusion_csr_exec::PathGraph;
use datafusion_cypher_algorithms::GraphSource;

use super::Lowerer;
use super::access_method::{AccessMethod, Keep};
use super::joins::Joins;
use super::names::Read;
use super::relation::Relation;
use super::steps::Wanted;
use crate::Result;
use crate::plan::{Expansion, GraphChoice, PathWalk, PatternNode, Route, Step, Var, VarSet};
pub(crate) use row_key::RowKey;
pub(super) use subquery::{JoinKeys, KeyedSubquery, join_by_keys};

pub(super) struct Workers<'a>(pub Joins<'a>);

impl AccessMethod for Workers<'_> {
    fn scan(&self, node: &PatternNode, keep: &Keep) -> Result<LogicalPlan> {
        self.0.scan(node, keep)
    }

    fn expand(&self, input: LogicalPlan, expansion: &Expansion, keep: &Keep) -> Result<LogicalPlan> {
        self.0.expand(input, expansion, keep)
    }

    fn fetch(&self, input: LogicalPlan, reads: &[&Read], keep: &Keep) -> Result<LogicalPlan> {
        self.0.fetch(input, reads, keep)
    }

    fn path_graph(&self, routes: &[Route]) -> Result<PathGraph> {
        self.0.path_graph(routes)
    }

    fn graph_source(&self, graph: &GraphChoice, with_relationship_ids: bool) -> Result<GraphSource> {
        self.0.graph_source(graph, with_relationship_ids)
    }

    fn carried_reads(&self, var: Var) -> &[Read] {
        self.0.carried_reads(var)
    }

    fn scans_tables(&self) -> bool {
        self.0.scans_tables()
    }

    fn paths_by_joins(
        &self,
        lowerer: &Lowerer,
        walk: &PathWalk,
        graph: &PathGraph,
        rows: &Relation,
        live: &VarSet,
    ) -> Result<Option<Relation>> {
        let (Some(longest), PathGraph::Edges(edges)) = (ranges::joinable_length(walk), graph) else { return Ok(None) };
        lowerer.chain_of_joins(walk, longest, edges, rows.clone(), live).map(Some)
    }

    fn subquery_by_join(
        &self,
        lowerer: &Lowerer,
        steps: &[Step],
        rows: &Relation,
        read: &VarSet,
        wanted: &Wanted,
    ) -> Result<Option<KeyedSubquery>> {
        lowerer.keyed_subquery(steps, rows, read, wanted)
    }

    fn may_repeat(&self, steps: &[Step]) -> bool {
        subquery::repeats_alike(steps, self.0.names)
    }
}
