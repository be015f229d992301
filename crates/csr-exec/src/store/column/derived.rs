//! Where a column's values come from: an expression over its table, or an index.

use std::sync::{Arc, Weak};

use arrow::array::{Array, ArrayRef, UInt64Array};
use arrow::datatypes::DataType;
use async_trait::async_trait;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::memory_pool::MemoryReservation;

use super::StoredColumn;
use crate::element_id;
use crate::store::ValueIndex;
use crate::store::lazy::compute;
use crate::store::reader::ExprReader;

#[async_trait]
pub(in crate::store) trait Derivation: Send + Sync {
    async fn all(&self) -> Result<(Vec<ArrayRef>, MemoryReservation)>;

    /// The number of rows, if a stored index lets single ones be computed.
    fn rows_to_take_from(&self) -> Option<usize> {
        None
    }

    /// `None` if it takes [`all`](Self::all) to know them.
    async fn take(&self, _rows: &[u32]) -> Result<Option<ArrayRef>> {
        Ok(None)
    }
}

#[async_trait]
impl Derivation for ExprReader {
    async fn all(&self) -> Result<(Vec<ArrayRef>, MemoryReservation)> {
        self.read().await
    }
}

impl StoredColumn {
    /// For each row, the id of the first row that has the same value; null where the value is. Rows group by these ids as
    /// they do by their values. `table` is the table's number.
    pub fn first_equal_ids(self: &Arc<Self>, table: u32) -> Arc<Self> {
        Arc::clone(self.first_equals.get_or_init(|| {
            let (name, firsts) =
                (format!("{}.<first>", self.name), FirstEquals { column: Arc::downgrade(self), table });
            Self::derived(name, DataType::UInt64, Arc::clone(&self.origin), Arc::new(firsts))
        }))
    }
}

struct FirstEquals {
    column: Weak<StoredColumn>,
    table: u32,
}

#[async_trait]
impl Derivation for FirstEquals {
    async fn all(&self) -> Result<(Vec<ArrayRef>, MemoryReservation)> {
        let column = self.column.upgrade().ok_or_else(|| exec_datafusion_err!("a table was dropped while in use"))?;
        let (data, table) = (column.values().await?, self.table);
        let reservation = column.origin.reserve("a column", data.len() * size_of::<u64>())?;
        compute(move || {
            let firsts = ValueIndex::new(&data, &column.origin)?.firsts();
            let valid = data.chunks().iter().flat_map(|chunk| (0..chunk.len()).map(|row| chunk.is_valid(row)));
            let ids = firsts.into_iter().zip(valid).map(|(row, valid)| valid.then(|| element_id(table, row)));
            Ok((vec![Arc::new(ids.collect::<UInt64Array>()) as ArrayRef], reservation))
        })
        .await
    }
}
