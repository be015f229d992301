//! Which input row each output row came from, and copying columns accordingly.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int64Type, UInt64Type};
use datafusion::common::Result;

/// The input rows of a step's output rows.
pub enum Selection {
    /// Each of these once. Columns are sliced, not copied.
    Range(Range<usize>),
    /// One for each output row.
    Take(UInt32Array),
    Runs(Runs),
}

/// Input rows, each repeated some times.
#[derive(Default)]
pub struct Runs {
    runs: Vec<(u32, u32)>,
    len: usize,
}

/// From this average length on, filling runs is quicker than gathering.
const LONG_RUN: usize = 8;

impl Selection {
    /// Rows that ascend strictly, as a filter leaves them.
    pub fn filtered(rows: Vec<u32>) -> Self {
        match (rows.first(), rows.last()) {
            (Some(&first), Some(&last)) if (last - first) as usize + 1 != rows.len() => Self::Take(rows.into()),
            (Some(&first), _) => Self::Range(first as usize..first as usize + rows.len()),
            _ => Self::Range(0..0),
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Take(rows) => rows.len(),
            Self::Runs(runs) => runs.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The input row of each output row.
    pub fn positions(&self) -> Vec<u32> {
        match self {
            Self::Range(range) => (range.start as u32..range.end as u32).collect(),
            Self::Take(rows) => rows.values().to_vec(),
            Self::Runs(runs) => runs.positions(),
        }
    }

    /// The values of an input column for the output rows.
    pub fn select(&mut self, column: &ArrayRef) -> Result<ArrayRef> {
        match self {
            Self::Range(range) if range.len() == column.len() => Ok(Arc::clone(column)),
            Self::Range(range) => Ok(column.slice(range.start, range.len())),
            Self::Take(rows) => Ok(take(column, rows, None)?),
            Self::Runs(runs) => {
                if runs.len >= runs.runs.len() * LONG_RUN && column.null_count() == 0 {
                    match column.data_type() {
                        DataType::UInt64 => return Ok(runs.repeat::<UInt64Type>(column)),
                        DataType::Int64 => return Ok(runs.repeat::<Int64Type>(column)),
                        _ => {}
                    }
                }
                *self = runs.flatten();
                self.select(column)
            }
        }
    }
}

impl Runs {
    pub fn with_capacity(runs: usize) -> Self {
        Self { runs: Vec::with_capacity(runs), len: 0 }
    }

    /// Adds `count` output rows for an input row, which is the last one pushed or a later one.
    #[inline]
    pub fn push(&mut self, row: usize, count: usize) {
        match self.runs.last_mut() {
            Some(last) if last.0 == row as u32 => last.1 += count as u32,
            _ if count > 0 => self.runs.push((row as u32, count as u32)),
            _ => {}
        }
        self.len += count;
    }

    /// The number of output rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    fn repeat<T: ArrowPrimitiveType>(&self, column: &ArrayRef) -> ArrayRef {
        let values = column.as_primitive::<T>().values();
        let mut repeated = Vec::with_capacity(self.len);
        for &(row, count) in &self.runs {
            repeated.extend(std::iter::repeat_n(values[row as usize], count as usize));
        }
        Arc::new(PrimitiveArray::<T>::new(repeated.into(), None))
    }

    fn flatten(&self) -> Selection {
        if self.len == self.runs.len() && self.runs.windows(2).all(|pair| pair[0].0 + 1 == pair[1].0) {
            let first = self.runs.first().map_or(0, |run| run.0 as usize);
            return Selection::Range(first..first + self.len);
        }
        Selection::Take(self.positions().into())
    }

    fn positions(&self) -> Vec<u32> {
        // Writing a fixed number of rows for each run, which the next overwrites, saves a mispredicted branch.
        let mut rows = vec![0; self.len + LONG_RUN];
        let mut at = 0;
        for &(row, count) in &self.runs {
            let count = count as usize;
            rows[at..at + LONG_RUN].fill(row);
            if count > LONG_RUN {
                rows[at..at + count].fill(row);
            }
            at += count;
        }
        rows.truncate(self.len);
        rows
    }
}
