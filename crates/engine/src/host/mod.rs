//! Cypher inside another DataFusion application.

mod function;
mod table;

use std::fmt;
use std::sync::Arc;

use datafusion::prelude::{DataFrame, SessionContext};
use datafusion_cypher_udfs::register_all;

pub(crate) use function::CypherFunction;
use table::CypherTable;

use crate::{Graph, Parameters, Result};

/// A graph that has been added to a `SessionContext`. Get one from [`GraphBuilder::attach`](crate::GraphBuilder::attach).
#[derive(Clone)]
pub struct CypherContext {
    graph: Graph,
    host: SessionContext,
}

impl CypherContext {
    pub(crate) fn new(graph: Graph, host: &SessionContext) -> Result<Self> {
        let mut host = host.clone();
        register_all(&mut host)?;
        host.register_udtf(CypherFunction::NAME, Arc::new(CypherFunction::of_graph(graph.clone())));
        Ok(Self { graph, host })
    }

    /// A query's rows as a `DataFrame` of the host, in the types of [`QueryResult::to_arrow`](crate::QueryResult::to_arrow).
    ///
    /// The query is checked now. It runs each time the `DataFrame` does, on the tables as they are now.
    pub async fn cypher(&self, text: &str, parameters: &Parameters) -> Result<DataFrame> {
        let (text, parameters) = (text.to_owned(), parameters.clone());
        let table = self.graph.snapshot().offload(|snapshot| CypherTable::plan(snapshot, text, parameters)).await?;
        Ok(self.host.read_table(Arc::new(table))?)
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
