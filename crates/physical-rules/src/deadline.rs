//! One deadline for all queries in a scope.

use std::sync::Arc;
use std::time::Instant;

use datafusion::common::Result;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use datafusion_cypher_slot::{ExecutionSlot, Interrupted};

use crate::DeadlineJoins;

/// Runs `work` with a copy of `context` whose queries fail with `Query timeout exceeded` after `deadline`.
///
/// The copy shares the tables and has the [`DeadlineJoins`] rule; `context` is unchanged. A stream that `work` returns
/// keeps the deadline. If `work` fails or this future is dropped, the queries that it started stop.
///
/// It needs a Tokio runtime with a timer.
pub async fn with_execution_deadline<T, F>(
    context: &SessionContext,
    deadline: Instant,
    work: impl FnOnce(SessionContext) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let slot = ExecutionSlot::new(Some(Arc::clone(&context.runtime_env().memory_pool)));
    let mut state = context.state();
    // An outer scope's deadline still holds inside this one.
    let outer = ExecutionSlot::of(state.config_options()).and_then(ExecutionSlot::deadline);
    let deadline = outer.map_or(deadline, |outer| outer.min(deadline));
    slot.set_deadline(Some(deadline));
    slot.install(state.config_mut().options_mut());
    let state = SessionStateBuilder::new_from_existing(state)
        .with_session_id(context.session_id())
        .with_physical_optimizer_rule(Arc::new(DeadlineJoins::new()))
        .build();

    slot.check()?;
    let mut guard = CancelOnDrop(Some(slot));
    let work = tokio::time::timeout_at(deadline.into(), work(SessionContext::new_with_state(state)));
    let output = work.await.map_err(|_| Interrupted::Timeout)??;
    guard.0 = None;
    Ok(output)
}

struct CancelOnDrop(Option<ExecutionSlot>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(slot) = &self.0 {
            slot.cancel();
        }
    }
}
