//! The pattern of a search in the product of the graph and an automaton.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::logical_expr::ident;
use datafusion_csr_exec::{PathGraph, PathPattern, PatternMove};

use super::Lowerer;
use super::expr::lost;
use super::relation::{Relation, project};
use super::steps::Wanted;
use super::traversal::as_count;
use crate::Result;
use crate::plan::{Automaton, Chain, PathMove, Route};

impl Lowerer<'_> {
    /// The pattern as the search meets it, which is from right to left if it is `reversed`.
    pub fn automaton(&self, automaton: &Automaton, reversed: bool, rows: &Relation) -> Result<PathGraph> {
        let mut pattern = PathPattern::default()
            .count(as_count(automaton.count))
            .repeats_relationships(automaton.repeats_relationships)
            .boundaries(self.names.of(automaton.boundaries));
        // Without an index, moves over the same routes then share one adjacency.
        let mut hops: HashMap<&[Route], PatternMove> = HashMap::new();
        for segment in in_order(&automaton.segments, reversed) {
            let mut moves = Vec::new();
            for each in in_order(&segment.moves, reversed) {
                moves.push(match each {
                    PathMove::InTables(tables) => PatternMove::InTables(tables.clone()),
                    PathMove::Chain(chain) => self.chain(chain, reversed, rows)?,
                    PathMove::Hop(routes) => {
                        if !hops.contains_key(routes.as_slice()) {
                            hops.insert(routes, self.hop_move(routes, reversed)?);
                        }
                        hops[routes.as_slice()].clone()
                    }
                });
            }
            pattern = pattern.segment(moves, as_count(segment.min), segment.max.map(as_count));
        }
        Ok(PathGraph::Pattern(pattern))
    }

    fn hop_move(&self, routes: &[Route], reversed: bool) -> Result<PatternMove> {
        let routes: Vec<Route> = routes.iter().map(|route| if reversed { route.reversed() } else { *route }).collect();
        match self.backend.path_graph(&routes)? {
            PathGraph::Hops(hops) => Ok(PatternMove::Hops(hops)),
            PathGraph::Edges(plan) => Ok(PatternMove::Chains(plan)),
            _ => Err(lost("a hop")),
        }
    }

    fn chain(&self, chain: &Chain, reversed: bool, rows: &Relation) -> Result<PatternMove> {
        let start = rows.start_of_edges(chain.correlated);
        let found = self.steps(&chain.steps, start, Wanted { variables: chain.elements(), order: false })?;
        let elements = [&chain.nodes, &chain.relationships].into_iter().flat_map(|list| in_order(list, reversed));
        // A node may come twice.
        let columns = elements.map(|var| ident(self.names.of(*var)).alias(self.names.fresh("element")));
        Ok(PatternMove::Chains(Arc::new(project(found.plan, columns.collect())?)))
    }
}

fn in_order<T>(items: &[T], reversed: bool) -> impl Iterator<Item = &T> {
    (0..items.len()).map(move |position| &items[if reversed { items.len() - 1 - position } else { position }])
}
