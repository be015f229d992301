//! [`Paths`] as an operator.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{DataType, Field};
use datafusion::common::{DataFusionError, Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion_cypher_exec::Evictor;
use datafusion_cypher_exec::operator::{Cursor, CursorOperator, Input, Loading, Run, Shape, Step, column};
use futures::{FutureExt, TryFutureExt};

use super::builder::Request;
use super::cursor::SearchCursor;
use super::edge_graph::{Building, EdgeGraph, SharedEdges};
use super::hop_graph::HopGraph;
use super::{PathGraph, PathSearch, Paths, product};
use crate::pinning::Pins;
use crate::store::Hops;

impl Paths {
    /// The plan that searches from the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let Self { graph, mut request, keep } = self;
        for output in [&mut request.new_target, &mut request.nodes, &mut request.relationships, &mut request.length] {
            output.take_if(|name| !keep.wants(name));
        }
        if request.search == PathSearch::Ends && (request.wants_paths() || request.length.is_some()) {
            return plan_err!("a search for the ends of paths cannot give their nodes, relationships or length");
        }
        let lists_trails = request.search == PathSearch::Trails;
        let has_ends = request.new_target.is_some() || request.bound_target.is_some() || request.wants_paths();
        if request.counts && (!lists_trails || has_ends || !matches!(graph, PathGraph::Hops(_))) {
            return plan_err!("only trails over stored hops can be counted, and nothing else is then known of them");
        }
        if request.order.is_some() && !lists_trails {
            return plan_err!("only a search for all trails can keep their steps in order");
        }
        let (hops, edges, id_types) = match graph {
            PathGraph::Pattern(_) if request.order.is_some() => {
                return plan_err!("the steps of a pattern have no keys");
            }
            PathGraph::Pattern(pattern) => return product::plan(pattern, request, &keep, input),
            PathGraph::Hops(hops) => (Some(Hops::new(hops)), None, [DataType::UInt64, DataType::UInt64]),
            PathGraph::Edges(plan) => {
                let id_types = id_types(&plan)?;
                (None, Some(SharedEdges::above(Arc::unwrap_or_clone(plan))?), id_types)
            }
        };
        let (arguments, own) = request.columns(&input, id_types)?;
        let operator = PathsOperator { request: Arc::new(request), hops, graph: OnceLock::new() };
        operator.into_plan(Shape::new(std::iter::once(input).chain(edges).collect(), arguments, own, &keep))
    }
}

impl Request {
    /// The operator's arguments and its own columns, for these types of ids.
    pub(super) fn columns(
        &self,
        input: &LogicalPlan,
        [node, relationship]: [DataType; 2],
    ) -> Result<(Vec<Expr>, Vec<Field>)> {
        let ends = std::iter::once(&self.from).chain(&self.bound_target);
        let arguments = ends.map(|name| column(input, name, &node)).collect::<Result<_>>()?;
        let outputs = [
            (&self.new_target, node.clone()),
            (&self.nodes, DataType::new_list(node, true)),
            (&self.relationships, DataType::new_list(relationship, true)),
            (&self.length, DataType::Int64),
        ];
        let own = outputs
            .into_iter()
            .filter_map(|(name, data_type)| Some(Field::new(name.as_ref()?, data_type, true)))
            .collect();
        Ok((arguments, own))
    }

    pub(super) fn wants_paths(&self) -> bool {
        self.nodes.is_some() || self.relationships.is_some()
    }
}

/// The types of the ids of nodes and of relationships.
fn id_types(edges: &LogicalPlan) -> Result<[DataType; 2]> {
    let types: Vec<_> = edges.schema().fields().iter().map(|field| field.data_type().clone()).collect();
    match types.as_slice() {
        [from, to, id] | [from, to, id, _]
            if from == to && types[..3].iter().all(|id| matches!(id, DataType::UInt64 | DataType::Binary)) =>
        {
            Ok([from.clone(), id.clone()])
        }
        _ => plan_err!("edges must be three UInt64 or Binary columns, the first two of one type, but are {types:?}"),
    }
}

struct PathsOperator {
    request: Arc<Request>,
    /// None if the second input gives the edges.
    hops: Option<Hops>,
    graph: OnceLock<Arc<HopGraph>>,
}

impl CursorOperator for PathsOperator {
    fn name(&self) -> &'static str {
        if self.hops.is_some() { "CsrPathsExec" } else { "PathsExec" }
    }

    fn prepare(self: Arc<Self>) -> Option<Loading> {
        Hops::prepare(&self.hops)
    }

    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>> {
        let request = Arc::clone(&self.request);
        let Some(hops) = &self.hops else {
            let edges = run.plan.input(1)?;
            return Ok(Box::new(AfterBuilding {
                request,
                graph: SharedEdges::built(edges, &run.task, EdgeGraph::build)?,
                search: None,
            }));
        };
        let graph = match self.graph.get() {
            Some(graph) => graph,
            None => {
                let graph = Arc::new(HopGraph::new(hops.index()?)?);
                self.graph.get_or_init(|| graph)
            }
        };
        Ok(Box::new(SearchCursor::new(Arc::clone(graph), request, run)))
    }
}

impl Pins for PathsOperator {
    fn evictor(&self) -> Option<&Arc<Evictor>> {
        self.hops.as_ref()?.evictor()
    }

    fn pinned(&self) -> Self {
        Self {
            request: Arc::clone(&self.request),
            hops: self.hops.as_ref().map(Hops::unloaded),
            graph: OnceLock::new(),
        }
    }
}

/// Waits for the graph of the edges, then searches it.
struct AfterBuilding {
    request: Arc<Request>,
    graph: Building<EdgeGraph>,
    search: Option<SearchCursor>,
}

impl Cursor for AfterBuilding {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let Some(Ok(graph)) = self.graph.peek() else {
            return Ok(Step::Wait(self.graph.clone().map_ok(drop).map_err(DataFusionError::Shared).boxed()));
        };
        let start = || SearchCursor::new(Arc::clone(graph), Arc::clone(&self.request), run);
        self.search.get_or_insert_with(start).step(input, run)
    }
}

impl fmt::Display for PathsOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { from, search, min, max, new_target, bound_target, .. } = self.request.as_ref();
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        write!(f, "{search:?} of {min}..{max} hops from {from}")?;
        self.hops.iter().try_for_each(|hops| write!(f, " over {hops}"))?;
        f.write_str(if self.request.counts { ", counted" } else { "" })?;
        bound_target.iter().try_for_each(|target| write!(f, " to bound {target}"))?;
        new_target.iter().try_for_each(|target| write!(f, " to {target}"))
    }
}
