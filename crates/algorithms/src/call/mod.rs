//! The operator that runs a procedure for each of its input rows.

mod cursor;
mod threads;

use std::fmt;
use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use datafusion_cypher_exec::RowNumber;
use datafusion_cypher_exec::operator::{Cursor, CursorOperator, Flow, Keep, RowMapping, Run, Shape};

use crate::source::Tables;
use crate::subgraph::path_fields;
use crate::{GraphSource, Orientation, Output, Procedure};

/// Runs a [`Procedure`] for each input row, and repeats the row for each row that it gives.
///
/// The graph is loaded once for each execution, when the first row comes. The procedure has as many threads as the
/// session has target partitions.
#[derive(Debug, Clone)]
pub struct Call {
    procedure: Arc<dyn Procedure>,
    graph: GraphSource,
    arguments: Vec<(String, Expr)>,
    among: Option<Expr>,
    aliases: Vec<(String, String)>,
    position: Option<(String, Vec<SortExpr>)>,
    keep: Keep,
}

impl Call {
    /// A call without arguments, whose columns have the names of the procedure's outputs.
    pub fn new(procedure: Arc<dyn Procedure>, graph: GraphSource) -> Self {
        let (arguments, aliases, keep) = Default::default();
        Self { procedure, graph, arguments, among: None, aliases, position: None, keep }
    }

    /// Adds an argument, as an expression over the input.
    pub fn argument(mut self, name: impl Into<String>, value: Expr) -> Self {
        self.arguments.push((name.into(), value));
        self
    }

    /// Narrows the graph, for each row, to the nodes in this list of ids.
    pub fn among(mut self, nodes: Expr) -> Self {
        self.among = Some(nodes);
        self
    }

    /// Gives the column of an output another name.
    pub fn alias(mut self, output: impl Into<String>, name: impl Into<String>) -> Self {
        self.aliases.push((output.into(), name.into()));
        self
    }

    /// Also adds a UInt64 position: by the input's `order`, then as the procedure gives its rows.
    pub fn position(mut self, name: impl Into<String>, order: Vec<SortExpr>) -> Self {
        self.position = Some((name.into(), order));
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }

    /// The plan that calls the procedure for the rows of `input`.
    pub fn build(self, input: LogicalPlan) -> Result<LogicalPlan> {
        let Self { procedure, graph, arguments, among, aliases, position, keep } = self;
        let (id, mut own, mut outputs) = (graph.id_type(), Vec::new(), Vec::new());
        for (output, kind) in procedure.outputs() {
            let name = aliases.iter().find(|(known, _)| known == output).map_or(output, |(_, alias)| alias.as_str());
            let data_type = match &kind {
                Output::Node => id.clone(),
                Output::Path => DataType::Struct(path_fields(&id)),
                Output::Value(data_type) => data_type.clone(),
            };
            if kind == Output::Path && keep.wants(name) && !graph.has_relationship_ids() {
                return plan_err!("for `{output}`, each plan of relationships needs a column `id`");
            }
            own.extend(keep.wants(name).then(|| Field::new(name, data_type, true)));
            outputs.push(keep.wants(name).then_some(kind));
        }
        if outputs.is_empty() {
            return plan_err!("the procedure {} has no outputs", procedure.name());
        }

        let has_among = among.is_some();
        let (names, mut arguments): (Vec<_>, Vec<_>) = arguments.into_iter().unzip();
        arguments.extend(among);
        let mut order = Vec::new();
        for key in position.iter().flat_map(|(_, order)| order) {
            order.push((arguments.len(), SortOptions::new(!key.asc, key.nulls_first)));
            arguments.push(key.expr.clone());
        }
        let GraphSource { tables, plans, orientation, weight } = graph;
        let orientation = if procedure.ignores_direction() { Orientation::Both } else { orientation };
        let columns = |plan: &LogicalPlan| plan.schema().fields().iter().map(|field| field.name().clone()).collect();
        let reads = std::iter::once(Vec::new()).chain(plans.iter().map(columns)).collect();
        let shape = Shape { inputs: std::iter::once(input).chain(plans).collect(), arguments, reads, keep, own };
        let plan =
            shape.plan(CallOperator { procedure, tables, orientation, weight, names, has_among, outputs, order })?;
        match position {
            Some((name, _)) => RowNumber::new(name, Vec::new()).build(plan),
            None => Ok(plan),
        }
    }
}

/// Its arguments are the procedure's, then the list of nodes, then the sort keys. Scanned tables are its further inputs.
struct CallOperator {
    procedure: Arc<dyn Procedure>,
    tables: Tables,
    orientation: Orientation,
    weight: String,
    /// Of the procedure's arguments.
    names: Vec<String>,
    has_among: bool,
    /// `None` for one that is not used.
    outputs: Vec<Option<Output>>,
    order: Vec<(usize, SortOptions)>,
}

impl CursorOperator for CallOperator {
    fn name(&self) -> &'static str {
        "CallExec"
    }

    /// One partition loads the graph, and the procedure's threads share the work.
    fn flow(&self) -> Flow {
        Flow { serial: true, order: self.order.clone(), ..Flow::of(RowMapping::InOrder) }
    }

    fn cursor(self: Arc<Self>, run: &mut Run) -> Result<Box<dyn Cursor>> {
        Ok(Box::new(cursor::Calling::new(self, run)?))
    }
}

impl fmt::Display for CallOperator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graph = if matches!(self.tables, Tables::Stored(..)) { "the index" } else { "a graph built once" };
        write!(f, "{}({}) over {graph}", self.procedure.name(), self.names.join(", "))
    }
}
