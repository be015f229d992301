//! Calls of procedures that read the graph.

use std::sync::Arc;

use datafusion::common::DataFusionError;
use datafusion::logical_expr::Expr;
use datafusion_cypher_algorithms::{Algorithm, Arguments, Batches, Call, InvalidArgument, Output, Procedure, Subgraph};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type};

use super::Lowerer;
use super::names::Read;
use super::relation::{OrderColumn, Relation};
use super::steps::Wanted;
use super::stored::ElementTable;
use crate::Result;
use crate::plan::{Access, Callee, GraphCall, Var};
use crate::schema::GraphSchema;
use crate::streaming_procedure::InArrays;

impl Lowerer<'_> {
    pub fn graph_call(&self, step: &GraphCall, mut rows: Relation, after: &Wanted) -> Result<Relation> {
        let procedure: Arc<dyn Procedure> = match &step.callee {
            Callee::Algorithm(algorithm) => Arc::new(WithCypherErrors(*algorithm)),
            Callee::Host(procedure) => Arc::new(InArrays(Arc::clone(procedure))),
        };
        let is_path = |var: &Var| after.variables.contains(var) && matches!(self.names.ty(*var), Type::Path(..));
        let graph = self.backend.graph_source(&step.graph, step.outputs.iter().any(|(_, var)| is_path(var)))?;
        let graph =
            graph.orientation(step.graph.orientation).weight_name(step.graph.weight.clone().unwrap_or_default());
        let mut call = Call::new(procedure, graph);
        for (name, value) in &step.arguments {
            call = call.argument(name, self.expr(value, &rows)?.expr);
        }
        if let Some(nodes) = &step.among {
            call = call.among(self.expr(nodes, &rows)?.expr);
        }
        call = step.outputs.iter().fold(call, |call, (output, var)| call.alias(output, self.names.of(*var)));
        if after.order && step.callee.gives_order() {
            let position = self.names.fresh("position");
            call = call.position(&position, rows.sort_keys());
            rows.order = vec![OrderColumn::ascending(position)];
        }
        let keep = self.keep(&rows, &after.variables);
        rows.map(|plan| call.keep(keep).build(plan))
    }
}

/// Whether a row of a node table has one of these labels, over the table's columns. `None` if there are none to test.
pub(super) fn has_any_label(schema: &GraphSchema, table: u32, labels: &[String]) -> Result<Option<Expr>> {
    let test = |label: &String| {
        let (access, element, ty) = (Access::HasLabel(label.clone()), Type::Null, Type::Boolean);
        let read = Read { column: String::new(), var: Var(0), access, element, ty, is_embedding: false };
        ElementTable::nodes(schema, table).value(&read, schema)
    };
    Ok(labels.iter().map(test).collect::<Result<Vec<_>>>()?.into_iter().reduce(Expr::or))
}

/// A relationship table's weights, over its columns.
pub(super) fn weights(schema: &GraphSchema, table: u32, name: Option<&String>) -> Result<Option<Expr>> {
    let column = name.and_then(|name| schema.relationships[table as usize].table.properties.get(name));
    column.map(|column| Ok(column.read()?.expr)).transpose()
}

/// An algorithm whose complaints about its arguments have Cypher's kind and code.
#[derive(Debug)]
struct WithCypherErrors(Algorithm);

impl Procedure for WithCypherErrors {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn outputs(&self) -> Vec<(&str, Output)> {
        self.0.outputs()
    }

    fn call(&self, graph: &Subgraph, arguments: &Arguments) -> Result<Batches, DataFusionError> {
        self.0.call(graph, arguments).map_err(|error| match error {
            DataFusionError::External(cause) if cause.is::<InvalidArgument>() => {
                CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", cause.to_string()).into()
            }
            other => other,
        })
    }

    fn ignores_direction(&self) -> bool {
        self.0.ignores_direction()
    }

    fn shares_cores(&self) -> bool {
        self.0.shares_cores()
    }
}
