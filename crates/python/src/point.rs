//! `Point`.

use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::error::raise;

/// A place: x, y and maybe z (SRID 7203, 9157), or longitude, latitude and maybe height (SRID 4326, 4979).
#[pyclass(frozen, eq, hash, module = "datafusion_cypher")]
#[derive(PartialEq, Hash)]
pub struct Point(pub datafusion_cypher::Point);

#[pymethods]
impl Point {
    #[new]
    fn new(srid: u32, coordinates: Vec<f64>) -> PyResult<Self> {
        datafusion_cypher::Point::new(srid, &coordinates).map(Self).map_err(raise)
    }

    /// The number of the coordinate reference system.
    #[getter]
    fn srid(&self) -> u32 {
        self.0.srid()
    }

    /// The two or three coordinates.
    #[getter]
    fn coordinates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.coordinates())
    }

    /// The first coordinate, or the longitude.
    #[getter]
    fn x(&self) -> f64 {
        self.0.coordinates()[0]
    }

    /// The second coordinate, or the latitude.
    #[getter]
    fn y(&self) -> f64 {
        self.0.coordinates()[1]
    }

    /// The third coordinate or the height, if there is one.
    #[getter]
    fn z(&self) -> Option<f64> {
        self.0.coordinates().get(2).copied()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (u32, Vec<f64>)) {
        (py.get_type::<Self>(), (self.srid(), self.0.coordinates().to_vec()))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Point(srid={}, coordinates={})", self.srid(), self.coordinates(py)?.repr()?))
    }
}
