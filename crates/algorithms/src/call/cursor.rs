//! Takes turns with the procedure's threads: they make some rows, and the cursor hands those on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::concat;
use datafusion::common::{Result, exec_datafusion_err, exec_err, plan_datafusion_err};
use datafusion_cypher_exec::operator::{Awaited, Cursor, Input, Run, Runs, Selection, Step, held_bytes};
use rayon::prelude::*;

use super::CallOperator;
use super::threads::Threads;
use crate::budget::{Budget, Held};
use crate::source::Tables;
use crate::subgraph::{Scanned, Stored};
use crate::{Arguments, Batches, Output, Subgraph};

/// A turn ends once it has so many batches of rows, or has taken this long and has any.
const BATCHES_OF_A_TURN: usize = 8;
const TURN: Duration = Duration::from_millis(2);
/// How many input rows for each thread are started together, if the procedure shares cores.
const ROWS_FOR_A_THREAD: usize = 8;

pub(super) struct Calling {
    operator: Arc<CallOperator>,
    budget: Budget,
    threads: Threads,
    /// `None` before the graph is loaded, and while the threads have it.
    progress: Option<Progress>,
    returned: Awaited<Progress>,
}

/// How far the calls for one input batch have come.
struct Progress {
    operator: Arc<CallOperator>,
    graph: Subgraph,
    /// The first input row that has not been started.
    next_row: usize,
    /// Input rows, each with its graph and the rest of its output.
    started: VecDeque<(usize, Subgraph, Batches)>,
    ready: VecDeque<Piece>,
    memory: Held,
}

/// Some output for one input row.
struct Piece {
    input_row: usize,
    rows: usize,
    /// Those that are used.
    columns: Vec<ArrayRef>,
}

impl Calling {
    pub fn new(operator: Arc<CallOperator>, run: &Run) -> Result<Self> {
        let budget = Budget::new(operator.procedure.name(), &run.task);
        Ok(Self { operator, budget, threads: Threads::new(run)?, progress: None, returned: Awaited::default() })
    }

    fn load(&mut self, run: &Run) -> Step {
        let (operator, budget, threads) = (Arc::clone(&self.operator), self.budget.clone(), self.threads.clone());
        let (plan, task) = (run.plan.clone(), Arc::clone(&run.task));
        self.returned.wait_for(async move {
            let (orientation, weight, memory) = (operator.orientation, operator.weight.clone(), budget.reserve(0)?);
            let graph = match &operator.tables {
                Tables::Stored(nodes, relationships) => {
                    let stored = Stored::load(nodes, relationships, orientation).await?;
                    threads.clone().run(move || stored.into_subgraph(orientation, weight, budget)).await?
                }
                Tables::Scanned(names) => {
                    let mut relationships = Vec::new();
                    for (at, name) in names.iter().enumerate() {
                        relationships.push((name.clone(), Arc::clone(plan.input(at + 2)?)));
                    }
                    let scanned =
                        Scanned::load(Arc::clone(plan.input(1)?), relationships, task, budget.clone()).await?;
                    threads.clone().run(move || scanned.into_subgraph(orientation, weight, budget)).await?
                }
            };
            Ok(Progress { operator, graph, next_row: 0, started: VecDeque::new(), ready: VecDeque::new(), memory })
        })
    }
}

impl Cursor for Calling {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let Some(mut progress) = self.progress.take().or_else(|| self.returned.take()) else {
            return Ok(self.load(run));
        };
        if progress.ready.is_empty() && !progress.is_past(input.rows) {
            let (arguments, rows) = (input.arguments.clone(), input.rows);
            let enough = BATCHES_OF_A_TURN * run.batch_size;
            let turn = move || progress.advance(&arguments, rows, enough).map(|()| progress);
            return Ok(self.returned.wait_for(self.threads.clone().run(turn)));
        }
        let (rows, columns) = progress.take_ready(run.batch_size)?;
        let finished = progress.ready.is_empty() && progress.is_past(input.rows);
        if finished {
            progress.next_row = 0;
        }
        self.progress = Some(progress);
        Ok(Step::Output { rows: Selection::Runs(rows), columns, finished })
    }
}

impl Drop for Calling {
    fn drop(&mut self) {
        self.budget.stop();
    }
}

impl Progress {
    fn is_past(&self, input_rows: usize) -> bool {
        self.started.is_empty() && self.next_row == input_rows
    }

    /// One turn of the threads.
    fn advance(&mut self, arguments: &[ArrayRef], input_rows: usize, enough: usize) -> Result<()> {
        let (start, mut rows) = (Instant::now(), 0);
        self.memory.free();
        while !self.is_past(input_rows) && rows < enough && (rows == 0 || start.elapsed() < TURN) {
            self.graph.check()?;
            let Some((input_row, graph, batches)) = self.started.front_mut() else {
                let (operator, graph) = (&self.operator, &self.graph);
                let shares_cores = operator.procedure.shares_cores() && !operator.has_among;
                let count = if shares_cores { ROWS_FOR_A_THREAD * rayon::current_num_threads() } else { 1 };
                let next = self.next_row..input_rows.min(self.next_row + count);
                self.next_row = next.end;
                let started = next.into_par_iter().map(|row| operator.start(graph, arguments, row));
                self.started = started.collect::<Result<_>>()?;
                continue;
            };
            let Some(columns) = batches.next().transpose()? else {
                self.started.pop_front();
                continue;
            };
            let piece = self.operator.piece(*input_row, graph, columns)?;
            self.memory.try_grow(piece.columns.iter().map(held_bytes).sum())?;
            rows += piece.rows;
            self.ready.extend(Some(piece).filter(|piece| piece.rows > 0));
        }
        Ok(())
    }

    fn take_ready(&mut self, most: usize) -> Result<(Runs, Vec<ArrayRef>)> {
        let (mut rows, mut slices) = (Runs::default(), Vec::<Vec<ArrayRef>>::new());
        while let Some(piece) = self.ready.front_mut().filter(|_| rows.len() < most) {
            let count = piece.rows.min(most - rows.len());
            rows.push(piece.input_row, count);
            piece.rows -= count;
            slices.resize(piece.columns.len(), Vec::new());
            for (column, slices) in piece.columns.iter_mut().zip(&mut slices) {
                slices.push(column.slice(0, count));
                *column = column.slice(count, piece.rows);
            }
            if piece.rows == 0 {
                self.ready.pop_front();
            }
        }
        let joined = |slices: &Vec<ArrayRef>| Ok(concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        Ok((rows, slices.iter().map(joined).collect::<Result<_>>()?))
    }
}

impl CallOperator {
    fn start(&self, whole: &Subgraph, columns: &[ArrayRef], row: usize) -> Result<(usize, Subgraph, Batches)> {
        let among = columns.get(self.names.len()).filter(|_| self.has_among);
        let graph = match among {
            None => whole.clone(),
            Some(lists) if lists.is_null(row) => {
                return exec_err!("The list of nodes for {} is null", self.procedure.name());
            }
            Some(lists) => {
                let lists = lists.as_list_opt::<i32>().ok_or_else(|| plan_datafusion_err!("`among` must be a list"))?;
                whole.induced(whole.numbers(&lists.value(row))?.iter().flatten().collect())?
            }
        };
        graph.check_weights()?;
        let batches = self.procedure.call(&graph, &Arguments { names: &self.names, columns, row })?;
        Ok((row, graph, batches))
    }

    /// Keeps the columns that are used, with ids for the numbers of nodes.
    fn piece(&self, input_row: usize, graph: &Subgraph, columns: Vec<ArrayRef>) -> Result<Piece> {
        let (name, rows) = (self.procedure.name(), columns.first().map_or(0, |column| column.len()));
        if columns.len() != self.outputs.len() || columns.iter().any(|column| column.len() != rows) {
            return exec_err!("{name} must give {} columns of one length", self.outputs.len());
        }
        let used = columns.into_iter().zip(&self.outputs).filter_map(|(column, output)| match output.as_ref()? {
            Output::Node => Some(column.as_primitive_opt().map_or(Ok(None), |nodes| graph.node_ids(nodes))),
            _ => Some(Ok(Some(column))),
        });
        let no_node = || exec_datafusion_err!("{name} gave a node that is not one of the {}", graph.node_count());
        Ok(Piece { input_row, rows, columns: used.map(|column| column?.ok_or_else(no_node)).collect::<Result<_>>()? })
    }
}
