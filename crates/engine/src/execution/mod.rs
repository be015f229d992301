//! From a planned query to its batches.
//!
//! A query whose plan is cached takes a [`Ready`](ready::Ready) plan from the entry's pool, puts its parameters and
//! limits into that plan's slot, polls it and gives it back. All else, planning included, happens on the graph's
//! threads, where the stack is large and the caller can stop waiting.

mod chain;
mod explain;
mod few_rows;
mod lean;
mod limits;
mod memory;
mod prepared;
mod ready;
mod reset;
mod restore_sorts;
mod rules;
mod run;
mod runtime;
mod sessions;
mod sql;
mod stack;
mod start;
mod threading;

pub use limits::Cancellation;
pub(crate) use limits::{InterruptCheck, Limits};
pub(crate) use prepared::{Prepared, Selection};
pub(crate) use run::Execution;
pub(crate) use runtime::{Runtime, block_on};
pub(crate) use sessions::Sessions;
#[cfg(feature = "distributed")]
pub(crate) use sessions::memory_pool;
pub(crate) use start::Request;
