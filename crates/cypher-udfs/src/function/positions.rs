//! Positions in lists.

use std::ops::Range;

use crate::CypherError;
use crate::error::Result;

/// Where `list[index]` is in a list of `len` items.
#[inline]
pub(crate) fn item_position(index: i64, len: usize) -> Option<usize> {
    usize::try_from(from_start(index, len)).ok().filter(|position| *position < len)
}

/// Where `list[from..to]` is in a list of `len` items.
pub(crate) fn slice_range(from: i64, to: i64, len: usize) -> Range<usize> {
    let [from, to] = [from, to].map(|bound| from_start(bound, len).clamp(0, len as i64) as usize);
    from..to.max(from)
}

fn from_start(index: i64, len: usize) -> i64 {
    if index < 0 { index + len as i64 } else { index }
}

/// The items of `range()`.
#[derive(Default)]
pub(crate) struct Steps {
    start: i64,
    step: i64,
    pub len: usize,
}

impl Steps {
    pub fn new(start: i64, end: i64, step: i64) -> Result<Self> {
        if step == 0 {
            return Err(CypherError::out_of_range("The step of range() cannot be 0"));
        }
        let distance = (i128::from(end) - i128::from(start)) * i128::from(step.signum());
        let len = if distance < 0 { 0 } else { distance / i128::from(step).abs() + 1 };
        Ok(Self { start, step, len: len.try_into().unwrap_or(usize::MAX) })
    }

    /// The product may wrap, but the item is in range.
    pub fn nth(&self, index: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(index as i64))
    }
}
