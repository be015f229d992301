//! Lance datasets as tables.

use std::sync::Arc;

use datafusion_cypher_lance::{LanceOptions, LanceTable};

use crate::place::Dataset;
use crate::sources::OpenTable;
use crate::storage::split_url;
use crate::{Opener, TableError};

/// Each dataset's caches may grow to the memory limit divided by this.
const CACHE_SHARE: usize = 8;

pub(crate) async fn open(dataset: &Dataset, opener: &Opener<'_>) -> Result<OpenTable, TableError> {
    let mut options = LanceOptions::new(&dataset.uri).version(dataset.version);
    if let Some(limit) = opener.memory_limit() {
        options = options.cache_bytes(limit / CACHE_SHARE);
    }
    if dataset.uri.contains("://") {
        options = options.storage(dataset.storage.for_bucket(&split_url(&dataset.uri)?.0)?);
    }
    let earlier = opener.earlier.and_then(|earlier| earlier.datasets.get(&dataset.uri));
    let table = match earlier.and_then(|table| table.provider.downcast_ref::<LanceTable>()) {
        Some(earlier) => options.reopen(earlier).await?,
        None => options.open_in(&opener.session.runtime_env().memory_pool).await?,
    };
    let (rows, version, table) = (table.rows(), table.version(), Arc::new(table));
    Ok(OpenTable { provider: Arc::clone(&table) as _, columns: Some(table), rows: Some(rows), version: Some(version) })
}
