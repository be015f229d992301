//! Cypher's scalar functions, for a session of datafusion-python.

use std::sync::Arc;

use datafusion_cypher::datafusion::execution::SessionStateBuilder;
use datafusion_cypher::datafusion::logical_expr::ScalarUDF;
use datafusion_ffi::udf::FFI_ScalarUDF;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::raise;

/// A function that `datafusion.udf()` takes.
#[pyclass(frozen, module = "datafusion_cypher")]
pub struct ScalarFunction(Arc<ScalarUDF>);

/// Returns Cypher's scalar functions, sorted by their SQL names, for datafusion-python 54.
#[pyfunction]
pub fn scalar_functions() -> PyResult<Vec<ScalarFunction>> {
    let mut session = SessionStateBuilder::new().build();
    datafusion_cypher::register_functions(&mut session).map_err(raise)?;
    let mut functions: Vec<_> = session.scalar_functions().values().cloned().map(ScalarFunction).collect();
    functions.sort_by(|a, b| a.name().cmp(b.name()));
    Ok(functions)
}

#[pymethods]
impl ScalarFunction {
    /// The name in SQL.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    fn __datafusion_scalar_udf__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        // The layout of the capsule changes with DataFusion's major version, and a wrong one would crash the process.
        let theirs: String = py.import("datafusion")?.getattr("__version__")?.extract()?;
        let ours = datafusion_ffi::version().to_string();
        if theirs.split('.').next() != Some(&ours) {
            let message = format!("these functions need datafusion {ours}, but {theirs} is installed");
            return Err(raise(crate::error::wrong_value(message)));
        }
        PyCapsule::new(py, FFI_ScalarUDF::from(Arc::clone(&self.0)), Some(c"datafusion_scalar_udf".into()))
    }

    fn __repr__(&self) -> String {
        format!("<ScalarFunction {}>", self.name())
    }
}
