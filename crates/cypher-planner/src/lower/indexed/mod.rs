//! Hops over the CSR index. An id is a table number and a row number.

mod fetch;
mod graph_source;

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, lit};
use datafusion_csr_exec::{self as csr, Expand, Hop, PathGraph, Probe, Scan};
use datafusion_cypher_algorithms::GraphSource;
use datafusion_cypher_udfs::{Function, Type, Typed, lambda};

use super::access_method::{AccessMethod, Keep};
use super::expr::lost;
use super::names::{Names, Read};
use crate::Result;
use crate::index::GraphIndex;
use crate::plan::{Expansion, GraphChoice, Leg, PatternNode, Route, Seek, Sought, Var};
use crate::schema::GraphSchema;

pub(super) struct Indexed<'a> {
    pub schema: &'a GraphSchema,
    pub index: &'a GraphIndex,
    pub names: &'a Names<'a>,
}

impl AccessMethod for Indexed<'_> {
    fn scan(&self, node: &PatternNode, keep: &Keep) -> Result<LogicalPlan> {
        let tables = node.tables.iter().map(|table| Arc::clone(&self.index.nodes[*table as usize].1));
        Ok(Scan::new(self.names.of(node.var), tables).keep(keep).build()?)
    }

    fn expand(&self, input: LogicalPlan, expansion: &Expansion, keep: &Keep) -> Result<LogicalPlan> {
        Ok(self.expansion(expansion).keep(keep).build(input)?)
    }

    fn fetch(&self, input: LogicalPlan, reads: &[&Read], keep: &Keep) -> Result<LogicalPlan> {
        self.fetch_reads(input, reads, keep)
    }

    fn path_graph(&self, routes: &[Route]) -> Result<PathGraph> {
        Ok(PathGraph::Hops(self.hops(routes)))
    }

    fn graph_source(&self, graph: &GraphChoice, _: bool) -> Result<GraphSource> {
        self.stored_graph(graph)
    }

    fn carried_reads(&self, _: Var) -> &[Read] {
        &[]
    }

    fn scans_tables(&self) -> bool {
        false
    }

    fn has_dense_ids(&self) -> bool {
        true
    }

    fn summarizing_expansion(&self, expansion: &Expansion) -> Option<Expand> {
        Some(self.expansion(expansion))
    }

    fn seek(&self, seek: &Seek, probe: Typed) -> Result<csr::Seek> {
        let mut found = csr::Seek::new(self.names.of(seek.node.var));
        for &table in &seek.node.tables {
            let nodes = &self.index.nodes[table as usize].1;
            let Sought::Property(property) = &seek.property else {
                found = found.by_key(Arc::clone(nodes), self.keys_in_ids(table, probe.clone(), seek.any_of)?);
                continue;
            };
            let Some(column) = self.index.node_property(self.schema, table, property)? else { continue };
            let ty = &self.schema.nodes[table as usize].table.properties[property].ty;
            let probe = match &probe.ty {
                Type::List(item) if seek.any_of && **item == *ty => Probe::AnyOf(probe.clone().compact()),
                Type::List(item) if seek.any_of => {
                    let key = Typed::new(lambda::variable("sought", Type::clone(item)).as_key(ty), ty.clone());
                    Probe::AnyOf(lambda::comprehension("sought", probe.clone(), None, Some(key))?.compact())
                }
                _ => Probe::Value(probe.clone().as_key(ty)),
            };
            found = if Arc::ptr_eq(nodes.key(), &column) {
                found.by_key(Arc::clone(nodes), probe)
            } else {
                found.by_column(table, column, probe)
            };
        }
        Ok(found)
    }
}

impl Indexed<'_> {
    fn expansion(&self, expansion: &Expansion) -> Expand {
        let leg = |leg: &Leg| {
            csr::Leg::new(self.names.of(leg.from), self.hops(&leg.routes))
                .relationship(self.names.of(leg.relationship))
                .relationship_differs_from(self.names.all(&leg.differs_from))
        };
        let mut expand =
            expansion.legs[1..].iter().map(leg).fold(Expand::new(leg(&expansion.legs[0])), Expand::intersect);
        for neighbour in &expansion.neighbours {
            let (from, hops) = (self.names.of(neighbour.from), self.hops(&neighbour.routes));
            expand =
                if neighbour.negated { expand.not_adjacent_to(from, hops) } else { expand.adjacent_to(from, hops) };
        }
        let target = self.names.of(expansion.target);
        expand = expand.target_differs_from(self.names.all(&expansion.target_differs_from));
        if expansion.target_is_bound { expand.to_bound(target) } else { expand.to_new(target) }
    }

    /// What would be the keys, if `ids` were those of the table's nodes.
    fn keys_in_ids(&self, table: u32, ids: Typed, is_list: bool) -> Result<Probe> {
        let nodes = &self.schema.nodes[table as usize];
        let call = |name, arguments| Function::named(name).ok_or_else(|| lost(name))?.call(arguments);
        let key = |id| {
            let start = Typed::new(lit(nodes.table.name.chars().count() as i64 + 1), Type::Integer);
            let text = call("substring", vec![id, start])?;
            if nodes.key.ty == Type::Integer { call("toIntegerOrNull", vec![text]) } else { Ok(text) }
        };
        if !is_list {
            return Ok(Probe::Value(key(ids)?.expr));
        }
        Ok(Probe::AnyOf(
            lambda::comprehension("id", ids, None, Some(key(lambda::variable("id", Type::String))?))?.compact(),
        ))
    }

    fn hops(&self, routes: &[Route]) -> Vec<Hop> {
        routes.iter().map(|route| self.index.hop(*route).skip_loops(route.repeats_loops(routes))).collect()
    }
}
