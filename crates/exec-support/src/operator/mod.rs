//! The operator framework: one logical node and one execution plan for every operator of this crate and its siblings.
//! It is plumbing between those crates, and not a stable interface.
//!
//! An [`Operator`] gives each partition a stream. There are two ways to write that stream:
//! - A [`CursorOperator`] maps input batches to output batches, a step at a time. The framework polls the input,
//!   evaluates the arguments and copies the columns that are passed on.
//! - A [`Producer`] polls its inputs itself, because it holds rows back or moves them between partitions.

mod cursor;
mod cursor_stream;
mod exec;
mod id_map;
mod node;
mod producer;
mod run;
mod selection;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use arrow::compute::SortOptions;
pub use cursor::{Awaited, Cursor, CursorOperator, Filtering, Input, Loading, Step};
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;
pub use exec::OperatorExec;
pub use id_map::IdMap;
pub(crate) use node::OperatorNode;
pub use node::{Keep, Shape, column, id_column};
pub use producer::{Producer, Slices, compacted, held_bytes};
pub(crate) use run::share_of_pool;
pub use run::{Pace, Run};
pub use selection::{Runs, Selection};

/// The fixed part of an operator, shared by all plans, partitions and executions.
/// `Display` gives the details that EXPLAIN shows after its name.
pub trait Operator: Any + fmt::Display + Send + Sync {
    /// The name of the execution plan, such as `ApplyExec`. The logical node's lacks `Exec`.
    fn name(&self) -> &'static str;

    fn flow(&self) -> Flow;

    /// May simplify the inputs that the optimizer gave it.
    fn adopt(&self, inputs: Vec<Arc<dyn ExecutionPlan>>) -> Result<Vec<Arc<dyn ExecutionPlan>>> {
        Ok(inputs)
    }

    fn execute(self: Arc<Self>, run: Run) -> Result<SendableRecordBatchStream>;
}

/// How the rows of the first input pass through an operator.
#[derive(Default)]
pub struct Flow {
    pub rows: RowMapping,
    /// It takes them in one partition.
    pub serial: bool,
    /// It takes them sorted by the arguments at these positions.
    pub order: Vec<(usize, SortOptions)>,
    /// It takes those that are equal in so many of its first arguments in the same partition.
    pub partitioned_by: usize,
    /// This output column has no value twice, in all partitions together.
    pub unique: Option<String>,
    /// The rows that are equal in this output column follow each other, in one partition.
    pub clustered: Option<String>,
    /// It gives no row twice.
    pub never_repeats: bool,
    /// It is there to drop rows before a sort, so the sort must not move below it.
    pub precedes_sort: bool,
    /// Its last column ascends.
    pub numbered: bool,
    /// It has at least the session's target number of partitions.
    pub parallel: bool,
    /// Its partitions share [`OperatorExec::state`], so two executions need two plans.
    pub stateful: bool,
}

/// How output rows relate to input rows.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum RowMapping {
    /// Rows stay in their partition.
    #[default]
    Any,
    /// Each row is given once, in any partition.
    Moved,
    /// Rows may be dropped or repeated, but keep their order.
    InOrder,
    /// Each row is given once, in order.
    OneToOne,
}

impl Flow {
    pub fn of(rows: RowMapping) -> Self {
        Self { rows, ..Self::default() }
    }
}
