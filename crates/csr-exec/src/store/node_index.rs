//! A node table and its key.

use std::fmt;
use std::sync::Arc;

use datafusion::common::{Result, exec_err};
use datafusion::logical_expr::Expr;
use futures::future::try_join_all;

use super::key_map::KeyMap;
use super::lazy::{Lazy, compute};
use super::{StoredColumn, StoredTable, check_comparable};
use crate::operator::Loading;

/// Finds the rows of a node table by key. It is built on first use.
pub struct NodeIndex {
    number: u32,
    key: Arc<StoredColumn>,
    map: Lazy<Arc<KeyMap>>,
}

impl NodeIndex {
    /// An index for the node table with this number. `key` is an expression over its unqualified columns.
    pub fn new(number: u32, table: Arc<StoredTable>, key: Expr) -> Result<Self> {
        let key = table.column(key)?;
        check_comparable(key.name(), key.data_type(), key.name(), key.data_type())?;
        Ok(Self { number, key, map: Lazy::default() })
    }

    /// The table's number, which is the upper half of its nodes' ids.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The key of each node.
    pub fn key(&self) -> &Arc<StoredColumn> {
        &self.key
    }

    /// Builds the index now, unless that was done. A null or duplicate key is an error.
    pub async fn warm(&self) -> Result<()> {
        self.map().await.map(drop)
    }

    pub(super) async fn map(&self) -> Result<Arc<KeyMap>> {
        let key = Arc::clone(&self.key);
        let build = async move {
            let values = key.values().await?;
            compute(move || {
                let (table, column) = (&key.origin.name, key.name());
                let map = KeyMap::new(&values, &key.origin, |row, later| {
                    let (value, first, second) = (values.value(row as usize)?, row + 1, later + 1);
                    exec_err!(
                        "node table `{table}` has the duplicate key `{value}`, in rows {first} and {second} of {column}"
                    )
                })?;
                match map.first_null() {
                    Some(row) => exec_err!("node table `{table}` has a null key, in row {} of {column}", row + 1),
                    None => Ok(Arc::new(map)),
                }
            })
            .await
        };
        self.map.load(build).await.cloned()
    }

    /// Builds several in parallel, or gives `None` if all are built.
    pub(crate) fn prepare<'a>(all: impl IntoIterator<Item = &'a Arc<Self>>) -> Option<Loading> {
        let missing: Vec<_> = all.into_iter().filter(|index| index.map.get().is_none()).cloned().collect();
        if missing.is_empty() {
            return None;
        }
        Some(Box::pin(async move { try_join_all(missing.iter().map(|index| index.warm())).await.map(drop) }))
    }

    pub(crate) fn name(&self) -> &str {
        &self.key.origin.name
    }

    #[inline]
    pub(crate) fn loaded(&self) -> Result<&KeyMap> {
        Ok(self.map.loaded()?)
    }
}

impl fmt::Debug for NodeIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NodeIndex").field(&self.name()).finish()
    }
}
