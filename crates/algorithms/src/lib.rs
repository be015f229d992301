#![doc = include_str!("../README.md")]

mod algorithm;
mod budget;
mod call;
mod kernels;
mod procedure;
mod source;
mod subgraph;

use datafusion::common::{DataFusionError, Result};

pub use algorithm::{Algorithm, Parameter};
pub use call::Call;
pub use procedure::{Arguments, Batches, InvalidArgument, Output, Procedure};
pub use source::{GraphSource, Orientation};
pub use subgraph::Subgraph;

/// A slice that keeps its owner alive, which is a `Vec` or the index.
type Shared<T> = arrow::buffer::ScalarBuffer<T>;

fn invalid(message: impl Into<String>) -> DataFusionError {
    DataFusionError::External(Box::new(InvalidArgument(message.into())))
}
