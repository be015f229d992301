//! Finds one version of a dataset.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::memory_pool::{MemoryPool, UnboundedMemoryPool};
use datafusion_cypher_exec::HeadroomPool;
use lance::Dataset;
use lance::dataset::builder::DatasetBuilder;
use lance::session::{CacheSpec, Session};
use lance_core::cache::{QuickCacheBackend, QuickCacheShardPolicy};
use lance_io::object_store::ObjectStoreRegistry;

use crate::LanceTable;
use crate::cache::CountedCache;

const DEFAULT_CACHE_BYTES: usize = 1 << 30;

/// How to open a dataset. Nothing is ever written to it.
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct LanceOptions {
    uri: String,
    version: Option<u64>,
    storage: HashMap<String, String>,
    cache_bytes: usize,
}

impl LanceOptions {
    /// The latest version of the dataset at a path or, with the `cloud` feature, an `s3://`, `gs://` or `az://` URL.
    pub fn new(uri: impl Into<String>) -> Self {
        Self { uri: uri.into(), version: None, storage: HashMap::new(), cache_bytes: DEFAULT_CACHE_BYTES }
    }

    /// Opens this version instead of the latest.
    pub fn version(self, version: impl Into<Option<u64>>) -> Self {
        Self { version: version.into(), ..self }
    }

    /// Gives `object_store` its options for a URL, such as the endpoint and keys. The environment is not read.
    pub fn storage(self, options: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { storage: options.into_iter().collect(), ..self }
    }

    /// Limits what Lance keeps of the dataset's metadata and search indexes. The default is 1 GiB.
    /// Each scan also reads ahead by up to an eighth of it.
    pub fn cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes, ..self }
    }

    pub(crate) fn readahead_bytes(&self) -> u64 {
        (self.cache_bytes as u64 / 8).clamp(1 << 20, 128 << 20)
    }

    /// Reads the version's manifest and its lists of deleted rows.
    pub async fn open(&self) -> Result<LanceTable> {
        self.open_in(&(Arc::new(UnboundedMemoryPool::default()) as _)).await
    }

    /// As [`open`](Self::open), with the caches reserved from `pool` if that is a [`HeadroomPool`], which empties them
    /// when it is short of room. Another pool could not get the room back, so nothing is reserved from it.
    pub async fn open_in(&self, pool: &Arc<dyn MemoryPool>) -> Result<LanceTable> {
        LanceTable::new(self.load(pool).await?, self.clone(), Arc::clone(pool)).await
    }

    /// As [`open`](Self::open), but it gives `earlier` if that is still the version asked for, and else keeps its caches.
    pub async fn reopen(&self, earlier: &LanceTable) -> Result<LanceTable> {
        let (old, same_place) = (earlier.dataset(), self.clone().version(earlier.options().version));
        if same_place != *earlier.options() {
            return self.open_in(earlier.pool()).await;
        }
        let mut new = Dataset::clone(old);
        match self.version {
            Some(version) => new = old.checkout_version(version).await.map_err(|error| self.error(error))?,
            None => new.checkout_latest().await.map_err(|error| self.error(error))?,
        }
        if new.manifest() == old.manifest() {
            return Ok(earlier.clone());
        }
        // Lance caches by path and version number, which a dataset that was deleted and written again has too.
        let old_files: HashSet<&str> = data_files(old).collect();
        if new.version_id() > old.version_id() && data_files(&new).any(|file| old_files.contains(file)) {
            return LanceTable::new(new, self.clone(), Arc::clone(earlier.pool())).await;
        }
        self.open_in(earlier.pool()).await
    }

    async fn load(&self, pool: &Arc<dyn MemoryPool>) -> Result<Dataset> {
        let stores = ObjectStoreRegistry::default();
        #[cfg(feature = "cloud")]
        crate::cloud::register(&stores);
        let cache = |bytes, shards| {
            let entries = QuickCacheBackend::with_shard_policy(bytes, shards);
            if pool.downcast_ref::<HeadroomPool>().is_some() {
                CacheSpec::Backend(CountedCache::new(entries, pool))
            } else {
                CacheSpec::Backend(Arc::new(entries))
            }
        };
        // One shard, as Lance has it, since no entry may be larger than its shard and a search index is large.
        let indexes = cache(self.cache_bytes / 4 * 3, QuickCacheShardPolicy::Single);
        let metadata = cache(self.cache_bytes / 4, QuickCacheShardPolicy::Recommended);
        let session = Session::with_cache_backends(indexes, metadata, Arc::new(stores));
        let mut builder = DatasetBuilder::from_uri(&self.uri).with_session(Arc::new(session));
        if !self.storage.is_empty() {
            builder = builder.with_storage_options(self.storage.clone());
        }
        let builder = self.version.into_iter().fold(builder, DatasetBuilder::with_version);
        Box::pin(builder.load()).await.map_err(|error| self.error(error))
    }

    fn error(&self, error: lance::Error) -> datafusion::error::DataFusionError {
        use lance::Error::{DatasetNotFound, NotFound, VersionNotFound};
        match (error, self.version) {
            (DatasetNotFound { .. } | NotFound { .. } | VersionNotFound { .. }, Some(version)) => {
                exec_datafusion_err!("{}: there is no Lance dataset with a version {version}", self.uri)
            }
            (DatasetNotFound { .. } | NotFound { .. }, None) => {
                exec_datafusion_err!("{}: there is no Lance dataset", self.uri)
            }
            (error, _) => exec_datafusion_err!("{}: {}", self.uri, cause(&error)),
        }
    }
}

fn data_files(dataset: &Dataset) -> impl Iterator<Item = &str> {
    dataset.iter_fragments().flat_map(|fragment| &fragment.files).map(|file| file.path.as_str())
}

/// Lance ends its messages with the place in its source code.
pub(crate) fn cause(error: &dyn fmt::Display) -> String {
    let message = error.to_string();
    let is_place = |part: &&str| part.contains(".rs:");
    message.split(", ").filter(|part| !is_place(part)).collect::<Vec<_>>().join(", ")
}

/// Leaves out the storage options, which hold secrets.
impl fmt::Debug for LanceOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LanceOptions").field("uri", &self.uri).field("version", &self.version).finish_non_exhaustive()
    }
}
