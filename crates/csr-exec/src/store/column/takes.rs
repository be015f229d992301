//! Reads some rows of a column, until it is cheaper to have read all of them once, or for as long as they do not fit.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, Result};

use super::{StoredColumn, sample_rows};
use crate::store::column_data::{ColumnData, memory_size};
use crate::store::lazy::compute;

/// What a take costs, and each row of it, as the bytes that a scan reads in the same time.
const TAKE_COST: usize = 1 << 20;
const ROW_COST: usize = 2 << 10;
/// A take of values of unknown size has no more rows than this, and any other about these bytes.
const FIRST_ROWS: usize = 16;
const MOST_BYTES: usize = 16 << 20;
/// Every partition has some takes under way, so each gets no more than the memory limit divided by this.
const TAKES_IN_MEMORY: usize = 128;
/// Blobs and embeddings are loaded only for a query that asks for this many at once.
const MANY_ROWS: usize = 1024;
/// Nor before one in this many of their rows has been taken, so that a few searches do not load them all.
const BULKY_ROWS_PER_TAKEN: usize = 4;
/// Enough to estimate the mean size of a value, and still quick to take.
const ROWS_TO_MEASURE: usize = 256;
/// Values of more bytes than this are documents, by which nobody looks a row up.
const WIDEST_SOUGHT: usize = 1 << 10;
/// A load that found too little memory is tried again after this many takes, and then ever more rarely.
const TAKES_BEFORE_RETRY: usize = 64;
/// Without random access, this many takes cost about what a load does.
const SLOW_TAKES_PER_LOAD: usize = 4;
/// Deriving all rows costs about as much as deriving one in this many singly.
const DERIVED_PER_TAKEN: usize = 16;
/// The most that an index by value, and the dictionary codes made from it, take for each row.
const INDEX_BYTES_PER_ROW: usize = 24;

pub(crate) enum Access {
    /// The choice needs [`StoredColumn::measure`].
    Measure,
    Load,
    Take {
        most_rows: usize,
    },
}

/// What has been taken of one column. It is loaded once its takes have cost as much as that would.
#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Takes {
    calls: usize,
    rows: usize,
    bytes: usize,
    /// A load found too little memory, so there is none before this many calls.
    retry_at: usize,
}

impl StoredColumn {
    /// The number of rows, if single ones can be taken.
    pub(crate) fn rows_to_take_from(&self) -> Option<usize> {
        if self.reader.is_some() { self.origin.rows() } else { self.derivation.rows_to_take_from() }
    }

    /// How to get this many distinct rows.
    pub(crate) fn access(&self, wanted: usize) -> Access {
        let Some(table_rows) = self.rows_to_take_from() else { return Access::Load };
        let takes = *self.takes.lock();
        if let Some(mapped) = self.mapped() {
            return if mapped.load_pays(takes.rows + wanted) {
                Access::Load
            } else {
                Access::Take { most_rows: wanted }
            };
        }
        let Some(reader) = &self.reader else {
            let pays =
                (takes.rows + wanted) * DERIVED_PER_TAKEN >= table_rows && self.fits(table_rows * size_of::<u64>());
            return if pays { Access::Load } else { Access::Take { most_rows: wanted } };
        };
        if !self.origin.source.has_random_access() {
            let seen = takes.bytes.checked_div(takes.rows);
            let width = reader.estimated_width().max(seen);
            let bytes = table_rows.saturating_mul(width.unwrap_or(0));
            // Once takes have proved many, a load is tried even if it leaves little room for the rest.
            if self.may_fit(if takes.calls < SLOW_TAKES_PER_LOAD { bytes } else { bytes / 8 * 5 }) {
                return Access::Load;
            }
            return Access::Take { most_rows: width.map_or(FIRST_ROWS, |width| self.most_rows(width)) };
        }
        // Taken rows need not be typical: they may suggest a load, but only a sample decides on one.
        let (measured, seen) = (self.width(), takes.bytes.checked_div(takes.rows));
        let width = self.data_type.primitive_width().or(measured.max(seen));
        let loads = width.is_some_and(|width| {
            takes.load_pays(wanted, table_rows, width, &self.data_type) && self.fits(table_rows.saturating_mul(width))
        });
        match width.filter(|_| measured.is_some()) {
            Some(_) if loads => Access::Load,
            Some(width) => Access::Take { most_rows: self.most_rows(width) },
            None if loads || wanted > FIRST_ROWS => Access::Measure,
            None => Access::Take { most_rows: FIRST_ROWS },
        }
    }

    /// The mean bytes of a value.
    fn width(&self) -> Option<usize> {
        self.data_type.primitive_width().or(self.sampled_width.get().copied())
    }

    /// Finds the mean bytes of a value, from rows all over the table.
    pub(crate) async fn measure(self: &Arc<Self>) -> Result<usize> {
        if let Some(width) = self.width() {
            return Ok(width);
        }
        let column = Arc::clone(self);
        let sample = async move {
            let first = column.mean_bytes_of(FIRST_ROWS).await?;
            let affordable = column.most_rows(first).min(ROWS_TO_MEASURE);
            if affordable > FIRST_ROWS { column.mean_bytes_of(affordable).await } else { Ok(first) }
        };
        self.sampled_width.load(sample).await.copied()
    }

    async fn mean_bytes_of(&self, count: usize) -> Result<usize> {
        let rows = sample_rows(count, self.rows_to_take_from().unwrap_or(0));
        let rows: Vec<u32> = rows.into_iter().map(|row| row as u32).collect();
        Ok(memory_size(&self.read_rows(&rows).await?)? / rows.len().max(1))
    }

    /// The other half of the memory is left to indexes and queries.
    fn most_column_bytes(&self) -> usize {
        self.origin.storage.memory_limit() / 2
    }

    /// Whether these bytes would fit after evicting other data.
    fn may_fit(&self, bytes: usize) -> bool {
        let takes = *self.takes.lock();
        takes.calls >= takes.retry_at && bytes <= self.most_column_bytes()
    }

    /// As [`may_fit`](Self::may_fit), but without evicting. Where takes are cheap, a load is not worth that.
    fn fits(&self, bytes: usize) -> bool {
        self.may_fit(self.origin.storage.pool.reserved().saturating_add(bytes))
    }

    fn most_rows(&self, width: usize) -> usize {
        (MOST_BYTES.min(self.origin.storage.memory_limit() / TAKES_IN_MEMORY) / width.max(1)).max(1)
    }

    /// As [`load`](Self::load), but a column that can be taken row by row is left if memory is short.
    pub async fn warm(self: &Arc<Self>) -> Result<()> {
        self.load_up_to(usize::MAX).await.map(drop)
    }

    /// Loads the column for look-ups or grouping by value, and tells whether it did. One that can be taken row by row is
    /// left if memory is short or its values are long.
    pub async fn load_if_narrow(self: &Arc<Self>) -> Result<bool> {
        let index_bytes = self.rows_to_take_from().unwrap_or(0).saturating_mul(INDEX_BYTES_PER_ROW);
        Ok(index_bytes <= self.most_column_bytes() && self.load_up_to(WIDEST_SOUGHT).await?)
    }

    async fn load_up_to(self: &Arc<Self>, widest: usize) -> Result<bool> {
        let data = self.pin();
        if let Some(rows) = self.rows_to_take_from().filter(|_| data.get().is_none() && self.mapped().is_none()) {
            let is_worth_loading = match self.origin.source.has_random_access() {
                true => self.measure().await.map(|width| width <= widest && self.fits(rows.saturating_mul(width)))?,
                false => self.may_fit(self.reader.as_ref().map_or(0, |reader| reader.estimated_bytes())),
            };
            if !is_worth_loading {
                return Ok(false);
            }
        }
        Arc::clone(self).load_or_leave().await?;
        Ok(data.get().is_some())
    }

    /// Loads the column, or leaves it to takes if it does not fit.
    pub(crate) async fn load_or_leave(self: Arc<Self>) -> Result<()> {
        let is_full = |error: &DataFusionError| matches!(error.find_root(), DataFusionError::ResourcesExhausted(_));
        match self.load().await {
            Err(error) if is_full(&error) && self.rows_to_take_from().is_some() => {
                let mut takes = self.takes.lock();
                takes.retry_at = 2 * takes.calls + TAKES_BEFORE_RETRY;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// The values of these ascending rows.
    pub(crate) async fn take(&self, rows: &[u32]) -> Result<Arc<ColumnData>> {
        let chunks = self.read_rows(rows).await?;
        let bytes = memory_size(&chunks)?;
        self.takes.lock().record(rows.len(), bytes);
        let reservation = self.origin.reserve("some values", bytes)?;
        Ok(Arc::new(ColumnData::new(&self.data_type, chunks)?.reserved(reservation)))
    }

    async fn read_rows(&self, rows: &[u32]) -> Result<Vec<ArrayRef>> {
        let Some(reader) = &self.reader else {
            return Ok(vec![match self.derivation.take(rows).await? {
                Some(values) => values,
                None => self.values().await?.take(rows)?,
            }]);
        };
        let runs = rows.chunk_by(|row, next| row + 1 == *next);
        let ranges: Vec<Range<usize>> = runs.map(|run| run[0] as usize..run[0] as usize + run.len()).collect();
        if let Some((mapped, ranges)) = self.mapped().map(|mapped| (Arc::clone(mapped), ranges.clone()))
            && let Some(slices) = compute(move || Ok(mapped.rows(&ranges))).await?
        {
            return Ok(slices);
        }
        reader.read_rows(&ranges).await
    }
}

impl Takes {
    fn record(&mut self, rows: usize, bytes: usize) {
        self.calls += 1;
        self.rows += rows;
        self.bytes += bytes;
    }

    fn load_pays(&self, wanted: usize, table_rows: usize, width: usize, data_type: &DataType) -> bool {
        let rows = self.rows + wanted;
        if is_bulky(data_type) {
            wanted >= MANY_ROWS.min(table_rows) && rows >= table_rows / BULKY_ROWS_PER_TAKEN
        } else {
            (self.calls + 1) * TAKE_COST + rows * (ROW_COST + width) >= table_rows.saturating_mul(width)
        }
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
