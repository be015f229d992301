//! Loading something once, away from the query that asked for it.

use std::sync::Arc;

use datafusion::common::{DataFusionError, Result, exec_datafusion_err, internal_datafusion_err};
use tokio::runtime::Handle;
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;

/// A value that one task loads for all who ask. The task outlives a caller that is dropped, and a
/// load that failed is tried again by the next caller.
pub(crate) struct Lazy<T>(Arc<OnceCell<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Send + Sync + 'static> Lazy<T> {
    /// Whether a clone exists, or a task is loading it.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// The value, for a caller that has awaited its load.
    #[inline]
    pub fn loaded(&self) -> Result<&T> {
        self.get().ok_or_else(|| internal_datafusion_err!("stored data was read before it was loaded"))
    }

    /// Gives it its value, unless it has one or is being loaded.
    pub fn set(&self, value: T) {
        drop(self.0.set(value));
    }

    pub async fn load(&self, load: impl Future<Output = Result<T>> + Send + 'static) -> Result<&T> {
        if self.get().is_none() {
            let cell = Arc::clone(&self.0);
            join(runtime()?.spawn(async move { cell.get_or_try_init(|| load).await.map(drop) })).await?;
        }
        self.loaded()
    }
}

/// Runs long computation off the threads that poll streams.
pub(super) async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    join(runtime()?.spawn_blocking(work)).await
}

fn runtime() -> Result<Handle> {
    Handle::try_current().map_err(|_| exec_datafusion_err!("loading a column or an index needs a Tokio runtime"))
}

async fn join<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}
