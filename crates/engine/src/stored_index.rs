//! Stores a graph's index, for other processes to map.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion_cypher_planner::store_index;

use crate::execution::block_on;
use crate::snapshot::{Snapshot, Version};
use crate::tables::cypher_error;
use crate::{CypherError, ErrorKind, Graph, IndexProgress, IndexReport, Result};

impl Graph {
    /// Moves to the tables' latest versions, as [`refresh`](Self::refresh) does, and writes what has changed of their
    /// index to the [`index_dir`](Self::index_dir). This graph, and each that is opened later, then maps it from there.
    pub fn store_index(&self) -> Result<IndexReport> {
        self.store_index_with_progress(|_| {})
    }

    /// [`store_index`](Self::store_index), which calls `progress` after each file.
    pub fn store_index_with_progress(
        &self,
        progress: impl Fn(IndexProgress<'_>) + Send + 'static,
    ) -> Result<IndexReport> {
        block_on(self.store(progress))
    }

    /// [`store_index`](Self::store_index) without blocking.
    pub async fn store_index_async(&self) -> Result<IndexReport> {
        self.store(|_| {}).await
    }

    /// The folder of the stored index, which need not exist. A graph without a manifest has none unless it is given one.
    pub fn index_dir(&self) -> Option<PathBuf> {
        self.snapshot().version.index_dir.clone()
    }

    async fn store(&self, progress: impl Fn(IndexProgress<'_>) + Send + 'static) -> Result<IndexReport> {
        let store = async move |current: Arc<Snapshot>| {
            let (setup, wrong) = (&current.setup, |cause| CypherError::new(ErrorKind::ArgumentError, "NoIndex", cause));
            if setup.definition.joins {
                return Err(wrong("This graph hops by joins, so it has no index to store"));
            }
            let manifest = setup.definition.manifest()?;
            manifest.check_index_dir().map_err(cypher_error)?;
            let folder =
                manifest.index_dir.clone().ok_or_else(|| wrong("Give the graph an `index_dir` to store in"))?;
            let version = Version::open(setup, &manifest, Some(&current.version), true).await?;
            let report = store_index(&version.schema, &setup.sessions.tables, &folder, progress).await?;
            Ok((Arc::new(Snapshot::of(Arc::clone(setup), version)?), report))
        };
        self.advance(async |current| current.offload(store).await).await
    }
}
