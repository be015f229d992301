//! Errors under Neo4j's codes, by which drivers choose an exception and whether to try again.

use std::io;

use datafusion_cypher::{CypherError, ErrorKind};

const MALFORMED: &str = "Neo.ClientError.Request.InvalidFormat";
const INVALID: &str = "Neo.ClientError.Request.Invalid";
pub const TIMED_OUT: &str = "Neo.ClientError.Transaction.TransactionTimedOut";
pub const TIMED_OUT_BY_CLIENT: &str = "Neo.ClientError.Transaction.TransactionTimedOutClientConfiguration";

/// What a `FAILURE` message says.
#[derive(Debug)]
pub struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// Bytes that no driver sends. The connection ends.
    pub fn malformed(message: impl Into<String>) -> Self {
        Self::new(MALFORMED, message)
    }

    /// A request that is out of turn or beyond a limit.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(INVALID, message)
    }

    pub fn is_fatal(&self) -> bool {
        self.code == MALFORMED
    }
}

/// A socket that failed cannot carry this, so it only ends the connection.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::malformed(error.to_string())
    }
}

impl From<CypherError> for Failure {
    fn from(error: CypherError) -> Self {
        let code = match (error.kind(), error.code()) {
            (ErrorKind::SyntaxError, _) => "Neo.ClientError.Statement.SyntaxError",
            (ErrorKind::SemanticError, _) => "Neo.ClientError.Statement.SemanticError",
            (ErrorKind::TypeError, _) => "Neo.ClientError.Statement.TypeError",
            (ErrorKind::ArgumentError, _) => "Neo.ClientError.Statement.ArgumentError",
            (ErrorKind::ArithmeticError, _) => "Neo.ClientError.Statement.ArithmeticError",
            (ErrorKind::ParameterMissing, _) => "Neo.ClientError.Statement.ParameterMissing",
            (ErrorKind::EntityNotFound, _) => "Neo.ClientError.Statement.EntityNotFound",
            (ErrorKind::ProcedureError, "ProcedureNotFound") => "Neo.ClientError.Procedure.ProcedureNotFound",
            (ErrorKind::ProcedureError, _) => "Neo.ClientError.Procedure.ProcedureCallFailed",
            (ErrorKind::Timeout, "Cancelled") => "Neo.ClientError.Transaction.Terminated",
            (ErrorKind::Timeout, _) => TIMED_OUT,
            (ErrorKind::MemoryLimit, _) => "Neo.TransientError.General.MemoryPoolOutOfMemoryError",
            (ErrorKind::LimitExceeded, _) => INVALID,
            // For `ForbiddenOnReadOnlyDatabase`, a routing driver would go on looking for a server that writes.
            (ErrorKind::ReadOnly, _) => "Neo.ClientError.Statement.AccessMode",
            (ErrorKind::Unsupported, _) => "Neo.ClientError.Statement.UnsupportedOperationError",
            (ErrorKind::DataError, _) => "Neo.DatabaseError.Statement.ExecutionFailed",
            _ => "Neo.DatabaseError.General.UnknownError",
        };
        Self::new(code, error.to_string())
    }
}
