//! `QueryResult`. Nothing is converted until it is asked for.

use std::sync::Arc;

use datafusion_cypher as engine;
use datafusion_cypher::arrow::array::{ArrayRef, StructArray};
use datafusion_cypher::arrow::datatypes::Field;
use datafusion_cypher::output::{self, Html};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule, PyTuple};
use pyo3_arrow::ffi::{ArrayIterator, to_stream_pycapsule};

use crate::error::raise;
use crate::export::with_own_stack;
use crate::guard::{Nested, detached, guarded};
use crate::pickle::{Reduced, reduce_result};
use crate::values::to_python;

const SHOWN_ROWS: usize = 20;
const WIDTH_WITHOUT_TERMINAL: u16 = 120;
/// The table beside a picture scrolls, so it can be longer.
const DRAWN_ROWS: usize = 500;

/// The rows of a finished query.
#[pyclass(frozen, module = "datafusion_cypher")]
pub struct QueryResult(pub Nested<engine::QueryResult>);

#[pymethods]
impl QueryResult {
    /// The names of the columns.
    #[getter]
    fn columns(&self) -> &[String] {
        self.0.columns()
    }

    /// What looks mistaken in the query, such as a label that the graph does not have.
    #[getter]
    fn warnings(&self) -> &[String] {
        self.0.warnings()
    }

    /// Returns a tuple of Python values for each row.
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        guarded(py, || {
            let decimals = detached(py, || self.0.decimal_digits()).map_err(raise)?;
            let tuple = |(number, row): (usize, Vec<engine::Value>)| {
                py.check_signals()?;
                let cell = |(position, value)| match decimals.get(&position).and_then(|digits| digits[number].as_ref())
                {
                    Some(digits) => py.import("decimal")?.call_method1("Decimal", (digits,)),
                    None => to_python(py, value),
                };
                PyTuple::new(py, row.into_iter().enumerate().map(cell).collect::<PyResult<Vec<_>>>()?)
            };
            detached(py, || self.0.rows()).map_err(raise)?.into_iter().enumerate().map(tuple).collect()
        })
    }

    /// Returns the text `{"columns": [...], "rows": [[...], ...]}`.
    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || detached(py, || self.0.to_json()).map_err(raise))
    }

    /// Returns a dict for each row, with the values of `to_json()`.
    fn to_dicts<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        convert_in_python(slf, "to_dicts")
    }

    /// Returns a networkx.MultiDiGraph of the nodes, relationships and paths anywhere in the rows.
    fn to_networkx<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        convert_in_python(slf, "to_networkx")
    }

    /// Returns an offline page that draws the nodes, relationships and paths beside the table.
    fn to_html(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || detached(py, || Html::of_result(&self.0, usize::MAX).map(|html| html.page())).map_err(raise))
    }

    /// Returns a pyarrow.Table. Values of mixed types become strings.
    fn to_arrow<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || self.export(py)?.into_pyarrow(py))
    }

    /// Returns a pandas.DataFrame. An integer column with nulls holds Python objects, since floats would round it.
    fn to_pandas<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        guarded(py, || {
            let options = [("integer_object_nulls", true)].into_py_dict(py)?;
            self.to_arrow(py)?.call_method("to_pandas", (), Some(&options))
        })
    }

    /// Returns a polars.DataFrame.
    fn to_polars<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        guarded(slf.py(), || slf.py().import("polars")?.call_method1("DataFrame", (slf,)))
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        guarded(py, || {
            let (batches, schema) = self.export(py)?.into_inner();
            let arrays = batches.into_iter().map(|batch| Ok(Arc::new(StructArray::from(batch)) as ArrayRef));
            let field = Field::new_struct("", schema.fields().clone(), false);
            let arrays = Box::new(ArrayIterator::new(arrays, field.into()));
            with_own_stack(to_stream_pycapsule(py, arrays, requested_schema)?)
        })
    }

    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || {
            let size = py.import("shutil")?.call_method1("get_terminal_size", ((WIDTH_WITHOUT_TERMINAL, 0),))?;
            let width = size.getattr("columns")?.extract().unwrap_or(u16::MAX);
            output::to_table_within(&self.0, SHOWN_ROWS, Some(width)).map_err(raise)
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        reduce_result(py, self)
    }

    fn _repr_html_(&self, py: Python<'_>) -> PyResult<String> {
        guarded(py, || {
            let drawn = Html::of_result(&self.0, DRAWN_ROWS).map_err(raise)?;
            let html = if drawn.has_picture() { drawn } else { Html::of_result(&self.0, SHOWN_ROWS).map_err(raise)? };
            Ok(html.fragment())
        })
    }
}

fn convert_in_python<'py>(result: &Bound<'py, QueryResult>, function: &str) -> PyResult<Bound<'py, PyAny>> {
    guarded(result.py(), || result.py().import("datafusion_cypher._convert")?.call_method1(function, (result,)))
}

impl QueryResult {
    fn export(&self, py: Python<'_>) -> PyResult<pyo3_arrow::PyTable> {
        let (schema, batches) = detached(py, || self.0.to_arrow()).map_err(raise)?;
        pyo3_arrow::PyTable::try_new(batches, schema)
    }
}
