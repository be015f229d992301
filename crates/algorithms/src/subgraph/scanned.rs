//! A subgraph from the rows of plans. Rows come in any order, so nodes and lists are sorted, and a result is the same
//! each time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::SchemaRef;
use datafusion::common::{Result, internal_datafusion_err, resources_err};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_cypher_exec::operator::held_bytes;
use foldhash::HashMap;
use futures::TryStreamExt;
use rayon::prelude::*;

use super::build::Edge;
use super::ids::{Id, Ids, NodeIds, RelationshipIds};
use super::{Common, Subgraph, Table, Weights};
use crate::Orientation;
use crate::budget::{Budget, Held};
use crate::kernels::NONE;
use crate::source::{FROM, ID, NODE, TO, WEIGHT};

/// The rows of the nodes, and of each table of relationships with its name.
pub(crate) struct Scanned {
    nodes: Rows,
    relationships: Vec<(String, Rows)>,
}

struct Rows {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    count: usize,
    memory: Held,
}

/// How many nodes are hashed between two checks of the deadline.
const PIECE: usize = 1 << 14;

impl Scanned {
    pub async fn load(
        nodes: Arc<dyn ExecutionPlan>,
        relationships: Vec<(String, Arc<dyn ExecutionPlan>)>,
        task: Arc<TaskContext>,
        budget: Budget,
    ) -> Result<Self> {
        let mut scanned = Self { nodes: Rows::read(nodes, &task, &budget).await?, relationships: Vec::new() };
        for (name, plan) in relationships {
            scanned.relationships.push((name, Rows::read(plan, &task, &budget).await?));
        }
        Ok(scanned)
    }

    pub fn into_subgraph(self, orientation: Orientation, weight: String, budget: Budget) -> Result<Subgraph> {
        let memory = budget.reserve(self.nodes.memory.size())?;
        let nodes = sorted_ids(self.nodes, &budget)?;
        let (ids, _of_numbers) = (Ids::of(&nodes)?, budget.reserve(2 * nodes.len() * size_of::<(Id, u32)>())?);
        let mut numbers = HashMap::with_capacity_and_hasher(nodes.len(), Default::default());
        for start in (0..nodes.len()).step_by(PIECE) {
            budget.check()?;
            numbers.extend((start..nodes.len().min(start + PIECE)).filter_map(|at| Some((ids.get(at)?, at as u32))));
        }

        let (mut tables, mut all_edges) = (Vec::new(), Vec::new());
        for (name, rows) in self.relationships {
            let of_edges = budget.reserve(2 * rows.count * size_of::<Edge>())?;
            let (mut edges, ids, weights) = (rows.edges(&numbers, &budget)?, rows.column(ID)?, rows.column(WEIGHT)?);
            memory.try_grow(ids.as_ref().map_or(0, held_bytes))?;
            let weights = weights.map(|column| Weights::new(&column, None, &weight, &name, &budget)).transpose()?;
            let table =
                Table { name, ids: ids.clone().map_or(RelationshipIds::Unknown, RelationshipIds::Listed), weights };
            let (ids, weights) = (ids.as_deref().map(Ids::of).transpose()?, table.weights());
            edges.par_sort_unstable_by_key(|edge| u64::from(edge.from) << 32 | u64::from(edge.to));
            budget.check()?;
            for parallel in edges.chunk_by_mut(|a, b| (a.from, a.to) == (b.from, b.to)).filter(|run| run.len() > 1) {
                parallel.sort_unstable_by_key(|&Edge { row, .. }| {
                    (
                        weights.get(row as usize).map(|weight| weight.to_bits()),
                        ids.and_then(|ids| ids.get(row as usize)),
                    )
                });
            }
            tables.push(table);
            all_edges.push((edges, of_edges));
        }
        drop(numbers);
        let common = Arc::new(Common { tables, orientation, weight, budget });
        let lanes = all_edges.into_iter().enumerate().map(|(table, edges)| common.lanes(table, &edges.0, &memory));
        let lanes = lanes.collect::<Result<_>>()?;
        Ok(Subgraph::new(NodeIds::Listed(nodes), lanes, common, memory))
    }
}

/// Each id once, ascending.
fn sorted_ids(nodes: Rows, budget: &Budget) -> Result<ArrayRef> {
    let _memory = budget.reserve(nodes.memory.size() + 4 * nodes.count)?;
    let column = nodes.column(NODE)?.ok_or_else(|| internal_datafusion_err!("the nodes have lost their ids"))?;
    let ids = Ids::of(&column)?;
    let mut rows: Vec<u32> = (0..column.len() as u32).filter(|&row| column.is_valid(row as usize)).collect();
    rows.par_sort_unstable_by_key(|&row| ids.get(row as usize));
    rows.dedup_by_key(|row| ids.get(*row as usize));
    Ok(take(&column, &UInt32Array::from(rows), None)?)
}

impl Rows {
    async fn read(plan: Arc<dyn ExecutionPlan>, task: &Arc<TaskContext>, budget: &Budget) -> Result<Self> {
        let mut rows = Self { schema: plan.schema(), batches: Vec::new(), count: 0, memory: budget.reserve(0)? };
        let mut batches = execute_stream(plan, Arc::clone(task))?;
        while let Some(batch) = batches.try_next().await? {
            budget.check()?;
            rows.memory.try_grow(batch.columns().iter().map(held_bytes).sum())?;
            rows.count += batch.num_rows();
            rows.batches.push(batch);
            if rows.count >= NONE as usize {
                return resources_err!("an algorithm takes fewer than {NONE} rows of a table");
            }
        }
        Ok(rows)
    }

    /// All values of a column, if the plan has it.
    fn column(&self, name: &str) -> Result<Option<ArrayRef>> {
        let Some((at, field)) = self.schema.column_with_name(name) else { return Ok(None) };
        let chunks: Vec<&dyn Array> = self.batches.iter().map(|batch| batch.column(at).as_ref()).collect();
        Ok(Some(if chunks.is_empty() { new_empty_array(field.data_type()) } else { concat(&chunks)? }))
    }

    /// The relationships whose ends both have a number.
    fn edges(&self, numbers: &HashMap<Id, u32>, budget: &Budget) -> Result<Vec<Edge>> {
        let (from, to) = (self.schema.index_of(FROM)?, self.schema.index_of(TO)?);
        let starts = self.batches.iter().scan(0, |next, batch| Some(std::mem::replace(next, *next + batch.num_rows())));
        let edges = self.batches.par_iter().zip(starts.collect::<Vec<_>>()).map(|(batch, start)| {
            budget.check()?;
            let (from, to) = (Ids::of(batch.column(from))?, Ids::of(batch.column(to))?);
            let number = |ids: Ids, row| numbers.get(&ids.get(row)?).copied();
            let edge = |row| Some(Edge { from: number(from, row)?, to: number(to, row)?, row: (start + row) as u32 });
            Ok((0..batch.num_rows()).filter_map(edge).collect::<Vec<_>>())
        });
        Ok(edges.collect::<Result<Vec<_>>>()?.concat())
    }
}
