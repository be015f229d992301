//! What stops a query from outside: its deadline, a cancellation, an interrupt.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use datafusion::error::DataFusionError;
use datafusion_cypher_slot::{ExecutionSlot, Interrupted, Watcher};
use parking_lot::Mutex;
use tokio::time::Sleep;

use super::runtime::{Runtime, TICK, is_blocking, panic_error};
use crate::Result;

/// Often enough that Ctrl-C seems to act at once, and rarely enough to cost nothing.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(50);

/// Stops the queries that it was given to, from any thread. Clones are the same cancellation.
#[derive(Debug, Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes its queries, running or not yet started, fail with the kind `Timeout` and the code `Cancelled`.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) type InterruptCheck = Box<dyn Fn() -> bool + Send + Sync>;

pub(crate) struct Limits {
    deadline: Option<Instant>,
    signals: Option<Arc<Signals>>,
}

impl Limits {
    pub fn new(deadline: Option<Instant>, cancellation: Option<Cancellation>, check: Option<InterruptCheck>) -> Self {
        let interrupt = check.map(|check| Interrupt { check, due: Mutex::default(), raised: AtomicBool::new(false) });
        let is_watched = cancellation.is_some() || interrupt.is_some();
        Self { deadline, signals: is_watched.then(|| Arc::new(Signals { cancellation, interrupt })) }
    }

    /// Makes operators and functions look at these limits too.
    pub(super) fn apply(&self, slot: &ExecutionSlot) {
        slot.set_deadline(self.deadline);
        slot.set_watcher(self.signals.clone().map(|signals| signals as _));
    }

    fn check(&self) -> Result<(), DataFusionError> {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Interrupted::Timeout.into());
        }
        if self.signals.as_ref().is_some_and(|signals| signals.is_cancelled()) {
            return Err(Interrupted::Cancelled.into());
        }
        Ok(())
    }

    /// Waits for `work` until a limit is reached, even if it looks at no limit itself. A panic becomes an error.
    pub async fn watch<T>(&self, runtime: &Runtime, work: impl Future<Output = Result<T>>) -> Result<T> {
        let (mut work, mut alarm) = (pin!(work), None);
        std::future::poll_fn(|cx| {
            self.check()?;
            let poll = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))).map_err(panic_error)?;
            if poll.is_pending() {
                runtime.check_process()?;
                if !is_blocking() && (self.deadline.is_some() || self.signals.is_some()) {
                    let _inside = runtime.enter()?;
                    wake_after_a_tick(&mut alarm, cx);
                }
            }
            poll
        })
        .await
    }
}

fn wake_after_a_tick(alarm: &mut Option<Pin<Box<Sleep>>>, cx: &mut Context<'_>) {
    if let Poll::Ready(()) = alarm.get_or_insert_with(|| Box::pin(tokio::time::sleep(TICK))).as_mut().poll(cx) {
        *alarm = None;
        cx.waker().wake_by_ref();
    }
}

struct Signals {
    cancellation: Option<Cancellation>,
    interrupt: Option<Interrupt>,
}

struct Interrupt {
    check: InterruptCheck,
    due: Mutex<Option<Instant>>,
    raised: AtomicBool,
}

impl Watcher for Signals {
    fn is_cancelled(&self) -> bool {
        self.cancellation.as_ref().is_some_and(Cancellation::is_cancelled)
            || self.interrupt.as_ref().is_some_and(Interrupt::is_raised)
    }
}

impl Interrupt {
    fn is_raised(&self) -> bool {
        if is_blocking() && self.is_due() && (self.check)() {
            self.raised.store(true, Ordering::Relaxed);
        }
        self.raised.load(Ordering::Relaxed)
    }

    fn is_due(&self) -> bool {
        let (now, mut due) = (Instant::now(), self.due.lock());
        let is_due = due.is_some_and(|due| now >= due);
        if is_due || due.is_none() {
            *due = Some(now + INTERRUPT_INTERVAL);
        }
        is_due
    }
}

impl fmt::Debug for Signals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signals").finish_non_exhaustive()
    }
}
