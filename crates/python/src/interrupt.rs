//! Lets Ctrl-C stop a query that runs without the GIL.

use std::cell::Cell;

use datafusion_cypher as engine;
use pyo3::prelude::*;

use crate::error::raise_in;
use crate::guard::{attached, detached};

thread_local! {
    /// What a signal handler raised while this thread waited for a query.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs Python's signal handlers. The engine calls this now and then, on the thread that waits.
pub fn signal_raised() -> bool {
    let Some(Err(raised)) = attached(|py| py.check_signals()) else { return false };
    RAISED.set(Some(raised));
    true
}

/// Runs `work` without the GIL. A signal handler's exception takes the place of its outcome.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    query: &str,
    work: impl FnOnce() -> engine::Result<T> + Send,
) -> PyResult<T> {
    let outcome = detached(py, work);
    match RAISED.take() {
        Some(raised) => Err(raised),
        None => outcome.map_err(|error| raise_in(query, &error)),
    }
}
