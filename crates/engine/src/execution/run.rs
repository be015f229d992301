//! One run of a query.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use arrow::array::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use datafusion_cypher_exec::Deep;
use futures::StreamExt;

use super::explain::Report;
use super::footprint::Footprint;
use super::{Limits, Prepared, Ready, Runtime};
use crate::result::Header;
use crate::snapshot::Snapshot;
use crate::{Parameters, QueryResult, Result};

/// Dropping it stops the query.
pub(crate) struct Execution {
    pub header: Arc<Header>,
    /// Is told of each warning that arises as the query runs.
    pub on_warning: Option<WarningListener>,
    source: Source,
    limits: Limits,
    footprint: Footprint,
    pub(super) snapshot: Arc<Snapshot>,
    /// For an `EXPLAIN` or a `PROFILE`.
    pub report: Option<Box<Report>>,
}

type WarningListener = Box<dyn FnMut(&str) + Send + Sync>;

pub(crate) struct Planned {
    pub header: Arc<Header>,
    pub ready: Ready,
    /// Where the plan goes once it has run to its end.
    pub home: Option<Arc<Prepared>>,
}

enum Source {
    Plan { ready: Ready, home: Option<Arc<Prepared>>, stream: Option<Deep<SendableRecordBatchStream>> },
    Batch(RecordBatch),
    Ended,
}

impl Execution {
    pub(super) fn new(snapshot: Arc<Snapshot>, planned: Planned, limits: Limits, footprint: Footprint) -> Self {
        let Planned { header, ready, home } = planned;
        limits.apply(ready.plan.slot());
        Self {
            header,
            on_warning: None,
            report: None,
            source: Source::Plan { ready, home, stream: None },
            limits,
            footprint,
            snapshot,
        }
    }

    /// Runs a plan that was made for `parameters`.
    pub fn of_plan(snapshot: Arc<Snapshot>, planned: Planned, parameters: &Parameters, limits: Limits) -> Result<Self> {
        let footprint = Footprint::of_parameters(parameters, &snapshot.setup.sessions)?;
        Ok(Self::new(snapshot, planned, limits, footprint))
    }

    /// A query that is only explained does not run.
    pub(super) fn with_report(self, report: Report) -> Self {
        let source = if report.profile { self.source } else { Source::Ended };
        Self { source, report: Some(Box::new(report)), ..self }
    }

    /// Gives `batch` in place of its own rows.
    pub(super) fn replaced_by(self, header: Arc<Header>, batch: RecordBatch) -> Self {
        Self { header, source: Source::Batch(batch), report: None, ..self }
    }

    /// The next batch that has rows. After an error there is none.
    pub(super) async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if matches!(self.source, Source::Ended) {
            return Ok(None);
        }
        let runtime = &self.snapshot.setup.runtime;
        let mut warnings = Vec::new();
        let next = std::future::poll_fn(|cx| self.source.poll(runtime, &mut warnings, cx));
        let batch = self.limits.watch(runtime, next).await;
        warnings.retain(|warning| !self.header.warnings.contains(warning));
        if !warnings.is_empty() {
            self.on_warning.iter_mut().for_each(|listener| warnings.iter().for_each(|warning| listener(warning)));
            self.header = Header::new(self.header.columns.clone(), &[&self.header.warnings[..], &warnings].concat());
        }
        if batch.is_err() {
            self.source = Source::Ended;
        }
        if let (Some(report), Ok(Some(batch))) = (&mut self.report, &batch) {
            report.rows += batch.num_rows();
        }
        batch.map_err(|error| self.snapshot.with_stale_index(error))
    }

    /// Makes it count towards the memory limit as a stream, which may stay open for long.
    pub fn count_as_stream(&mut self, latest: Option<&RecordBatch>) -> Result<()> {
        let Source::Plan { ready, .. } = &self.source else {
            self.footprint = Footprint::default();
            return Ok(());
        };
        let counted = self.footprint.count_stream(latest, &ready.plan, &self.snapshot.setup.sessions);
        counted.inspect_err(|_| self.source = Source::Ended)
    }

    /// [`next_batch`](Self::next_batch) for a reader that keeps nothing that we could count.
    pub async fn next_streamed(&mut self) -> Result<Option<RecordBatch>> {
        self.snapshot.check_stored_index().inspect_err(|_| self.source = Source::Ended)?;
        let batch = self.next_batch().await;
        self.count_as_stream(batch.as_ref().ok().and_then(Option::as_ref))?;
        batch
    }

    /// The rows count towards the memory limit until the result is dropped.
    pub async fn collect(mut self) -> Result<QueryResult> {
        let mut batches = Vec::new();
        while let Some(batch) = self.next_batch().await? {
            self.footprint.add(&batch, &self.snapshot.setup.sessions)?;
            batches.push(batch);
        }
        Ok(QueryResult { header: self.header, batches, _reservation: self.footprint.into_rows() })
    }
}

impl Source {
    fn poll(
        &mut self,
        runtime: &Runtime,
        warnings: &mut Vec<String>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<RecordBatch>>> {
        if let Self::Plan { ready, stream, .. } = self {
            // Index loads and file reads spawn their tasks on the current runtime.
            let _inside = runtime.enter()?;
            let stream = match stream {
                Some(stream) => stream,
                None => stream.insert(ready.plan.execute()?),
            };
            let batch = ready!(stream.poll_next_unpin(cx)).transpose()?;
            *warnings = ready.plan.slot().warnings();
            match batch {
                Some(batch) if batch.num_rows() > 0 => return Poll::Ready(Ok(Some(batch))),
                Some(_) => {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
                None => {}
            }
        }
        Poll::Ready(Ok(match std::mem::replace(self, Self::Ended) {
            Self::Batch(batch) => Some(batch),
            Self::Plan { ready, home: Some(home), stream } => {
                drop(stream);
                home.give_back(ready);
                None
            }
            _ => None,
        }))
    }
}
