//! Walking an adjacency in one direction, alone or with others.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::{Result, internal_datafusion_err};
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::Loading;
use futures::future::try_join_all;

use super::adjacency::BothDirections;
use super::{Adjacency, Csr, write_some};
use crate::id::{ByTable, NO_ROW, table_of};

/// One way to walk one adjacency.
///
/// An undirected hop is two of these: forward, and backward without loops, so that a loop is walked once.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Hop {
    /// The relationships to walk.
    pub adjacency: Arc<Adjacency>,
    /// Which end to start from.
    pub direction: Direction,
    /// Whether to leave out relationships from a node to itself.
    pub skip_loops: bool,
}

/// Which way a relationship is walked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From source to target.
    Forward,
    /// From target to source.
    Backward,
}

const SAMPLES: usize = 128;

impl Hop {
    /// A hop that walks loops too.
    pub fn new(adjacency: Arc<Adjacency>, direction: Direction) -> Self {
        Self { adjacency, direction, skip_loops: false }
    }

    /// Sets whether to leave out relationships from a node to itself.
    pub fn skip_loops(self, skip_loops: bool) -> Self {
        Self { skip_loops, ..self }
    }

    /// Estimates this hop's degree at the end of a random relationship of `arrival`, which leads to the table that it
    /// starts from. Where degrees are skewed, that is far above their mean. Both adjacencies must be loaded.
    pub fn degree_after(&self, arrival: &Self) -> Option<f64> {
        let (lists, ends) = (self.adjacency.loaded(self.direction)?, arrival.adjacency.loaded(arrival.direction)?);
        let sample =
            ends.neighbours().iter().step_by(ends.neighbours().len() / SAMPLES + 1).filter(|&&end| end != NO_ROW);
        let (count, sum) = sample.fold((0, 0), |(count, sum), &end| (count + 1, sum + lists.positions(end).len()));
        (count > 0).then(|| sum as f64 / f64::from(count))
    }

    /// The number of relationships from the node in this row. The adjacency must be loaded.
    pub fn degree(&self, row: u32) -> Option<usize> {
        Some(self.adjacency.loaded(self.direction)?.positions(row).len())
    }

    /// Estimates how often a neighbour lies far from the one before it in their table, so that reading about it misses
    /// the cache. The adjacency must be loaded.
    pub fn scatter(&self) -> Option<f64> {
        const NEAR: u32 = 1024;
        let lists = self.adjacency.loaded(self.direction)?;
        let neighbours = lists.neighbours();
        let pairs = (0..neighbours.len()).step_by(neighbours.len() / SAMPLES + 1).filter_map(|at| {
            let mut present = neighbours[at..].iter().take(16).filter(|&&row| row != NO_ROW);
            Some(present.next()?.abs_diff(*present.next()?))
        });
        let (count, far) = pairs.fold((0, 0), |(count, far), gap| (count + 1, far + i32::from(gap > NEAR)));
        (count > 0).then(|| f64::from(far) / f64::from(count))
    }

    /// The same relationships, walked from their other end.
    pub fn reversed(&self) -> Self {
        let direction = match self.direction {
            Direction::Forward => Direction::Backward,
            Direction::Backward => Direction::Forward,
        };
        Self { direction, ..self.clone() }
    }
}

/// Hops that are taken together, loaded on first use. Clones share what is loaded, and keep it from being evicted.
#[derive(Clone)]
pub(crate) struct Hops(Arc<(Vec<Hop>, OnceLock<Arc<HopIndex>>)>);

impl Hops {
    pub fn new(hops: Vec<Hop>) -> Self {
        Self(Arc::new((hops, OnceLock::new())))
    }

    /// The same hops, with nothing loaded.
    pub fn unloaded(&self) -> Self {
        Self::new(self.0.0.clone())
    }

    pub fn evictor(&self) -> Option<&Arc<Evictor>> {
        Some(&self.0.0.first()?.adjacency.source().source.keys.origin.storage.evictor)
    }

    /// Loads several in parallel, or gives `None` if all are loaded.
    pub fn prepare<'a>(all: impl IntoIterator<Item = &'a Self>) -> Option<Loading> {
        let missing = all.into_iter().filter(|hops| hops.0.1.get().is_none()).map(|hops| hops.clone().load());
        let missing: Vec<_> = missing.collect();
        (!missing.is_empty()).then(|| Box::pin(async move { try_join_all(missing).await.map(drop) }) as Loading)
    }

    /// The loaded hops, after [`prepare`](Self::prepare).
    pub fn index(&self) -> Result<&Arc<HopIndex>> {
        self.0.1.get().ok_or_else(|| internal_datafusion_err!("hops were walked before they were loaded"))
    }

    async fn load(self) -> Result<()> {
        let (hops, index) = self.0.as_ref();
        let loaded = try_join_all(hops.iter().map(|hop| hop.adjacency.lists(hop.skip_loops))).await?;
        let links = hops.iter().zip(&loaded).map(|(hop, BothDirections { lists: [forward, backward], .. })| {
            if hop.direction == Direction::Forward { (forward, backward) } else { (backward, forward) }
        });
        let forward = links.clone().map(|(out, back)| Link { out: Arc::clone(out), back: Arc::clone(back) });
        let backward = links.map(|(out, back)| Link { out: Arc::clone(back), back: Arc::clone(out) });
        let (starting, ending) = (by_start(forward), by_start(backward));
        let is_single = |link: &Link| {
            link.out.single_neighbours().is_some() && starting.get(link.back.neighbour_table()).len() == 1
        };
        let single = starting.values().iter().all(is_single);
        index.get_or_init(|| Arc::new(HopIndex { starting, ending, single, _loaded: loaded }));
        Ok(())
    }
}

fn by_start(links: impl Iterator<Item = Link>) -> ByTable<Link> {
    ByTable::new(links.map(|link| (link.back.neighbour_table(), link)))
}

impl fmt::Display for Hops {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_some(
            f,
            self.0.0.iter().map(|hop| match hop.direction {
                Direction::Forward => format!("{}>", hop.adjacency.name()),
                Direction::Backward => format!("<{}", hop.adjacency.name()),
            }),
        )
    }
}

/// Loaded hops, by node table.
pub(crate) struct HopIndex {
    starting: ByTable<Link>,
    ending: ByTable<Link>,
    single: bool,
    _loaded: Vec<BothDirections>,
}

/// A loaded hop. If it skips loops, its lists hold none.
pub(crate) struct Link {
    /// The lists of the nodes it starts from.
    pub out: Arc<Csr>,
    /// The same relationships, listed by the nodes it leads to.
    pub back: Arc<Csr>,
}

impl HopIndex {
    /// The hops that start from this node's table.
    #[inline]
    pub fn leaving(&self, id: u64) -> &[Link] {
        self.starting.get(table_of(id))
    }

    /// Where those are in [`links`](Self::links).
    pub fn positions_leaving(&self, id: u64) -> std::ops::Range<usize> {
        self.starting.positions(table_of(id))
    }

    /// The hops that lead to this node's table, reversed: `out` walks back from it.
    #[inline]
    pub fn entering(&self, id: u64) -> &[Link] {
        self.ending.get(table_of(id))
    }

    /// Whether each table has one hop at most, whose lists need no offsets.
    pub fn has_one_neighbour_at_most(&self) -> bool {
        self.single
    }

    /// All hops, as [`leaving`](Self::leaving) gives them.
    pub fn links(&self) -> &[Link] {
        self.starting.values()
    }
}
