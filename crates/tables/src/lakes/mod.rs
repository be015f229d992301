//! Delta Lake and Iceberg tables.
//!
//! Their own libraries read the log, and tell which files make up a version and which of their rows are deleted. The
//! files are then read as any other Parquet table's are, so they are just as lazy, as fast and as fit for workers.

#[cfg(feature = "delta")]
pub(crate) mod delta;
#[cfg(feature = "iceberg")]
pub(crate) mod iceberg;
#[cfg(feature = "iceberg")]
mod iceberg_storage;

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectStoreExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use url::Url;

use crate::bucket::Bucket;
use crate::error::{unsupported, url_error};
use crate::files::in_background;
use crate::parquet::{FOOTERS_AT_ONCE, ParquetFile, open_table};
use crate::place::Dataset;
use crate::{OpenTable, Opener, TableError};

type Result<T> = std::result::Result<T, TableError>;

/// The folder of a table, on a disk or in an object store.
#[derive(Debug, Clone)]
struct Folder {
    bucket: Bucket,
    root: Path,
}

impl Folder {
    fn of(dataset: &Dataset, opener: &Opener) -> Result<Self> {
        let uri = &dataset.uri;
        if uri.contains("://") {
            let (bucket, key) = Bucket::connect(uri, &dataset.storage, opener)?;
            return Ok(Self { bucket, root: Path::parse(key).map_err(|error| url_error(uri, error))? });
        }
        let url = Url::clone(ObjectStoreUrl::local_filesystem().as_ref());
        let root = Path::from_filesystem_path(uri).map_err(|error| url_error(uri, error))?;
        Ok(Self { bucket: Bucket { url, store: Arc::new(LocalFileSystem::new()) }, root })
    }

    fn error(&self, cause: impl Display) -> TableError {
        url_error(&self.bucket.name(&self.root), cause)
    }

    /// Fails for a file that the table has in another bucket.
    fn check_host(&self, file: &str, host: Option<&str>) -> Result<()> {
        if host.filter(|host| !host.is_empty()) == self.bucket.url.host_str() {
            return Ok(());
        }
        Err(unsupported(format!(
            "{}: its file {file} is in another store than the table",
            self.bucket.name(&self.root)
        )))
    }

    async fn open_files(&self, paths: Vec<Path>) -> Result<Vec<ParquetFile>> {
        let opened: Vec<_> = paths.into_iter().map(|path| self.open_file(path)).collect();
        stream::iter(opened).buffered(FOOTERS_AT_ONCE).try_collect().await
    }

    async fn open_file(&self, path: Path) -> Result<ParquetFile> {
        let failed = |error| url_error(&self.bucket.name(&path), error);
        if self.bucket.url.scheme() == "file" {
            let path = LocalFileSystem::new().path_to_filesystem(&path).map_err(failed)?;
            return in_background(path.clone(), move || ParquetFile::open(&path)).await;
        }
        ParquetFile::open_object(&self.bucket, self.bucket.store.head(&path).await.map_err(failed)?).await
    }

    fn table(
        &self,
        fields: &Fields,
        files: Vec<ParquetFile>,
        partitions: RecordBatch,
        opener: &Opener,
    ) -> Result<OpenTable> {
        open_table(
            &fields.iter().map(plain).collect(),
            files,
            partitions,
            ObjectStoreUrl::parse(&self.bucket.url)?,
            opener,
        )
    }
}

/// Without the ids and stored names, which would make equal types differ, and with nulls wherever Arrow allows them.
fn plain(field: &FieldRef) -> Field {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(plain).collect()),
        DataType::List(item) => DataType::List(Arc::new(plain(item))),
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) if pair.len() == 2 => {
                return Field::new_map(
                    field.name(),
                    entries.name(),
                    plain(&pair[0]).with_nullable(false),
                    plain(&pair[1]),
                    false,
                    true,
                );
            }
            _ => field.data_type().clone(),
        },
        other => other.clone(),
    };
    Field::new(field.name(), data_type, true)
}

/// The id under `key` in a field's metadata.
fn field_id(field: &Field, key: &str) -> Option<i32> {
    field.metadata().get(key)?.parse().ok()
}
