//! The engine's errors as Python exceptions.

use datafusion_cypher::{self as engine, ErrorKind};
use pyo3::create_exception;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

create_exception!(
    datafusion_cypher,
    CypherError,
    PyException,
    "A query or a table is at fault. `kind` and `code` say how, and `span` says where in the query."
);

/// For an error that is not about a query's text.
pub fn raise(error: impl Into<engine::CypherError>) -> PyErr {
    raise_in("", &error.into())
}

pub fn raise_in(query: &str, error: &engine::CypherError) -> PyErr {
    // Python indexes a string by characters, not by bytes.
    let characters = |bytes| query.get(..bytes).map(|before| before.chars().count());
    let span = error.span().and_then(|span| characters(span.start).zip(characters(span.end)));
    let exception = CypherError::new_err(error.to_string());
    let described = Python::attach(|py| {
        let value = exception.value(py);
        value.setattr("kind", error.kind().to_string())?;
        value.setattr("code", error.code())?;
        value.setattr("span", span)
    });
    described.err().unwrap_or(exception)
}

pub fn wrong_type(message: String) -> engine::CypherError {
    engine::CypherError::new(ErrorKind::TypeError, "InvalidArgumentType", message)
}

pub fn wrong_value(message: String) -> engine::CypherError {
    engine::CypherError::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message)
}
