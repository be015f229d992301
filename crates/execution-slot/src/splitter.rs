//! Bounds batches by bytes. Only a function knows how large its result will be, and only the operator that calls it
//! can give it fewer rows.

use std::cell::Cell;

use datafusion_common::arrow::array::RecordBatch;
use datafusion_common::{Result, resources_err};

thread_local! {
    /// An expression runs on its operator's thread without yielding, and DataFusion passes nothing else between them.
    static STATE: Cell<State> = const { Cell::new(State::Indivisible) };
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Indivisible,
    Divisible,
    TooLarge,
}

/// After so many pieces in a row have fit, a larger one is tried.
const PIECES_BEFORE_GROWING: usize = 16;

/// Finds how many rows an expression can take at once, by halving them whenever a function says they are too many.
#[derive(Debug, Clone)]
pub struct Splitter {
    rows: usize,
    fitted: usize,
}

impl Default for Splitter {
    fn default() -> Self {
        Self { rows: usize::MAX, fitted: 0 }
    }
}

impl Splitter {
    /// What one function may allocate for a piece of several rows. A full batch of 1 KB values fits.
    pub const PIECE_BYTES: usize = 8 << 20;

    /// Gives `work` a number of rows, from 1 to `available`, and then fewer until it is not told to [`admit`](Self::admit)
    /// too much. Only the last call counts.
    pub fn attempt<T>(&mut self, available: usize, mut work: impl FnMut(usize) -> Result<T>) -> Result<T> {
        loop {
            let rows = self.rows.min(available);
            let _outer = Restore(STATE.replace(if rows > 1 { State::Divisible } else { State::Indivisible }));
            let result = work(rows);
            if STATE.get() == State::TooLarge {
                *self = Self { rows: rows / 2, fitted: 0 };
                continue;
            }
            self.fitted += 1;
            if self.fitted.is_multiple_of(PIECES_BEFORE_GROWING) {
                self.rows = self.rows.saturating_mul(2);
            }
            return result;
        }
    }

    /// An [`attempt`](Self::attempt) on the first rows of `rest`, which are taken off it. `None` if it has no batch.
    pub fn next_piece<T>(
        &mut self,
        rest: &mut Option<RecordBatch>,
        mut work: impl FnMut(&RecordBatch) -> Result<T>,
    ) -> Option<Result<T>> {
        let batch = rest.take()?;
        Some(self.attempt(batch.num_rows(), |rows| match batch.num_rows() - rows {
            0 => work(&batch),
            left => {
                *rest = Some(batch.slice(rows, left));
                work(&batch.slice(0, rows))
            }
        }))
    }

    /// For a function that is about to hold `bytes`, and would hold less for fewer rows. It fails if that is more than
    /// [`PIECE_BYTES`](Self::PIECE_BYTES) and the [`attempt`](Self::attempt) around it can be repeated with fewer.
    pub fn admit(bytes: usize) -> Result<()> {
        if bytes <= Self::PIECE_BYTES || STATE.get() == State::Indivisible {
            return Ok(());
        }
        STATE.set(State::TooLarge);
        resources_err!("{bytes} bytes are too many for one batch")
    }
}

struct Restore(State);

impl Drop for Restore {
    fn drop(&mut self) {
        STATE.set(self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows_that_fit(splitter: &mut Splitter, bytes_per_row: usize) -> usize {
        splitter.attempt(8192, |rows| Splitter::admit(rows * bytes_per_row).map(|()| rows)).unwrap()
    }

    #[test]
    fn pieces_shrink_to_fit_and_grow_again() {
        let mut splitter = Splitter::default();
        assert_eq!(rows_that_fit(&mut splitter, 8), 8192);
        assert_eq!(rows_that_fit(&mut splitter, 1 << 20), 8);
        assert_eq!(rows_that_fit(&mut splitter, 1 << 30), 1);
        assert_eq!((0..300).map(|_| rows_that_fit(&mut splitter, 8)).last(), Some(8192));
    }

    #[test]
    fn only_the_innermost_attempt_is_repeated() {
        let outer =
            Splitter::default().attempt(100, |rows| Ok((rows, rows_that_fit(&mut Splitter::default(), 1 << 20))));
        assert_eq!(outer.unwrap(), (100, 8));
        assert!(Splitter::admit(usize::MAX).is_ok());
    }
}
