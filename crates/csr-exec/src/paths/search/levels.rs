//! Breadth-first search, one level at a time.

use std::ops::Range;

use datafusion::common::{Result, resources_datafusion_err};
use datafusion::execution::memory_pool::MemoryReservation;

use super::node_set::NodeSet;
use super::{QUANTUM, Sink};
use crate::Direction;
use crate::paths::graph::{Adjacent, Edge, Graph, Node, Path};

/// The nodes within some distance of a root, indexed in the order they were found.
pub(super) struct Levels<'g, G> {
    graph: &'g G,
    direction: Direction,
    predecessors: Predecessors,
    seen: NodeSet,
    /// The index of each level's first node.
    starts: Vec<usize>,
    /// For each node, its first link.
    heads: Vec<u32>,
    links: Vec<Predecessor>,
    /// The root, if these levels are those of the whole graph.
    reusable_root: Option<Node>,
    /// How many searches in a row had this root.
    pub uses: usize,
    /// Whether an edge back to the root was met.
    pub returns: bool,
    next_work: Option<usize>,
}

/// Which of the edges that reach a node from the level before are remembered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Predecessors {
    None,
    First,
    All,
}

#[derive(Clone, Copy)]
struct Predecessor {
    from: u32,
    edge: Edge,
    /// Another link to the same node.
    next: u32,
}

const NO_LINK: u32 = u32::MAX;

/// How many nodes of a level are looked at to estimate the next one.
const SAMPLE: usize = 128;

impl<'g, G: Graph> Levels<'g, G> {
    pub fn new(graph: &'g G, direction: Direction, predecessors: Predecessors, memory: &MemoryReservation) -> Self {
        Self {
            graph,
            direction,
            predecessors,
            seen: NodeSet::new(graph.node_count(), memory),
            starts: Vec::new(),
            heads: Vec::new(),
            links: Vec::new(),
            reusable_root: None,
            uses: 0,
            returns: false,
            next_work: None,
        }
    }

    /// Starts a search that will not use the relationships of `avoid`, or keeps the last one if it is the same.
    pub fn start(&mut self, root: Node, avoid: &Path) -> Result<()> {
        let reusable_root = avoid.edges.is_empty().then_some(root);
        if reusable_root.is_some() && reusable_root == self.reusable_root {
            self.uses += 1;
            return Ok(());
        }
        (self.reusable_root, self.uses) = (reusable_root, 1);
        self.restart(root)
    }

    pub fn restart(&mut self, root: Node) -> Result<()> {
        self.seen.clear()?;
        self.seen.insert(root);
        self.starts.clear();
        self.starts.push(0);
        self.heads.clear();
        self.heads.push(NO_LINK);
        self.links.clear();
        (self.returns, self.next_work) = (false, None);
        Ok(())
    }

    /// Adds a level, which may be empty.
    pub async fn grow(&mut self, avoid: &Path, sink: &mut impl Sink) -> Result<()> {
        let frontier = self.level(self.depth());
        self.starts.push(frontier.end);
        self.next_work = None;
        for index in frontier {
            let from = self.nodes()[index];
            let avoided = if avoid.nodes.contains(&from) { avoid.edges.as_slice() } else { &[] };
            for lane in self.graph.lanes(from, self.direction) {
                let mut run = self.graph.run(from, lane);
                while !run.rows.is_empty() {
                    let part = run.split_off(QUANTUM);
                    self.visit(index, part, avoided);
                    if sink.spend(part.rows.len()) {
                        self.reserve()?;
                        sink.pause().await?;
                    }
                }
            }
            if sink.spend(1) {
                sink.pause().await?;
            }
        }
        self.reserve()
    }

    fn visit(&mut self, from: usize, run: Adjacent<'_>, avoided: &[Edge]) {
        let graph = self.graph;
        if self.predecessors == Predecessors::None && avoided.is_empty() {
            let mut returns = false;
            for row in run.rows {
                returns |= self.seen.insert(run.base + row) == Some(0);
            }
            self.returns |= returns;
            return;
        }
        let level_start = self.starts[self.depth()];
        for (offset, row) in run.rows.iter().enumerate() {
            let edge = run.edge(offset);
            if avoided.iter().any(|&used| graph.relationship(used) == graph.relationship(edge)) {
                continue;
            }
            let link = self.links.len() as u32;
            let next = match (self.seen.insert(run.base + row), self.predecessors) {
                (None, Predecessors::None) => continue,
                (None, _) => {
                    self.heads.push(link);
                    NO_LINK
                }
                (Some(index), Predecessors::All) if index >= level_start => {
                    std::mem::replace(&mut self.heads[index], link)
                }
                (Some(index), _) => {
                    self.returns |= index == 0;
                    continue;
                }
            };
            self.links.push(Predecessor { from: from as u32, edge, next });
        }
    }

    fn reserve(&mut self) -> Result<()> {
        if self.links.len() >= NO_LINK as usize {
            return Err(resources_datafusion_err!("a path search cannot remember more than {NO_LINK} relationships"));
        }
        let lists = self.heads.capacity() * size_of::<u32>() + self.starts.capacity() * size_of::<usize>();
        self.seen.reserve(lists + self.links.capacity() * size_of::<Predecessor>())
    }

    /// An estimate of the work of the next [`grow`](Self::grow).
    pub fn next_work(&mut self) -> usize {
        let frontier = &self.seen.members()[self.level(self.depth())];
        *self.next_work.get_or_insert_with(|| {
            let stride = frontier.len() / SAMPLE + 1;
            let degree = |&node: &Node| -> usize {
                self.graph.lanes(node, self.direction).map(|lane| self.graph.run(node, lane).rows.len()).sum()
            };
            frontier.len() + frontier.iter().step_by(stride).map(degree).sum::<usize>() * stride
        })
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.starts.len() - 1
    }

    /// The indices of the nodes at this distance.
    #[inline]
    pub fn level(&self, depth: usize) -> Range<usize> {
        self.starts[depth]..self.starts.get(depth + 1).copied().unwrap_or(self.nodes().len())
    }

    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.level(self.depth()).is_empty()
    }

    #[inline]
    pub fn nodes(&self) -> &[Node] {
        self.seen.members()
    }

    #[inline]
    pub fn index_of(&self, node: Node) -> Option<usize> {
        self.seen.index_of(node)
    }

    #[inline]
    pub fn depth_of(&self, index: usize) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }

    /// A lower bound on the distance between the root and `node`; none if there is no path.
    #[inline]
    pub fn least_distance(&self, node: Node) -> Option<usize> {
        match self.index_of(node) {
            Some(index) => Some(self.depth_of(index)),
            None => (!self.is_exhausted()).then(|| self.depth() + 1),
        }
    }

    /// Sets `route` to the first shortest route from the node at `index` to the root.
    pub fn first_route(&self, index: usize, route: &mut Route) {
        route.0.clear();
        self.complete(index, route);
    }

    /// Moves `route` on to the next shortest route, if there is one.
    pub fn next_route(&self, route: &mut Route) -> bool {
        while let Some(last) = route.0.pop() {
            if last.next != NO_LINK {
                let link = self.links[last.next as usize];
                route.0.push(link);
                self.complete(link.from as usize, route);
                return true;
            }
        }
        false
    }

    fn complete(&self, mut index: usize, route: &mut Route) {
        while index != 0 {
            let link = self.links[self.heads[index] as usize];
            route.0.push(link);
            index = link.from as usize;
        }
    }

    /// Each edge of `route`, with its end that is nearer to the root.
    pub fn steps(&self, route: &Route) -> impl DoubleEndedIterator<Item = (Node, Edge)> {
        route.0.iter().map(|link| (self.nodes()[link.from as usize], link.edge))
    }
}

/// A route through the predecessors, towards the root.
#[derive(Default)]
pub(super) struct Route(Vec<Predecessor>);
