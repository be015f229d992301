//! A query's physical plan, for running many times.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use datafusion::execution::SessionState;
use datafusion_cypher_exec::{ReusablePlan, Stack};
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_cypher_udfs::{CypherError, ErrorKind};
use futures::{FutureExt, Stream, TryStreamExt};

use crate::{Parameters, PlannedQuery, Result};

/// A query that DataFusion has planned too, so that a run with new parameters plans nothing.
///
/// It serves one run at a time. For runs at once, make several of the same query.
#[derive(Debug)]
pub struct PhysicalQuery {
    query: Arc<PlannedQuery>,
    plan: ReusablePlan,
    has_run: bool,
}

impl PhysicalQuery {
    /// Plans `query` in a session that [`configure_session`](crate::configure_session) has readied.
    pub async fn new(query: Arc<PlannedQuery>, session: &SessionState) -> Result<Self> {
        let slot = ExecutionSlot::new(Some(Arc::clone(&session.runtime_env().memory_pool)));
        let mut planning = ReusablePlan::new(session.clone(), query.template(), slot).boxed();
        let stack = Stack::for_plan(query.template()).map_err(datafusion::error::DataFusionError::from)?;
        let plan = std::future::poll_fn(|cx| stack.run(|| planning.poll_unpin(cx))).await?;
        drop(planning);
        let plan = if query.is_small() { plan.inline() } else { plan };
        Ok(Self { plan: plan.with_lightweight_operators(false)?, query, has_run: false })
    }

    /// Starts a run, on the current Tokio runtime. [`PlannedQuery::result_columns`] reads its batches.
    ///
    /// The parameters must [fit](PlannedQuery::fits) the query. Past `deadline` the stream fails with `Timeout`.
    pub fn execute<'a>(
        &'a mut self,
        parameters: &Parameters,
        deadline: Option<Instant>,
    ) -> Result<impl Stream<Item = Result<RecordBatch>> + Send + Unpin + use<'a>> {
        if !self.query.fits(parameters) {
            let message = "The query was planned for other parameters: other types, or another SKIP or LIMIT";
            return Err(CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message));
        }
        let values = self.query.slot_values(parameters)?;
        if std::mem::replace(&mut self.has_run, true) {
            self.plan.reset()?;
        }
        self.plan.slot().set_parameters(values);
        self.plan.slot().set_deadline(deadline);
        Ok(self.plan.execute()?.err_into())
    }
}
