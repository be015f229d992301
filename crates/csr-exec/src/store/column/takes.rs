//! Reads some rows of a column, until it is cheaper to have read all of them once.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, Result, internal_datafusion_err};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

use super::StoredColumn;
use crate::store::column_data::{ColumnData, memory_size};

/// What a take costs, and each row of it, as the bytes that a scan reads in the same time.
const TAKE_COST: usize = 1 << 20;
const ROW_COST: usize = 2 << 10;
/// The first take of values of unknown size has no more rows than this, and a later one about these bytes.
const FIRST_ROWS: usize = 16;
const MOST_BYTES: usize = 16 << 20;
/// Every partition has some takes under way, so each gets no more than the memory limit divided by this.
const TAKES_IN_MEMORY: usize = 128;
/// Blobs and embeddings are loaded only for a query that asks for this many at once.
const MANY_ROWS: usize = 1024;

pub(crate) enum Access {
    Load,
    Take { most_rows: usize },
}

/// What has been taken of one column. It is loaded once its takes have cost as much as that would.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Takes {
    calls: usize,
    rows: usize,
    bytes: usize,
    /// A load found too little memory.
    is_too_large: bool,
}

impl StoredColumn {
    /// The number of rows, if single ones can be taken.
    pub(crate) fn rows_to_take_from(&self) -> Option<usize> {
        self.reader.as_ref().and(self.origin.rows_to_take_from)
    }

    /// How to get this many distinct rows.
    pub(crate) fn access(&self, wanted: usize) -> Access {
        let choose = |rows| self.takes.lock().access(wanted, rows, &self.data_type, self.origin.pool.as_ref());
        self.rows_to_take_from().map_or(Access::Load, choose)
    }

    /// As [`load`](Self::load), but blobs or embeddings that can be taken row by row are left if memory is short.
    pub async fn warm(&self) -> Result<()> {
        let is_optional = is_bulky(&self.data_type) && self.data().is_none();
        if let Some(rows) = self.rows_to_take_from().filter(|&rows| is_optional && rows > FIRST_ROWS) {
            // This tells their size.
            self.take(&Vec::from_iter(0..FIRST_ROWS as u32)).await?;
            if let Access::Take { .. } = self.access(rows) {
                return Ok(());
            }
        }
        self.load().await
    }

    /// Loads the column, or leaves it to takes if it does not fit.
    pub(crate) async fn load_or_leave(self: Arc<Self>) -> Result<()> {
        let is_full = |error: &DataFusionError| matches!(error.find_root(), DataFusionError::ResourcesExhausted(_));
        match self.load().await {
            Err(error) if is_full(&error) && self.rows_to_take_from().is_some() => {
                self.takes.lock().is_too_large = true;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The values of these ascending rows.
    pub(crate) async fn take(&self, rows: &[u32]) -> Result<(Arc<ColumnData>, MemoryReservation)> {
        let reader = self.reader.as_ref().ok_or_else(|| internal_datafusion_err!("{} has no source", self.name))?;
        let runs = rows.chunk_by(|row, next| row + 1 == *next);
        let ranges: Vec<Range<usize>> = runs.map(|run| run[0] as usize..run[0] as usize + run.len()).collect();
        let chunks = reader.read_rows(&ranges).await?;
        let bytes = memory_size(&chunks)?;
        self.takes.lock().record(rows.len(), bytes);
        let reservation = self.origin.reserve("some values", bytes)?;
        Ok((Arc::new(ColumnData::new(&self.data_type, chunks)?), reservation))
    }
}

impl Takes {
    fn record(&mut self, rows: usize, bytes: usize) {
        self.calls += 1;
        self.rows += rows;
        self.bytes += bytes;
    }

    fn access(&self, wanted: usize, table_rows: usize, data_type: &DataType, pool: &dyn MemoryPool) -> Access {
        let Some(width) = data_type.primitive_width().or(self.bytes.checked_div(self.rows)) else {
            return Access::Take { most_rows: FIRST_ROWS };
        };
        let (size, rows) = (table_rows.saturating_mul(width), self.rows + wanted);
        let pays = if is_bulky(data_type) {
            wanted >= MANY_ROWS.min(table_rows) && rows >= table_rows / 4
        } else {
            (self.calls + 1) * TAKE_COST + rows * (ROW_COST + width) >= size
        };
        let limit = if let MemoryLimit::Finite(limit) = pool.memory_limit() { limit } else { usize::MAX };
        // Nothing is evicted, so half of the memory stays free for indexes and queries.
        let fits = pool.reserved().saturating_add(size) <= limit / 2;
        if pays && fits && !self.is_too_large {
            return Access::Load;
        }
        Access::Take { most_rows: (MOST_BYTES.min(limit / TAKES_IN_MEMORY) / width.max(1)).max(1) }
    }
}

fn is_bulky(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Binary | LargeBinary | BinaryView => true,
        List(item) | LargeList(item) | FixedSizeList(item, _) => {
            item.data_type().is_numeric() || is_bulky(item.data_type())
        }
        Struct(fields) => fields.iter().any(|field| is_bulky(field.data_type())),
        _ => false,
    }
}
