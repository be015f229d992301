//! Plans are polled and dropped by recursion, and a caller's thread may have little stack.

use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};

use datafusion::logical_expr::LogicalPlan;
use datafusion_cypher_slot::PlanTooLarge;
use futures::{Stream, StreamExt};

/// Unoptimized code has much larger frames.
const SCALE: usize = if cfg!(debug_assertions) { 6 } else { 1 };
const BYTES_FOR_AN_OPERATOR: usize = SCALE * (12 << 10);
const BYTES_FOR_EXPRESSIONS: usize = SCALE << 20;

/// Enough stack for one plan.
#[derive(Debug, Clone, Copy)]
pub struct Stack {
    depth: usize,
}

impl Stack {
    /// Enough for expressions alone.
    pub const SMALLEST: Self = Self { depth: 0 };
    /// Enough for any plan that is not too large.
    pub const LARGEST: Self = Self { depth: PlanTooLarge::MAX_DEPTH };

    /// Enough for `plan`, and for the physical plan that it becomes.
    pub fn for_plan(plan: &LogicalPlan) -> Result<Self, PlanTooLarge> {
        let (mut level, mut depth, mut operators) = (vec![plan], 0, 0);
        while !level.is_empty() {
            depth += 1;
            operators += level.len();
            PlanTooLarge::check(operators, depth)?;
            level = level.into_iter().flat_map(LogicalPlan::inputs).collect();
        }
        Ok(Self { depth })
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        BYTES_FOR_EXPRESSIONS + self.depth * BYTES_FOR_AN_OPERATOR
    }

    /// Switches to a new stack only if too little of this one is left. The new one has room for nested calls to stay on it.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        stacker::maybe_grow(self.bytes(), 2 * self.bytes(), work)
    }
}

/// A value that is dropped, and as a stream polled, with enough stack.
#[derive(Debug, Clone)]
pub struct Deep<T> {
    value: Option<T>,
    stack: Stack,
}

impl<T> Deep<T> {
    /// `stack` is enough for all that is done with `value`.
    pub fn new(value: T, stack: Stack) -> Self {
        Self { value: Some(value), stack }
    }

    /// The stack that the value needs.
    pub fn stack(&self) -> Stack {
        self.stack
    }

    /// Works on the value with enough stack.
    pub fn with<R>(&mut self, work: impl FnOnce(&mut T) -> R) -> R {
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

impl<T: Stream + Unpin> Stream for Deep<T> {
    type Item = T::Item;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T::Item>> {
        self.with(|stream| stream.poll_next_unpin(cx))
    }
}

impl<T> Drop for Deep<T> {
    fn drop(&mut self) {
        self.stack.run(|| self.value = None);
    }
}
