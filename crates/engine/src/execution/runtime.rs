//! A graph's threads, and the ways to wait for them.

use std::any::Any;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{Either, select};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Semaphore, oneshot};

use super::stack::Stack;
use crate::{CypherError, ErrorKind, Result};

/// How often a waiting call looks at its deadline and its cancellation.
pub(super) const TICK: Duration = Duration::from_millis(10);

/// Well below Tokio's 512 blocking threads, since these jobs may wait for others that are not counted.
const MAX_JOBS: usize = 64;

/// A merge reads each spilled run on a thread of its own, and the allocator keeps several MB for each thread.
const LIMIT_PER_BLOCKING_THREAD: usize = 32 << 20;

pub(crate) struct Runtime {
    pub handle: Handle,
    /// Jobs wait for the blocking threads of `handle`, which may be few, so they have their own.
    for_jobs: Handle,
    owners: Vec<tokio::runtime::Runtime>,
    jobs: Arc<Semaphore>,
    process: u32,
}

impl Runtime {
    pub fn new(threads: usize, memory_limit: Option<usize>) -> Result<Self> {
        let start = |builder: &mut Builder| {
            builder.thread_name("cypher").thread_stack_size(Stack::LARGEST.bytes()).build().map_err(|error| {
                let message = format!("Cannot start the graph's threads: {error}");
                CypherError::new(ErrorKind::LimitExceeded, "NoThreads", message)
            })
        };
        let mut builder = Builder::new_multi_thread();
        if let Some(limit) = memory_limit {
            builder.max_blocking_threads((limit / LIMIT_PER_BLOCKING_THREAD).clamp(4, 512));
        }
        // Operators run for a millisecond at a time, and by default timers fire only after 61 such turns.
        builder.worker_threads(threads).event_interval(8).global_queue_interval(2).enable_all();
        let (main, for_jobs) = (start(&mut builder)?, start(&mut Builder::new_current_thread())?);
        Ok(Self {
            handle: main.handle().clone(),
            for_jobs: for_jobs.handle().clone(),
            owners: vec![main, for_jobs],
            jobs: Arc::new(Semaphore::new(MAX_JOBS)),
            process: std::process::id(),
        })
    }

    /// Runs work that may block or recurse deeply on a thread of its own. Dropping the future drops the work.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let turn = Arc::clone(&self.jobs).acquire_owned().await;
        self.offload_at_once(async move {
            let _turn = turn;
            work.await
        })
        .await
    }

    /// For a job that another job may be waiting for, and that so must not queue behind it.
    pub async fn offload_at_once<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.check_process()?;
        let (mut sender, receiver) = oneshot::channel();
        let (handle, work) = (self.handle.clone(), AssertUnwindSafe(work.boxed()).catch_unwind());
        self.for_jobs.spawn_blocking(move || {
            let outcome = match handle.block_on(select(pin!(sender.closed()), work)) {
                Either::Left(_) => return,
                Either::Right((outcome, _)) => outcome,
            };
            drop(sender.send(outcome.unwrap_or_else(|panic| Err(panic_error(panic)))));
        });
        receiver.await.unwrap_or_else(|_| Err(internal("a job was lost")))
    }

    /// A forked process has none of the threads, and would wait for them for ever.
    pub fn check_process(&self) -> Result<()> {
        if std::process::id() == self.process {
            return Ok(());
        }
        let message = "This graph was opened before the process forked; open it again in the child process";
        Err(CypherError::new(ErrorKind::Unsupported, "ForkedProcess", message))
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // The default would block, which panics inside another runtime.
        for owner in std::mem::take(&mut self.owners) {
            if self.check_process().is_ok() { owner.shutdown_background() } else { std::mem::forget(owner) }
        }
    }
}

pub(super) fn panic_error(panic: Box<dyn Any + Send>) -> CypherError {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    internal(text.unwrap_or("a panic"))
}

fn internal(cause: &str) -> CypherError {
    CypherError::new(ErrorKind::Internal, "Internal", format!("Internal error: {cause}"))
}

thread_local! {
    static WAKER: Waker = Arc::new(Unpark(thread::current())).into();
    static BLOCKING: Cell<bool> = const { Cell::new(false) };
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Drives a future on this thread, polling it at least once a [`TICK`]. Unlike Tokio's, it works inside a runtime.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            BLOCKING.set(self.0);
        }
    }
    let _restore = Restore(BLOCKING.replace(true));
    // Inside a task, Tokio's budget would run out and never be renewed.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    WAKER.with(|waker| {
        loop {
            match Stack::SMALLEST.run(|| future.as_mut().poll(&mut Context::from_waker(waker))) {
                Poll::Ready(output) => return output,
                Poll::Pending => thread::park_timeout(TICK),
            }
        }
    })
}

/// Whether this thread is inside [`block_on`].
pub(super) fn is_blocking() -> bool {
    BLOCKING.get()
}
