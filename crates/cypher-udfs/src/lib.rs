#![doc = include_str!("../README.md")]

mod aggregate;
mod budget;
mod decimal;
mod error;
mod function;
mod kernel;
pub mod lambda;
mod shared;
mod signature;
mod spatial;
mod sql;
pub mod temporal;
mod typed;
mod types;
mod value;
mod vector;
pub mod wire;

pub use aggregate::Aggregator;
pub use decimal::{Decimal, Digits, import_decimals};
pub use error::{CypherError, ErrorKind};
pub use function::{Builtin, Function, Outcomes, Procedure};
pub use kernel::export::export_array;
pub use spatial::Point;
pub use sql::register_all;
pub use typed::Typed;
pub use types::{IdKind, Tables, Type};
pub use value::{ElementId, Node, Path, PathIds, Relationship, Value, values_to_array};
