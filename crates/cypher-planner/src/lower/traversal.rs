//! Seeks, joins and path searches.

use std::sync::Arc;

use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{ident, lit};
use datafusion_csr_exec::{PathGraph, PathSearch, Paths};

use super::Lowerer;
use super::relation::{Relation, inner_join, project};
use super::steps::Wanted;
use crate::Result;
use crate::plan::{Edges, Join, PathMode, PathWalk, Seek, Step, VarSet};

pub(super) fn as_count(count: u64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

impl Relation {
    /// The rows from which the steps start that find the edges for a search from these rows.
    pub fn start_of_edges(&self, correlated: bool) -> Self {
        self.outer.as_ref().filter(|_| correlated).map_or_else(Self::unit, |outer| outer.start())
    }
}

impl Lowerer<'_> {
    pub fn seek(&self, seek: &Seek, rows: Relation, live: &VarSet) -> Result<Relation> {
        let probes = self.backend.seek(seek, self.expr(&seek.probe, &rows)?)?;
        let (probes, is_leaf) = (probes.keep(self.keep(&rows, live)), rows.is_unit());
        rows.map(|plan| if is_leaf { probes.build_leaf() } else { probes.build(plan) })
    }

    pub fn join(&self, step: &Join, rows: Relation, live: &VarSet) -> Result<Relation> {
        let mut variables: VarSet = step.steps.iter().flat_map(Step::binds).filter(|var| live.contains(var)).collect();
        variables.extend(step.keys.iter().flat_map(|(_, side)| side.free_variables()));
        let other = self.steps(&step.steps, Relation::unit(), Wanted { variables, order: false })?;
        if rows.is_unit() && step.keys.is_empty() {
            return Ok(other);
        }
        let (mut own_keys, mut other_keys, mut can_match) = (Vec::new(), Vec::new(), true);
        for (input, side) in &step.keys {
            match (self.expr(input, &rows)?.join_key(&side.ty), self.expr(side, &other)?.join_key(&input.ty)) {
                (Some(input), Some(side)) => {
                    own_keys.push((self.names.fresh("key"), input));
                    other_keys.push((self.names.fresh("key"), side));
                }
                _ => can_match = false,
            }
        }
        let on: Vec<_> =
            own_keys.iter().zip(&other_keys).map(|(own, other)| (own.0.clone(), other.0.clone())).collect();
        let other = if can_match { other } else { other.filter(lit(false))? };
        let mut other = other.with_columns(other_keys)?;
        // A hash join would compare each null key of one side with each of the other, and cannot be stopped meanwhile.
        if let Some(has_keys) = conjunction(on.iter().map(|(_, key)| ident(key).is_not_null())) {
            other = other.filter(has_keys)?;
        }
        rows.with_columns(own_keys)?.map(|plan| inner_join(plan, other.plan, on, step.input_is_smaller))
    }

    pub fn paths(&self, walk: &PathWalk, rows: Relation, live: &VarSet) -> Result<Relation> {
        let graph = match (&walk.range.automaton, &walk.edges) {
            (Some(automaton), _) => self.automaton(automaton, walk.reversed, &rows)?,
            (_, Some(edges)) => self.edges(edges, &rows)?,
            _ => self.backend.path_graph(&walk.routes)?,
        };
        if let Some(joined) = self.backend.paths_by_joins(self, walk, &graph, &rows, live)? {
            return Ok(joined);
        }
        let search = match walk.range.search {
            PathMode::Trails => PathSearch::Trails,
            PathMode::TrailsByLength => PathSearch::TrailsByLength,
            PathMode::Ends => PathSearch::Ends,
            PathMode::Shortest => PathSearch::Shortest,
            PathMode::AllShortest => PathSearch::AllShortest,
        };
        let mut paths = Paths::new(self.names.of(walk.from), graph, search)
            .range(as_count(walk.range.min), walk.range.max.map(as_count))
            .end_tables(walk.target.tables.iter().copied())
            .reversed(walk.reversed)
            .keep(self.keep(&rows, live));
        let target = self.names.of(walk.target.var);
        paths = if walk.target_is_bound { paths.to_bound(target) } else { paths.to_new(target) };
        let outputs = [
            (walk.range.nodes, Paths::nodes as fn(Paths, String) -> Paths),
            (walk.relationships, Paths::relationships),
            (walk.range.length, Paths::length),
        ];
        for (var, add) in outputs.into_iter().filter(|(var, _)| live.contains(var)) {
            paths = add(paths, self.names.of(var));
        }
        if let Some(count) = walk.count {
            paths = paths.count(self.names.of(count));
        }
        if let Some(order) = &walk.range.order {
            paths = paths.in_order(order.rises != walk.reversed, order.strictly);
        }
        rows.map(|plan| paths.build(plan))
    }

    fn edges(&self, edges: &Edges, rows: &Relation) -> Result<PathGraph> {
        let start = rows.start_of_edges(edges.correlated);
        let columns = [edges.from, edges.to, edges.relationship];
        let variables = columns.into_iter().chain(edges.order_key).collect();
        let found = self.steps(&edges.steps, start, Wanted { variables, order: false })?;
        let columns = columns.into_iter().chain(edges.order_key).map(|var| ident(self.names.of(var)));
        Ok(PathGraph::Edges(Arc::new(project(found.plan, columns.collect())?)))
    }
}
