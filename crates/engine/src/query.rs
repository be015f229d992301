//! One query and its options.

use std::fmt;
use std::time::{Duration, Instant};

use datafusion_cypher_planner::Mode;

use crate::execution::{Execution, InterruptCheck, Limits, Request, block_on};
use crate::{Cancellation, Graph, Parameters, QueryResult, QueryStream, Result};

static NO_PARAMETERS: Parameters = Parameters::new();

/// A query that has not started yet. Get one from [`Graph::query`].
///
/// A text that starts with `EXPLAIN` or `PROFILE` gives its plan: one column, `plan`, with a row for each line.
#[must_use]
pub struct Query<'a> {
    graph: &'a Graph,
    text: &'a str,
    language: Language,
    parameters: &'a Parameters,
    timeout: Option<Duration>,
    cancellation: Option<Cancellation>,
    interrupt: Option<InterruptCheck>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Cypher,
    Sql,
}

impl<'a> Query<'a> {
    pub(crate) fn new(graph: &'a Graph, text: &'a str, language: Language) -> Self {
        Self { graph, text, language, parameters: &NO_PARAMETERS, timeout: None, cancellation: None, interrupt: None }
    }

    /// Gives the values of the query's `$parameters`.
    pub fn parameters(mut self, parameters: &'a Parameters) -> Self {
        self.parameters = parameters;
        self
    }

    /// Sets one deadline for planning, index building, execution and every streamed batch.
    pub fn timeout(mut self, timeout: impl Into<Option<Duration>>) -> Self {
        self.timeout = timeout.into();
        self
    }

    /// Lets another thread stop the query.
    pub fn cancellation(mut self, cancellation: Cancellation) -> Self {
        self.cancellation = Some(cancellation);
        self
    }

    /// Has blocking calls run `interrupted` every 50 ms, and cancel the query once it returns true.
    ///
    /// It runs only on the thread that made the call, as an interpreter's signal handlers must.
    pub fn interrupt_check(mut self, interrupted: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.interrupt = Some(Box::new(interrupted));
        self
    }

    /// Runs the query to its end.
    pub fn execute(self) -> Result<QueryResult> {
        block_on(self.execute_async())
    }

    /// [`execute`](Self::execute) without blocking. Dropping the future stops the query.
    pub async fn execute_async(self) -> Result<QueryResult> {
        self.start(None).await?.collect().await
    }

    /// Plans the query, and computes its rows as they are read.
    pub fn stream(self) -> Result<QueryStream> {
        block_on(self.stream_async())
    }

    /// [`stream`](Self::stream) without blocking. Read it with [`QueryStream::into_async`].
    pub async fn stream_async(self) -> Result<QueryStream> {
        self.start(None).await.and_then(QueryStream::new)
    }

    /// [`stream`](Self::stream), but a text that starts with `EXPLAIN` or `PROFILE` keeps its own columns, as in Neo4j.
    /// The first gives no rows, the second all, and [`QueryStream::plan`] has the plan.
    pub fn stream_with_plan(self) -> Result<QueryStream> {
        block_on(self.start_with_plan(None)).and_then(QueryStream::new)
    }

    /// The graph plan, then the physical plan. With `analyze` the query runs, and operators show their rows and time.
    pub fn explain(self, analyze: bool) -> Result<String> {
        block_on(self.explain_async(analyze))
    }

    /// [`explain`](Self::explain) without blocking.
    pub async fn explain_async(self, analyze: bool) -> Result<String> {
        let mode = if analyze { Mode::Profile } else { Mode::Explain };
        Ok(self.start(Some(mode)).await?.collect().await?.lines())
    }

    async fn start(self, mode: Option<Mode>) -> Result<Execution> {
        let execution = self.start_with_plan(mode).await?;
        if execution.report.is_some() { Box::pin(execution.into_plan_rows()).await } else { Ok(execution) }
    }

    async fn start_with_plan(self, mode: Option<Mode>) -> Result<Execution> {
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let limits = Limits::new(deadline, self.cancellation, self.interrupt);
        let request = Request { text: self.text, language: self.language, parameters: self.parameters, mode };
        Execution::start(self.graph.snapshot(), request, limits).await
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query").field("text", &self.text).field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
