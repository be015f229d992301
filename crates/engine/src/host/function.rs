//! The table function `cypher('query')`, or `cypher('query', '{"parameter": 1}')`.

use std::fmt;
use std::sync::Arc;

use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion::logical_expr::Expr;

use super::table::{CypherTable, limits_of};
use crate::execution::block_on;
use crate::snapshot::Snapshot;
use crate::{Graph, Parameters, Value};

pub(crate) struct CypherFunction {
    snapshot: Box<dyn Fn() -> Arc<Snapshot> + Send + Sync>,
    parameters: Parameters,
}

impl CypherFunction {
    pub const NAME: &str = "cypher";

    /// Follows the graph's refreshes.
    pub fn of_graph(graph: Graph) -> Self {
        Self { snapshot: Box::new(move || graph.snapshot()), parameters: Parameters::new() }
    }

    pub fn of_snapshot(snapshot: Arc<Snapshot>, parameters: Parameters) -> Self {
        Self { snapshot: Box::new(move || Arc::clone(&snapshot)), parameters }
    }
}

impl TableFunctionImpl for CypherFunction {
    fn call_with_args(&self, arguments: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let mut parameters = self.parameters.clone();
        let text = match arguments.exprs().iter().map(text_of).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[text]) => text,
            Some(&[text, json]) => {
                parameters.extend(parse_parameters(json)?);
                text
            }
            _ => return plan_err!("cypher() takes a query in quotes, and optionally its parameters as JSON in quotes"),
        };
        let snapshot = (self.snapshot)();
        let runtime = &snapshot.setup.runtime;
        let table = runtime.offload_at_once(CypherTable::plan(Arc::clone(&snapshot), text.to_owned(), parameters));
        // A table function cannot be async, and must know its columns.
        Ok(Arc::new(block_on(limits_of(arguments.session().config_options()).watch(runtime, table))?))
    }
}

fn text_of(argument: &Expr) -> Option<&str> {
    argument.as_literal()?.try_as_str()?
}

fn parse_parameters(json: &str) -> Result<Parameters> {
    let members: serde_json::Map<_, _> = serde_json::from_str(json)
        .map_err(|error| plan_datafusion_err!("the parameters of cypher() must be a JSON object: {error}"))?;
    members.into_iter().map(|(name, value)| Ok((name, Value::from_json(&value)?))).collect()
}

impl fmt::Debug for CypherFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }
}
