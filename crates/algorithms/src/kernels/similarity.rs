//! For each node, the nodes whose neighbours are most like its own. Only those that share one are looked at.

use std::ops::Range;

use rayon::prelude::*;

use super::support::{Meter, Scratch, SparseSums, for_each_node};
use super::{Graph, Lists};
use crate::Result;
use crate::budget::{Budget, Held};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Metric {
    Jaccard,
    Overlap,
    Cosine,
}

/// A node, another node and their score.
type Pair = (u32, u32, f64);

pub(crate) struct Similarity {
    metric: Metric,
    top: usize,
    /// With each neighbour once.
    out: Lists,
    into: Lists,
    /// The sum of each node's weights, or for the cosine of their squares.
    sizes: Vec<f64>,
    sums: Scratch<SparseSums>,
    budget: Budget,
    _memory: Held,
}

impl Similarity {
    pub fn new(graph: &Graph, metric: Metric, top: usize, budget: &Budget) -> Result<Self> {
        let _memory = budget.reserve(8 * graph.nodes)?;
        let sums = SparseSums::for_each_thread(graph.nodes, budget);
        let merged = |lists: &Lists| {
            Lists::collect(graph.nodes, budget, &sums, |sums, node, block| {
                sums.add_list(lists, node, |neighbour, weight| (neighbour, weight));
                sums.drain(|neighbour, weight| {
                    block.neighbours.push(neighbour);
                    block.weights.extend(lists.is_weighted.then_some(weight));
                });
            })
        };
        let out = merged(&graph.out)?;
        let into = if graph.is_undirected { out.clone() } else { merged(&graph.into)? };
        let sizes = for_each_node(graph.nodes, budget, |node| {
            let mut size = 0.0;
            out.each_weighted(node, |_, weight| size += metric.common(weight, weight));
            size
        })?;
        Ok(Self { metric, top, out, into, sizes, sums, budget: budget.clone(), _memory })
    }

    /// The best pairs of each of these nodes, the best first, and their memory.
    pub fn pairs(&self, nodes: Range<u32>) -> Result<(Vec<Pair>, Held)> {
        let memory = self.budget.reserve(0)?;
        let each = nodes.into_par_iter().chunks(16).map(|nodes| {
            let (mut pairs, mut meter) = (Vec::new(), Meter::new(&self.budget));
            self.sums
                .with(|sums| nodes.iter().try_for_each(|&node| self.best(node, sums, &mut pairs, &mut meter)))??;
            pairs.shrink_to_fit();
            memory.try_grow(2 * pairs.len() * size_of::<Pair>()).map(|()| pairs)
        });
        Ok((each.collect::<Result<Vec<_>>>()?.concat(), memory))
    }

    fn best(&self, node: u32, sums: &mut SparseSums, pairs: &mut Vec<Pair>, meter: &mut Meter) -> Result<()> {
        let (start, mut work) = (pairs.len(), 0);
        self.out.each_weighted(node, |shared, own| {
            work += self.into.degree(shared);
            sums.add_list(&self.into, shared, |other, theirs| (other, self.metric.common(own, theirs)));
        });
        sums.drain(|other, common| {
            let score = self.metric.score(common, self.sizes[node as usize], self.sizes[other as usize]);
            pairs.extend((other != node).then_some((node, other, score)));
        });
        let best_first = |a: &Pair, b: &Pair| b.2.total_cmp(&a.2).then(a.1.cmp(&b.1));
        if pairs.len() - start > self.top {
            pairs[start..].select_nth_unstable_by(self.top, best_first);
            pairs.truncate(start + self.top);
        }
        pairs[start..].sort_unstable_by(best_first);
        meter.add(work)
    }
}

impl Metric {
    /// What a neighbour adds that two nodes have with these weights.
    #[inline]
    fn common(self, a: f64, b: f64) -> f64 {
        if self == Self::Cosine { a * b } else { a.min(b) }
    }

    #[inline]
    fn score(self, common: f64, a: f64, b: f64) -> f64 {
        let whole = match self {
            Self::Jaccard => a + b - common,
            Self::Overlap => a.min(b),
            Self::Cosine => (a * b).sqrt(),
        };
        (common / whole).min(1.0)
    }
}
