//! Runs a search as a coroutine, one step at a time, and turns what it finds into columns.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use arrow::array::{ArrayRef, Int64Array, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use datafusion::common::{Result, internal_datafusion_err, resources_datafusion_err};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion_cypher_exec::operator::{Cursor, Input, Run, Runs, Selection, Step};
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::builder::Request;
use super::graph::{Edge, Graph, Node, Path};
use super::ids::IdColumn;
use super::search::{Searcher, Sink};

/// How many edges a step may look at, and how many list items it may write.
pub(super) const STEP_WORK: usize = 1 << 16;
/// Starting a search costs about as much as looking at this many edges.
const START_WORK: usize = 4;

pub(super) struct SearchCursor {
    /// Is pending only right after it has left a step in the mailbox, so it needs no waker.
    search: BoxFuture<'static, Result<()>>,
    mailbox: Arc<Mutex<Mailbox>>,
    needs_input: bool,
}

#[derive(Default)]
pub(super) struct Mailbox {
    /// The starts, then the bound targets.
    pub input: Vec<ArrayRef>,
    step: Option<Step>,
}

impl Mailbox {
    /// Leaves a step for the cursor, and waits for its next call.
    pub async fn deliver(mailbox: &Mutex<Self>, step: Step) {
        mailbox.lock().step = Some(step);
        futures::pending!();
    }
}

impl SearchCursor {
    pub fn new<G: Graph>(graph: Arc<G>, request: Arc<Request>, run: &mut Run) -> Self {
        Self::of(|mailbox| search_batches(graph, request, mailbox, run.batch_size, run.reservation().new_empty()))
    }

    pub fn of<F: Future<Output = Result<()>> + Send + 'static>(search: impl FnOnce(Arc<Mutex<Mailbox>>) -> F) -> Self {
        let mailbox = Arc::<Mutex<Mailbox>>::default();
        Self { search: search(Arc::clone(&mailbox)).boxed(), mailbox, needs_input: true }
    }
}

impl Cursor for SearchCursor {
    fn step(&mut self, input: &Input, _run: &mut Run) -> Result<Step> {
        if self.needs_input {
            self.mailbox.lock().input.clone_from(&input.arguments);
        }
        if let Poll::Ready(outcome) = self.search.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            outcome?;
        }
        let step = self.mailbox.lock().step.take().ok_or_else(|| internal_datafusion_err!("a path search stalled"))?;
        self.needs_input = matches!(step, Step::Output { finished: true, .. });
        Ok(step)
    }
}

async fn search_batches<G: Graph>(
    graph: Arc<G>,
    request: Arc<Request>,
    mailbox: Arc<Mutex<Mailbox>>,
    batch_size: usize,
    memory: MemoryReservation,
) -> Result<()> {
    let (graph, request, mailbox) = (graph.as_ref(), request.as_ref(), mailbox.as_ref());
    let mut searcher = Searcher::new(graph, request, request.wants_paths(), memory);
    loop {
        let input = std::mem::take(&mut mailbox.lock().input);
        let Some(first) = input.first() else { return Ok(()) };
        let (starts, targets) = (IdColumn::new(first)?, input.get(1).map(IdColumn::new).transpose()?);
        let mut output =
            Output { graph, request, mailbox, batch_size, starts: &starts, row: 0, found: Found::default() };
        for row in 0..first.len() {
            output.move_to(row);
            if output.spend(START_WORK) {
                output.pause().await?;
            }
            let Some(start) = starts.get(row) else { continue };
            let target = match targets.as_ref().map(|targets| targets.get(row)) {
                Some(None) => continue,
                target => target.flatten(),
            };
            match (graph.locate(start), target.map(|target| graph.locate(target))) {
                (Some(_), Some(None)) => {}
                (Some(start), target) => searcher.run(start, target.flatten(), &mut output).await?,
                (None, _) => {
                    // A node that the graph does not know still has the empty path.
                    let may_end = request.end_tables.as_ref().is_none_or(|tables| tables.contains(&start.table()));
                    let node = (graph.node_count() + row) as Node;
                    let has_path = request.min == 0 && may_end && target.is_none_or(|target| target == start);
                    if has_path
                        && output.push(node, request.counts.into(), &Path { nodes: vec![node], edges: Vec::new() })
                    {
                        output.pause().await?;
                    }
                }
            }
        }
        output.hand_over(true).await?;
    }
}

/// The output for one input batch.
struct Output<'a, G> {
    graph: &'a G,
    request: &'a Request,
    mailbox: &'a Mutex<Mailbox>,
    batch_size: usize,
    starts: &'a IdColumn,
    row: usize,
    found: Found,
}

/// What one step found.
#[derive(Default)]
struct Found {
    count: usize,
    work: usize,
    rows: Runs,
    ends: Vec<Node>,
    lengths: Vec<i64>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl<G: Graph> Output<'_, G> {
    fn move_to(&mut self, row: usize) {
        self.found.rows.push(self.row, self.found.count - self.found.rows.len());
        self.row = row;
    }

    async fn hand_over(&mut self, finished: bool) -> Result<()> {
        self.move_to(self.row);
        let found = std::mem::take(&mut self.found);
        let step = if found.count == 0 { Step::nothing(finished) } else { self.step(found, finished)? };
        Mailbox::deliver(self.mailbox, step).await;
        Ok(())
    }

    fn step(&self, found: Found, finished: bool) -> Result<Step> {
        let mut columns = Vec::new();
        if self.request.new_target.is_some() {
            columns.push(self.graph.node_ids(&found.ends, self.starts)?);
        }
        if self.request.nodes.is_some() {
            columns.push(lists(self.graph.node_ids(&found.nodes, self.starts)?, &found.lengths, 1)?);
        }
        if self.request.relationships.is_some() {
            columns.push(lists(self.graph.relationship_ids(&found.edges)?, &found.lengths, 0)?);
        }
        if self.request.length.is_some() {
            columns.push(Arc::new(Int64Array::from(found.lengths)));
        }
        Ok(Step::Output { rows: Selection::Runs(found.rows), columns, finished })
    }
}

/// Lists that each have `extra` more items than their path has hops.
pub(super) fn lists(items: ArrayRef, hops: &[i64], extra: usize) -> Result<ArrayRef> {
    i32::try_from(items.len()).map_err(|_| resources_datafusion_err!("a path is too long to be a list"))?;
    let offsets = OffsetBuffer::from_lengths(hops.iter().map(|&hops| hops as usize + extra));
    Ok(Arc::new(ListArray::try_new(
        Arc::new(Field::new_list_field(items.data_type().clone(), true)),
        offsets,
        items,
        None,
    )?))
}

impl<G: Graph> Sink for Output<'_, G> {
    #[inline]
    fn wants_paths(&self) -> bool {
        self.request.wants_paths()
    }

    #[inline]
    fn push(&mut self, end: Node, length: usize, path: &Path) -> bool {
        let Self { request, found, .. } = self;
        found.count += 1;
        if request.new_target.is_some() {
            found.ends.push(end);
        }
        if request.length.is_some() || request.wants_paths() {
            found.lengths.push(length as i64);
            found.work += path.edges.len();
        }
        if request.nodes.is_some() {
            append(&mut found.nodes, &path.nodes, request.reversed);
        }
        if request.relationships.is_some() {
            append(&mut found.edges, &path.edges, request.reversed);
        }
        self.spend(1) || self.found.count >= self.batch_size
    }

    #[inline]
    fn spend(&mut self, work: usize) -> bool {
        self.found.work += work;
        self.found.work >= STEP_WORK
    }

    /// Hands over even a few rows, so that a limit above can end a search that finds little.
    async fn pause(&mut self) -> Result<()> {
        self.hand_over(false).await
    }
}

pub(super) fn append<T: Copy>(list: &mut Vec<T>, items: &[T], reversed: bool) {
    if reversed { list.extend(items.iter().rev()) } else { list.extend(items) }
}
