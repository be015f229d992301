//! Pickles of graph values and results. They hold the engine's own bytes, since Python's types would lose nanoseconds.

use datafusion_cypher::{Value, pickle};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::raise;
use crate::guard::{detached, guarded};
use crate::result::QueryResult;
use crate::values::to_python;

/// What `__reduce__` returns: a function, and the arguments with which it makes the object again.
pub type Reduced<'py> = (Bound<'py, PyAny>, (Bound<'py, PyBytes>,));

pub fn reduce_value<'py>(py: Python<'py>, value: impl FnOnce() -> Value) -> PyResult<Reduced<'py>> {
    guarded(py, || reduced(py, "_load_value", &pickle::dump_value(&value()).map_err(raise)?))
}

pub fn reduce_result<'py>(py: Python<'py>, result: &QueryResult) -> PyResult<Reduced<'py>> {
    guarded(py, || reduced(py, "_load_result", &detached(py, || pickle::dump_result(&result.0)).map_err(raise)?))
}

fn reduced<'py>(py: Python<'py>, loader: &str, bytes: &[u8]) -> PyResult<Reduced<'py>> {
    Ok((py.import("datafusion_cypher._native")?.getattr(loader)?, (PyBytes::new(py, bytes),)))
}

#[pyfunction]
fn _load_value<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    guarded(py, || to_python(py, pickle::load_value(bytes).map_err(raise)?))
}

#[pyfunction]
fn _load_result(py: Python<'_>, bytes: &[u8]) -> PyResult<QueryResult> {
    guarded(py, || Ok(QueryResult(detached(py, || pickle::load_result(bytes)).map_err(raise)?.into())))
}

/// They stay out of the module's `__all__`.
pub fn add_loaders(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.setattr("_load_value", wrap_pyfunction!(_load_value, module)?)?;
    module.setattr("_load_result", wrap_pyfunction!(_load_result, module)?)
}
