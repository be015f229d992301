//! Cypher inside another DataFusion application.

mod arguments;
mod exec;
mod function;
mod session;
mod table;

use std::fmt;
use std::sync::Arc;

use datafusion::prelude::{DataFrame, SessionContext};
use datafusion_cypher_udfs::register_all;

pub(crate) use arguments::to_scalar;
pub(crate) use function::{CypherFunction, Warnings};
pub(crate) use session::guest_state;
use table::CypherTable;

use crate::{Graph, Parameters, Result};

/// A graph that has been added to a `SessionContext`. Get one from [`GraphBuilder::attach`](crate::GraphBuilder::attach).
#[derive(Clone)]
pub struct CypherContext {
    graph: Graph,
    host: SessionContext,
    warnings: Warnings,
}

impl CypherContext {
    pub(crate) fn new(graph: Graph, name: &str, host: &SessionContext) -> Result<Self> {
        let (mut host, warnings) = (host.clone(), Warnings::default());
        register_all(&mut host)?;
        host.register_udtf(name, Arc::new(CypherFunction::of_graph(graph.clone(), warnings.clone())));
        Ok(Self { graph, host, warnings })
    }

    /// A query's rows as a `DataFrame` of the host, in the types of [`QueryResult::to_arrow`](crate::QueryResult::to_arrow).
    ///
    /// The query is checked now. It runs each time the `DataFrame` does, on the tables as they are now.
    pub async fn cypher(&self, text: &str, parameters: &Parameters) -> Result<DataFrame> {
        let table = CypherTable::new(self.graph.snapshot(), text, parameters.clone(), None, None, &self.warnings)?;
        Ok(self.host.read_table(Arc::new(table))?)
    }

    /// What has looked mistaken in the queries that the host has planned since the last call, such as a label that the
    /// graph does not have.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The graph, to query it directly or to refresh it.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }
}

impl fmt::Debug for CypherContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CypherContext").finish_non_exhaustive()
    }
}
