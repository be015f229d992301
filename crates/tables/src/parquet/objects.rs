//! Parquet files in an object store.

use std::ops::Range;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use datafusion::execution::object_store::ObjectStoreUrl;
use futures::{StreamExt, TryStreamExt, stream};
use glob::{MatchOptions, Pattern};
use object_store::path::Path;
use object_store::{
    GetOptions, OBJECT_STORE_COALESCE_DEFAULT, ObjectMeta, ObjectStore, ObjectStoreExt, coalesce_ranges,
};
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::async_reader::ParquetObjectReader;

use super::{Content, ParquetFile, ParquetTable};
use crate::Opener;
use crate::TableError;
use crate::error::{unsupported, url_error};
use crate::files::{FileFormat, GLOB_SIGNS};
use crate::sources::OpenTable;
use crate::storage::{StorageOptions, split_url};

const FOOTERS_AT_ONCE: usize = 32;
/// Most footers then come with one request.
const FOOTER_GUESS: usize = 64 << 10;

/// The stores that sessions have from us. Each has one table's options, and so is not for another table.
static REGISTERED: Mutex<Vec<Weak<dyn ObjectStore>>> = Mutex::new(Vec::new());

/// An object as it was at one moment. Reading it after it has changed is an error.
#[derive(Debug)]
pub(super) struct PinnedObject {
    pub url: String,
    pub meta: ObjectMeta,
    store: Arc<dyn ObjectStore>,
}

/// Opens an object, a folder or a glob. Without options, a store that the host has registered for the bucket is used.
pub(crate) async fn open_objects(
    url: &str,
    storage: &StorageOptions,
    opener: &Opener<'_>,
) -> Result<OpenTable, TableError> {
    let ((bucket, key), stores) = (split_url(url)?, &opener.session.runtime_env().object_store_registry);
    let store = match stores.get_store(&bucket) {
        Ok(store)
            if storage.is_empty() && !REGISTERED.lock().iter().any(|ours| ours.ptr_eq(&Arc::downgrade(&store))) =>
        {
            store
        }
        Ok(_) => storage.connect(&bucket)?,
        Err(_) => {
            // DataFusion's scan looks a store up, though it reads through ours.
            let store = storage.connect(&bucket)?;
            let mut registered = REGISTERED.lock();
            registered.retain(|store| store.strong_count() > 0);
            registered.push(Arc::downgrade(&store));
            stores.register_store(&bucket, Arc::clone(&store));
            store
        }
    };
    let open = |meta: ObjectMeta| {
        let url = format!("{}/{}", bucket.as_str().trim_end_matches('/'), meta.location);
        PinnedObject { url, meta, store: Arc::clone(&store) }.into_file()
    };
    let files: Vec<_> = list(store.as_ref(), url, key).await?.into_iter().map(open).collect();
    let files = stream::iter(files).buffered(FOOTERS_AT_ONCE).try_collect().await?;
    ParquetTable::open(files, ObjectStoreUrl::parse(&bucket)?, opener.threads())
}

async fn list(store: &dyn ObjectStore, url: &str, key: &str) -> Result<Vec<ObjectMeta>, TableError> {
    let plain: Vec<&str> = key.split('/').take_while(|part| !part.contains(GLOB_SIGNS)).collect();
    let folder = Path::parse(plain.join("/")).map_err(|error| url_error(url, error))?;
    let pattern = key.contains(GLOB_SIGNS).then(|| Pattern::new(key)).transpose().map_err(|e| url_error(url, e))?;
    // Whoever may read an object need not be allowed to list its bucket.
    if pattern.is_none() && FileFormat::of(key.as_ref()).is_ok() {
        match store.head(&folder).await {
            Err(object_store::Error::NotFound { .. }) => {}
            found => return Ok(vec![found.map_err(|error| url_error(url, error))?]),
        }
    }
    let mut all: Vec<ObjectMeta> = store.list(Some(&folder)).try_collect().await.map_err(|e| url_error(url, e))?;
    if all.iter().any(|meta| meta.location.parts().any(|part| part.as_ref() == "_delta_log")) {
        return Err(unsupported(format!("{url}: Delta Lake tables are not supported; export the table as Parquet")));
    }
    let by_folder = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    all.retain(|meta| {
        let name: &str = meta.location.as_ref();
        let mut ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
        let is_hidden = name.split('/').skip(plain.len()).any(|part| part.starts_with(['.', '_']));
        // A console makes an empty object for each folder.
        meta.size > 0
            && !is_hidden
            && pattern.as_ref().is_none_or(|pattern| ends.any(|end| pattern.matches_with(&name[..end], by_folder)))
    });
    all.sort_by(|a, b| a.location.cmp(&b.location));
    if all.is_empty() { Err(url_error(url, "no files were found")) } else { Ok(all) }
}

impl PinnedObject {
    async fn into_file(self) -> Result<Arc<ParquetFile>, TableError> {
        if FileFormat::of(self.url.as_ref()).ok() != Some(FileFormat::Parquet) {
            let cause = "only Parquet files, and Lance datasets whose names end in .lance, are read from a URL";
            return Err(unsupported(format!("{}: {cause}", self.url)));
        }
        let mut reader = ParquetObjectReader::new(Arc::clone(&self.store), self.meta.location.clone())
            .with_file_size(self.meta.size)
            .with_footer_size_hint(FOOTER_GUESS);
        let footer = ArrowReaderMetadata::load_async(&mut reader, ArrowReaderOptions::new()).await;
        let footer = footer.map_err(|error| url_error(&self.url, format!("not a complete Parquet file ({error})")))?;
        let identity =
            format!("{:?}", (&self.url, &self.meta.e_tag, self.meta.size, self.meta.last_modified.timestamp()));
        Ok(Arc::new(ParquetFile { content: Content::Object(self), footer, identity }))
    }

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
