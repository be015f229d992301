//! Lets the `iceberg` crate read through our object store, so that all formats take the same options.

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use iceberg::io::{
    FileIO, FileIOBuilder, FileMetadata, FileRead, FileWrite, InputFile, OutputFile, Storage, StorageConfig,
    StorageFactory,
};
use iceberg::{ErrorKind, Result};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};

use super::Folder;
use crate::TableError;

/// Finds the files of one table. Its metadata names each by a whole URL.
#[derive(Debug, Clone)]
pub(super) struct TableFiles {
    pub folder: Folder,
    /// Where the metadata says that the table is. One that was copied or moved is read where it is now.
    pub written_location: Option<String>,
}

impl TableFiles {
    pub fn path(&self, url: &str) -> std::result::Result<Path, TableError> {
        let inside = self
            .written_location
            .as_ref()
            .and_then(|root| url.strip_prefix(root.trim_end_matches('/'))?.strip_prefix('/'));
        let path = match (inside, url.split_once("://")) {
            (Some(inside), _) => format!("{}/{inside}", self.folder.root),
            (None, Some((_, rest))) => {
                let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
                self.folder.check_host(url, host.rsplit('@').next())?;
                path.to_owned()
            }
            (None, None) => {
                self.folder.check_host(url, None)?;
                url.trim_start_matches("file:").to_owned()
            }
        };
        Path::parse(path).map_err(|error| self.folder.error(error))
    }

    pub fn file_io(&self) -> FileIO {
        FileIOBuilder::new(Arc::new(ReadOnlyStorage { files: Some(self.clone()) })).build()
    }
}

/// The library wants every storage to be serializable. This one never leaves the process.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct ReadOnlyStorage {
    #[serde(skip)]
    files: Option<TableFiles>,
}

struct Object {
    store: Arc<dyn ObjectStore>,
    path: Path,
}

impl ReadOnlyStorage {
    fn object(&self, url: &str) -> Result<Object> {
        let files = self.files.as_ref().ok_or_else(|| refused("read after it was serialized"))?;
        Ok(Object { store: Arc::clone(&files.folder.bucket.store), path: files.path(url).map_err(failed)? })
    }
}

fn failed(cause: impl Error) -> iceberg::Error {
    iceberg::Error::new(ErrorKind::Unexpected, cause.to_string())
}

fn refused(action: &str) -> iceberg::Error {
    iceberg::Error::new(ErrorKind::FeatureUnsupported, format!("this storage cannot be {action}"))
}

#[async_trait]
impl FileRead for Object {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.store.get_range(&self.path, range).await.map_err(failed)
    }
}

#[typetag::serde]
impl StorageFactory for ReadOnlyStorage {
    fn build(&self, _config: &StorageConfig) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
#[typetag::serde]
impl Storage for ReadOnlyStorage {
    async fn exists(&self, url: &str) -> Result<bool> {
        let Object { store, path } = self.object(url)?;
        match store.head(&path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => found.map(|_| true).map_err(failed),
        }
    }

    async fn metadata(&self, url: &str) -> Result<FileMetadata> {
        let Object { store, path } = self.object(url)?;
        Ok(FileMetadata { size: store.head(&path).await.map_err(failed)?.size })
    }

    async fn read(&self, url: &str) -> Result<Bytes> {
        let Object { store, path } = self.object(url)?;
        store.get(&path).await.map_err(failed)?.bytes().await.map_err(failed)
    }

    async fn reader(&self, url: &str) -> Result<Box<dyn FileRead>> {
        Ok(Box::new(self.object(url)?))
    }

    fn new_input(&self, url: &str) -> Result<InputFile> {
        Ok(InputFile::new(Arc::new(self.clone()), url.to_owned()))
    }

    async fn write(&self, _url: &str, _content: Bytes) -> Result<()> {
        Err(refused("written to"))
    }

    async fn writer(&self, _url: &str) -> Result<Box<dyn FileWrite>> {
        Err(refused("written to"))
    }

    async fn delete(&self, _url: &str) -> Result<()> {
        Err(refused("written to"))
    }

    async fn delete_prefix(&self, _url: &str) -> Result<()> {
        Err(refused("written to"))
    }

    async fn delete_stream(&self, _urls: BoxStream<'static, String>) -> Result<()> {
        Err(refused("written to"))
    }

    fn new_output(&self, _url: &str) -> Result<OutputFile> {
        Err(refused("written to"))
    }
}
