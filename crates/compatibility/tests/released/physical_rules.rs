//! `datafusion-cypher-rules`

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::prelude::SessionContext;
use datafusion_cypher_rules::DeadlineJoins;
use std::borrow::Cow;
use std::fmt::Debug;
use std::time::Instant;

use super::DataFusionResult;

#[rustfmt::skip]
mod functions {
    use super::*;
    async fn with_execution_deadline<T, F>(context: &SessionContext, deadline: Instant, work: impl FnOnce(SessionContext) -> F) -> DataFusionResult<T> where F: Future<Output = DataFusionResult<T>> { datafusion_cypher_rules::with_execution_deadline(context, deadline, work).await }
    fn state_for_distinct_counts<'a>(state: &'a SessionState, plan: &LogicalPlan) -> DataFusionResult<Cow<'a, SessionState>> { datafusion_cypher_rules::state_for_distinct_counts(state, plan) }
}

#[rustfmt::skip]
mod of_deadline_joins {
    use super::*;
    fn traits(it: DeadlineJoins) -> impl Debug + Default + Send + Sync + Unpin + PhysicalOptimizerRule { it }
    fn new() -> DeadlineJoins { DeadlineJoins::new() }
}
