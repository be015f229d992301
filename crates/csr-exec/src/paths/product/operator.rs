//! The search for a [`PathPattern`] as an operator.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion::common::{DataFusionError, Result, plan_err};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::{Cursor, CursorOperator, Input, Keep, Loading, Run, Shape, Step};
use futures::{FutureExt, TryFutureExt};
use parking_lot::Mutex;

use super::automaton::Automaton;
use super::builder::{PathPattern, PatternMove};
use super::chains::Chains;
use super::graph::{Action, Product};
use super::output::{Found, Output};
use super::search::Searcher;
use crate::paths::PathSearch;
use crate::paths::builder::Request;
use crate::paths::cursor::{Mailbox, SearchCursor};
use crate::paths::edge_graph::{Building, SharedEdges};
use crate::paths::ids::IdColumn;
use crate::pinning::Pins;
use crate::store::Hops;

pub(super) struct PatternRequest {
    pub paths: Request,
    pub count: usize,
    pub repeats_relationships: bool,
    pub boundaries: Option<String>,
    pub segments: usize,
    /// Whether ids are Binary.
    pub has_keys: bool,
}

/// The plan that searches for `pattern` from the rows of `input`.
pub(in crate::paths) fn plan(
    pattern: PathPattern,
    paths: Request,
    keep: &Keep,
    input: LogicalPlan,
) -> Result<LogicalPlan> {
    let PathPattern { segments, count, repeats_relationships, boundaries } = pattern;
    let id_type = input.schema().field_with_unqualified_name(&paths.from)?.data_type().clone();
    if !matches!(id_type, DataType::UInt64 | DataType::Binary) {
        return plan_err!("paths must start at UInt64 or Binary ids, not at {id_type}");
    }
    let automaton = Arc::new(Automaton::new(&segments)?);
    let (mut plans, mut sources): (Vec<Arc<LogicalPlan>>, _) = (Vec::new(), Vec::new());
    for each in segments.into_iter().flat_map(|segment| segment.moves) {
        sources.push(match each {
            PatternMove::Hops(hops) if id_type == DataType::UInt64 => Source::Hops(Hops::new(hops)),
            PatternMove::InTables(tables) => Source::InTables(tables),
            PatternMove::Chains(plan) if holds_chains(&plan, &id_type) => {
                let known = plans.iter().position(|known| Arc::ptr_eq(known, &plan));
                plans.extend(known.is_none().then_some(plan));
                Source::Chains(known.unwrap_or(plans.len() - 1))
            }
            _ => return plan_err!("a move of a path pattern must be over nodes and relationships with {id_type} ids"),
        });
    }
    let boundaries = boundaries.filter(|name| keep.wants(name));
    let (arguments, mut own) = paths.columns(&input, [id_type.clone(), id_type.clone()])?;
    own.extend(boundaries.iter().map(|name| Field::new(name, DataType::new_list(DataType::Int64, true), true)));
    let request = PatternRequest {
        count: if paths.search == PathSearch::Ends { 1 } else { count },
        paths,
        repeats_relationships,
        boundaries,
        segments: automaton.segments,
        has_keys: id_type == DataType::Binary,
    };
    let operator = PatternOperator { request: Arc::new(request), automaton, sources, plans: plans.len() };
    let plans = plans.into_iter().map(|plan| SharedEdges::above(Arc::unwrap_or_clone(plan)));
    operator.into_plan(Shape::new([Ok(input)].into_iter().chain(plans).collect::<Result<_>>()?, arguments, own, keep))
}

fn holds_chains(plan: &LogicalPlan, id_type: &DataType) -> bool {
    let fields = plan.schema().fields();
    fields.len() % 2 == 1 && fields.iter().all(|field| field.data_type() == id_type)
}

struct PatternOperator {
    request: Arc<PatternRequest>,
    automaton: Arc<Automaton>,
    sources: Vec<Source>,
    /// How many inputs follow the first.
    plans: usize,
}

/// Where an [`Action`] comes from.
#[derive(Clone)]
enum Source {
    Hops(Hops),
    InTables(Vec<u32>),
    /// The position among the inputs after the first.
    Chains(usize),
}

impl CursorOperator for PatternOperator {
    fn name(&self) -> &'static str {
        "PatternPathsExec"
    }

    fn prepare(self: Arc<Self>) -> Option<Loading> {
        Hops::prepare(self.sources.iter().filter_map(|source| match source {
            Source::Hops(hops) => Some(hops),
            _ => None,
        }))
    }

    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>> {
        let chains = (1..=self.plans).map(|input| SharedEdges::built(run.plan.input(input)?, &run.task, Chains::build));
        Ok(Box::new(AfterChains { chains: chains.collect::<Result<_>>()?, operator: self, search: None }))
    }
}

impl Pins for PatternOperator {
    fn evictor(&self) -> Option<&Arc<Evictor>> {
        self.sources.iter().find_map(|source| if let Source::Hops(hops) = source { hops.evictor() } else { None })
    }

    fn pinned(&self) -> Self {
        let unloaded = |source: &Source| match source {
            Source::Hops(hops) => Source::Hops(hops.unloaded()),
            other => other.clone(),
        };
        let (request, automaton) = (Arc::clone(&self.request), Arc::clone(&self.automaton));
        Self { request, automaton, sources: self.sources.iter().map(unloaded).collect(), plans: self.plans }
    }
}

/// Waits for the chains, then searches.
struct AfterChains {
    operator: Arc<PatternOperator>,
    chains: Vec<Building<Chains>>,
    search: Option<SearchCursor>,
}

impl Cursor for AfterChains {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        if let Some(search) = &mut self.search {
            return search.step(input, run);
        }
        let mut actions = Vec::new();
        for source in &self.operator.sources {
            actions.push(match source {
                Source::Hops(hops) => Action::Hops(Arc::clone(hops.index()?)),
                Source::InTables(tables) => Action::InTables(tables.clone()),
                Source::Chains(position) => match self.chains[*position].peek() {
                    Some(Ok(chains)) => Action::Chains(Arc::clone(chains)),
                    _ => {
                        let building = self.chains[*position].clone();
                        return Ok(Step::Wait(building.map_ok(drop).map_err(DataFusionError::Shared).boxed()));
                    }
                },
            });
        }
        let product = Product { automaton: Arc::clone(&self.operator.automaton), actions };
        let (request, memory) = (Arc::clone(&self.operator.request), run.reservation().new_empty());
        let search = SearchCursor::of(|mailbox| search_batches(product, request, mailbox, run.batch_size, memory));
        self.search.insert(search).step(input, run)
    }
}

async fn search_batches(
    product: Product,
    request: Arc<PatternRequest>,
    mailbox: Arc<Mutex<Mailbox>>,
    batch_size: usize,
    memory: MemoryReservation,
) -> Result<()> {
    loop {
        let input = std::mem::take(&mut mailbox.lock().input);
        let Some(rows) = input.first().map(|starts| starts.len()) else { return Ok(()) };
        let ends = input.iter().map(IdColumn::new).collect::<Result<Vec<_>>>()?;
        let mut output = Output { request: &request, mailbox: &mailbox, batch_size, row: 0, found: Found::default() };
        let mut searcher = Searcher::new(&product, &request, &memory);
        for row in 0..rows {
            output.row = row;
            if output.spend(request.segments) {
                output.hand_over(false).await?;
            }
            let target = ends.get(1).map(|targets| targets.get(row));
            if let (Some(start), None | Some(Some(_))) = (ends[0].get(row), target) {
                searcher.run(start, target.flatten(), &mut output).await?;
            }
        }
        drop(searcher);
        memory.free();
        output.hand_over(true).await?;
    }
}

impl fmt::Display for PatternOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let PatternRequest { paths, count, segments, .. } = self.request.as_ref();
        write!(f, "{:?}, count={count}, segments={segments}, from {}", paths.search, paths.from)?;
        paths.bound_target.iter().chain(&paths.new_target).try_for_each(|target| write!(f, " to {target}"))
    }
}
