use std::sync::Arc;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

/// How the id of a node or relationship is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum IdKind {
    /// A `UInt64`: `table << 32 | row`.
    Row,
    /// A `Binary`: the table's number in four big-endian bytes, then opaque bytes.
    Key,
}

impl IdKind {
    /// The Arrow type of an id.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Row => DataType::UInt64,
            Self::Key => DataType::Binary,
        }
    }
}

/// The tables that an element can come from. Node tables and relationship tables are numbered separately.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tables {
    ids: IdKind,
    #[serde(with = "crate::wire::shared")]
    numbers: Arc<[u32]>,
}

impl Tables {
    /// The set of these table numbers.
    pub fn new(ids: IdKind, numbers: impl IntoIterator<Item = u32>) -> Self {
        let mut numbers: Vec<u32> = numbers.into_iter().collect();
        numbers.sort_unstable();
        numbers.dedup();
        Self { ids, numbers: numbers.into() }
    }

    /// How ids are stored.
    pub fn ids(&self) -> IdKind {
        self.ids
    }

    /// The table numbers, sorted.
    pub fn numbers(&self) -> &[u32] {
        &self.numbers
    }

    /// Whether the table is in the set.
    pub fn contains(&self, number: u32) -> bool {
        self.numbers.binary_search(&number).is_ok()
    }

    /// The tables that are in either set.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self::new(self.ids, self.numbers.iter().chain(other.numbers()).copied())
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        other.numbers.iter().all(|number| self.contains(*number))
    }
}
