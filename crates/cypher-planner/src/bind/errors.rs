//! The binder's errors, with the TCK's kinds and codes.

use std::collections::BTreeSet;
use std::fmt::Display;

use datafusion_cypher_udfs::{CypherError, ErrorKind};
use itertools::Itertools;

use super::Result;
use crate::suggest::nearest;

pub(super) type Span = std::ops::Range<usize>;

pub(super) trait At {
    /// Points an error at `span`, unless it already points at something smaller.
    fn at(self, span: &Span) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, span: &Span) -> Self {
        self.map_err(|error| error.with_span(span.clone()))
    }
}

pub(super) fn syntax(code: &str, message: impl Into<String>) -> CypherError {
    CypherError::new(ErrorKind::SyntaxError, code, message)
}

pub(super) fn unsupported(what: impl Display) -> CypherError {
    CypherError::new(ErrorKind::Unsupported, "UnsupportedFeature", format!("{what} is not supported"))
}

pub(super) fn wrong_type(expected: impl Display, found: impl Display) -> CypherError {
    syntax("InvalidArgumentType", format!("Expected {expected}, but found {found}"))
}

pub(super) fn already_bound(name: &str) -> CypherError {
    syntax("VariableAlreadyBound", format!("Variable `{name}` is already defined"))
}

pub(super) fn argument_count(name: &str, expected: usize, found: usize) -> CypherError {
    let plural = if expected == 1 { "" } else { "s" };
    syntax("InvalidNumberOfArguments", format!("{name}() takes {expected} argument{plural}, not {found}"))
}

/// The end of a message about an unknown name: the nearest candidate if one is close, and else a list of them.
pub(super) fn did_you_mean<'a, S>(name: &str, candidates: impl IntoIterator<Item = &'a S>) -> String
where
    S: AsRef<str> + ?Sized + 'a,
{
    // Most schemas are then shown whole, and the message can still be read.
    const LISTED: usize = 50;
    let candidates: BTreeSet<&str> = candidates.into_iter().map(AsRef::as_ref).collect();
    if let Some(nearest) = nearest(name, candidates.iter().copied()) {
        return format!(". Did you mean `{nearest}`?");
    }
    let listed = candidates.iter().take(LISTED).map(|name| format!("`{name}`")).join(", ");
    match candidates.len() {
        0 => String::new(),
        1..=LISTED => format!(". Available: {listed}"),
        all => format!(". Available: {listed} and {} more", all - LISTED),
    }
}
