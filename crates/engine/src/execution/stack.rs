//! Plans are polled and dropped by recursion, and a caller's thread may have little stack.

use std::ops::Deref;

use datafusion::logical_expr::LogicalPlan;

use crate::{CypherError, ErrorKind, Result};

const MAX_DEPTH: usize = 4096;
/// An input that is used twice counts twice, as it does in the physical plan.
const MAX_OPERATORS: usize = 200_000;

/// Unoptimized code has much larger frames.
const SCALE: usize = if cfg!(debug_assertions) { 6 } else { 1 };
const BYTES_FOR_AN_OPERATOR: usize = SCALE * (12 << 10);
const BYTES_FOR_EXPRESSIONS: usize = SCALE << 20;

/// Enough stack for one plan.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stack {
    depth: usize,
}

impl Stack {
    pub const SMALLEST: Self = Self { depth: 0 };
    pub const LARGEST: Self = Self { depth: MAX_DEPTH };

    pub fn for_plan(plan: &LogicalPlan) -> Result<Self> {
        let (mut level, mut depth, mut operators) = (vec![plan], 0, 0);
        while !level.is_empty() {
            depth += 1;
            operators += level.len();
            if depth > MAX_DEPTH || operators > MAX_OPERATORS {
                let message = format!("The plan has more than {MAX_OPERATORS} operators, or {MAX_DEPTH} in a row");
                return Err(CypherError::new(ErrorKind::LimitExceeded, "QueryTooLarge", message));
            }
            level = level.into_iter().flat_map(LogicalPlan::inputs).collect();
        }
        Ok(Self { depth })
    }

    pub fn bytes(self) -> usize {
        BYTES_FOR_EXPRESSIONS + self.depth * BYTES_FOR_AN_OPERATOR
    }

    /// Switches to a new stack only if too little of this one is left.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        stacker::maybe_grow(self.bytes(), self.bytes(), work)
    }
}

/// A value that is dropped with enough stack.
pub(crate) struct Deep<T> {
    value: Option<T>,
    pub(super) stack: Stack,
}

impl<T> Deep<T> {
    pub(super) fn new(value: T, stack: Stack) -> Self {
        Self { value: Some(value), stack }
    }

    pub(super) fn with<R>(&mut self, work: impl FnOnce(&mut T) -> R) -> R {
        let value = self.value.as_mut().expect("the value is there until it is dropped");
        self.stack.run(|| work(value))
    }
}

impl<T> Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("the value is there until it is dropped")
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        self.stack.run(|| self.value = None);
    }
}
