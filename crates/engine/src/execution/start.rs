//! Gets a query from its text to a plan that can run.

use std::sync::Arc;

use datafusion_cypher_planner::Mode;
use datafusion_cypher_slot::ExecutionSlot;

use super::prepared::{Prepared, Selection};
use super::run::{Execution, Planned};
use super::{Limits, explain, sql};
use crate::query::Language;
use crate::snapshot::Snapshot;
use crate::{Parameters, Result};

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub text: &'a str,
    pub language: Language,
    pub parameters: &'a Parameters,
    /// Overrides what the text asks for.
    pub mode: Option<Mode>,
}

impl Execution {
    pub async fn start(snapshot: Arc<Snapshot>, request: Request<'_>, limits: Limits) -> Result<Self> {
        let Request { text, language, parameters, mode } = request;
        let cached = (language == Language::Cypher).then(|| snapshot.cache.get(text, parameters)).flatten();
        if let Some(prepared) = &cached
            && mode.unwrap_or(prepared.query.mode()) == Mode::Run
            && let Some(ready) = prepared.take_idle(parameters)?
        {
            limits.apply(&ready.slot);
            let planned = Planned { header: Arc::clone(&prepared.header), ready, home: cached };
            return Ok(Self::new(snapshot, planned, limits));
        }
        Box::pin(Self::plan_and_start(snapshot, cached, request, limits)).await
    }

    async fn plan_and_start(
        snapshot: Arc<Snapshot>,
        cached: Option<Arc<Prepared>>,
        request: Request<'_>,
        limits: Limits,
    ) -> Result<Self> {
        let Request { language, mode, .. } = request;
        let (text, parameters) = (request.text.to_owned(), request.parameters.clone());
        let (planned, mode, prepared) = plan_within(&snapshot, &limits, async move |snapshot, slot| {
            if language == Language::Sql {
                return Ok((sql::plan(snapshot, &text, parameters, slot).await?, mode.unwrap_or(Mode::Run), None));
            }
            let prepared = match cached {
                Some(prepared) => prepared,
                None => snapshot.prepare(&text, &parameters).await?,
            };
            let mode = mode.unwrap_or(prepared.query.mode());
            let ready = prepared.plan(&snapshot.setup, &parameters, slot, None).await?;
            let mut planned = Planned { header: Arc::clone(&prepared.header), ready, home: None };
            if mode == Mode::Run && !snapshot.setup.definition.joins {
                planned.ready = planned.ready.for_reuse()?;
                planned.home = Some(Arc::clone(&prepared));
            }
            Ok((planned, mode, Some(prepared)))
        })
        .await?;
        match mode {
            Mode::Run => Ok(Self::new(snapshot, planned, limits)),
            _ => explain::start(snapshot, planned, prepared, limits, mode == Mode::Profile).await,
        }
    }

    /// Starts only some columns and rows of a query.
    pub async fn start_selection(
        snapshot: Arc<Snapshot>,
        prepared: Arc<Prepared>,
        parameters: Arc<Parameters>,
        selection: Selection,
        limits: Limits,
    ) -> Result<Self> {
        let planned = plan_within(&snapshot, &limits, async move |snapshot, slot| {
            let ready = prepared.plan(&snapshot.setup, &parameters, slot, Some(&selection)).await?;
            Ok(Planned { header: prepared.header.select(&selection.columns), ready, home: None })
        });
        let planned = planned.await?;
        Ok(Self::new(snapshot, planned, limits))
    }
}

/// Runs `plan` on one of the graph's threads, with a new slot that is cancelled if the caller stops waiting.
async fn plan_within<T, F>(
    snapshot: &Arc<Snapshot>,
    limits: &Limits,
    plan: impl FnOnce(Arc<Snapshot>, ExecutionSlot) -> F,
) -> Result<T>
where
    T: Send + 'static,
    F: Future<Output = Result<T>> + Send + 'static,
{
    struct CancelOnDrop(Option<ExecutionSlot>);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.iter().for_each(ExecutionSlot::cancel);
        }
    }
    let slot = ExecutionSlot::new(Some(Arc::clone(snapshot.setup.sessions.memory_pool())));
    limits.apply(&slot);
    let mut guard = CancelOnDrop(Some(slot.clone()));
    let planned = limits.watch(&snapshot.setup.runtime, snapshot.offload(|snapshot| plan(snapshot, slot))).await?;
    guard.0.take();
    Ok(planned)
}
