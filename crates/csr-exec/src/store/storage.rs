//! Where tables keep what they load.

use std::sync::Arc;

use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion_cypher_exec::Evictor;

use super::IndexDir;
use super::identity_array::SharedIdentity;

/// A memory pool, in which tables give way to each other, and perhaps a stored index.
#[derive(Debug, Clone)]
pub struct Storage {
    pub(super) pool: Arc<dyn MemoryPool>,
    pub(super) evictor: Arc<Evictor>,
    pub(super) index_dir: Option<Arc<IndexDir>>,
    pub(super) namespace: &'static str,
    pub(super) identity_array: SharedIdentity,
}

impl Storage {
    /// Everything is built in memory, and reserved from `pool`.
    pub fn new(pool: Arc<dyn MemoryPool>) -> Self {
        let evictor = Evictor::of(pool.as_ref());
        Self { evictor, pool, index_dir: None, namespace: "tables", identity_array: SharedIdentity::default() }
    }

    /// Maps from `index_dir` what that has of the tables as they are now, in place of building it.
    #[must_use]
    pub fn index_dir(self, index_dir: impl Into<Option<Arc<IndexDir>>>) -> Self {
        Self { index_dir: index_dir.into(), ..self }
    }

    /// Keeps these tables' files apart from those of other tables with the same names.
    #[must_use]
    pub fn namespace(self, namespace: &'static str) -> Self {
        Self { namespace, ..self }
    }

    pub(super) fn memory_limit(&self) -> usize {
        if let MemoryLimit::Finite(limit) = self.pool.memory_limit() { limit } else { usize::MAX }
    }
}
