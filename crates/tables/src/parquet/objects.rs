//! Parquet files in an object store.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{GetOptions, OBJECT_STORE_COALESCE_DEFAULT, ObjectMeta, ObjectStore, coalesce_ranges};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::async_reader::ParquetObjectReader;

use super::file::{Content, incomplete};
use super::footer::Footer;
use super::{ParquetFile, in_folders};
use crate::bucket::Bucket;
use crate::error::{unsupported, url_error};
use crate::files::FileFormat;
use crate::{OpenTable, Opener, StorageOptions, TableError};

pub(crate) const FOOTERS_AT_ONCE: usize = 32;
/// Most footers then come with one request.
const FOOTER_GUESS: usize = 64 << 10;

/// An object as it was at one moment. Reading it after it has changed is an error.
#[derive(Debug)]
pub(super) struct PinnedObject {
    pub url: String,
    pub meta: ObjectMeta,
    store: Arc<dyn ObjectStore>,
}

/// Opens an object, a folder or a glob. Unless `is_declared` to be Parquet, the objects' names must say so.
pub(crate) async fn open_objects(
    url: &str,
    storage: &StorageOptions,
    is_declared: bool,
    types: &BTreeMap<String, String>,
    opener: &Opener<'_>,
) -> Result<OpenTable, TableError> {
    let (bucket, key) = Bucket::connect(url, storage, opener)?;
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for object in bucket.find(url, key, is_declared).await? {
        let name = bucket.name(&object.meta.location);
        if !is_declared && FileFormat::of(name.as_ref()).ok() != Some(FileFormat::Parquet) {
            return Err(unsupported(format!(
                "{name}: only Parquet files and Lance, Delta and Iceberg tables are read from a URL"
            )));
        }
        files.push(ParquetFile::open_object(&bucket, object.meta));
        folders.push(object.folders);
    }
    let files = stream::iter(files).buffered(FOOTERS_AT_ONCE).try_collect().await?;
    in_folders(files, &folders, types, ObjectStoreUrl::parse(&bucket.url)?, opener)
}

impl ParquetFile {
    pub async fn open_object(bucket: &Bucket, meta: ObjectMeta) -> Result<Self, TableError> {
        let (url, store) = (bucket.name(&meta.location), Arc::clone(&bucket.store));
        let mut reader = ParquetObjectReader::new(Arc::clone(&store), meta.location.clone())
            .with_file_size(meta.size)
            .with_footer_size_hint(FOOTER_GUESS);
        let footer = ArrowReaderMetadata::load_async(&mut reader, ArrowReaderOptions::new()).await;
        let footer = footer.and_then(Footer::corrected).map_err(|error| url_error(&url, incomplete(error)))?;
        let identity = format!("{:?}", (&url, &meta.e_tag, meta.size, meta.last_modified.timestamp()));
        Ok(Self::new(identity, Content::Object(PinnedObject { url, meta, store }), footer))
    }
}

impl PinnedObject {
    pub async fn read(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, TableError> {
        let fetch = async |range: Range<u64>| {
            let options =
                GetOptions { if_match: self.meta.e_tag.clone(), range: Some(range.into()), ..Default::default() };
            self.store.get_opts(&self.meta.location, options).await?.bytes().await
        };
        coalesce_ranges(ranges, fetch, OBJECT_STORE_COALESCE_DEFAULT).await.map_err(|error| match error {
            object_store::Error::Precondition { .. } => url_error(&self.url, crate::files::CHANGED),
            other => url_error(&self.url, other),
        })
    }
}
