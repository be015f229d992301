//! Narrowing: each hop keeps the routes that fit its ends, and each end the tables that its hops reach.

use std::collections::{BTreeMap, BTreeSet};

use datafusion_cypher_parser::ast::{Direction, Repetition};
use itertools::Itertools;

use super::draft::{Draft, DraftHop};
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::catalog::Catalog;
use crate::plan::Route;

type TableSet = BTreeSet<u32>;

/// A range's minimum counts up to this. Beyond it, the tables found are more than those that can match.
const EXACT_HOPS: u64 = 8;

/// The routes of a hop with the tables at its two ends.
struct Fit {
    routes: Vec<Route>,
    left: TableSet,
    right: TableSet,
}

impl Binder<'_> {
    pub(super) fn narrow(&mut self, draft: &mut Draft) -> Result<()> {
        let mut order = (0..draft.hops.len()).collect_vec();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &index in &order {
                let hop = &mut draft.hops[index];
                let (left, right) = (&draft.nodes[hop.left].tables, &draft.nodes[hop.right].tables);
                self.usage.add_work((hop.routes.len() + left.len() + right.len()) / 8)?;
                let fit = fit(self.catalog, hop, &hop.routes, left, right);
                if fit.left.is_empty() && !left.is_empty() && !right.is_empty() && !hop.routes.is_empty() {
                    self.warn(|catalog| dead_end(catalog, hop, left, right));
                }
                changed |= fit.left.len() < left.len() || fit.right.len() < right.len();
                hop.routes = fit.routes;
                draft.nodes[hop.left].tables = fit.left;
                draft.nodes[hop.right].tables.retain(|table| fit.right.contains(table));
            }
            // A chain settles in one sweep each way.
            order.reverse();
        }
        Ok(())
    }
}

fn fit(catalog: Catalog, hop: &DraftHop, routes: &[Route], left: &TableSet, right: &TableSet) -> Fit {
    let Some(repetition) = hop.connection.repetition else {
        let fits = |route: &Route| {
            let (from, to) = catalog.ends(*route);
            left.contains(&from) && right.contains(&to) && (hop.left != hop.right || from == to)
        };
        let routes = routes.iter().copied().filter(fits).collect_vec();
        let (left, right) = routes.iter().map(|route| catalog.ends(*route)).unzip();
        return Fit { routes, left, right };
    };
    let forward = TableGraph::new(routes.iter().map(|route| catalog.ends(*route)));
    let backward = TableGraph::new(routes.iter().map(|route| catalog.ends(reversed(*route))));
    let right = &forward.ends(left, repetition) & right;
    let left = &backward.ends(&right, repetition) & left;
    let (from_left, from_right) = (forward.distances(&left, None), backward.distances(&right, None));
    let is_on_the_way = |route: &Route| {
        let (from, to) = catalog.ends(*route);
        let shortest = from_left.get(&from).zip(from_right.get(&to)).map(|(before, after)| before + 1 + after);
        shortest.is_some_and(|hops| repetition.max.is_none_or(|max| hops <= max))
    };
    Fit { routes: routes.iter().copied().filter(is_on_the_way).collect(), left, right }
}

fn reversed(route: Route) -> Route {
    Route { forward: !route.forward, ..route }
}

/// For each node table, those that one hop reaches.
struct TableGraph(BTreeMap<u32, TableSet>);

impl TableGraph {
    fn new(hops: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut next = BTreeMap::<u32, TableSet>::new();
        for (from, to) in hops {
            next.entry(from).or_default().insert(to);
        }
        Self(next)
    }

    fn step(&self, tables: &TableSet) -> TableSet {
        tables.iter().filter_map(|table| self.0.get(table)).flatten().copied().collect()
    }

    /// The fewest hops from `start` to each table that is at most `max` away.
    fn distances(&self, start: &TableSet, max: Option<u64>) -> BTreeMap<u32, u64> {
        let mut distances = BTreeMap::new();
        let mut level = start.clone();
        for distance in 0..=max.unwrap_or(u64::MAX) {
            level.retain(|table| !distances.contains_key(table));
            if level.is_empty() {
                break;
            }
            distances.extend(level.iter().map(|table| (*table, distance)));
            level = self.step(&level);
        }
        distances
    }

    /// The tables where a range from `start` can end.
    fn ends(&self, start: &TableSet, Repetition { min, max }: Repetition) -> TableSet {
        if max.is_some_and(|max| max < min) {
            return TableSet::new();
        }
        let exact = min.min(EXACT_HOPS);
        let level = (0..exact).fold(start.clone(), |level, _| self.step(&level));
        self.distances(&level, max.map(|max| max - exact)).into_keys().collect()
    }
}

/// The warning for a hop that fits none of the tables at its ends.
fn dead_end(catalog: Catalog, hop: &DraftHop, left: &TableSet, right: &TableSet) -> String {
    let relationship = hop.connection.relationship;
    let types = relationship.types.as_ref().map(|types| format!("`{types}` ")).unwrap_or_default();
    let what = if hop.connection.repetition.is_some() { "path of this length" } else { "relationship" };
    let (a, b) = (catalog.describe_nodes(left), catalog.describe_nodes(right));
    let way = match relationship.direction {
        Direction::Right => format!("leads from {a} to {b}"),
        Direction::Left => format!("leads from {b} to {a}"),
        Direction::Either => format!("joins {a} and {b}"),
    };
    let turned = hop.routes.iter().copied().map(reversed).collect_vec();
    let fits_turned = !fit(catalog, hop, &turned, left, right).left.is_empty();
    format!("No {types}{what} {way}{}", if fits_turned { ". Did you mean the other direction?" } else { "" })
}
