//! Operators on rows that need no graph.

mod async_column;
mod distinct_ids;
mod id_map;
mod row_number;
mod sequence;
mod spread;
mod top_cut;
mod unwind;

use std::ops::Range;

pub use async_column::AsyncColumn;
use datafusion::common::Result;
pub use distinct_ids::DistinctIds;
pub(crate) use id_map::IdMap;
pub use row_number::RowNumber;
pub use spread::Spread;
pub use top_cut::TopCut;
pub use unwind::Unwind;

use crate::operator::{Input, Rows, Run, Step};

/// The progress of a filter through an input batch that may be larger than an output batch.
#[derive(Default)]
struct Filtering {
    next_row: usize,
}

impl Filtering {
    /// Gives `filter` the next rows, and outputs those that it returns.
    fn step(
        &mut self,
        input: &Input,
        run: &mut Run,
        filter: impl FnOnce(Range<usize>, &mut Run) -> Result<Vec<u32>>,
    ) -> Result<Step> {
        let rows = self.next_row..input.rows.min(self.next_row + run.batch_size);
        let finished = rows.end == input.rows;
        self.next_row = if finished { 0 } else { rows.end };
        Ok(Step::Output { rows: Rows::filtered(filter(rows, run)?), columns: Vec::new(), finished })
    }
}
