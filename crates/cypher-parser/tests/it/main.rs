//! The parser through its public API.

mod errors;
mod limits;
mod round_trip;
