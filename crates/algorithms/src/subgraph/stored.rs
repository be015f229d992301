//! A subgraph over the lists of the index, which are not copied unless only some rows of a node table are chosen.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::buffer::Buffer;
use arrow::datatypes::ToByteSlice;
use bytes::Bytes;
use datafusion::common::{Result, plan_err, resources_err};
use datafusion_csr_exec::{ColumnValues, NeighbourLists, StoredColumn};
use futures::future::try_join_all;

use super::ids::{NodeIds, NodeTable, RelationshipIds};
use super::{Common, Subgraph, Table, Weights};
use crate::budget::Budget;
use crate::kernels::{Lane, NONE};
use crate::source::{StoredNodes, StoredRelationships};
use crate::{Orientation, Shared};

/// The parts of the index that a subgraph needs, loaded.
pub(crate) struct Stored {
    /// Each table's number and rows, and which of them are chosen.
    nodes: Vec<(u32, usize, Option<ColumnValues>)>,
    /// Each table's name, lists and weights.
    relationships: Vec<(String, [NeighbourLists; 2], Option<ColumnValues>)>,
}

impl Stored {
    pub async fn load(
        nodes: &[StoredNodes],
        relationships: &[StoredRelationships],
        orientation: Orientation,
    ) -> Result<Self> {
        let nodes = try_join_all(nodes.iter().cloned().map(|(index, chosen)| async move {
            Result::<_>::Ok((index.number(), index.node_count().await?, values(chosen).await?))
        }));
        let relationships = try_join_all(relationships.iter().cloned().map(|(name, adjacency, weights)| async move {
            let [forward, _] = adjacency.neighbour_lists(false).await?;
            let [_, backward] = adjacency.neighbour_lists(orientation == Orientation::Both).await?;
            Result::<_>::Ok((name, [forward, backward], values(weights).await?))
        }));
        let (nodes, relationships) = futures::try_join!(nodes, relationships)?;
        Ok(Self { nodes, relationships })
    }

    pub fn into_subgraph(self, orientation: Orientation, weight: String, budget: Budget) -> Result<Subgraph> {
        let (mut node_tables, mut count) = (Vec::new(), 0);
        for &(number, rows, _) in &self.nodes {
            node_tables.push(NodeTable { number, first: count as u32, rows: rows as u32 });
            count += rows;
        }
        if count >= NONE as usize {
            return resources_err!("an algorithm takes fewer than {NONE} nodes, not {count}");
        }
        let first_of = |number| node_tables.iter().find(|table| table.number == number).map(|table| table.first);
        let (mut tables, mut lanes) = (Vec::new(), Vec::new());
        for (name, [forward, backward], values) in self.relationships {
            let ends = (first_of(backward.neighbour_table()), first_of(forward.neighbour_table()));
            let (Some(source), Some(target)) = ends else { continue };
            let weights =
                values.map(|values| Weights::new(&values.chunks()[0].clone(), Some(values), &weight, &name, &budget));
            let ids = RelationshipIds::Table(forward.relationship_table());
            let table = Table { ids, weights: weights.transpose()?, name };
            let lane = |lists: &NeighbourLists, first, base| Lane {
                first,
                offsets: share(lists, NeighbourLists::offsets),
                neighbours: share(lists, NeighbourLists::neighbours),
                base,
                table: tables.len() as u32,
                rows: share(lists, NeighbourLists::relationships),
                weights: table.weights(),
            };
            lanes.push([lane(&forward, source, target), lane(&backward, target, source)]);
            tables.push(table);
        }

        let memory = budget.reserve(0)?;
        let common = Arc::new(Common { tables, orientation, weight, budget });
        let whole = Subgraph::new(NodeIds::Tables(node_tables.clone()), lanes, common, memory);
        if self.nodes.iter().all(|(.., chosen)| chosen.is_none()) {
            return Ok(whole);
        }
        let (_memory, mut nodes) = (whole.reserve(4 * count)?, Vec::new());
        for (table, (.., chosen)) in node_tables.iter().zip(&self.nodes) {
            let all = table.first..table.first + table.rows;
            match chosen.as_ref().map(|chosen| chosen.chunks()[0].as_boolean_opt()) {
                None => nodes.extend(all),
                Some(Some(chosen)) => nodes.extend(all.zip(chosen).filter(|row| row.1 == Some(true)).map(|row| row.0)),
                Some(None) => return plan_err!("the column that chooses nodes must be Boolean"),
            }
        }
        whole.induced(nodes)
    }
}

async fn values(column: Option<Arc<StoredColumn>>) -> Result<Option<ColumnValues>> {
    let Some(column) = column else { return Ok(None) };
    column.all_values().await.map(Some)
}

/// One slice of some lists, which keeps them in memory.
fn share(lists: &NeighbourLists, slice: fn(&NeighbourLists) -> &[u32]) -> Shared<u32> {
    struct Owner(NeighbourLists, fn(&NeighbourLists) -> &[u32]);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            (self.1)(&self.0).to_byte_slice()
        }
    }
    if slice(lists).is_empty() {
        return Vec::new().into();
    }
    Buffer::from(Bytes::from_owner(Owner(lists.clone(), slice))).into()
}
