//! Python values as query parameters.

use std::collections::BTreeMap;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use datafusion_cypher::temporal::{self, DateTime, Time};
use datafusion_cypher::{CypherError, ErrorKind, Parameters, Value};
use pyo3::prelude::*;
use pyo3::types::{
    IntoPyDict, PyBool, PyByteArray, PyBytes, PyDate, PyDateTime, PyDelta, PyDict, PyFloat, PyFrozenSet, PyInt, PyList,
    PyMapping, PyRange, PySet, PyString, PyTime, PyTuple,
};

use crate::error::{wrong_type, wrong_value};
use crate::point::Point;
use crate::values::Duration;

/// Also ends a list that contains itself.
const MAX_DEPTH: usize = 64;

/// Why a value cannot be a parameter, before the parameter's name is known.
struct Rejected(CypherError);

impl From<PyErr> for Rejected {
    fn from(error: PyErr) -> Self {
        Self(wrong_value(error.to_string()))
    }
}

impl From<CypherError> for Rejected {
    fn from(error: CypherError) -> Self {
        Self(error)
    }
}

pub fn convert(parameters: &Bound<'_, PyAny>) -> Result<Parameters, CypherError> {
    let named = |name: &str, value: &Bound<'_, PyAny>| {
        to_value(value, 0).map_err(|Rejected(cause)| {
            CypherError::new(cause.kind(), cause.code(), format!("Parameter ${name}: {}", cause.message())).into()
        })
    };
    match entries(parameters, named) {
        Ok(Some(parameters)) => Ok(parameters),
        Ok(None) => Err(wrong_type(format!("`params` must be a dict, not {}", type_name(parameters)))),
        Err(Rejected(cause)) => Err(cause),
    }
}

/// The entries of a mapping, or `None` for any other object.
fn entries(
    object: &Bound<'_, PyAny>,
    convert: impl Fn(&str, &Bound<'_, PyAny>) -> Result<Value, Rejected>,
) -> Result<Option<BTreeMap<String, Value>>, Rejected> {
    // A copy, as another thread may change the original while a conversion runs Python code.
    let dict = if let Ok(dict) = object.cast::<PyDict>() {
        dict.copy()?
    } else if let Ok(mapping) = object.cast::<PyMapping>() {
        let dict = PyDict::new(object.py());
        dict.update(mapping)?;
        dict
    } else {
        return Ok(None);
    };
    let mut entries = BTreeMap::new();
    for (key, value) in dict {
        let key = key.cast::<PyString>().map_err(|_| wrong_type(format!("the key {key:?} is not a str")))?.to_str()?;
        entries.insert(key.to_owned(), convert(key, &value)?);
    }
    Ok(Some(entries))
}

fn to_value(object: &Bound<'_, PyAny>, depth: usize) -> Result<Value, Rejected> {
    if depth > MAX_DEPTH {
        let message = format!("it is nested more than {MAX_DEPTH} levels deep");
        return Err(CypherError::new(ErrorKind::LimitExceeded, "NestingTooDeep", message).into());
    }
    Ok(if object.is_none() {
        Value::Null
    } else if let Ok(truth) = object.cast::<PyBool>() {
        truth.is_true().into()
    } else if object.is_instance_of::<PyInt>() {
        Value::Integer(object.extract().map_err(|_| wrong_value("the integer does not fit in 64 bits".into()))?)
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_str()?.into()
    } else if let Ok(number) = object.cast::<PyFloat>() {
        number.value().into()
    } else if let Ok(point) = object.cast::<Point>() {
        point.get().0.into()
    } else if is_collection(object) {
        Value::List(object.try_iter()?.map(|item| to_value(&item?, depth + 1)).collect::<Result<_, _>>()?)
    } else if let Some(entries) = entries(object, |_, value| to_value(value, depth + 1))? {
        entries.into()
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Value::Bytes(bytes.as_bytes().to_vec())
    } else if let Ok(bytes) = object.cast::<PyByteArray>() {
        Value::Bytes(bytes.to_vec())
    } else if let Some(temporal) = to_temporal(object)? {
        temporal
    } else if object.hasattr("tolist")? {
        to_value(&array_to_list(object)?, depth + 1)?
    } else if let Ok(uuid) = object.extract::<uuid::Uuid>() {
        uuid.to_string().into()
    } else if object.is_instance(&object.py().import("decimal")?.getattr("Decimal")?)? {
        Value::Float(object.extract()?)
    } else {
        return Err(wrong_type(format!("Cypher has no value for a {}", type_name(object))).into());
    })
}

fn is_collection(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
        || object.is_instance_of::<PySet>()
        || object.is_instance_of::<PyFrozenSet>()
        || object.is_instance_of::<PyRange>()
}

/// For numpy's arrays and scalars, and what imitates them.
fn array_to_list<'py>(array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let dtype = array.getattr_opt("dtype")?.map(|dtype| dtype.to_string());
    // numpy gives nanosecond times as plain integers.
    match dtype.as_deref().and_then(|dtype| dtype.strip_suffix("64[ns]")) {
        Some(kind) => array.call_method1("astype", (format!("{kind}64[us]"),))?.call_method0("tolist"),
        None => array.call_method0("tolist"),
    }
}

fn to_temporal(object: &Bound<'_, PyAny>) -> Result<Option<Value>, Rejected> {
    Ok(Some(if object.is_instance_of::<PyDateTime>() {
        // pandas' NaT is a datetime that differs from itself.
        if object.ne(object)? {
            return Ok(Some(Value::Null));
        }
        let local = without_zone(object)?.extract::<NaiveDateTime>()?.into();
        let Some(offset) = offset_seconds(object)? else { return Ok(Some(Value::LocalDateTime(local))) };
        let moment = DateTime::new(local, offset)?;
        region(&object.getattr("tzinfo")?)?.map_or(moment, |region| moment.in_region(region)).into()
    } else if object.is_instance_of::<PyDate>() {
        Value::Date(object.extract::<NaiveDate>()?.into())
    } else if object.is_instance_of::<PyTime>() {
        let local = without_zone(object)?.extract::<NaiveTime>()?.into();
        match offset_seconds(object)? {
            Some(offset) => Time::new(local, offset)?.into(),
            None => Value::LocalTime(local),
        }
    } else if object.is_instance_of::<PyDelta>() {
        let delta: TimeDelta = object.extract()?;
        let rest = delta - TimeDelta::days(delta.num_days());
        temporal::Duration::new(0, delta.num_days(), rest.num_seconds(), rest.subsec_nanos().into())?.into()
    } else if let Ok(duration) = object.cast::<Duration>() {
        duration.get().0.into()
    } else {
        return Ok(None);
    }))
}

/// The region that a `ZoneInfo` or one of pytz's zones names. A column in UTC has none, and so UTC is none here.
fn region(zone: &Bound<'_, PyAny>) -> PyResult<Option<chrono_tz::Tz>> {
    let name = zone.getattr_opt("key")?.map_or_else(|| zone.getattr_opt("zone"), |name| Ok(Some(name)))?;
    let name = name.and_then(|name| name.extract::<String>().ok());
    let is_utc = |name: &String| matches!(name.trim_start_matches("Etc/"), "UTC" | "UCT" | "Universal" | "Zulu");
    Ok(name.filter(|name| !is_utc(name)).and_then(|name| name.parse().ok()))
}

fn without_zone<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = object.py();
    object.call_method("replace", (), Some(&[("tzinfo", py.None())].into_py_dict(py)?))
}

fn offset_seconds(object: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
    // Python keeps an offset within a day.
    Ok(object.call_method0("utcoffset")?.extract::<Option<TimeDelta>>()?.map(|offset| offset.num_seconds() as i32))
}

fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().fully_qualified_name().map_or_else(|_| "value of this type".into(), |name| name.to_string())
}
