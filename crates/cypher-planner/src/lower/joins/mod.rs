//! Hops as joins. An id is a table number and a key, and a scan brings along all that the query reads of its rows.

mod graph_source;
mod key_id;
mod scans;

use std::sync::Arc;

use datafusion::logical_expr::{JoinType, LogicalPlan, ident};
use datafusion_csr_exec::PathGraph;
use datafusion_cypher_algorithms::GraphSource;
use itertools::Itertools;

use super::access_method::{AccessMethod, Keep};
use super::expr::lost;
use super::names::{Names, Read};
use super::relation::{extend, filter, inner_join, join, project};
use super::stored::ElementTable;
use crate::Result;
use crate::plan::{Expansion, GraphChoice, PatternNode, Route, Var};
use crate::schema::GraphSchema;
pub(crate) use key_id::KeyId;
use scans::ScanColumns;

pub(super) struct Joins<'a> {
    pub schema: &'a GraphSchema,
    pub names: &'a Names<'a>,
}

impl AccessMethod for Joins<'_> {
    fn scan(&self, node: &PatternNode, keep: &Keep) -> Result<LogicalPlan> {
        let tables = node.tables.iter().map(|table| ElementTable::nodes(self.schema, *table));
        self.elements(
            tables,
            &ScanColumns { id: Some(self.names.of(node.var)), reads: self.kept_reads(node.var, keep) },
        )
    }

    fn expand(&self, input: LogicalPlan, expansion: &Expansion, keep: &Keep) -> Result<LogicalPlan> {
        let ([leg], [], []) = (&*expansion.legs, &*expansion.target_differs_from, &*expansion.neighbours) else {
            return Err(lost("an intersection"));
        };
        let (relationship, target) = (self.names.of(leg.relationship), self.names.of(expansion.target));
        let id = (keep.contains(&relationship) || !leg.differs_from.is_empty()).then(|| relationship.clone());
        let columns = ScanColumns { id, reads: self.kept_reads(leg.relationship, keep) };
        let (edges, [from, to]) = self.edges(&leg.routes, &columns)?;
        let mut on = vec![(self.names.of(leg.from), from)];
        on.extend(expansion.target_is_bound.then(|| (target.clone(), to.clone())));
        let [rows_before, rows_after] = expansion.rows.map(|rows| rows as usize);
        let edge_count: usize =
            leg.routes.iter().map(|route| self.schema.edge_sets[route.edge_set as usize].rows).sum();
        let mut plan = inner_join(input, edges, on, rows_before < edge_count)?;
        for other in self.names.all(&leg.differs_from) {
            plan = filter(plan, ident(&relationship).not_eq(ident(other)))?;
        }
        if !expansion.target_is_bound {
            // Even if nothing is read of the target, this drops the relationships whose end is no node's key.
            let tables = self.targets(&leg.routes);
            let node_count: usize = tables.iter().map(|table| self.schema.nodes[*table as usize].table.rows).sum();
            let nodes = self.scan(&PatternNode { var: expansion.target, tables }, keep)?;
            plan = inner_join(plan, nodes, vec![(to, target)], rows_after < node_count)?;
        }
        extend(plan, Vec::new(), |name| keep.contains(name))
    }

    fn fetch(&self, mut plan: LogicalPlan, reads: &[&Read], keep: &Keep) -> Result<LogicalPlan> {
        for (var, element) in reads.iter().map(|read| (read.var, &read.element)).unique() {
            let reads = reads.iter().copied().filter(|read| read.var == var && read.element == *element).collect();
            let id = self.names.fresh("id");
            let stored =
                self.elements(ElementTable::of(element, self.schema), &ScanColumns { id: Some(id.clone()), reads })?;
            plan = join(plan, stored, JoinType::Left, &[(self.names.of(var), id)])?;
        }
        extend(plan, Vec::new(), |name| keep.contains(name))
    }

    fn path_graph(&self, routes: &[Route]) -> Result<PathGraph> {
        let (relationship, node) = (self.names.fresh("relationship"), self.names.fresh("node"));
        let (edges, [from, to]) =
            self.edges(routes, &ScanColumns { id: Some(relationship.clone()), reads: Vec::new() })?;
        let targets = self.targets(routes).into_iter().map(|table| ElementTable::nodes(self.schema, table));
        let nodes = self.elements(targets, &ScanColumns { id: Some(node.clone()), reads: Vec::new() })?;
        let edges = join(nodes, edges, JoinType::RightSemi, &[(node, to.clone())])?;
        Ok(PathGraph::Edges(Arc::new(project(edges, [from, to, relationship].map(ident).into())?)))
    }

    fn graph_source(&self, graph: &GraphChoice, with_relationship_ids: bool) -> Result<GraphSource> {
        self.scanned_graph(graph, with_relationship_ids)
    }

    fn carried_reads(&self, var: Var) -> &[Read] {
        self.names.reads_of(var)
    }

    fn scans_tables(&self) -> bool {
        true
    }
}

impl Joins<'_> {
    fn kept_reads(&self, var: Var, keep: &Keep) -> Vec<&Read> {
        self.names.reads_of(var).iter().filter(|read| keep.contains(&read.column)).collect()
    }

    fn targets(&self, routes: &[Route]) -> Vec<u32> {
        routes.iter().map(|route| route.ends(self.schema).1).sorted().dedup().collect()
    }
}
