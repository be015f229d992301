//! A graph's threads, and the ways to wait for them.

use std::any::Any;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, LocalKey, Thread};
use std::time::Duration;

use datafusion_cypher_exec::Stack;
use futures::FutureExt;
use futures::future::{Either, select};
use tokio::runtime::{Builder, EnterGuard, Handle};
use tokio::sync::{Semaphore, oneshot};

use crate::{CypherError, ErrorKind, Result};

/// How often a waiting call looks at its deadline and its cancellation.
pub(super) const TICK: Duration = Duration::from_millis(10);

/// Well below Tokio's 512 blocking threads, since these jobs may wait for others that are not counted.
const MAX_JOBS: usize = 64;

/// A merge reads each spilled run on a thread of its own, and the allocator keeps several MB for each thread.
const LIMIT_PER_BLOCKING_THREAD: usize = 32 << 20;

/// The threads that a graph's work runs on.
pub(crate) struct Runtime {
    /// A guest starts them only when it needs them.
    own: OnceLock<Result<Threads>>,
    /// Whether to work on the Tokio runtime of whoever awaits the work. A caller that blocks may hold up that runtime's
    /// only thread, so its work still gets ours.
    is_guest: bool,
    threads: usize,
    memory_limit: usize,
    jobs: Arc<Semaphore>,
    process: u32,
}

struct Threads {
    main: tokio::runtime::Runtime,
    /// Jobs wait for the blocking threads of `main`, which may be few, so they have their own.
    for_jobs: tokio::runtime::Runtime,
}

impl Runtime {
    /// `memory_limit` is that of the pool that the work reserves from.
    pub fn new(threads: usize, memory_limit: usize, is_guest: bool) -> Result<Self> {
        let (jobs, process) = (Arc::new(Semaphore::new(MAX_JOBS)), std::process::id());
        let runtime = Self { own: OnceLock::new(), is_guest, threads, memory_limit, jobs, process };
        if !is_guest {
            runtime.own()?;
        }
        Ok(runtime)
    }

    fn own(&self) -> Result<&Threads> {
        let start = |builder: &mut Builder| {
            builder.thread_name("cypher").thread_stack_size(Stack::LARGEST.bytes()).build().map_err(|error| {
                let message = format!("Cannot start the graph's threads: {error}");
                CypherError::new(ErrorKind::LimitExceeded, "NoThreads", message)
            })
        };
        let threads = self.own.get_or_init(|| {
            let mut builder = Builder::new_multi_thread();
            // A few, so that one long load does not hold up the others, and no more than Tokio's default.
            builder.max_blocking_threads((self.memory_limit / LIMIT_PER_BLOCKING_THREAD).clamp(4, 512));
            // Operators run for a millisecond at a time, and by default timers fire only after 61 such turns.
            builder.worker_threads(self.threads).event_interval(8).global_queue_interval(2).enable_all();
            Ok(Threads { main: start(&mut builder)?, for_jobs: start(&mut Builder::new_current_thread())? })
        });
        threads.as_ref().map_err(CypherError::clone)
    }

    fn of_host(&self) -> Option<Handle> {
        let current = (self.is_guest && !is_blocking()).then(Handle::try_current)?.ok()?;
        let is_own = matches!(self.own.get(), Some(Ok(own)) if own.main.handle().id() == current.id());
        (!is_own).then_some(current)
    }

    /// Has tasks and timers start on the right runtime, until the guard is dropped.
    pub fn enter(&self) -> Result<Option<EnterGuard<'_>>> {
        Ok(if self.of_host().is_some() { None } else { Some(self.own()?.main.enter()) })
    }

    /// Runs work that may block or recurse deeply on a thread of its own. Dropping the future drops the work.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.check_process()?;
        // A job that waits for another must not make that one queue behind it.
        let turn = if IN_JOB.get() { None } else { Some(Arc::clone(&self.jobs).acquire_owned().await) };
        let (main, for_jobs) = match self.of_host() {
            Some(host) => (host.clone(), host),
            None => self.own().map(|own| (own.main.handle().clone(), own.for_jobs.handle().clone()))?,
        };
        let (mut sender, receiver) = oneshot::channel();
        let work = AssertUnwindSafe(work.boxed()).catch_unwind();
        for_jobs.spawn_blocking(move || {
            let (_turn, _in_job) = (turn, Flag::raise(&IN_JOB));
            let run = || match main.block_on(select(pin!(sender.closed()), work)) {
                Either::Left(_) => None,
                Either::Right((outcome, _)) => Some(outcome),
            };
            // Our own threads have nearly all of this left, and a host's have far less.
            if let Some(outcome) = stacker::maybe_grow(Stack::LARGEST.bytes() / 2, Stack::LARGEST.bytes(), run) {
                drop(sender.send(outcome.unwrap_or_else(|panic| Err(panic_error(panic)))));
            }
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
        for owner in self.own.take().into_iter().flatten().flat_map(|own| [own.main, own.for_jobs]) {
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
    static IN_JOB: Cell<bool> = const { Cell::new(false) };
}

/// Keeps one of this thread's flags raised until it is dropped.
struct Flag(&'static LocalKey<Cell<bool>>, bool);

impl Flag {
    fn raise(flag: &'static LocalKey<Cell<bool>>) -> Self {
        Self(flag, flag.replace(true))
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Drives a future on this thread, polling it at least once a [`TICK`]. Unlike Tokio's, it works inside a runtime.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let _blocking = Flag::raise(&BLOCKING);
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
