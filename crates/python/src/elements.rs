//! `Node`, `Relationship` and `Path`.

use datafusion_cypher as engine;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::guard::{guarded, with_stack};
use crate::pickle::{Reduced, reduce_value};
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

/// The methods of a node or a relationship: its own, and those that read its properties as a mapping's entries.
macro_rules! element_methods {
    ($class:ident, $($own:tt)*) => {
        #[pymethods]
        impl $class {
            $($own)*

            /// The properties that are not null.
            #[getter]
            fn properties<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                guarded(py, || to_python(py, self.0.properties.clone().into()))
            }

            /// Returns the names of the properties.
            fn keys(&self) -> Vec<&String> {
                self.0.properties.keys().collect()
            }

            /// Returns the values of the properties.
            fn values<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.properties(py)?.call_method0("values")
            }

            /// Returns each property's name and value.
            fn items<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.properties(py)?.call_method0("items")
            }

            /// Returns a property, or `default` if there is none of this name.
            #[pyo3(signature = (name, default = None))]
            fn get<'py>(
                &self,
                py: Python<'py>,
                name: &str,
                default: Option<Bound<'py, PyAny>>,
            ) -> PyResult<Option<Bound<'py, PyAny>>> {
                if self.__contains__(name) { self.__getitem__(py, name).map(Some) } else { Ok(default) }
            }

            fn __getitem__<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
                let value = self.0.properties.get(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
                guarded(py, || to_python(py, value.clone()))
            }

            fn __contains__(&self, name: &str) -> bool {
                self.0.properties.contains_key(name)
            }

            fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
                guarded(py, || Ok(format!("{:#}", self.0)))
            }

            fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
                reduce_value(py, || self.0.clone().into())
            }
        }
    };
}

element_methods! { Node,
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
}

element_methods! { Relationship,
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
        guarded(py, || Ok(format!("{:#}", self.0)))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        reduce_value(py, || self.0.clone().into())
    }
}
