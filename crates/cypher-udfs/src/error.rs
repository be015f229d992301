use std::error::Error;
use std::fmt;
use std::ops::Range;

use arrow::error::ArrowError;
use datafusion_common::DataFusionError;
use datafusion_cypher_slot::{Interrupted, InvalidFile, PlanTooLarge};
use serde::{Deserialize, Serialize};

/// Why a query failed, in the terms of the openCypher TCK.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CypherError(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    code: String,
    message: String,
    span: Option<Range<usize>>,
    query: Option<String>,
}

/// The class of a [`CypherError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The query is malformed, or breaks a rule that is checked before it runs.
    SyntaxError,
    /// The query is well formed but has no meaning.
    SemanticError,
    /// A value has a type that the operation does not take.
    TypeError,
    /// An argument has the right type and a wrong value.
    ArgumentError,
    /// A calculation overflowed or divided by zero.
    ArithmeticError,
    /// A parameter was not given.
    ParameterMissing,
    /// A procedure is unknown or failed.
    ProcedureError,
    /// A node or relationship does not exist.
    EntityNotFound,
    /// The deadline passed or the query was cancelled.
    Timeout,
    /// The memory pool is exhausted.
    MemoryLimit,
    /// A value or query is larger than can be represented.
    LimitExceeded,
    /// A table could not be read, or its contents are wrong.
    DataError,
    /// The query would change the graph.
    ReadOnly,
    /// The query is valid Cypher that is not implemented.
    Unsupported,
    /// A bug.
    Internal,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl CypherError {
    /// An error with a detail code such as `UndefinedVariable`.
    pub fn new(kind: ErrorKind, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, code: code.into(), message: message.into(), span: None, query: None }))
    }

    /// Points at these bytes of the query, unless the error already points somewhere.
    #[must_use]
    pub fn with_span(mut self, span: impl Into<Range<usize>>) -> Self {
        self.0.span.get_or_insert(span.into());
        self
    }

    /// Attaches the query's text, so that `Display` shows the line, the column and a caret.
    #[must_use]
    pub fn with_source(mut self, query: impl Into<String>) -> Self {
        self.0.query = Some(query.into());
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The detail code.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// The description, without the position.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The bytes of the query that the error is about.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    /// A value turned out, at run time, to have the wrong type.
    pub(crate) fn wrong_type(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::TypeError, "InvalidArgumentType", message)
    }

    pub(crate) fn wrong_value(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::ArgumentError, "InvalidArgumentValue", message)
    }

    pub(crate) fn out_of_range(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::ArgumentError, "NumberOutOfRange", message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::LimitExceeded, "ValueTooLarge", message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, "Internal", message)
    }
}

impl fmt::Display for CypherError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match (&self.0.query, &self.0.span) {
            (Some(query), Some(span)) => write_excerpt(f, query, span),
            _ => Ok(()),
        }
    }
}

fn write_excerpt(f: &mut fmt::Formatter<'_>, query: &str, span: &Range<usize>) -> fmt::Result {
    const CONTEXT: usize = 60;
    let (before, after) = query.split_at(query.floor_char_boundary(span.start));
    let left = before.rsplit('\n').next().unwrap_or_default();
    let right = after.lines().next().unwrap_or_default();
    let (line, column) = (before.matches('\n').count() + 1, left.chars().count());
    let shown = left.chars().skip(column.saturating_sub(CONTEXT)).chain(right.chars().take(2 * CONTEXT));
    let shown: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let width = right.char_indices().take(2 * CONTEXT).take_while(|(at, _)| *at < span.len()).count();
    let (indent, carets) = (" ".repeat(column.min(CONTEXT)), "^".repeat(width.max(1)));
    write!(f, " (line {line}, column {})\n  {shown}\n  {indent}{carets}", column + 1)
}

impl Error for CypherError {}

impl From<CypherError> for DataFusionError {
    fn from(error: CypherError) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<ArrowError> for CypherError {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<DataFusionError> for CypherError {
    fn from(error: DataFusionError) -> Self {
        let mut causes = std::iter::successors(Some(&error as &(dyn Error + 'static)), |&cause| cause.source());
        causes.find_map(recognise).unwrap_or_else(|| classify(error.find_root()))
    }
}

fn recognise(cause: &(dyn Error + 'static)) -> Option<CypherError> {
    if let Some(reason) = cause.downcast_ref::<Interrupted>() {
        return Some(CypherError::new(ErrorKind::Timeout, format!("{reason:?}"), reason.to_string()));
    }
    if let Some(file) = cause.downcast_ref::<InvalidFile>() {
        return Some(CypherError::new(ErrorKind::DataError, "InvalidFile", file.to_string()));
    }
    if cause.is::<PlanTooLarge>() {
        return Some(CypherError::new(ErrorKind::LimitExceeded, "QueryTooLarge", cause.to_string()));
    }
    cause.downcast_ref::<CypherError>().cloned()
}

fn classify(root: &DataFusionError) -> CypherError {
    let data_error = |message: String| CypherError::new(ErrorKind::DataError, "InvalidData", message);
    match root {
        DataFusionError::ResourcesExhausted(message) => {
            CypherError::new(ErrorKind::MemoryLimit, "MemoryLimit", format!("Memory limit exceeded: {message}"))
        }
        DataFusionError::Execution(message) => data_error(message.clone()),
        DataFusionError::External(cause) => data_error(cause.to_string()),
        DataFusionError::ArrowError(cause, _) => match &**cause {
            ArrowError::OffsetOverflowError(_) => CypherError::too_large("A batch of strings or lists exceeds 2 GB"),
            ArrowError::ArithmeticOverflow(message) => {
                CypherError::new(ErrorKind::ArithmeticError, "IntegerOverflow", message)
            }
            ArrowError::InvalidArgumentError(_) | ArrowError::ComputeError(_) | ArrowError::NotYetImplemented(_) => {
                CypherError::internal(cause.to_string())
            }
            _ => data_error(cause.to_string()),
        },
        DataFusionError::NotImplemented(message) => CypherError::new(ErrorKind::Unsupported, "Unsupported", message),
        DataFusionError::Internal(_)
        | DataFusionError::Plan(_)
        | DataFusionError::SchemaError(..)
        | DataFusionError::Configuration(_)
        | DataFusionError::ExecutionJoin(_) => CypherError::internal(root.strip_backtrace()),
        // The variants for Parquet and object stores exist only under DataFusion's cargo features.
        _ => data_error(root.strip_backtrace()),
    }
}

pub(crate) type Result<T, E = CypherError> = std::result::Result<T, E>;
