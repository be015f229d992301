//! The `dfcypher` command, which shares the module's copy of the engine.

use std::ffi::OsString;

use pyo3::prelude::*;

use crate::guard::{detached, guarded};

/// Runs `dfcypher` as the main work of this process, and returns its exit status.
#[pyfunction]
#[pyo3(name = "_run_command")]
pub fn run(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    guarded(py, || Ok(detached(py, || dfcypher::run(arguments))))
}
