//! Stored adjacencies as one graph, with the rows of all their node tables numbered in sequence.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt64Array};
use datafusion::common::{Result, resources_err};

use super::graph::{Adjacent, Edge, Graph, MOST_NODES, Node};
use super::ids::{Id, IdColumn};
use crate::Direction;
use crate::id::{element_id, row_of, table_of};
use crate::store::{Csr, HopIndex};

pub(super) struct HopGraph {
    /// Sorted by number, and so by first node.
    tables: Vec<Table>,
    lanes: Vec<Lane>,
    node_count: usize,
}

struct Table {
    number: u32,
    nodes: Range<Node>,
    forward: Range<u32>,
    backward: Range<u32>,
}

struct Lane {
    lists: Arc<Csr>,
    /// The first nodes of the tables that it leads from and to.
    from: Node,
    to: Node,
}

impl HopGraph {
    pub fn new(hops: &HopIndex) -> Result<Self> {
        let mut sizes = BTreeMap::new();
        for link in hops.links() {
            for (own, other) in [(&link.out, &link.back), (&link.back, &link.out)] {
                let size = sizes.entry(other.neighbour_table()).or_insert(0);
                *size = own.node_count().max(*size);
            }
        }
        let node_count = sizes.values().sum();
        if node_count > MOST_NODES {
            return resources_err!("a path search cannot span more than {MOST_NODES} nodes");
        }
        let mut next = 0;
        let nodes: BTreeMap<u32, Range<Node>> = sizes
            .into_iter()
            .map(|(number, size)| {
                next += size as Node;
                (number, next - size as Node..next)
            })
            .collect();
        let (mut tables, mut lanes) = (Vec::new(), Vec::new());
        for (&number, own) in &nodes {
            let any_row = element_id(number, 0);
            let [forward, backward] = [hops.leaving(any_row), hops.entering(any_row)].map(|links| {
                let first = lanes.len() as u32;
                lanes.extend(links.iter().map(|link| Lane {
                    lists: Arc::clone(&link.out),
                    from: own.start,
                    to: nodes[&link.out.neighbour_table()].start,
                }));
                first..lanes.len() as u32
            });
            tables.push(Table { number, nodes: own.clone(), forward, backward });
        }
        Ok(Self { tables, lanes, node_count })
    }

    #[inline]
    fn table_with(&self, node: Node) -> &Table {
        match self.tables.as_slice() {
            [only] => only,
            tables => &tables[tables.partition_point(|table| table.nodes.end <= node)],
        }
    }
}

impl Graph for HopGraph {
    fn node_count(&self) -> usize {
        self.node_count
    }

    #[inline]
    fn lanes(&self, node: Node, direction: Direction) -> Range<u32> {
        let table = self.table_with(node);
        if direction == Direction::Forward { table.forward.clone() } else { table.backward.clone() }
    }

    #[inline]
    fn run(&self, node: Node, lane: u32) -> Adjacent<'_> {
        let Lane { lists, from, to } = &self.lanes[lane as usize];
        let positions = lists.positions(node - from);
        Adjacent {
            first: Edge { lane, position: positions.start as u32 },
            rows: &lists.neighbours()[positions],
            base: *to,
        }
    }

    #[inline]
    fn relationship(&self, edge: Edge) -> u64 {
        self.lanes[edge.lane as usize].lists.relationship_id(edge.position as usize)
    }

    #[inline]
    fn table(&self, node: Node) -> u32 {
        self.table_with(node).number
    }

    fn locate(&self, id: Id<'_>) -> Option<Node> {
        let Id::Row(id) = id else { return None };
        let table = self.tables.binary_search_by_key(&table_of(id), |table| table.number).ok()?;
        self.tables[table].nodes.clone().nth(row_of(id) as usize)
    }

    fn node_ids(&self, nodes: &[Node], starts: &IdColumn) -> Result<ArrayRef> {
        let ids = nodes.iter().map(|&node| match ((node as usize).checked_sub(self.node_count), starts) {
            (Some(row), IdColumn::Rows(starts)) => starts.value(row),
            _ => {
                let table = self.table_with(node);
                element_id(table.number, node - table.nodes.start)
            }
        });
        Ok(Arc::new(UInt64Array::from_iter_values(ids)))
    }

    fn relationship_ids(&self, edges: &[Edge]) -> Result<ArrayRef> {
        Ok(Arc::new(UInt64Array::from_iter_values(edges.iter().map(|&edge| self.relationship(edge)))))
    }
}
