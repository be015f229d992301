//! A path with a selector that is more than one range.
//!
//! It is searched as a whole, as one range with an automaton. Its inner nodes and its hops are then cut out of that
//! range's lists.

use std::sync::Arc;

use datafusion_cypher_udfs::{Function, Type};
use itertools::Itertools;

use super::draft::{Draft, DraftPath};
use super::paths::{Shape, TypedHop};
use crate::bind::Result;
use crate::bind::binder::{Binder, PathParts};
use crate::plan::{Expr, HopRange, PatternHop, Var};

pub(super) struct Whole {
    pub hop: PatternHop,
    /// Gets the [`boundaries`](crate::plan::Automaton::boundaries). The path's hops are the even segments.
    pub boundaries: Var,
    pub parts: Arc<PathParts>,
}

impl Binder<'_> {
    /// Adds to `values` those of the path's inner nodes and of its hops.
    pub(super) fn whole(
        &mut self,
        path: &DraftPath,
        draft: &Draft,
        shape: &Shape,
        values: &mut Vec<(Var, Expr)>,
    ) -> Result<Whole> {
        let (drafted, hops) = (&draft.hops[path.hops.clone()], &shape.hops[path.hops.clone()]);
        let routes = hops.iter().flat_map(|hop| hop.plan.routes.iter().copied()).sorted().dedup().collect_vec();
        let stops = [path.start].into_iter().chain(drafted.iter().map(|hop| hop.right)).collect_vec();
        let passed = routes.iter().flat_map(|route| <[u32; 2]>::from(self.catalog.ends(*route)));
        let tables = stops.iter().flat_map(|stop| draft.nodes[*stop].tables.iter().copied()).chain(passed);
        let nodes = self.declare("nodes", Type::list(self.catalog.node_type(tables.collect_vec())));
        let relationships = self.declare("relationships", self.hop_type(&routes, true));
        let length = self.declare("length", Type::Integer);
        let boundaries = self.declare("boundaries", Type::list(Type::Integer));

        let mut start = Expr::literal(0_i64);
        for (position, TypedHop { plan, .. }) in hops.iter().enumerate() {
            let end = self.call(Function::Index, vec![self.var(boundaries), Expr::literal(2 * position as i64)])?;
            let mut cuts = Vec::new();
            if position > 0 {
                cuts.push((plan.left, Function::Index, vec![self.var(nodes), start.clone()]));
            }
            if let Some(range) = &plan.range {
                let slice = Function::Slice { from: true, to: true };
                let past_end = self.call(Function::Add, vec![end.clone(), Expr::literal(1_i64)])?;
                cuts.push((plan.var, slice.clone(), vec![self.var(relationships), start.clone(), end.clone()]));
                cuts.push((range.nodes, slice, vec![self.var(nodes), start.clone(), past_end]));
                cuts.push((range.length, Function::Subtract, vec![end.clone(), start]));
            } else {
                cuts.push((plan.var, Function::Index, vec![self.var(relationships), start]));
            }
            for (var, function, arguments) in cuts {
                let value = self.call(function, arguments)?;
                values.push((var, self.cast(value, &self.var(var).ty)?));
            }
            start = end;
        }

        let bounds =
            || hops.iter().map(|hop| hop.plan.range.as_ref().map_or((1, Some(1)), |each| (each.min, each.max)));
        let min = bounds().fold(0, |sum: u64, (min, _)| sum.saturating_add(min));
        let max = bounds().try_fold(0, |sum: u64, (_, max)| Some(sum.saturating_add(max?)));
        let [left, right] = [0, hops.len()].map(|stop| draft.nodes[stops[stop]].var);
        let range = Some(HopRange::new(min, max, nodes, length));
        let parts =
            PathParts { nodes: self.var(nodes), relationships: self.var(relationships), length: self.var(length) };
        Ok(Whole {
            hop: PatternHop { var: relationships, left, right, routes, range },
            boundaries,
            parts: Arc::new(parts),
        })
    }
}
