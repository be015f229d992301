//! `Procedure` and `Subgraph`: procedures that are written in Python.

use std::sync::Arc;

use datafusion_cypher::arrow::array::{ArrayRef, Float64Array, RecordBatch, UInt32Array};
use datafusion_cypher::{self as engine, ErrorKind, StreamingProcedure, Type, Value};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyTuple};
use pyo3_arrow::PyRecordBatch;

use crate::error::{raise, wrong_type, wrong_value};
use crate::guard::{attached, detached, guarded};
use crate::parameters;
use crate::values::to_python;

/// A Python function for `CALL`, whose rows are asked for only as the query needs them.
#[pyclass(frozen, from_py_object, module = "datafusion_cypher")]
#[derive(Clone)]
pub struct Procedure(StreamingProcedure);

#[pymethods]
impl Procedure {
    #[new]
    #[pyo3(signature = (name, function, *, outputs, inputs = None, reads_graph = true))]
    fn new(
        name: String,
        function: Bound<'_, PyAny>,
        outputs: &Bound<'_, PyDict>,
        inputs: Option<&Bound<'_, PyDict>>,
        reads_graph: bool,
    ) -> PyResult<Self> {
        if !function.is_callable() {
            return Err(raise(wrong_type(format!("The function of {name} cannot be called"))));
        }
        if outputs.is_empty() {
            return Err(raise(wrong_value(format!("{name} needs at least one output"))));
        }
        let (function, own_name): (_, Arc<str>) = (function.unbind(), name.as_str().into());
        let body = move |graph: &engine::Subgraph, arguments: Vec<Value>| {
            let rows = in_python(&own_name, |py| {
                let graph = reads_graph.then(|| Bound::new(py, Subgraph(graph.clone())).map(Bound::into_any));
                let arguments = graph.into_iter().chain(arguments.into_iter().map(|value| to_python(py, value)));
                let arguments = PyTuple::new(py, arguments.collect::<PyResult<Vec<_>>>()?)?;
                Ok(function.bind(py).call1(arguments)?.try_iter()?.unbind())
            })?;
            let name = Arc::clone(&own_name);
            Ok(std::iter::from_fn(move || in_python(&name, |py| next_row(rows.bind(py))).transpose()))
        };
        let mut procedure = StreamingProcedure::new(name, body).reads_graph(reads_graph);
        for (name, ty) in inputs.map(columns).transpose()?.unwrap_or_default() {
            procedure = if let Some(ty) = ty { procedure.input(name, ty) } else { procedure.node_input(name) };
        }
        for (name, ty) in columns(outputs)? {
            procedure = if let Some(ty) = ty { procedure.output(name, ty) } else { procedure.node_output(name) };
        }
        Ok(Self(procedure))
    }
}

pub fn with_procedures(builder: engine::GraphBuilder, procedures: Vec<Procedure>) -> engine::GraphBuilder {
    procedures.into_iter().fold(builder, |builder, procedure| builder.streaming_procedure(procedure.0))
}

/// Names with their types. A node has none.
fn columns(types: &Bound<'_, PyDict>) -> PyResult<Vec<(String, Option<Type>)>> {
    let column = |(name, ty): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let (name, ty): (String, String) = (name.extract()?, ty.extract()?);
        let item = match ty.strip_suffix("[]").unwrap_or(&ty) {
            _ if ty == "node" => return Ok((name, None)),
            "string" => Type::String,
            "integer" => Type::Integer,
            "float" => Type::Float,
            "boolean" => Type::Boolean,
            "date" => Type::Date,
            "datetime" => Type::DateTime,
            "localdatetime" => Type::LocalDateTime,
            "any" => Type::Any,
            _ => {
                return Err(raise(wrong_value(format!(
                    "`{name}` has the unknown type '{ty}'. The types are node; string, integer, float, boolean, date, \
                     datetime, localdatetime and any; and lists of those, such as 'float[]'"
                ))));
            }
        };
        Ok((name, Some(if ty.ends_with("[]") { Type::list(item) } else { item })))
    };
    types.iter().map(column).collect()
}

/// Runs a part of the procedure `name` with the GIL. An exception becomes the query's error.
fn in_python<T>(name: &str, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> engine::Result<T> {
    let outcome = attached(|py| work(py).map_err(|error| error.to_string()));
    outcome.unwrap_or_else(|| Err("Python is ending".to_owned())).map_err(|cause| {
        engine::CypherError::new(ErrorKind::ProcedureError, "ProcedureCallFailed", format!("{name} failed: {cause}"))
    })
}

fn next_row(rows: &Bound<'_, PyIterator>) -> PyResult<Option<Vec<Value>>> {
    let Some(row) = rows.clone().next().transpose()? else { return Ok(None) };
    if !row.is_instance_of::<PyTuple>() && !row.is_instance_of::<PyList>() {
        return Err(raise(wrong_type(format!("a row must be a tuple, not {}", row.get_type().name()?))));
    }
    row.try_iter()?.map(|value| parameters::value(&value?).map_err(raise)).collect::<PyResult<_>>().map(Some)
}

/// The nodes and relationships that a call has chosen. Nodes are the integers from 0 up to `len(graph)`.
#[pyclass(frozen, module = "datafusion_cypher")]
pub struct Subgraph(engine::Subgraph);

#[pymethods]
impl Subgraph {
    fn __len__(&self) -> usize {
        self.0.node_count()
    }

    /// Returns the other end and the weight of each relationship that leads from a node.
    fn neighbours(&self, node: i64) -> PyResult<Vec<(u32, f64)>> {
        self.0.check().map_err(raise)?;
        match u32::try_from(node).ok().filter(|&node| (node as usize) < self.0.node_count()) {
            Some(node) => Ok(self.0.neighbours(node).collect()),
            None => Err(PyIndexError::new_err(format!("{node} is not one of the {} nodes", self.0.node_count()))),
        }
    }

    /// Returns all of those as a pyarrow.RecordBatch of `source`, `target` and `weight`.
    fn relationships<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || PyRecordBatch::new(detached(py, || self.batch()).map_err(raise)?).into_pyarrow(py))
    }

    /// Adds a warning to the query's result.
    fn warn(&self, message: String) {
        self.0.warn(message);
    }
}

impl Subgraph {
    fn batch(&self) -> engine::Result<RecordBatch> {
        let nodes = 0..self.0.node_count() as u32;
        let count: usize = nodes.clone().map(|node| self.0.neighbours(node).count()).sum();
        let _memory = self.0.reserve(16 * count)?;
        let mut columns = (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
        columns
            .extend(nodes.flat_map(|node| self.0.neighbours(node).map(move |(other, weight)| (node, other, weight))));
        Ok(RecordBatch::try_from_iter([
            ("source", Arc::new(UInt32Array::from(columns.0)) as ArrayRef),
            ("target", Arc::new(UInt32Array::from(columns.1))),
            ("weight", Arc::new(Float64Array::from(columns.2))),
        ])?)
    }
}
