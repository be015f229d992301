//! Keeps the interpreter alive through a panic, a small stack, and its own exit.
//!
//! Once Python finalizes, it ends any other thread that asks for the GIL by unwinding its stack, which aborts the process
//! if Rust frames are on it. So a gate closes just before. A thread that comes to it then sleeps until the process ends.

use std::cell::Cell;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use datafusion_cypher::{CypherError, ErrorKind};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::error::raise;

/// Enough to convert, print or drop the deepest value. Unoptimized code has much larger frames.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 3 << 20 } else { 512 << 10 };
/// How long an exit waits for a thread that is in Python code called from here, which may never return.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(5);

static IS_CLOSED: AtomicBool = AtomicBool::new(false);
/// The threads that are in this module, and hold the GIL or may ask for it.
static INSIDE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    /// The thread that finalizes may go on.
    static HAS_CLOSED: Cell<bool> = const { Cell::new(false) };
}

/// Runs the body of a method that Python calls.
pub fn guarded<T>(py: Python<'_>, body: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let Some(_inside) = Side::cross_to(true) else { return Err(py.detach(|| sleep_until_the_end())) };
    catch_unwind(AssertUnwindSafe(|| with_stack(body))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        let message = format!("Internal error: {}", text.unwrap_or("a panic"));
        Err(raise(CypherError::new(ErrorKind::Internal, "Internal", message)))
    })
}

/// Runs `work` without the GIL.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        let _outside = Side::cross_to(false);
        work()
    })
}

/// Takes the GIL for a moment, from within [`detached`] work. `None` if the interpreter is ending.
pub fn attached<T>(work: impl FnOnce(Python<'_>) -> T) -> Option<T> {
    let _inside = Side::cross_to(true)?;
    Python::try_attach(work)
}

/// For long work without the GIL that is not [`detached`]. If the interpreter is ending, the thread goes no further.
pub fn stop_if_exiting() {
    drop(Side::cross_to(false));
}

pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, work)
}

/// Holds something that may be nested deeply, and drops it with enough stack.
pub struct Nested<T>(Option<T>);

impl<T> From<T> for Nested<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for Nested<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("the value is there until it is dropped")
    }
}

impl<T> Drop for Nested<T> {
    fn drop(&mut self) {
        with_stack(|| self.0 = None);
    }
}

/// Returns the thread, when dropped, to the side of the gate that it came from.
struct Side {
    was_inside: bool,
}

impl Side {
    /// `None` if the gate is closed to this thread.
    fn cross_to(inside: bool) -> Option<Self> {
        let was_inside = IS_INSIDE.get();
        pass(inside).then(|| Self { was_inside })
    }
}

impl Drop for Side {
    fn drop(&mut self) {
        // Only a thread without the GIL can be on its way back in.
        if !pass(self.was_inside) {
            sleep_until_the_end();
        }
    }
}

fn pass(to_inside: bool) -> bool {
    match (IS_INSIDE.replace(to_inside), to_inside) {
        (true, false) => drop(INSIDE.fetch_sub(1, SeqCst)),
        (false, true) => {
            // Counted first, so that the closing thread either sees this one or is seen by it.
            INSIDE.fetch_add(1, SeqCst);
            if IS_CLOSED.load(SeqCst) && !HAS_CLOSED.get() {
                pass(false);
                return false;
            }
        }
        _ => {}
    }
    true
}

fn sleep_until_the_end() -> ! {
    loop {
        thread::park();
    }
}

/// An exit handler that closes the gate when Python lets go of it. That is after all handlers have run, so the others
/// can still wait for threads that query.
#[pyclass(frozen)]
#[derive(Default)]
struct Closer {
    has_run: AtomicBool,
}

#[pymethods]
impl Closer {
    fn __call__(&self) {
        self.has_run.store(true, SeqCst);
    }
}

impl Drop for Closer {
    fn drop(&mut self) {
        if !self.has_run.load(SeqCst) {
            return;
        }
        HAS_CLOSED.set(true);
        IS_CLOSED.store(true, SeqCst);
        let wait = || {
            let start = Instant::now();
            while INSIDE.load(SeqCst) > 0 && start.elapsed() < PATIENCE_AT_EXIT {
                thread::sleep(Duration::from_millis(1));
            }
        };
        Python::try_attach(|py| py.detach(wait));
    }
}

/// A forked child has only the thread that forked.
#[pyfunction]
fn forget_other_threads() {
    INSIDE.store(IS_INSIDE.get().into(), SeqCst);
}

pub fn close_at_exit(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    py.import("atexit")?.call_method1("register", (Closer::default(),))?;
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let handlers = [("after_in_child", wrap_pyfunction!(forget_other_threads, module)?)].into_py_dict(py)?;
        register.call((), Some(&handlers))?;
    }
    Ok(())
}
