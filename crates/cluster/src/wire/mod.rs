//! What passes between processes: a stage's plan, and errors.
//!
//! `datafusion-distributed` 3 asks a user's codec for operators but never for functions, and Cypher's functions are more
//! than their names. So a stage travels as one operator, a [`SealedExec`], that holds the rest already encoded.

mod body;
mod channel;
mod errors;
mod sealed;

pub(crate) use channel::{Observer, Watched};
pub(crate) use errors::{from_wire, of_worker, to_wire};
pub use sealed::WorkerCodec;
pub(crate) use sealed::{SealedExec, Terms};
