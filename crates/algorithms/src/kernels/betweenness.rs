//! Betweenness by Brandes' algorithm: one search from each source, whose shortest paths are then counted backwards.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::support::{Meter, Random, Scratch, for_each_node};
use super::{Graph, Lists, NONE};
use crate::budget::Budget;
use crate::{Result, invalid};

/// Scores are added up as fixed-point numbers, whose sum does not depend on which thread had which source.
const FRACTION_BITS: u32 = 60;
const ONE: f64 = (1_u64 << FRACTION_BITS) as f64;
/// Costs within this ratio are equal, as 0.1 + 0.2 and 0.3 should be.
const SAME_COST: f64 = 1.0 + 1e-14;

/// Each node's score, estimated from `samples` sources if there are more nodes than that. Weights are positive.
pub(crate) fn betweenness(graph: &Graph, samples: usize, seed: u64, budget: &Budget) -> Result<Vec<f64>> {
    let nodes = graph.nodes;
    let _memory = budget.reserve(12 * nodes)?;
    let lists = graph.out.with_weights_in_order(nodes, budget)?;
    let mut sources: Vec<u32> = (0..nodes as u32).collect();
    if samples < nodes {
        Random(seed).shuffle(&mut sources, samples);
        sources.truncate(samples);
    }
    let searches = Scratch::new(budget, 64 * nodes, move || Search {
        states: vec![UNSEEN; nodes],
        order: Vec::new(),
        scores: vec![0; nodes],
    });
    sources.par_iter().try_for_each(|&source| searches.with(|search| search.run(&lists, source, budget))?)?;
    let searches = searches.into_all();
    // Without a direction each pair is met from both of its ends.
    let scale = nodes as f64 / sources.len() as f64 / if graph.is_undirected { 2.0 } else { 1.0 };
    for_each_node(nodes, budget, |node| {
        searches.iter().map(|(search, _)| search.scores[node as usize]).sum::<u128>() as f64 / ONE * scale
    })
}

#[derive(Clone, Copy)]
struct State {
    cost: f64,
    /// Where the node is in the search's order.
    place: u32,
    /// On the way out, the number of shortest paths to it. On the way back, what each of them is worth.
    paths: f64,
}

const UNSEEN: State = State { cost: f64::INFINITY, place: NONE, paths: 0.0 };

impl State {
    /// Whether a relationship of this weight to `next` lies on a shortest path.
    #[inline]
    fn leads_to(&self, next: &Self, weight: f64) -> bool {
        (next.place > self.place) & (self.cost + weight <= next.cost * SAME_COST)
    }
}

struct Search {
    states: Vec<State>,
    /// The nodes reached, by ascending cost.
    order: Vec<u32>,
    scores: Vec<u128>,
}

impl Search {
    fn run(&mut self, lists: &Lists, source: u32, budget: &Budget) -> Result<()> {
        let Self { states, order, scores } = self;
        let mut meter = Meter::new(budget);
        order.drain(..).for_each(|node| states[node as usize] = UNSEEN);
        states[source as usize] = State { cost: 0.0, place: 0, paths: 1.0 };
        order.push(source);
        if lists.is_weighted {
            order_by_cost(lists, states, order, &mut meter)?;
        }
        // Without weights this loop is also the breadth-first search.
        let mut place = 0;
        while let Some(&node) = order.get(place) {
            let own = states[node as usize];
            if own.paths.is_infinite() {
                return Err(invalid("Betweenness cannot count more than 1e308 shortest paths between two nodes"));
            }
            meter.add(lists.degree(node))?;
            lists.each_weighted(node, |next, weight| {
                let state = &mut states[next as usize];
                if state.place == NONE {
                    (state.cost, state.place) = (own.cost + 1.0, order.len() as u32);
                    order.push(next);
                }
                state.paths += own.paths * f64::from(own.leads_to(state, weight));
            });
            place += 1;
        }
        for &node in order[1..].iter().rev() {
            let (own, mut worth) = (states[node as usize], 0.0);
            meter.add(lists.degree(node))?;
            lists.each_weighted(node, |next, weight| {
                let state = &states[next as usize];
                worth += state.paths * f64::from(own.leads_to(state, weight));
            });
            let dependency = own.paths * worth;
            states[node as usize].paths = (1.0 + dependency) / own.paths;
            let whole = dependency as u64;
            let fraction = ((dependency - whole as f64) * ONE) as u64;
            scores[node as usize] += (u128::from(whole) << FRACTION_BITS) + u128::from(fraction);
        }
        Ok(())
    }
}

/// Dijkstra's search from the one node in `order`. It sets costs and places.
fn order_by_cost(lists: &Lists, states: &mut [State], order: &mut Vec<u32>, meter: &mut Meter) -> Result<()> {
    let mut queue: BinaryHeap<_> = order.drain(..).map(|source| Reverse((0, source))).collect();
    while let Some(Reverse((bits, node))) = queue.pop() {
        let cost = f64::from_bits(bits);
        if cost > states[node as usize].cost {
            continue;
        }
        states[node as usize].place = order.len() as u32;
        order.push(node);
        meter.add(lists.degree(node))?;
        lists.each_weighted(node, |next, weight| {
            if cost + weight < states[next as usize].cost {
                states[next as usize].cost = cost + weight;
                queue.push(Reverse(((cost + weight).to_bits(), next)));
            }
        });
    }
    Ok(())
}
