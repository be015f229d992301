//! The threads that a procedure runs on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err, resources_datafusion_err};
use datafusion::physical_plan::metrics::Time;
use datafusion_cypher_exec::operator::Run;
use futures::channel::oneshot;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A host's procedure may recurse, or run an interpreter.
const STACK_BYTES: usize = 16 << 20;

/// A pool for one execution. Rayon's global one would ignore the session's number of threads, let one query hold up
/// all others, and have no threads at all in a forked process.
#[derive(Clone)]
pub(super) struct Threads {
    pool: Arc<ThreadPool>,
    time: Time,
}

impl Threads {
    pub fn new(run: &Run) -> Result<Self> {
        let pool = ThreadPoolBuilder::new()
            .num_threads(run.task.session_config().target_partitions().max(1))
            .thread_name(|_| "cypher-call".to_owned())
            .stack_size(STACK_BYTES)
            .build();
        let pool = pool.map_err(|error| resources_datafusion_err!("cannot start a procedure's threads: {error}"))?;
        Ok(Self { pool: Arc::new(pool), time: run.time.clone() })
    }

    /// A panic becomes an error.
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let time = self.time.clone();
        self.pool.spawn(move || {
            let _timer = time.timer();
            drop(sender.send(catch_unwind(AssertUnwindSafe(work))));
        });
        receiver.await.map_err(|_| internal_datafusion_err!("a procedure was lost"))?.unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(internal_datafusion_err!("a procedure panicked: {}", text.unwrap_or("no message")))
        })
    }
}
