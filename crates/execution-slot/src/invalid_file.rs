use std::fmt;

/// A file is missing or damaged, or has changed.
///
/// A scan can find that in the middle of an execution. Like [`Interrupted`](crate::Interrupted), it is defined here so
/// that the crate that reads and the crate that reports both know it, without knowing each other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InvalidFile(String);

impl InvalidFile {
    /// The message names the file and the cause.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for InvalidFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidFile {}
