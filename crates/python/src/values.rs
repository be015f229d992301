//! Cypher values as Python values.

use chrono::{FixedOffset, TimeDelta};
use datafusion_cypher::{Value, temporal};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyDict, PyList, PyType};

use crate::elements::{Node, Path, Relationship};
use crate::error::{raise, wrong_value};
use crate::point::Point;

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Boolean(truth) => truth.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, &bytes).into_any()),
        Value::List(items) => {
            let items = items.into_iter().map(|item| to_python(py, item));
            Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Value::Map(entries) => {
            let dict = PyDict::new(py);
            entries.into_iter().try_for_each(|(key, item)| dict.set_item(key, to_python(py, item)?))?;
            Ok(dict.into_any())
        }
        Value::Node(node) => Node(*node).into_bound_py_any(py),
        Value::Relationship(relationship) => Relationship(*relationship).into_bound_py_any(py),
        Value::Path(path) => Path(*path).into_bound_py_any(py),
        Value::Point(point) => Point(point).into_bound_py_any(py),
        Value::Duration(duration) => {
            let exact = timedelta(duration).and_then(|delta| delta.into_bound_py_any(py).ok());
            exact.map_or_else(|| Duration(duration).into_bound_py_any(py), Ok)
        }
        other => instant(py, &other).ok_or_else(|| {
            raise(wrong_value(format!("{other} does not fit Python's date and time types; return its toString()")))
        }),
    }
}

fn instant<'py>(py: Python<'py>, value: &Value) -> Option<Bound<'py, PyAny>> {
    match value {
        Value::Date(date) => date.to_chrono()?.into_bound_py_any(py).ok(),
        Value::LocalTime(time) => time.to_chrono().into_bound_py_any(py).ok(),
        Value::LocalDateTime(moment) => moment.to_chrono()?.into_bound_py_any(py).ok(),
        Value::Time(time) => {
            let zone = [("tzinfo", FixedOffset::east_opt(time.offset_seconds())?)].into_py_dict(py).ok()?;
            time.local().to_chrono().into_bound_py_any(py).ok()?.call_method("replace", (), Some(&zone)).ok()
        }
        Value::DateTime(moment) => {
            let fixed = moment.to_chrono()?.into_bound_py_any(py).ok()?;
            // Python may lack the region's rules, or have others. Its own conversion keeps the instant.
            let in_region = moment.region().and_then(|region| fixed.call_method1("astimezone", (region,)).ok());
            Some(in_region.unwrap_or(fixed))
        }
        _ => None,
    }
}

fn timedelta(duration: temporal::Duration) -> Option<TimeDelta> {
    if duration.months() != 0 || !duration.nanoseconds().is_multiple_of(1000) {
        return None;
    }
    TimeDelta::try_days(duration.days())?.checked_add(&TimeDelta::new(duration.seconds(), duration.nanoseconds())?)
}

/// An amount of time that a `timedelta` cannot hold, such as one with months or nanoseconds.
#[pyclass(frozen, eq, hash, module = "datafusion_cypher")]
#[derive(PartialEq, Hash)]
pub struct Duration(pub temporal::Duration);

#[pymethods]
impl Duration {
    #[new]
    #[pyo3(signature = (months = 0, days = 0, seconds = 0, nanoseconds = 0))]
    fn new(months: i64, days: i64, seconds: i64, nanoseconds: i64) -> PyResult<Self> {
        temporal::Duration::new(months, days, seconds, nanoseconds).map(Self).map_err(raise)
    }

    #[getter]
    fn months(&self) -> i64 {
        self.0.months()
    }

    #[getter]
    fn days(&self) -> i64 {
        self.0.days()
    }

    #[getter]
    fn seconds(&self) -> i64 {
        self.0.seconds()
    }

    #[getter]
    fn nanoseconds(&self) -> u32 {
        self.0.nanoseconds()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (i64, i64, i64, u32)) {
        (py.get_type::<Self>(), (self.months(), self.days(), self.seconds(), self.nanoseconds()))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        let (months, days, seconds, nanoseconds) = (self.months(), self.days(), self.seconds(), self.nanoseconds());
        format!("Duration(months={months}, days={days}, seconds={seconds}, nanoseconds={nanoseconds})")
    }
}
