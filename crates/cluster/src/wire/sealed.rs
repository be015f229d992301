//! A stage on its way to a worker.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use datafusion::common::{Result, exec_err, internal_datafusion_err, internal_err, not_impl_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion::prelude::SessionConfig;
use datafusion_cypher_rules::DeadlineJoins;
use datafusion_cypher_slot::ExecutionSlot;
use datafusion_proto::physical_plan::PhysicalExtensionCodec;
use prost::Message;
use tokio::runtime::Handle;

use super::body;
use crate::worker::TaskExec;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

type Plan = Arc<dyn ExecutionPlan>;

/// What a task must know of its query.
#[derive(Clone, Message)]
pub(crate) struct Terms {
    #[prost(string, tag = "1")]
    release: String,
    /// A duration and not a moment, since the machines' clocks may differ.
    #[prost(uint64, optional, tag = "2")]
    nanos_left: Option<u64>,
    #[prost(uint64, tag = "3")]
    start_nanos: u64,
    #[prost(uint64, tag = "4")]
    batch_size: u64,
}

#[derive(Clone, Message)]
struct Envelope {
    #[prost(message, required, tag = "1")]
    terms: Terms,
    #[prost(bytes, tag = "2")]
    body: Vec<u8>,
}

impl Terms {
    pub fn of(config: &SessionConfig) -> Self {
        let nanos = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        let slot = ExecutionSlot::of(config.options());
        let start = slot.map_or_else(SystemTime::now, ExecutionSlot::start_time);
        Self {
            release: RELEASE.to_owned(),
            nanos_left: slot.and_then(ExecutionSlot::deadline).map(|end| nanos(end - Instant::now())),
            start_nanos: start.duration_since(SystemTime::UNIX_EPOCH).map_or(0, nanos),
            batch_size: config.batch_size() as u64,
        }
    }

    /// A copy of the worker's context with these terms, and a new slot in it.
    fn apply(&self, task: &TaskContext) -> (TaskContext, ExecutionSlot) {
        let slot = ExecutionSlot::new(Some(Arc::clone(task.memory_pool())));
        slot.set_deadline(self.nanos_left.and_then(|nanos| Instant::now().checked_add(Duration::from_nanos(nanos))));
        slot.set_start_time(SystemTime::UNIX_EPOCH + Duration::from_nanos(self.start_nanos));
        let mut config = task.session_config().clone().with_batch_size((self.batch_size as usize).max(1));
        slot.install(config.options_mut());
        let copy = TaskContext::new(
            task.task_id(),
            task.session_id(),
            config,
            task.scalar_functions().clone(),
            task.higher_order_functions().clone(),
            task.aggregate_functions().clone(),
            task.window_functions().clone(),
            task.runtime_env(),
        );
        (copy, slot)
    }
}

/// An encoded stage. Its children are only the operators that read other stages, which must still be told where those run.
#[derive(Debug, Clone)]
pub(crate) struct SealedExec {
    envelope: Arc<Envelope>,
    inputs: Vec<Plan>,
    properties: Arc<PlanProperties>,
}

impl SealedExec {
    pub fn seal(stage: &Plan, terms: &Terms) -> Result<Plan> {
        let (body, inputs) = body::encode(Arc::clone(stage))?;
        let envelope = Arc::new(Envelope { terms: terms.clone(), body });
        Ok(Arc::new(Self { envelope, inputs, properties: Arc::clone(stage.properties()) }))
    }
}

impl ExecutionPlan for SealedExec {
    fn name(&self) -> &str {
        "SealedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(Self { inputs, ..Self::clone(&self) }))
    }

    fn execute(&self, _partition: usize, _task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        internal_err!("a stage for a worker was started on the coordinator")
    }
}

impl DisplayAs for SealedExec {
    fn fmt_as(&self, _format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Lets a `datafusion-distributed` worker run the stages of Cypher queries, with their functions, deadline and errors.
///
/// Give it to the worker's sessions with `with_distributed_user_codec`, after any codecs that the coordinator has too.
#[derive(Debug, Clone, Default)]
pub struct WorkerCodec {
    runtime: Option<Handle>,
}

impl WorkerCodec {
    /// Stages run on the runtime that serves the worker.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs stages on this runtime instead, so that a worker whose threads are all in joins still hears a cancellation.
    pub fn on(runtime: Handle) -> Self {
        Self { runtime: Some(runtime) }
    }
}

impl PhysicalExtensionCodec for WorkerCodec {
    fn try_encode(&self, node: Plan, bytes: &mut Vec<u8>) -> Result<()> {
        let Some(sealed) = node.downcast_ref::<SealedExec>() else {
            return not_impl_err!("{} cannot be sent to a worker", node.name());
        };
        sealed.envelope.encode(bytes).map_err(|error| internal_datafusion_err!("{error}"))
    }

    fn try_decode(&self, bytes: &[u8], inputs: &[Plan], task: &TaskContext) -> Result<Plan> {
        let Envelope { terms, body } = Envelope::decode(bytes).map_err(|error| internal_datafusion_err!("{error}"))?;
        if terms.release != RELEASE {
            return exec_err!("it is of release {RELEASE}, but the coordinator is of {}", terms.release);
        }
        let (task, slot) = terms.apply(task);
        let stage =
            DeadlineJoins::new().optimize(body::decode(&body, inputs, &task)?, task.session_config().options())?;
        Ok(Arc::new(TaskExec::new(stage, task, slot, self.runtime.clone())))
    }
}
