//! The rows of a [`PatternMove::Chains`](super::PatternMove::Chains), found by their first or their last node.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{Result, resources_err};
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_cypher_exec::operator::Pace;
use futures::TryStreamExt;

use super::STRIDE;
use crate::Direction;
use crate::paths::graph::MOST_NODES;
use crate::paths::ids::{Id, IdColumn, IdList, Numbering};

pub(super) struct Chains {
    /// The nodes, then the relationships.
    columns: Vec<IdList>,
    /// By the first node, then by the last.
    ends: [RowsByNode; 2],
    memory: MemoryReservation,
}

/// A linked list of rows for each node.
struct RowsByNode {
    nodes: Numbering,
    heads: Vec<u32>,
    links: Vec<u32>,
}

const END_OF_LIST: u32 = u32::MAX;

impl Chains {
    pub async fn build(plan: Arc<dyn ExecutionPlan>, task: Arc<TaskContext>) -> Result<Arc<Self>> {
        let (schema, mut pace) = (plan.schema(), Pace::new(&task));
        let id_type = schema.field(0).data_type();
        let mut chains = Self {
            columns: schema.fields().iter().map(|_| IdList::new(*id_type == DataType::Binary)).collect(),
            ends: [(); 2].map(|()| RowsByNode { nodes: Numbering::new(id_type), heads: Vec::new(), links: Vec::new() }),
            memory: MemoryConsumer::new("PathEdgesExec").register(task.memory_pool()),
        };
        let mut batches = execute_stream(plan, task)?;
        while let Some(batch) = batches.try_next().await? {
            if chains.ends[0].links.len() + batch.num_rows() > MOST_NODES {
                return resources_err!("a part of a path pattern cannot have more than {MOST_NODES} matches");
            }
            let columns = batch.columns().iter().map(IdColumn::new).collect::<Result<Vec<_>>>()?;
            for piece in (0..batch.num_rows()).step_by(STRIDE) {
                (piece..batch.num_rows().min(piece + STRIDE)).for_each(|row| chains.push(&columns, row));
                let (columns, ends) = (chains.columns.iter(), chains.ends.iter());
                chains.memory.try_resize(columns.map(IdList::bytes).chain(ends.map(RowsByNode::bytes)).sum())?;
                pace.check().await?;
            }
        }
        Ok(Arc::new(chains))
    }

    fn push(&mut self, columns: &[IdColumn], row: usize) {
        if columns.iter().all(|column| column.get(row).is_some()) {
            self.columns.iter_mut().zip(columns).for_each(|(list, column)| list.push(column.value(row)));
            self.ends[0].push(columns[0].value(row));
            self.ends[1].push(columns[columns.len() / 2].value(row));
        }
    }

    /// One of the rows that can be walked from `node`. The others follow by [`next_row`](Self::next_row).
    #[inline]
    pub fn first_row(&self, node: Id<'_>, direction: Direction) -> Option<u32> {
        let rows = self.rows_by_start(direction);
        Some(rows.heads[rows.nodes.find(node)? as usize])
    }

    #[inline]
    pub fn next_row(&self, row: u32, direction: Direction) -> Option<u32> {
        Some(self.rows_by_start(direction).links[row as usize]).filter(|&row| row != END_OF_LIST)
    }

    /// The relationship at this place of a row, as it is walked, and the node that it leads to.
    #[inline]
    pub fn step(&self, row: u32, place: usize, direction: Direction) -> (Id<'_>, Id<'_>) {
        let width = self.columns.len() / 2;
        let (relationship, node) = match direction {
            Direction::Forward => (place, place + 1),
            Direction::Backward => (width - 1 - place, width - 1 - place),
        };
        (self.columns[width + 1 + relationship].get(row), self.columns[node].get(row))
    }

    fn rows_by_start(&self, direction: Direction) -> &RowsByNode {
        &self.ends[usize::from(direction == Direction::Backward)]
    }
}

impl RowsByNode {
    fn push(&mut self, node: Id<'_>) {
        let (number, row) = (self.nodes.number(node), self.links.len() as u32);
        self.heads.resize(self.nodes.len(), END_OF_LIST);
        self.links.push(std::mem::replace(&mut self.heads[number as usize], row));
    }

    fn bytes(&self) -> usize {
        self.nodes.bytes() + (self.heads.capacity() + self.links.capacity()) * size_of::<u32>()
    }
}
