//! The table function `cypher('query')`, or `cypher('query', parameters)`.

use std::fmt;
use std::sync::Arc;

use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;
use datafusion_cypher_slot::ExecutionSlot;
use parking_lot::Mutex;

use super::arguments::{Placeholders, parameters_of};
use super::table::CypherTable;
use crate::snapshot::Snapshot;
use crate::{Graph, Parameters};

/// A host may never ask for its warnings. Past this many, the oldest go.
const MAX_WARNINGS: usize = 1000;

pub(crate) struct CypherFunction {
    snapshot: Box<dyn Fn() -> Arc<Snapshot> + Send + Sync>,
    /// All that there will be, or `None` if the host may fill in placeholders later.
    parameters: Option<Parameters>,
    warnings: Warnings,
}

/// Gathers the warnings of the queries that are used as tables, each once. Clones share them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<String>>>);

impl CypherFunction {
    pub const NAME: &str = "cypher";

    /// Follows the graph's refreshes.
    pub fn of_graph(graph: Graph, warnings: Warnings) -> Self {
        Self { snapshot: Box::new(move || graph.snapshot()), parameters: None, warnings }
    }

    pub fn of_snapshot(snapshot: Arc<Snapshot>, parameters: Parameters, warnings: Warnings) -> Self {
        Self { snapshot: Box::new(move || Arc::clone(&snapshot)), parameters: Some(parameters), warnings }
    }
}

impl TableFunctionImpl for CypherFunction {
    fn call_with_args(&self, arguments: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        let (exprs, session) = (arguments.exprs(), arguments.session());
        let Some(text) = exprs.first().filter(|_| exprs.len() <= 2).and_then(|text| text.as_literal()?.try_as_str()?)
        else {
            return plan_err!("cypher() takes a query in quotes, and optionally its parameters as a struct or as JSON");
        };
        let mut parameters = self.parameters.clone().unwrap_or_default();
        let mut placeholders = Placeholders::default();
        match exprs.get(1) {
            Some(Expr::Literal(argument, _)) => parameters.extend(parameters_of(argument, session)?),
            Some(argument) => placeholders.add_argument(argument, text, &parameters, session)?,
            None => {}
        }
        if self.parameters.is_none() {
            placeholders.add_missing(text, &parameters);
        }
        let deadline = ExecutionSlot::of(session.config_options()).and_then(ExecutionSlot::deadline);
        let late = (!placeholders.is_empty()).then_some(&placeholders);
        let table = Arc::new(CypherTable::new((self.snapshot)(), text, parameters, late, deadline, &self.warnings)?);
        if placeholders.is_empty() { Ok(table) } else { placeholders.view_of(table) }
    }
}

impl Warnings {
    pub fn add(&self, new: &[String]) {
        let mut kept = self.0.lock();
        for warning in new {
            if !kept.contains(warning) {
                kept.push(warning.clone());
            }
        }
        let excess = kept.len().saturating_sub(MAX_WARNINGS);
        kept.drain(..excess);
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}

impl fmt::Debug for CypherFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }
}
