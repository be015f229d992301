//! The interface of everything that a [`Call`](crate::Call) runs.

use std::fmt;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use datafusion::common::Result;

use crate::Subgraph;

/// A function from a graph and some arguments to a stream of rows.
///
/// It runs on a Rayon pool of the query's own, and so may block, and use parallel iterators.
pub trait Procedure: fmt::Debug + Send + Sync {
    /// The name, for plans and messages.
    fn name(&self) -> &str;

    /// The names and kinds of its columns. There is at least one.
    fn outputs(&self) -> Vec<(&str, Output)>;

    /// The rows for one input row. They are asked for only as long as the query needs more.
    fn call(&self, graph: &Subgraph, arguments: &Arguments) -> Result<Batches>;

    /// Whether it walks each relationship both ways, whatever the graph's [`Orientation`](crate::Orientation).
    fn ignores_direction(&self) -> bool {
        false
    }

    /// Whether several input rows should be started at once, since one keeps only one core busy and holds little memory.
    fn shares_cores(&self) -> bool {
        false
    }
}

/// Batches of any length, each with an array for every output.
pub type Batches = Box<dyn Iterator<Item = Result<Vec<ArrayRef>>> + Send>;

/// What a column of a [`Procedure`] holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// The procedure gives `UInt32` numbers of the [`Subgraph`]'s nodes, and the plan has their ids.
    Node,
    /// A struct of `nodes` and `relationships`, both lists of ids.
    Path,
    /// Values of this type.
    Value(DataType),
}

/// The values of a call's arguments in one input row.
#[derive(Debug)]
pub struct Arguments<'a> {
    pub(crate) names: &'a [String],
    pub(crate) columns: &'a [ArrayRef],
    pub(crate) row: usize,
}

impl Arguments<'_> {
    /// An array of one row. `None` if the argument was not given, or is null.
    pub fn get(&self, name: &str) -> Option<ArrayRef> {
        let column = &self.columns[self.names.iter().position(|known| known == name)?];
        Some(column.slice(self.row, 1)).filter(|value| value.logical_null_count() == 0)
    }

    /// The names of those that were given.
    pub fn names(&self) -> &[String] {
        self.names
    }
}

/// An argument that an algorithm cannot take. It travels as `DataFusionError::External`.
#[derive(Debug)]
pub struct InvalidArgument(pub(crate) String);

impl fmt::Display for InvalidArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidArgument {}
