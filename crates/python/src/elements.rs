//! `Node`, `Relationship` and `Path`.

use std::collections::BTreeMap;

use datafusion_cypher::{self as engine, Value};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::guard::{guarded, with_stack};
use crate::values::to_python;

/// A node. `node["name"]` is one of its properties.
#[pyclass(frozen, eq, hash, mapping, module = "datafusion_cypher")]
#[derive(PartialEq, Hash)]
pub struct Node(pub engine::Node);

/// A relationship. `relationship["name"]` is one of its properties.
#[pyclass(frozen, eq, hash, mapping, module = "datafusion_cypher")]
#[derive(PartialEq, Hash)]
pub struct Relationship(pub engine::Relationship);

/// Nodes, and the relationships between them.
#[pyclass(frozen, eq, hash, module = "datafusion_cypher")]
#[derive(PartialEq, Hash)]
pub struct Path(pub engine::Path);

#[pymethods]
impl Node {
    /// The node's table and key.
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    /// The labels.
    #[getter]
    fn labels(&self) -> &[String] {
        &self.0.labels
    }

    /// The properties that are not null.
    #[getter]
    fn properties<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || to_python(py, self.0.properties.clone().into()))
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || property(py, &self.0.properties, name))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || Ok(Value::from(self.0.clone()).to_string()))
    }
}

#[pymethods]
impl Relationship {
    /// The relationship's table and its place there.
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    /// The relationship's type.
    #[getter]
    fn r#type(&self) -> &str {
        &self.0.rel_type
    }

    /// The id of the node that it leaves.
    #[getter]
    fn start(&self) -> &str {
        &self.0.start
    }

    /// The id of the node that it enters.
    #[getter]
    fn end(&self) -> &str {
        &self.0.end
    }

    /// The properties that are not null.
    #[getter]
    fn properties<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || to_python(py, self.0.properties.clone().into()))
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || property(py, &self.0.properties, name))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || Ok(Value::from(self.0.clone()).to_string()))
    }
}

#[pymethods]
impl Path {
    /// The nodes, from the start.
    #[getter]
    fn nodes(&self) -> Vec<Node> {
        with_stack(|| self.0.nodes.iter().cloned().map(Node).collect())
    }

    /// The relationships between the nodes.
    #[getter]
    fn relationships(&self) -> Vec<Relationship> {
        with_stack(|| self.0.relationships.iter().cloned().map(Relationship).collect())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || Ok(Value::from(self.0.clone()).to_string()))
    }
}

fn property<'py>(py: Python<'py>, properties: &BTreeMap<String, Value>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    to_python(py, properties.get(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?.clone())
}
