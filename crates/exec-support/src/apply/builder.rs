use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::logical_expr::LogicalPlan;

use crate::operator::Keep;

/// Runs an inner plan over chunks of the outer rows, and joins its rows back to them by row number.
///
/// The inner plan reads the chunk through a [`SharedInput`]. Its output must have that input's row number column, under
/// the same name.
#[derive(Debug, Clone)]
pub struct Apply {
    pub(super) shared: SharedInput,
    pub(super) inner: LogicalPlan,
    pub(super) mode: ApplyMode,
    pub(super) chunk: Chunk,
    pub(super) once_per_id: bool,
    pub(super) lookup_keys: Option<Vec<String>>,
    pub(super) keep: Keep,
}

/// The outer rows, as the inner plan of an [`Apply`] sees them: a UInt32 row number, then some outer columns.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SharedInput {
    pub(super) id: u64,
    pub(super) row_number: String,
    pub(super) columns: Vec<String>,
}

/// What an [`Apply`] makes of the inner rows of each outer row.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ApplyMode {
    /// One row for each inner row. It adds the inner columns, but for the row number and those named as an outer column.
    Join,
    /// As `Join`, and a row with nulls for an outer row that has no inner row.
    OptionalJoin,
    /// Adds a Boolean: whether there is an inner row.
    Exists {
        /// The new column.
        name: String,
    },
    /// Adds an Int64: the number of inner rows, or the sum of their weights.
    Count {
        /// The new column.
        name: String,
        /// An Int64 inner column.
        weight: Option<String>,
    },
    /// Adds a list of the values of an inner column, nulls included. It is empty where there is no inner row.
    Collect {
        /// The new column.
        name: String,
        /// The inner column that gives the items.
        value: String,
        /// A UInt64 inner column that orders the items.
        position: Option<String>,
    },
}

/// How many outer rows one run of an [`Apply`]'s inner plan sees.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Chunk {
    /// One row, so that the inner plan may hold a limit.
    Row,
    /// One batch.
    Batch,
    /// All rows of all partitions, for an inner plan that is costly to start.
    All,
}

impl SharedInput {
    /// A new input, distinct from every other, that has the column `row_number` and these outer columns.
    pub fn new(row_number: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            row_number: row_number.into(),
            columns: columns.into_iter().map(Into::into).collect(),
        }
    }
}

impl Apply {
    /// Runs `inner`, whose leaves were built from `shared`, once for each batch.
    pub fn new(shared: SharedInput, inner: LogicalPlan, mode: ApplyMode) -> Self {
        Self { shared, inner, mode, chunk: Chunk::Batch, once_per_id: false, lookup_keys: None, keep: Keep::default() }
    }

    /// Promises that the one shared column holds element ids, and that equal ids give equal inner rows with no negative
    /// weight. `Exists` and `Count` then run the inner plan only for the ids that their partition has not seen.
    pub fn once_per_id(mut self, once_per_id: bool) -> Self {
        self.once_per_id = once_per_id;
        self
    }

    /// Promises that equal shared columns give equal inner rows, so that the inner plan runs once for each value of them.
    /// An outer row then gets those of its inner rows that agree with it in the columns `keys`, which both sides have.
    ///
    /// If no column is shared, the inner plan needs no row number. The mode cannot be `Collect`.
    pub fn remembered(mut self, keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.lookup_keys = Some(keys.into_iter().map(Into::into).collect());
        self
    }

    /// Sets how many outer rows one run sees.
    pub fn chunk(mut self, chunk: Chunk) -> Self {
        self.chunk = chunk;
        self
    }

    /// Outputs only these columns.
    pub fn keep(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keep = Keep::only(names);
        self
    }
}

impl fmt::Display for ApplyMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Join => f.write_str("join"),
            Self::OptionalJoin => f.write_str("optional join"),
            Self::Exists { name } => write!(f, "exists as {name}"),
            Self::Count { name, weight: None } => write!(f, "count as {name}"),
            Self::Count { name, weight: Some(weight) } => write!(f, "sum of {weight} as {name}"),
            Self::Collect { name, value, .. } => write!(f, "collect {value} as {name}"),
        }
    }
}
