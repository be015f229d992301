//! A graph that is built for one execution, from the rows of a plan.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{DataFusionError, Result, internal_datafusion_err, resources_err};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_cypher_exec::operator::{Flow, Operator, OperatorExec, Pace, Run, Shape};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, TryFutureExt, TryStreamExt};
use hashbrown::HashSet;

use super::graph::{Adjacent, Edge, Graph, MOST_NODES, Node};
use super::ids::{Id, IdColumn, Numbering};
use crate::Direction;

pub(super) struct EdgeGraph {
    nodes: Numbering,
    relationships: Numbering,
    /// By the number of a relationship. Empty if the edges have no keys.
    keys: Vec<Option<i64>>,
    /// Forward, then backward.
    lanes: [Lane; 2],
    _memory: MemoryReservation,
}

struct Lane {
    offsets: Vec<u32>,
    neighbors: Vec<Node>,
    relationships: Vec<u32>,
}

/// The two ends and the relationship.
type NumberedEdge = ([Node; 2], u32);

/// How many edges are handled between two checks of the pace.
const PIECE: usize = 1 << 14;

impl EdgeGraph {
    #[inline]
    fn number(&self, edge: Edge) -> u32 {
        self.lanes[edge.lane as usize].relationships[edge.position as usize]
    }

    pub async fn build(plan: Arc<dyn ExecutionPlan>, task: Arc<TaskContext>) -> Result<Arc<Self>> {
        let memory = MemoryConsumer::new("PathEdgesExec").register(task.memory_pool());
        let mut pace = Pace::new(&task);
        let [mut nodes, mut relationships] =
            [0, 2].map(|column| Numbering::new(plan.schema().field(column).data_type()));
        let mut edges: Vec<NumberedEdge> = Vec::new();
        let (mut loops, mut keys) = (HashSet::new(), Vec::new());
        let mut batches = execute_stream(plan, task)?;
        while let Some(batch) = batches.try_next().await? {
            if edges.len() + batch.num_rows() > MOST_NODES / 2 {
                return resources_err!(
                    "a path search without an index cannot span more than {} relationships",
                    MOST_NODES / 2
                );
            }
            let columns = batch.columns()[..3].iter().map(IdColumn::new).collect::<Result<Vec<_>>>()?;
            let own_keys = batch.columns().get(3).map(|keys| cast(keys, &DataType::Int64)).transpose()?;
            let own_keys = own_keys.as_ref().map(|keys| keys.as_primitive::<Int64Type>());
            for piece in (0..batch.num_rows()).step_by(PIECE) {
                for row in piece..batch.num_rows().min(piece + PIECE) {
                    let [Some(from), Some(to), Some(id)] = [0, 1, 2].map(|column| columns[column].get(row)) else {
                        continue;
                    };
                    let relationship = relationships.add(id);
                    if let Some(own) = own_keys.filter(|_| relationship as usize == keys.len()) {
                        keys.push(own.is_valid(row).then(|| own.value(row)));
                    }
                    // Both directions of a loop are the same step.
                    if from != to || loops.insert(relationships.identity(relationship)) {
                        edges.push(([nodes.number(from), nodes.number(to)], relationship));
                    }
                }
                let lanes = 2 * (2 * edges.len() + nodes.len()) * size_of::<u32>();
                let lists = edges.capacity() * size_of::<NumberedEdge>()
                    + loops.allocation_size()
                    + keys.capacity() * size_of::<Option<i64>>();
                memory.try_resize(nodes.bytes() + relationships.bytes() + lists + lanes)?;
                pace.check().await?;
            }
        }
        let forward = Lane::build(&edges, 0, nodes.len(), &mut pace).await?;
        let backward = Lane::build(&edges, 1, nodes.len(), &mut pace).await?;
        memory.shrink(edges.capacity() * size_of::<NumberedEdge>());
        Ok(Arc::new(Self { nodes, relationships, keys, lanes: [forward, backward], _memory: memory }))
    }
}

impl Lane {
    /// Sorts the edges by one of their ends, by counting.
    async fn build(edges: &[NumberedEdge], own_end: usize, node_count: usize, pace: &mut Pace) -> Result<Self> {
        let mut offsets = vec![0; node_count + 1];
        for piece in edges.chunks(PIECE) {
            piece.iter().for_each(|(ends, _)| offsets[ends[own_end] as usize] += 1);
            pace.check().await?;
        }
        for node in 0..node_count {
            offsets[node + 1] += offsets[node];
        }
        let mut lane = Self { offsets, neighbors: vec![0; edges.len()], relationships: vec![0; edges.len()] };
        for piece in edges.rchunks(PIECE) {
            for &(ends, relationship) in piece.iter().rev() {
                let offset = &mut lane.offsets[ends[own_end] as usize];
                *offset -= 1;
                lane.neighbors[*offset as usize] = ends[1 - own_end];
                lane.relationships[*offset as usize] = relationship;
            }
            pace.check().await?;
        }
        Ok(lane)
    }
}

impl Graph for EdgeGraph {
    fn node_count(&self) -> usize {
        self.nodes.len()
    }

    fn lanes(&self, _node: Node, direction: Direction) -> Range<u32> {
        if direction == Direction::Forward { 0..1 } else { 1..2 }
    }

    #[inline]
    fn run(&self, node: Node, lane: u32) -> Adjacent<'_> {
        let Lane { offsets, neighbors, .. } = &self.lanes[lane as usize];
        let (position, end) = (offsets[node as usize], offsets[node as usize + 1]);
        Adjacent { rows: &neighbors[position as usize..end as usize], base: 0, first: Edge { lane, position } }
    }

    #[inline]
    fn relationship(&self, edge: Edge) -> u64 {
        self.relationships.identity(self.number(edge))
    }

    #[inline]
    fn key(&self, edge: Edge) -> Option<i64> {
        *self.keys.get(self.number(edge) as usize)?
    }

    fn table(&self, node: Node) -> u32 {
        self.nodes.id(node).table()
    }

    fn locate(&self, id: Id<'_>) -> Option<Node> {
        self.nodes.find(id)
    }

    fn node_ids(&self, nodes: &[Node], starts: &IdColumn) -> Result<ArrayRef> {
        self.nodes.array(nodes.iter().map(|&node| match (node as usize).checked_sub(self.nodes.len()) {
            Some(row) => starts.value(row),
            None => self.nodes.id(node),
        }))
    }

    fn relationship_ids(&self, edges: &[Edge]) -> Result<ArrayRef> {
        self.relationships.array(edges.iter().map(|&edge| self.relationships.id(self.number(edge))))
    }
}

/// Stands above the plan of the edges, to hold the graph that the partitions of a search share.
pub(super) struct SharedEdges;

pub(super) type Building<T> = Shared<BoxFuture<'static, Result<Arc<T>, Arc<DataFusionError>>>>;

impl SharedEdges {
    /// Gives the columns names of their own, so that none is taken for a column of another input.
    pub fn above(edges: LogicalPlan) -> Result<LogicalPlan> {
        let columns = edges.schema().columns().into_iter().enumerate();
        let columns = columns.map(|(position, column)| Expr::Column(column).alias(format!("edge column {position}")));
        Shape { inputs: vec![LogicalPlanBuilder::from(edges).project(columns)?.build()?], ..Default::default() }
            .plan(Self)
    }

    /// What `build` makes of the rows of the first such operator in `plan`, which an optimizer may have wrapped.
    pub fn built<T: Send + Sync + 'static, F: Future<Output = Result<Arc<T>>> + Send + 'static>(
        plan: &Arc<dyn ExecutionPlan>,
        task: &Arc<TaskContext>,
        build: impl FnOnce(Arc<dyn ExecutionPlan>, Arc<TaskContext>) -> F,
    ) -> Result<Building<T>> {
        let exec = std::iter::successors(Some(plan), |plan| plan.children().first().copied())
            .find_map(|plan| plan.downcast_ref::<OperatorExec>().filter(|exec| exec.operator::<Self>().is_some()))
            .ok_or_else(|| internal_datafusion_err!("a path search has lost its edges"))?;
        let edges = Arc::clone(exec.input(0)?);
        exec.state(|| build(edges, Arc::clone(task)).map_err(Arc::new).boxed().shared()).cloned()
    }
}

impl Operator for SharedEdges {
    fn name(&self) -> &'static str {
        "PathEdgesExec"
    }

    fn flow(&self) -> Flow {
        Flow { stateful: true, ..Flow::default() }
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream> {
        run.input()
    }
}

impl fmt::Display for SharedEdges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("built once")
    }
}
