//! Triangles by degree ordering: each node lists only its better-connected neighbours, so that even a hub's list is
//! short, and each triangle is found once, from its least-connected node.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::support::{BLOCK, Meter, Scratch, blocks, for_each_node};
use super::{Graph, Lists, NONE};
use crate::Result;
use crate::budget::Budget;

/// Nodes of a lower degree keep their order, and with it their neighbours' places in the cache.
const LOW_DEGREE: usize = 16;

/// Each node's triangles and its local clustering coefficient. The graph is undirected; loops do not count, and
/// parallel relationships count once.
pub(crate) fn triangles(graph: &Graph, budget: &Budget) -> Result<(Vec<i64>, Vec<f64>)> {
    let (nodes, lists) = (graph.nodes, &graph.out);
    let _memory = budget.reserve(30 * nodes)?;
    let (by_rank, ranks) = rank_by_degree(graph, budget)?;

    let degrees: Vec<AtomicU32> = (0..nodes).map(|_| AtomicU32::new(0)).collect();
    let seen_by = Scratch::new(budget, 4 * nodes, move || vec![NONE; nodes]);
    let earlier = Lists::collect(nodes, budget, &seen_by, |seen_by, rank, block| {
        let (node, mut end, mut degree) = (by_rank[rank as usize], block.neighbours.len(), 0);
        block.neighbours.resize(end + lists.degree(node), 0);
        let (seen_by, list) = (seen_by.as_mut_slice(), block.neighbours.as_mut_slice());
        seen_by[rank as usize] = rank;
        lists.each(node, |other| {
            let other = ranks[other as usize];
            let is_new = std::mem::replace(&mut seen_by[other as usize], rank) != rank;
            list[end] = other;
            end += usize::from(is_new & (other < rank));
            degree += u32::from(is_new);
        });
        block.neighbours.truncate(end);
        degrees[rank as usize].store(degree, Relaxed);
    })?;
    drop(seen_by);

    let counters = Scratch::new(budget, 12 * nodes, move || (vec![0; nodes], vec![0; nodes]));
    blocks(nodes, BLOCK / 16).try_for_each(|ranks| {
        counters.with(|(cells, counts)| count(&earlier, ranks, cells, counts, &mut Meter::new(budget)))?
    })?;
    let counters = counters.into_all();
    let triangles = for_each_node(nodes, budget, |node| {
        counters.iter().map(|((_, counts), _)| counts[ranks[node as usize] as usize]).sum::<i64>()
    })?;
    let coefficients = for_each_node(nodes, budget, |node| {
        let degree = f64::from(degrees[ranks[node as usize] as usize].load(Relaxed));
        2.0 * triangles[node as usize] as f64 / (degree * (degree - 1.0)).max(1.0)
    })?;
    Ok((triangles, coefficients))
}

/// The nodes by roughly descending degree, and each node's place among them.
fn rank_by_degree(graph: &Graph, budget: &Budget) -> Result<(Vec<u32>, Vec<u32>)> {
    // Four classes for each doubling.
    let classes = for_each_node(graph.nodes, budget, |node| match graph.out.degree(node) {
        degree if degree < LOW_DEGREE => u8::MAX,
        degree => u8::MAX - (4.0 * (degree as f32).log2()) as u8,
    })?;
    let mut next = [0_u32; 257];
    classes.iter().for_each(|&class| next[class as usize + 1] += 1);
    (1..next.len()).for_each(|class| next[class] += next[class - 1]);
    let mut by_rank = vec![0; graph.nodes];
    let ranks = classes.iter().zip(0..).map(|(&class, node)| {
        let rank = next[class as usize];
        (next[class as usize], by_rank[rank as usize]) = (rank + 1, node);
        rank
    });
    let ranks = ranks.collect();
    Ok((by_rank, ranks))
}

/// Adds the triangles whose last node is among `nodes` to the counts of their three nodes.
///
/// The lowest bit of a cell marks a neighbour of the current node, and the others count how often it was met. Counting
/// in unmarked cells too saves a branch.
fn count(
    earlier: &Lists,
    nodes: std::ops::Range<u32>,
    cells: &mut [u32],
    counts: &mut [i64],
    meter: &mut Meter,
) -> Result<()> {
    let [lane] = earlier.lanes(nodes.start) else { return Ok(()) };
    for node in nodes {
        let list = lane.list(node);
        list.iter().for_each(|&second| cells[second as usize] = 1);
        earlier.prefetch(list);
        let (mut all, mut work) = (0, 0);
        for &second in list {
            let (thirds, mut closed) = (lane.list(second), 0);
            for &third in thirds {
                let cell = &mut cells[third as usize];
                closed += *cell & 1;
                *cell = cell.wrapping_add(2);
            }
            cells[second as usize] += 2 * closed;
            all += i64::from(closed);
            work += thirds.len();
        }
        counts[node as usize] += all;
        for &second in list {
            counts[second as usize] += i64::from(std::mem::take(&mut cells[second as usize]) >> 1);
        }
        meter.add(work)?;
    }
    Ok(())
}
