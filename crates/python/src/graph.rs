//! `Graph`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use datafusion_cypher::{self as engine, GraphBuilder, Query};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{raise, wrong_value};
use crate::guard::{Nested, detached, guarded};
use crate::interrupt::{interruptible, signal_raised};
use crate::procedure::{Procedure, with_procedures};
use crate::result::QueryResult;
use crate::schema::Schema;
use crate::server::Server;
use crate::tables::{NamedTable, Names, NodeTable, RelationshipTable};
use crate::{parameters, stream};

/// A graph over tables, which answers Cypher queries. Several threads may query it at once.
#[pyclass(frozen, module = "datafusion_cypher")]
pub struct Graph(Nested<engine::Graph>);

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (
        nodes = Vec::new(), relationships = Vec::new(), *,
        tables = Vec::new(), index = true, memory_limit = None, threads = None, strict = false, workers = None,
        index_dir = None, procedures = Vec::new()
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn new(
        py: Python<'_>,
        nodes: Vec<NodeTable>,
        relationships: Vec<RelationshipTable>,
        tables: Vec<NamedTable>,
        index: bool,
        memory_limit: Option<&Bound<'_, PyAny>>,
        threads: Option<i64>,
        strict: bool,
        workers: Option<Names>,
        index_dir: Option<PathBuf>,
        procedures: Vec<Procedure>,
    ) -> PyResult<Self> {
        let builder = across(options(index, memory_limit, threads, index_dir)?, workers)?.strict(strict);
        let builder = with_procedures(builder, procedures);
        let builder = tables.into_iter().fold(builder, |builder, table| builder.table(table.0));
        let builder = nodes.into_iter().fold(builder, |builder, table| builder.nodes(table.0));
        Self::build(py, relationships.into_iter().fold(builder, |builder, table| builder.relationships(table.0)))
    }

    /// Opens the graph that a graph.toml describes.
    #[staticmethod]
    #[pyo3(signature = (
        path, index = true, memory_limit = None, threads = None, *,
        strict = false, workers = None, index_dir = None, procedures = Vec::new()
    ))]
    #[expect(clippy::too_many_arguments, reason = "these are Python's keywords")]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        index: bool,
        memory_limit: Option<&Bound<'_, PyAny>>,
        threads: Option<i64>,
        strict: bool,
        workers: Option<Names>,
        index_dir: Option<PathBuf>,
        procedures: Vec<Procedure>,
    ) -> PyResult<Self> {
        let builder = across(options(index, memory_limit, threads, index_dir)?, workers)?.strict(strict).manifest(path);
        Self::build(py, with_procedures(builder, procedures))
    }

    /// Runs a query to its end. `timeout` is in seconds.
    #[pyo3(signature = (query, params = None, timeout = None))]
    fn execute(
        &self,
        query: &Bound<'_, PyString>,
        params: Option<&Bound<'_, PyAny>>,
        timeout: Option<f64>,
    ) -> PyResult<QueryResult> {
        guarded(query.py(), || {
            let result = self.run(engine::Graph::query, query, params, timeout, |query| query.execute())?;
            warn(query.py(), result.warnings())?;
            Ok(QueryResult(result.into()))
        })
    }

    /// Returns a pyarrow.RecordBatchReader that computes rows as they are read. `timeout` covers every batch.
    #[pyo3(signature = (query, params = None, timeout = None))]
    fn stream<'py>(
        &self,
        query: &Bound<'py, PyString>,
        params: Option<&Bound<'_, PyAny>>,
        timeout: Option<f64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guarded(query.py(), || {
            let rows = self.run(engine::Graph::query, query, params, timeout, |query| query.stream())?;
            warn(query.py(), rows.warnings())?;
            stream::into_reader(query.py(), rows, query.to_str()?)
        })
    }

    /// Returns the query's plan. With `analyze` the query runs, and each operator shows its rows and time.
    #[pyo3(signature = (query, params = None, analyze = false))]
    fn explain(
        &self,
        query: &Bound<'_, PyString>,
        params: Option<&Bound<'_, PyAny>>,
        analyze: bool,
    ) -> PyResult<String> {
        guarded(query.py(), || self.run(engine::Graph::query, query, params, None, |query| query.explain(analyze)))
    }

    /// Runs read-only SQL over the graph's tables. `cypher('...')` in a FROM clause is a Cypher query's result.
    #[pyo3(signature = (query, params = None, timeout = None))]
    fn sql(
        &self,
        query: &Bound<'_, PyString>,
        params: Option<&Bound<'_, PyAny>>,
        timeout: Option<f64>,
    ) -> PyResult<QueryResult> {
        guarded(query.py(), || {
            let result = self.run(engine::Graph::sql_query, query, params, timeout, |query| query.execute())?;
            warn(query.py(), result.warnings())?;
            Ok(QueryResult(result.into()))
        })
    }

    /// Starts a read-only Bolt server in the background. `timeout`, in seconds, limits each transaction.
    #[pyo3(signature = (listen = "127.0.0.1:0", *, token = None, timeout = None))]
    fn serve(&self, py: Python<'_>, listen: &str, token: Option<String>, timeout: Option<f64>) -> PyResult<Server> {
        guarded(py, || Server::start(&self.0, listen, token, timeout.map(duration).transpose()?))
    }

    /// Builds every index and loads every column now, instead of on first use.
    fn warm(&self, py: Python<'_>) -> PyResult<()> {
        guarded(py, || detached(py, || self.0.warm()).map_err(raise))
    }

    /// Moves to the tables' latest versions, and writes what has changed of their index to `index_dir`. Returns how many
    /// files were `written` and `kept`, and their `bytes`.
    fn store_index(&self, py: Python<'_>) -> PyResult<BTreeMap<&'static str, u64>> {
        guarded(py, || {
            let report = detached(py, || self.0.store_index()).map_err(raise)?;
            warn(py, &report.warnings)?;
            Ok([("written", report.written as u64), ("kept", report.kept as u64), ("bytes", report.bytes)].into())
        })
    }

    /// Reads all keys and endpoints, and returns warnings. A null or duplicate key raises CypherError.
    fn check(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        guarded(py, || detached(py, || self.0.check()).map_err(raise))
    }

    /// Moves to the tables' latest versions, for the queries that start afterwards. If this fails, nothing changes.
    fn refresh(&self, py: Python<'_>) -> PyResult<()> {
        guarded(py, || {
            detached(py, || self.0.refresh()).map_err(raise)?;
            warn(py, &self.0.warnings())
        })
    }

    /// Returns the version of each table that is in Lance, Delta or Iceberg, by the table's name.
    fn versions(&self) -> BTreeMap<String, u64> {
        self.0.versions()
    }

    /// Describes the labels, relationship types and properties.
    fn schema(&self, py: Python<'_>) -> PyResult<Schema> {
        guarded(py, || Ok(Schema(self.0.schema())))
    }

    /// Returns the plan cache's `hits`, `misses` and `entries`.
    fn cache_stats(&self) -> BTreeMap<&'static str, u64> {
        let stats = self.0.cache_stats();
        [("hits", stats.hits), ("misses", stats.misses), ("entries", stats.entries as u64)].into()
    }
}

impl Graph {
    fn build(py: Python<'_>, builder: GraphBuilder) -> PyResult<Self> {
        guarded(py, || {
            let graph = detached(py, || builder.build()).map_err(raise)?;
            warn(py, &graph.warnings())?;
            Ok(Self(graph.into()))
        })
    }

    fn run<T: Send>(
        &self,
        start: for<'a> fn(&'a engine::Graph, &'a str) -> Query<'a>,
        query: &Bound<'_, PyString>,
        params: Option<&Bound<'_, PyAny>>,
        timeout: Option<f64>,
        finish: impl FnOnce(Query<'_>) -> engine::Result<T> + Send,
    ) -> PyResult<T> {
        let text =
            query.to_str().map_err(|error| raise(wrong_value(format!("The query is not valid text: {error}"))))?;
        let parameters = params.map(parameters::convert).transpose().map_err(raise)?.unwrap_or_default();
        let timeout = timeout.map(duration).transpose()?;
        interruptible(query.py(), text, || {
            finish(start(&self.0, text).parameters(&parameters).timeout(timeout).interrupt_check(signal_raised))
        })
    }
}

fn options(
    index: bool,
    memory_limit: Option<&Bound<'_, PyAny>>,
    threads: Option<i64>,
    index_dir: Option<PathBuf>,
) -> PyResult<GraphBuilder> {
    let mut builder = index_dir.iter().fold(engine::Graph::builder().index(index), GraphBuilder::index_dir);
    if let Some(limit) = memory_limit {
        let size = limit.str()?.to_str()?.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
        let invalid =
            || raise(wrong_value(format!("`memory_limit` must be bytes or a size such as '2GB', not {limit:?}")));
        builder = builder.memory_limit(size.ok_or_else(invalid)?);
    }
    if let Some(threads) = threads {
        let invalid = |_| raise(wrong_value(format!("`threads` must be at least 1, not {threads}")));
        builder = builder.threads(threads.try_into().map_err(invalid)?);
    }
    Ok(builder)
}

/// As on the command line, commas may stand between the addresses, and the token is in the environment.
fn across(builder: GraphBuilder, workers: Option<Names>) -> PyResult<GraphBuilder> {
    match workers.map(|workers| workers.all().join(",")) {
        None => Ok(builder),
        #[cfg(feature = "distributed")]
        Some(addresses) => {
            let token = std::env::var("DFCYPHER_TOKEN").unwrap_or_default();
            let addresses = addresses.split(',').filter(|address| !address.trim().is_empty());
            let workers =
                engine::distributed::Workers::at(addresses, Some(token.trim()).filter(|token| !token.is_empty()));
            let authorities = engine::distributed::authorities_from_environment().map_err(raise)?;
            Ok(builder.workers(authorities.iter().fold(workers.map_err(raise)?, |workers, pem| workers.trusting(pem))))
        }
        #[cfg(not(feature = "distributed"))]
        Some(_) => Err(raise(wrong_value("`workers` needs a build with the `distributed` feature".into()))),
    }
}

fn duration(seconds: f64) -> PyResult<Duration> {
    if seconds >= 0.0 {
        return Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    Err(raise(wrong_value(format!("`timeout` must be zero or more seconds, not {seconds}"))))
}

pub fn warn(py: Python<'_>, warnings: &[String]) -> PyResult<()> {
    for warning in warnings {
        py.import("warnings")?.call_method1("warn", (warning, py.get_type::<PyUserWarning>()))?;
    }
    Ok(())
}
