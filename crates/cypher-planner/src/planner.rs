//! From a query's text to a plan.

use std::fmt;
use std::sync::Arc;

use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion_cypher_parser::ast::Statement;
use datafusion_cypher_parser::{ParseError, ParseErrorKind, parse};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Procedure};

use crate::backend::Backend;
use crate::bind::bind;
use crate::constant::default_slot;
use crate::index::GraphIndex;
use crate::optimize::{Statistics, optimize};
use crate::{
    FastPath, GraphSchema, IndexDir, Mode, Parameters, PlannedQuery, Result, ResultColumns, StreamingProcedure,
};

/// Plans Cypher queries over one graph. [`configure_session`](crate::configure_session) readies a session to run them.
#[derive(Clone)]
pub struct Planner {
    pub(crate) schema: Arc<GraphSchema>,
    pub(crate) backend: Backend,
    procedures: Vec<Arc<Procedure>>,
    streaming_procedures: Vec<Arc<StreamingProcedure>>,
    pub(crate) fast_paths: Vec<FastPath>,
    slot: ExecutionSlot,
    inflation: f64,
}

/// What is known of a query before it is planned.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct QueryDescription {
    /// The columns of its result.
    pub columns: ResultColumns,
    /// What is probably a mistake, such as a label that the graph does not have.
    pub warnings: Vec<String>,
    /// Whether the text starts with `EXPLAIN` or `PROFILE`.
    pub mode: Mode,
}

impl Planner {
    /// A planner whose hops are scans and joins, so that nothing is built in advance.
    pub fn new(schema: Arc<GraphSchema>) -> Self {
        Self::for_backend(schema, Backend::Joins)
    }

    /// As [`new`](Self::new), for plans that run on several machines: short hop ranges and most subqueries are joins too.
    pub fn distributed(schema: Arc<GraphSchema>) -> Self {
        Self::for_backend(schema, Backend::Workers)
    }

    /// A planner whose hops use a CSR index. Its parts are read in `session` on first use, and kept in its memory pool.
    pub fn indexed(schema: Arc<GraphSchema>, session: &SessionState) -> Result<Self> {
        let index = Arc::new(GraphIndex::new(&schema, session, None)?);
        Ok(Self::for_backend(schema, Backend::Indexed(index)))
    }

    /// As [`indexed`](Self::indexed), but it maps what [`store_index`](crate::store_index) has written of these versions
    /// of the tables. Call [`IndexDir::check_unchanged`] before each query.
    pub fn with_stored_index(schema: Arc<GraphSchema>, session: &SessionState, stored: Arc<IndexDir>) -> Result<Self> {
        let index = Arc::new(GraphIndex::new(&schema, session, Some(stored))?);
        Ok(Self::for_backend(schema, Backend::Indexed(index)))
    }

    fn for_backend(schema: Arc<GraphSchema>, backend: Backend) -> Self {
        Self {
            schema,
            fast_paths: backend.fast_paths(),
            backend,
            procedures: Vec::new(),
            streaming_procedures: Vec::new(),
            slot: default_slot(),
            inflation: 1.0,
        }
    }

    /// Adds a procedure for `CALL`.
    #[must_use]
    pub fn with_procedure(mut self, procedure: Arc<Procedure>) -> Self {
        self.procedures.push(procedure);
        self
    }

    /// Adds a procedure for `CALL` that reads the graph and streams its rows.
    #[must_use]
    pub fn with_streaming_procedure(mut self, procedure: Arc<StreamingProcedure>) -> Self {
        self.streaming_procedures.push(procedure);
        self
    }

    /// Turns a fast path off. Answers stay the same.
    #[must_use]
    pub fn with_disabled(mut self, fast_path: FastPath) -> Self {
        self.fast_paths.retain(|other| *other != fast_path);
        self
    }

    /// For tests: multiplies the estimates of rows, so that a tiny graph gets the plans of a large one.
    #[doc(hidden)]
    #[must_use]
    pub fn with_inflated_estimates(mut self, factor: f64) -> Self {
        self.inflation = factor;
        self
    }

    /// Has planning stop at the slot's deadline or cancellation, and reserve what it evaluates, as for a `LIMIT`, from the
    /// slot's memory pool. A planner is cheap to clone for each query.
    #[must_use]
    pub fn with_slot(mut self, slot: ExecutionSlot) -> Self {
        self.slot = slot;
        self
    }

    /// Builds every index and loads every property now. Without an index there is nothing to do.
    pub async fn warm(&self) -> Result<()> {
        match self.backend.index() {
            Some(index) => index.warm(&self.schema).await,
            None => Ok(()),
        }
    }

    /// Takes over the indexes and columns that `earlier` has loaded of earlier versions of the same tables, and brings
    /// them up to date. This covers the tables whose sources tell their [parts](datafusion_csr_exec::ColumnSource::parts).
    pub async fn inherit(&self, earlier: &Self) -> Result<()> {
        match (self.backend.index(), earlier.backend.index()) {
            (Some(new), Some(old)) => new.inherit(&self.schema, old, &earlier.schema).await,
            _ => Ok(()),
        }
    }

    /// Reads all keys and endpoints. A null or duplicate key is an error; null and unknown endpoints give warnings.
    ///
    /// Without an index it builds one for the purpose, in a default session.
    pub async fn check(&self) -> Result<Vec<String>> {
        self.check_in(&SessionStateBuilder::new_with_default_features().build()).await
    }

    /// [`check`](Self::check), with the object stores and the memory pool of `session` for an index that it must build.
    pub async fn check_in(&self, session: &SessionState) -> Result<Vec<String>> {
        match self.backend.index() {
            Some(index) => index.check(&self.schema).await,
            None => GraphIndex::new(&self.schema, session, None)?.check(&self.schema).await,
        }
    }

    /// Checks a query and finds its columns, without planning it or reading a table.
    pub fn describe(&self, text: &str, parameters: &Parameters) -> Result<QueryDescription> {
        let statement = parse(text).map_err(|error| syntax_error(&error).with_source(text))?;
        let bound = self.bind(&statement, parameters);
        let query = bound.map_err(|error| error.with_source(text))?;
        let columns =
            query.columns.iter().map(|(name, var)| (name.clone(), query.variables.ty(*var).clone())).collect();
        Ok(QueryDescription { columns, warnings: query.warnings, mode: statement.mode })
    }

    /// Plans a query for parameters of these types. With an index, it may build parts of it for its estimates.
    pub async fn plan(&self, text: &str, parameters: &Parameters) -> Result<PlannedQuery> {
        let statement = parse(text).map_err(|error| syntax_error(&error).with_source(text))?;
        self.plan_statement(&statement, parameters).await.map_err(|error| error.with_source(text))
    }

    /// [`plan`](Self::plan) from a syntax tree. An error has a span of that tree, but no text to show.
    pub async fn plan_statement(&self, statement: &Statement, parameters: &Parameters) -> Result<PlannedQuery> {
        let mut query = self.bind(statement, parameters)?;
        let mut statistics = Statistics::gather(&query, parameters, &self.schema, &self.backend).await?;
        statistics.first_rows = self.inflation;
        let work = optimize(&mut query, &statistics, &self.fast_paths, &self.slot)?;
        PlannedQuery::new(self, query, statement.mode, work, parameters)
    }

    fn bind(&self, statement: &Statement, parameters: &Parameters) -> Result<crate::plan::Query> {
        let Self { schema, backend, procedures, streaming_procedures, slot, .. } = self;
        bind(statement, schema, backend.ids(), parameters, procedures, streaming_procedures, slot)
    }
}

fn syntax_error(error: &ParseError) -> CypherError {
    let kind = match error.kind() {
        ParseErrorKind::LimitExceeded => ErrorKind::LimitExceeded,
        ParseErrorKind::UpdatingCommand => ErrorKind::ReadOnly,
        _ => ErrorKind::SyntaxError,
    };
    CypherError::new(kind, error.code(), error.message()).with_span(error.span())
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").field("indexed", &self.backend.index().is_some()).finish_non_exhaustive()
    }
}
