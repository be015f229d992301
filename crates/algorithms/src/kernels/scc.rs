//! Strongly connected components. The component of a well-connected node is what it both reaches and is reached from,
//! which parallel searches find. Most graphs have little besides, and Tarjan's algorithm takes that.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::support::{BLOCK, Meter, blocks, for_each_node, renumber};
use super::{Graph, Lists, NONE};
use crate::Result;
use crate::budget::Budget;

/// Once a frontier holds one in this many nodes, it is quicker to let all the others look for it.
const DENSE_FRONTIER: usize = 64;

/// Each node's component.
pub(crate) fn scc(graph: &Graph, budget: &Budget) -> Result<Vec<u32>> {
    let Graph { nodes, out, into, .. } = graph;
    let _memory = budget.reserve(34 * nodes)?;
    let candidates = (0..*nodes as u32).step_by(nodes / BLOCK + 1);
    let Some(pivot) = candidates.max_by_key(|&node| out.degree(node).min(into.degree(node))) else {
        return Ok(Vec::new());
    };
    let (forward, backward) =
        rayon::join(|| reach(pivot, *nodes, out, into, budget), || reach(pivot, *nodes, into, out, budget));
    let (forward, backward) = (forward?, backward?);
    let is_with_pivot = |node: u32| forward[node as usize].load(Relaxed) && backward[node as usize].load(Relaxed);
    let mut components = for_each_node(*nodes, budget, |node| match node {
        _ if is_with_pivot(node) => pivot,
        _ if out.degree(node) == 0 || into.degree(node) == 0 => node,
        _ => NONE,
    })?;
    tarjan(out, &mut components, budget)?;
    renumber(&mut components);
    Ok(components)
}

/// Whether each node can be reached from `start`, by a direction-optimizing breadth-first search.
fn reach(start: u32, nodes: usize, out: &Lists, into: &Lists, budget: &Budget) -> Result<Vec<AtomicBool>> {
    let reached: Vec<AtomicBool> = (0..nodes as u32).map(|node| AtomicBool::new(node == start)).collect();
    let is_reached = |node: u32| reached[node as usize].load(Relaxed);
    // Two threads may both add a node, which costs less than an atomic exchange and does no harm.
    let add = |node: u32, found: &mut Vec<u32>| {
        reached[node as usize].store(true, Relaxed);
        found.push(node);
    };
    let push = |frontier: &[u32]| {
        let mut found = Vec::with_capacity(2 * frontier.len());
        for &node in frontier {
            out.each(node, |next| {
                if !is_reached(next) {
                    add(next, &mut found);
                }
            });
        }
        found
    };
    let (mut frontier, mut meter) = (vec![start], Meter::new(budget));
    while !frontier.is_empty() {
        meter.add(frontier.len())?;
        frontier = if frontier.len() > nodes / DENSE_FRONTIER {
            let pulled = blocks(nodes, BLOCK).map(|nodes| {
                let mut found = Vec::new();
                nodes.filter(|&node| !is_reached(node) && into.any(node, is_reached)).for_each(|n| add(n, &mut found));
                budget.check().map(|()| found)
            });
            pulled.collect::<Result<Vec<_>>>()?.concat()
        } else if frontier.len() > BLOCK {
            frontier.par_chunks(BLOCK / 4).map(push).collect::<Vec<_>>().concat()
        } else {
            push(&frontier)
        };
    }
    Ok(reached)
}

/// A node on the path of the depth-first search, and how far its lists have been read.
struct Visit {
    node: u32,
    lane: u32,
    read: u32,
    /// The earliest open node that it is known to reach.
    low: u32,
}

/// Gives each node that has no component yet one of that component's nodes.
fn tarjan(out: &Lists, components: &mut [u32], budget: &Budget) -> Result<()> {
    // The visited nodes without a component, and where each is among them.
    let (mut open, mut places) = (Vec::new(), vec![NONE; components.len()]);
    let (mut path, mut meter) = (Vec::<Visit>::new(), Meter::new(budget));
    for root in 0..components.len() as u32 {
        let mut entered = Some(root).filter(|&root| components[root as usize] == NONE);
        loop {
            if let Some(node) = entered.take() {
                meter.add(out.degree(node))?;
                places[node as usize] = open.len() as u32;
                path.push(Visit { node, lane: 0, read: 0, low: open.len() as u32 });
                open.push(node);
            }
            let Some(visit) = path.last_mut() else { break };
            if let Some(lane) = out.lanes(visit.node).get(visit.lane as usize) {
                for next in lane.list(visit.node)[visit.read as usize..].iter().map(|entry| lane.base + entry) {
                    visit.read += 1;
                    match (components[next as usize], places[next as usize]) {
                        (NONE, NONE) => {
                            entered = Some(next);
                            break;
                        }
                        (NONE, place) => visit.low = visit.low.min(place),
                        _ => {}
                    }
                }
                if entered.is_none() {
                    (visit.lane, visit.read) = (visit.lane + 1, 0);
                }
                continue;
            }
            let (node, low) = (visit.node, visit.low);
            path.pop();
            if low == places[node as usize] {
                open.drain(low as usize..).for_each(|member| components[member as usize] = node);
            } else if let Some(parent) = path.last_mut() {
                parent.low = parent.low.min(low);
            }
        }
    }
    Ok(())
}
