//! From a planned query to its batches.
//!
//! A query whose plan is cached takes a [`Ready`] plan from the entry's pool, puts its parameters and limits into that
//! plan's slot, polls it and gives it back. All else, planning included, happens on another thread, where the stack is
//! large and the caller can stop waiting.

mod explain;
mod footprint;
mod limits;
mod prepared;
mod run;
mod runtime;
mod sessions;
mod sql;
mod start;

pub(crate) use explain::describe;
pub use limits::Cancellation;
pub(crate) use limits::{InterruptCheck, Limits};
pub(crate) use prepared::{Prepared, Ready, Selection};
pub(crate) use run::{Execution, Planned};
pub(crate) use runtime::{Runtime, block_on};
pub(crate) use sessions::Sessions;
#[cfg(feature = "distributed")]
pub(crate) use sessions::memory_pool;
pub(crate) use start::{Request, plan_within};
