//! Fits a random pattern to the graph, since few would match otherwise.

use super::Generator;
use super::tables::{LABELS, TYPES};
use crate::interpret::Contents;
use crate::tree::{Direction, Element, Path};

impl Generator<'_> {
    /// Takes the path's directions, types and labels from a random walk, for as long as one goes on.
    pub(super) fn follow_graph(&mut self, path: &mut Path) -> Option<()> {
        let graph = self.graph;
        let anywhere =
            self.random.try_pick(&Vec::from_iter(0..graph.nodes.len())).filter(|_| self.random.percent(92))?;
        let mut here = self.witness(&path.start).unwrap_or(anywhere);
        self.stand_at(&mut path.start, here);
        for hop in &mut path.hops {
            let mut moves: Vec<_> = (graph.relationships.iter())
                .flat_map(|it| {
                    [(it.source, it.target, Direction::Right), (it.target, it.source, Direction::Left)]
                        .map(|way| (way, it))
                })
                .filter(|((from, ..), _)| *from == here)
                .collect();
            let end = self.witness(&hop.end);
            if moves.iter().any(|((_, to, _), _)| Some(*to) == end) {
                moves.retain(|((_, to, _), _)| Some(*to) == end);
            }
            let ((_, next, direction), relationship) = self.random.try_pick(&moves)?;
            if hop.direction != Direction::Either {
                hop.direction = direction;
            }
            self.relabel(&mut hop.relationship, &relationship.contents, TYPES);
            here = end.unwrap_or(next);
            self.stand_at(&mut hop.end, here);
        }
        Some(())
    }

    fn witness(&self, pattern: &Element) -> Option<usize> {
        self.witnesses.get(&pattern.name?.1).copied()
    }

    fn stand_at(&mut self, pattern: &mut Element, node: usize) {
        self.witnesses.extend(pattern.name.map(|name| (name.1, node)));
        self.relabel(pattern, &self.graph.nodes[node], LABELS);
    }

    fn relabel(&mut self, pattern: &mut Element, contents: &Contents, known: &[&'static str]) {
        let own: Vec<&str> = known.iter().copied().filter(|label| contents.has_label(label)).collect();
        let count = if pattern.needs_all_labels { 2 } else { 1 };
        for label in pattern.labels.iter_mut().take(count) {
            *label = self.random.try_pick(&own).unwrap_or(label);
        }
    }
}
