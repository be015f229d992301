//! Gets a query from its text to a plan that can run.

use std::borrow::Cow;
use std::sync::Arc;

use datafusion_cypher_planner::{Mode, QueryShape};
use datafusion_cypher_slot::ExecutionSlot;

use super::explain::Report;
use super::footprint::Footprint;
use super::{Execution, Limits, Planned, Prepared, sql};
use crate::cache::Found;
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
    pub async fn start(snapshot: Arc<Snapshot>, mut request: Request<'_>, limits: Limits) -> Result<Self> {
        snapshot.check_stored_index()?;
        let footprint = Footprint::of_parameters(request.parameters, &snapshot.setup.sessions)?;
        let is_cypher = request.language == Language::Cypher;
        let shares = is_cypher && !snapshot.setup.definition.plans_each_text;
        let shape = shares.then(|| snapshot.cache.shape_of(request.text)).flatten();
        request.mode = request.mode.or(shape.as_ref().map(|shape| shape.mode()));
        let found = is_cypher.then(|| snapshot.cache.get(request.text, shape.as_deref(), request.parameters)).flatten();
        if let Some((prepared, parameters)) = &found
            && request.mode.is_none_or(|mode| mode == Mode::Run)
            && let Some(ready) = prepared.take_idle(parameters, None)?
        {
            let header = prepared.header_for(shape.as_deref());
            let planned = Planned { header, ready, home: found.map(|(prepared, _)| prepared) };
            return Ok(Self::new(snapshot, planned, limits, footprint));
        }
        let cached = found.map(|(prepared, _)| prepared);
        Box::pin(Self::plan_and_start(snapshot, shape, cached, request, limits, footprint)).await
    }

    async fn plan_and_start(
        snapshot: Arc<Snapshot>,
        shape: Option<Arc<QueryShape>>,
        cached: Option<Arc<Prepared>>,
        request: Request<'_>,
        limits: Limits,
        footprint: Footprint,
    ) -> Result<Self> {
        let Request { language, mode, .. } = request;
        let (text, given, own_shape) = (request.text.to_owned(), request.parameters.clone(), shape.clone());
        let (planned, mode, prepared) = plan_within(&snapshot, &limits, async move |snapshot, slot| {
            if language == Language::Sql {
                return Ok((sql::plan(snapshot, &text, given, slot).await?, mode.unwrap_or(Mode::Run), None));
            }
            let request = Request { text: &text, language, parameters: &given, mode };
            let (prepared, parameters) = prepare(&snapshot, request, own_shape.as_deref(), cached, &slot).await?;
            let mode = mode.unwrap_or(prepared.query.mode());
            let ready = prepared.plan(&snapshot.setup, &parameters, slot, None, mode == Mode::Profile).await?;
            let home = (mode == Mode::Run && !snapshot.setup.definition.joins).then(|| Arc::clone(&prepared));
            Ok((Planned { header: prepared.header_for(own_shape.as_deref()), ready, home }, mode, Some(prepared)))
        })
        .await?;
        let plan = planned.ready.plan.plan().clone();
        let execution = Self::new(snapshot, planned, limits, footprint);
        match mode {
            Mode::Run => Ok(execution),
            _ => Ok(execution.with_report(Report::new(plan, prepared, shape, mode == Mode::Profile))),
        }
    }
}

/// Plans a query unless it is `cached`. One that is to be explained is planned anew, in the names of its own text, but
/// as the cached plan was.
async fn prepare<'a>(
    snapshot: &Snapshot,
    Request { text, parameters: given, mode, .. }: Request<'a>,
    shape: Option<&QueryShape>,
    cached: Option<Arc<Prepared>>,
    slot: &ExecutionSlot,
) -> Result<Found<'a>> {
    let is_explained = mode.is_some_and(|mode| mode != Mode::Run);
    if let Some(prepared) = cached.as_ref().filter(|_| !is_explained || shape.is_none())
        && let Some(parameters) = prepared.parameters_for(shape, given)
    {
        return Ok((Arc::clone(prepared), parameters));
    }
    if let Some(shape) = shape {
        let lifting = cached.as_ref().and_then(|plan| plan.lifting.clone());
        let lifting = lifting.unwrap_or_else(|| snapshot.cache.lifting(shape));
        // Errors and warnings must come from the text as it was written, and a literal may be needed where it stood.
        if let (Some(statement), Some(parameters)) = (lifting.apply(text), shape.parameters(&lifting, given))
            && let Ok(query) = snapshot.planner_within(slot).plan_statement(&statement, &parameters).await
            && query.warnings().is_empty()
            && snapshot.cache.is_worth_sharing(shape, &query)
            && shape.columns().is_none_or(|names| names.iter().eq(query.columns().iter().map(|(name, _)| name)))
        {
            let prepared = Arc::new(Prepared::new(query, Some(lifting), &snapshot.setup)?);
            cached.inspect(|cached| prepared.follow(cached));
            if !is_explained {
                snapshot.cache.insert(text, Some(shape), given, &prepared);
            }
            return Ok((prepared, parameters));
        }
    }
    let prepared = snapshot.prepare(text, given, slot).await?;
    if shape.is_some() {
        snapshot.cache.stop_sharing(text);
    }
    Ok((prepared, Cow::Borrowed(given)))
}

/// Runs `plan` on another thread, with a new slot that is cancelled if the caller stops waiting.
pub(crate) async fn plan_within<T, F>(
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
    snapshot.check_stored_index()?;
    let slot = ExecutionSlot::new(Some(Arc::clone(snapshot.setup.sessions.memory_pool())));
    limits.apply(&slot);
    let mut guard = CancelOnDrop(Some(slot.clone()));
    let planned = limits.watch(&snapshot.setup.runtime, snapshot.offload(|snapshot| plan(snapshot, slot))).await;
    let planned = planned.map_err(|error| snapshot.with_stale_index(error))?;
    guard.0.take();
    Ok(planned)
}
