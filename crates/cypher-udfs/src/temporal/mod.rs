//! Dates, times and durations. Each type prints in ISO 8601, with `{:#}` as Cypher's `toString()`. It parses as its
//! constructor function does, and sorts as `ORDER BY` does. The default time zone is UTC.

mod arithmetic;
mod between;
mod calendar;
mod clock;
mod columns;
mod component;
mod construct;
mod duration;
mod function;
mod instants;
mod kernel;
mod layout;
mod parse;
pub(crate) mod pattern;
mod truncate;
mod zone;

pub(crate) use arithmetic::{Operator, arithmetic, arithmetic_type};
pub(crate) use clock::Clock;
pub(crate) use columns::{column_type, export, export_type, import, intervals};
pub(crate) use component::{component, component_array, component_type};
pub use duration::Duration;
pub(crate) use function::{TemporalFunction, TemporalUdf};
pub use instants::{Date, DateTime, LocalDateTime, LocalTime, Time};
pub(crate) use kernel::moved;
pub(crate) use layout::Layout;

use crate::CypherError;
use crate::error::Result;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const NANOS_PER_DAY: i64 = NANOS_PER_SECOND * SECONDS_PER_DAY;

fn out_of_range(what: &str) -> CypherError {
    CypherError::out_of_range(format!("the {what} is out of range"))
}
