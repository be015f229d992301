//! Communities of high modularity by the Leiden algorithm.
//!
//! Each level [moves](moving) nodes between communities, [refines](refining) each community into well-connected parts,
//! and makes those parts the nodes of the next level. A community ends as one such node, and so is connected.

mod moving;
mod refining;

use super::support::{Random, Scratch, SparseSums, for_each_node, renumber};
use super::{Graph, Lists};
use crate::Result;
use crate::budget::{Budget, Held};

/// Each pass starts from the communities of the one before. The second gains a few percent where communities are
/// weak, and later ones so little that only a small graph gets them.
const PASSES: usize = 2;
const PASSES_OF_A_SMALL_GRAPH: usize = 6;
const SMALL_GRAPH_ENTRIES: usize = 200_000;

/// Nested partitions, the finest first. The first gives each node's part, and each other the part of each earlier part.
pub(crate) struct Hierarchy {
    pub levels: Vec<Vec<u32>>,
    _memory: Held,
}

impl Hierarchy {
    /// A node's part at each level. The last is its community.
    pub fn parts(&self, node: u32) -> impl Iterator<Item = u32> {
        self.levels.iter().scan(node, |part, level| {
            *part = level[*part as usize];
            Some(*part)
        })
    }
}

/// The graph is undirected.
pub(crate) fn leiden(graph: &Graph, resolution: f64, seed: u64, budget: &Budget) -> Result<Hierarchy> {
    let nodes = graph.nodes;
    let _memory = budget.reserve(80 * nodes)?;
    let lists = graph.out.with_weights_in_order(nodes, budget)?;
    let degrees = for_each_node(nodes, budget, |node| {
        // A loop has both its ends here.
        let mut degree = 0.0;
        lists.each_weighted(node, |other, weight| degree += if other == node { 2.0 * weight } else { weight });
        degree
    })?;
    let total: f64 = degrees.iter().sum();
    let sums = SparseSums::for_each_thread(nodes, budget);
    let penalty = if total > 0.0 { resolution / total } else { 0.0 };
    let first = Level { lists, degrees, penalty, sums: &sums, budget };
    let mut random = Random(seed);
    let mut hierarchy = first.pass((0..nodes as u32).collect(), &mut random)?;
    let is_small = (0..nodes as u32).map(|node| 1 + graph.out.degree(node)).sum::<usize>() <= SMALL_GRAPH_ENTRIES;
    for _ in 1..if is_small { PASSES_OF_A_SMALL_GRAPH } else { PASSES } {
        let communities = for_each_node(nodes, budget, |node| hierarchy.parts(node).last().unwrap_or(node))?;
        hierarchy = first.pass(communities, &mut random)?;
    }
    Ok(hierarchy)
}

/// The graph of one level. Its loops only count towards the degrees.
struct Level<'a> {
    lists: Lists,
    degrees: Vec<f64>,
    /// Two nodes in one community cost this times the product of their degrees, and gain the weight between them.
    penalty: f64,
    sums: &'a Scratch<SparseSums>,
    budget: &'a Budget,
}

impl Level<'_> {
    fn pass(&self, mut communities: Vec<u32>, random: &mut Random) -> Result<Hierarchy> {
        let (mut levels, memory, mut coarse) = (Vec::new(), self.budget.reserve(0)?, None);
        loop {
            let level: &Self = coarse.as_ref().unwrap_or(self);
            let nodes = level.degrees.len();
            level.move_nodes(&mut communities, random)?;
            let count = renumber(&mut communities);
            let mut parts = level.refine(&communities, count)?;
            let count = renumber(&mut parts);
            if count == nodes {
                if levels.is_empty() {
                    levels.push(parts);
                }
                return Ok(Hierarchy { levels, _memory: memory });
            }
            let mut of_parts = vec![0; count];
            parts.iter().zip(&communities).for_each(|(&part, &community)| of_parts[part as usize] = community);
            communities = of_parts;
            coarse = Some(level.aggregate(&parts, count)?);
            memory.try_grow(4 * nodes)?;
            levels.push(parts);
        }
    }

    /// The graph whose nodes are the `count` parts.
    fn aggregate(&self, parts: &[u32], count: usize) -> Result<Self> {
        let members = Members::new(parts, count);
        let degrees = for_each_node(count, self.budget, |part| {
            members.of(part).iter().map(|&node| self.degrees[node as usize]).sum::<f64>()
        })?;
        let lists = Lists::collect(count, self.budget, self.sums, |sums, part, block| {
            for &node in members.of(part) {
                sums.add_list(&self.lists, node, |other, weight| (parts[other as usize], weight));
            }
            sums.drain(|other, weight| {
                if other != part {
                    block.neighbours.push(other);
                    block.weights.push(weight);
                }
            });
        })?;
        Ok(Self { lists, degrees, ..*self })
    }
}

/// The nodes of each group, in ascending order.
struct Members {
    starts: Vec<u32>,
    nodes: Vec<u32>,
}

impl Members {
    fn new(groups: &[u32], count: usize) -> Self {
        // Counts are two places late, so that placing the nodes moves each start to where it belongs.
        let (mut starts, mut nodes) = (vec![0; count + 2], vec![0; groups.len()]);
        groups.iter().for_each(|&group| starts[group as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        for (&group, node) in groups.iter().zip(0..) {
            let next = &mut starts[group as usize + 1];
            nodes[*next as usize] = node;
            *next += 1;
        }
        Self { starts, nodes }
    }

    fn of(&self, group: u32) -> &[u32] {
        &self.nodes[self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize]
    }
}
