//! A running query as a `pyarrow.RecordBatchReader`.

use datafusion_cypher::QueryStream;
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3_arrow::{PyRecordBatch, PySchema};

use crate::error::raise;
use crate::guard::{Nested, guarded};
use crate::interrupt::interruptible;

/// Reads through a Python iterator, because Arrow's C stream would reduce an exception to its message.
pub fn into_reader<'py>(py: Python<'py>, stream: QueryStream, query: &str) -> PyResult<Bound<'py, PyAny>> {
    let schema = PySchema::new(stream.schema().map_err(raise)?).into_pyarrow(py)?;
    let batches = Batches { stream: Mutex::new(stream).into(), query: query.to_owned() };
    py.import("pyarrow")?.getattr("RecordBatchReader")?.call_method1("from_batches", (schema, batches))
}

#[pyclass(frozen, module = "datafusion_cypher")]
struct Batches {
    stream: Nested<Mutex<QueryStream>>,
    query: String,
}

#[pymethods]
impl Batches {
    fn __iter__(slf: Bound<'_, Self>) -> Bound<'_, Self> {
        slf
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        guarded(py, || {
            // Batches that come quickly never make the engine wait long enough to look for a signal.
            py.check_signals()?;
            let (batch, warnings) = interruptible(py, &self.query, || {
                let mut stream = self.stream.lock();
                let known = stream.warnings().len();
                Ok((stream.next().transpose()?, stream.warnings()[known..].to_vec()))
            })?;
            crate::graph::warn(py, &warnings)?;
            batch.map(|batch| PyRecordBatch::new(batch).into_pyarrow(py)).transpose()
        })
    }
}
