//! Queries that run across worker processes, on `datafusion-distributed`.
//!
//! Start a [`Worker`] on each machine, and give a graph their addresses with [`GraphBuilder::workers`](crate::GraphBuilder::workers).
//! An application that has such a cluster already gives its workers a [`WorkerCodec`], and uses [`Workers::of_session`].

use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::NonZero;
use std::sync::Arc;

use datafusion::execution::object_store::{DefaultObjectStoreRegistry, ObjectStoreRegistry};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_cypher_cluster::Listener;
pub use datafusion_cypher_cluster::{WorkerCodec, Workers, datafusion_distributed};
use datafusion_cypher_tables::StorageOptions;
use object_store::ObjectStore;
use url::Url;

use crate::builder::{MAX_THREADS, in_range};
use crate::execution::{Runtime, block_on, memory_pool};
use crate::tables::cypher_error;
use crate::{CypherError, ErrorKind, Result};

/// A process's share of the work of any coordinator that reaches it.
///
/// It reads any Parquet file that it can, for whoever may send it a plan. Only [`tls`](Self::tls) encrypts.
#[derive(Debug)]
#[must_use]
pub struct Worker {
    listener: Listener,
    memory_limit: Option<usize>,
    threads: Option<usize>,
    storage: StorageOptions,
}

impl Worker {
    /// Listens on `address`. Any but a loopback address needs a `token`, which coordinators and the other workers share.
    pub fn bind(address: SocketAddr, token: Option<&str>) -> Result<Self> {
        let listener = Listener::bind(address, token)?;
        Ok(Self { listener, memory_limit: None, threads: None, storage: StorageOptions::default() })
    }

    /// Accepts only TLS. All three are PEM text; the other workers' certificates must be signed by one of `authorities`.
    pub fn tls(self, certificates: &[u8], key: &[u8], authorities: &[u8]) -> Result<Self> {
        Ok(Self { listener: self.listener.tls(certificates, key, authorities)?, ..self })
    }

    /// The address, with the port that was chosen if it was 0.
    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// Limits the bytes that all its tasks hold together. The default is 60% of the machine's or the container's memory.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// The number of threads that run its tasks. The default is one a core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Adds options for the object stores that it reads. A coordinator never sends its own, since they are secrets.
    pub fn storage_options(
        mut self,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.storage.extend(options);
        self
    }

    /// Works until the process ends. It returns only with an error.
    pub fn serve(self) -> Result<()> {
        let threads = self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get));
        let (pool, limit) = memory_pool(self.memory_limit);
        let runtime = Runtime::new(in_range("threads", threads, MAX_THREADS)?, limit, false)?;
        let stores = Arc::new(StoresOnDemand { known: DefaultObjectStoreRegistry::new(), storage: self.storage });
        let resources =
            RuntimeEnvBuilder::new().with_memory_pool(pool).with_object_store_registry(stores).build_arc()?;
        block_on(runtime.offload(self.listener.serve(resources)))
    }
}

/// The text of the PEM file that the environment variable `DFCYPHER_TLS_CA` names, for [`Workers::trusting`].
pub fn authorities_from_environment() -> Result<Option<Vec<u8>>> {
    let read = |path: OsString| {
        std::fs::read(&path).map_err(|error| {
            CypherError::new(
                ErrorKind::DataError,
                "InvalidFile",
                format!("DFCYPHER_TLS_CA: {}: {error}", path.display()),
            )
        })
    };
    std::env::var_os("DFCYPHER_TLS_CA").filter(|path| !path.is_empty()).map(read).transpose()
}

/// A worker learns of a bucket from the first plan that reads it.
#[derive(Debug)]
struct StoresOnDemand {
    known: DefaultObjectStoreRegistry,
    storage: StorageOptions,
}

impl ObjectStoreRegistry for StoresOnDemand {
    fn register_store(&self, url: &Url, store: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
        self.known.register_store(url, store)
    }

    fn get_store(&self, url: &Url) -> datafusion::error::Result<Arc<dyn ObjectStore>> {
        self.known.get_store(url).or_else(|_| {
            let store = self.storage.connect(url).map_err(cypher_error)?;
            self.register_store(url, Arc::clone(&store));
            Ok(store)
        })
    }
}
