//! Why a table cannot be read.

use std::error::Error;
use std::fmt::{self, Display};
use std::path::Path;

use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion_cypher_slot::InvalidFile;

/// Why a table or a graph.toml cannot be read.
#[derive(Debug)]
#[non_exhaustive]
pub struct TableError {
    /// The name of the table, if the fault is with one.
    pub table: Option<String>,
    /// What is wrong.
    pub fault: Fault,
}

/// The kinds of [`TableError`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Fault {
    /// A file is missing or damaged, or has changed.
    InvalidFile(InvalidFile),
    /// The table's definition is wrong, or does not fit its data.
    InvalidTable(String),
    /// The table may be sound, but this build cannot read it.
    Unsupported(String),
    /// DataFusion or Arrow failed, as when memory runs out.
    DataFusion(Box<DataFusionError>),
}

pub(crate) fn file_error(path: &Path, cause: impl Display) -> TableError {
    Fault::InvalidFile(InvalidFile::new(format!("{}: {cause}", path.display()))).into()
}

pub(crate) fn url_error(url: &str, cause: impl Display) -> TableError {
    file_error(url.as_ref(), cause)
}

pub(crate) fn invalid(cause: impl Into<String>) -> TableError {
    Fault::InvalidTable(cause.into()).into()
}

pub(crate) fn unsupported(cause: impl Into<String>) -> TableError {
    Fault::Unsupported(cause.into()).into()
}

impl TableError {
    /// Names the table, unless the error names one already.
    pub(crate) fn in_table(mut self, name: &str) -> Self {
        self.table.get_or_insert_with(|| name.to_owned());
        self
    }
}

impl Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(table) = &self.table {
            write!(f, "Table `{table}`: ")?;
        }
        match &self.fault {
            Fault::InvalidFile(cause) => cause.fmt(f),
            Fault::InvalidTable(cause) | Fault::Unsupported(cause) => cause.fmt(f),
            Fault::DataFusion(cause) => cause.fmt(f),
        }
    }
}

impl Error for TableError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.fault {
            Fault::InvalidFile(cause) => Some(cause),
            Fault::DataFusion(cause) => Some(cause.as_ref()),
            Fault::InvalidTable(_) | Fault::Unsupported(_) => None,
        }
    }
}

impl From<Fault> for TableError {
    fn from(fault: Fault) -> Self {
        Self { table: None, fault }
    }
}

impl From<DataFusionError> for TableError {
    fn from(error: DataFusionError) -> Self {
        Fault::DataFusion(Box::new(error)).into()
    }
}

impl From<ArrowError> for TableError {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<TableError> for DataFusionError {
    fn from(error: TableError) -> Self {
        Self::External(Box::new(error))
    }
}
