//! The integers between two bounds, for an unwinding that needs no list.

use std::num::NonZeroI64;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use datafusion::common::Result;

use crate::operator::{Cursor, Input, Run, Runs, Selection, Step};

pub(super) struct Counting {
    step: NonZeroI64,
    is_used: bool,
    row: usize,
    /// How many integers of that row were given.
    done: i128,
}

impl Counting {
    pub fn new(step: NonZeroI64, is_used: bool) -> Self {
        Self { step, is_used, row: 0, done: 0 }
    }
}

impl Cursor for Counting {
    fn step(&mut self, input: &Input, run: &mut Run) -> Result<Step> {
        let [firsts, lasts] = [0, 1].map(|argument| input.arguments[argument].as_primitive::<Int64Type>());
        let step = i128::from(self.step.get());
        let (mut rows, mut items) = (Runs::default(), Vec::new());
        while self.row < input.rows && rows.len() < run.batch_size {
            let (first, last) = (i128::from(firsts.value(self.row)), i128::from(lasts.value(self.row)));
            let is_empty = firsts.is_null(self.row) || lasts.is_null(self.row) || (last - first) * step.signum() < 0;
            let all = if is_empty { 0 } else { (last - first) / step + 1 };
            let count = (all - self.done).min((run.batch_size - rows.len()) as i128);
            rows.push(self.row, count as usize);
            if self.is_used {
                items.extend((self.done..self.done + count).map(|at| (first + at * step) as i64));
            }
            self.done += count;
            if self.done == all {
                (self.row, self.done) = (self.row + 1, 0);
            }
        }
        let finished = self.row == input.rows;
        if finished {
            self.row = 0;
        }
        let columns = Vec::from_iter(self.is_used.then(|| Arc::new(Int64Array::from(items)) as ArrayRef));
        Ok(Step::Output { rows: Selection::Runs(rows), columns, finished })
    }
}
