//! Evaluates an expression over a table's rows: all of them, some, or a bounded window at a time.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use datafusion::common::{Result, exec_err};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::PhysicalExpr;

use super::Part;
use super::column_data::memory_size;
use super::lazy::compute;
use super::parts::Kept;
use super::table::Origin;

/// What is decoded before it is counted takes about the memory limit divided by this.
pub(super) const WINDOWS_IN_MEMORY: usize = 16;
/// A file's dictionary may hide how long its values are, so none of varying width is taken to be shorter.
const LEAST_WIDTH: usize = 64;
/// The first window of values whose size nothing tells. Each later one is at most twice as long.
const FIRST_ROWS: usize = 16;
/// Such values are taken to be this long at least, since long ones may follow a run of nulls.
const UNKNOWN_WIDTH: usize = 4 << 10;

/// It keeps nothing.
#[derive(Clone)]
pub(super) struct ExprReader {
    /// `table.column`.
    pub name: String,
    pub data_type: DataType,
    pub origin: Arc<Origin>,
    pub columns: Vec<usize>,
    pub written: Expr,
    pub expr: Arc<dyn PhysicalExpr>,
}

impl ExprReader {
    /// The rows in which nothing that these read has changed. `None` if that cannot be told.
    pub fn kept(old: &[&Self], new: &[&Self]) -> Option<Kept> {
        let is_alike = old.iter().map(|reader| &reader.written).eq(new.iter().map(|reader| &reader.written));
        is_alike.then(|| Some(Kept::between(&Self::parts(old)?, &Self::parts(new)?)))?
    }

    /// The parts of all that these read of their one table.
    pub fn parts(readers: &[&Self]) -> Option<Vec<Part>> {
        let columns: BTreeSet<usize> = readers.iter().flat_map(|reader| &reader.columns).copied().collect();
        readers.first()?.origin.source.parts(&Vec::from_iter(columns))
    }

    /// The mean bytes of a value, if the type or the source tells them.
    pub fn estimated_width(&self) -> Option<usize> {
        let of_source = || Some(self.origin.source.estimated_bytes(&self.columns)? / self.origin.rows()?.max(1));
        self.data_type.primitive_width().or_else(of_source)
    }

    /// The memory of all values, as far as it is known before they are read.
    pub fn estimated_bytes(&self) -> usize {
        self.estimated_width().zip(self.origin.rows()).map_or(0, |(width, rows)| width.saturating_mul(rows))
    }

    /// All values. Their memory is reserved beforehand, as far as it is known.
    pub async fn read(&self) -> Result<(Vec<ArrayRef>, MemoryReservation)> {
        let reservation = self.origin.reserve("a column", self.estimated_bytes())?;
        let mut windows = Windows::new(&[self], self.origin.storage.memory_limit() / WINDOWS_IN_MEMORY);
        let mut chunks = Vec::new();
        // A source that tells no size has its rows in memory, or is measured before it is loaded.
        if windows.is_single() || self.origin.source.estimated_bytes(&self.columns).is_none() {
            let batches = self.origin.source.read(&self.columns).await?;
            self.origin.check_row_count(batches.iter().map(RecordBatch::num_rows).sum())?;
            chunks = self.evaluate(batches).await?;
        } else {
            let mut bytes = 0;
            while let Some(rows) = windows.next() {
                let window = windows.read(self, rows).await?;
                bytes += memory_size(&window)?;
                self.origin.resize(&reservation, bytes.max(reservation.size()))?;
                chunks.extend(window);
            }
        }
        self.origin.resize(&reservation, memory_size(&chunks)?)?;
        Ok((chunks, reservation))
    }

    /// The ranges ascend.
    pub async fn read_rows(&self, rows: &[Range<usize>]) -> Result<Vec<ArrayRef>> {
        let Some(last) = rows.last() else { return Ok(Vec::new()) };
        self.origin.check_fits(last.end)?;
        let batches = self.origin.source.read_rows(&self.columns, rows).await?;
        let wanted: usize = rows.iter().map(Range::len).sum();
        let given: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if given != wanted {
            return exec_err!("table `{}` gave {given} rows when {wanted} were asked for", self.origin.name);
        }
        self.evaluate(batches).await
    }

    async fn evaluate(&self, batches: Vec<RecordBatch>) -> Result<Vec<ArrayRef>> {
        let (expr, data_type) = (Arc::clone(&self.expr), self.data_type.clone());
        let evaluate = move |batch: RecordBatch| {
            let values = expr.evaluate(&batch)?.into_array(batch.num_rows())?;
            Ok(if *values.data_type() == data_type { values } else { cast(&values, &data_type)? })
        };
        compute(move || batches.into_iter().filter(|batch| batch.num_rows() > 0).map(evaluate).collect()).await
    }
}

/// Cuts a table's rows into ranges in which each column takes about so many bytes.
pub(super) struct Windows {
    left: Range<usize>,
    bytes: usize,
    /// The largest mean width of a value, estimated or seen.
    width: usize,
    most_rows: usize,
}

impl Windows {
    pub fn new(readers: &[&ExprReader], bytes: usize) -> Self {
        let width = |reader: &&ExprReader| {
            reader.data_type.primitive_width().or_else(|| {
                let dense = reader.origin.source.estimated_dense_width(&reader.columns);
                let dense = dense.filter(|_| reader.estimated_bytes() > bytes).unwrap_or(0);
                Some(reader.estimated_width()?.max(dense).max(LEAST_WIDTH))
            })
        };
        let widths: Option<Vec<usize>> = readers.iter().map(width).collect();
        let (width, most_rows) = widths
            .and_then(|widths| widths.into_iter().max())
            .map_or((UNKNOWN_WIDTH, FIRST_ROWS), |width| (width, usize::MAX));
        Self { left: 0..readers.first().and_then(|reader| reader.origin.rows()).unwrap_or(0), bytes, width, most_rows }
    }

    fn rows_at_once(&self) -> usize {
        (self.bytes / self.width).clamp(1, self.most_rows)
    }

    fn is_single(&self) -> bool {
        self.left.len() <= self.rows_at_once()
    }

    pub async fn read(&mut self, reader: &ExprReader, rows: Range<usize>) -> Result<Vec<ArrayRef>> {
        let chunks = reader.read_rows(std::slice::from_ref(&rows)).await?;
        self.width = self.width.max(memory_size(&chunks)? / rows.len());
        Ok(chunks)
    }
}

impl Iterator for Windows {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let rows = self.left.start..self.left.start + self.left.len().min(self.rows_at_once());
        (self.left.start, self.most_rows) = (rows.end, self.most_rows.saturating_mul(2));
        (!rows.is_empty()).then_some(rows)
    }
}
