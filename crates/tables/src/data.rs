//! Where a table's rows come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion_csr_exec::Part;

use crate::Format;

/// The rows of a table: files, a Lance, Delta or Iceberg table, a view, Arrow batches or any DataFusion table.
///
/// A path or a URL names a file, a folder or a glob. The extension gives the format: `parquet`, `csv`, `tsv`, `jsonl`,
/// `arrow` or `lance`. Batches are used without a copy.
#[derive(Debug, Clone)]
pub struct TableData(pub(crate) Origin);

#[derive(Debug, Clone)]
pub(crate) enum Origin {
    /// `path` is relative to `folder`, whose own name is never read as a glob.
    Path {
        folder: PathBuf,
        path: PathBuf,
        /// Whatever its extension.
        format: Option<Format>,
    },
    Batches {
        schema: SchemaRef,
        batches: Vec<RecordBatch>,
        identity: String,
    },
    Provider(Arc<dyn TableProvider>),
    Sql(String),
    /// The endpoints that name a node table.
    Implied,
}

impl TableData {
    /// Batches with their schema, which also describes a table that has no batches.
    pub fn from_batches(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self(Origin::Batches { schema, batches, identity: Part::transient_identity() })
    }

    /// The Lance dataset at a path or a URL, whose name need not end in `.lance`.
    pub fn lance(uri: impl Into<PathBuf>) -> Self {
        Self(Origin::Path {
            folder: std::env::current_dir().unwrap_or_default(),
            path: uri.into(),
            format: Some(Format::Lance),
        })
    }

    /// A view: a query in DataFusion's SQL that reads other tables of the graph by their names.
    pub fn sql(query: impl Into<String>) -> Self {
        Self(Origin::Sql(query.into()))
    }

    pub(crate) fn in_folder(folder: PathBuf, path: PathBuf) -> Self {
        Self(Origin::Path { folder, path, format: None })
    }
}

impl From<PathBuf> for TableData {
    fn from(path: PathBuf) -> Self {
        // Fixed now, so that a refresh finds the same files after the process has changed its directory.
        Self::in_folder(std::env::current_dir().unwrap_or_default(), path)
    }
}

impl From<&Path> for TableData {
    fn from(path: &Path) -> Self {
        path.to_path_buf().into()
    }
}

impl From<&str> for TableData {
    fn from(path: &str) -> Self {
        PathBuf::from(path).into()
    }
}

impl From<RecordBatch> for TableData {
    fn from(batch: RecordBatch) -> Self {
        vec![batch].into()
    }
}

impl From<Vec<RecordBatch>> for TableData {
    fn from(batches: Vec<RecordBatch>) -> Self {
        let schema = batches.first().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema);
        Self::from_batches(schema, batches)
    }
}

impl From<Arc<dyn TableProvider>> for TableData {
    fn from(provider: Arc<dyn TableProvider>) -> Self {
        Self(Origin::Provider(provider))
    }
}
