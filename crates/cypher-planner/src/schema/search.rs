//! Indexes that a table brings along, and that find its nodes by a vector or by words.

use std::fmt::Debug;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use datafusion_cypher_udfs::CypherError;

/// What `db.index.vector.queryNodes` or `db.index.fulltext.queryNodes` searches.
#[async_trait]
pub trait SearchIndex: Debug + Send + Sync {
    /// The name that queries call it by.
    fn name(&self) -> &str;

    /// The column that it is built on.
    fn column(&self) -> &str;

    /// What it is searched with.
    fn kind(&self) -> SearchKind;

    /// For `SHOW INDEXES`: what vectors are compared by, such as `cosine`.
    fn metric(&self) -> Option<&str> {
        None
    }

    /// The keys of the best nodes, in the type of the table's key column, and their scores, the highest first.
    async fn search(&self, search: Search) -> Result<(ArrayRef, Vec<f64>), CypherError>;
}

/// What a [`SearchIndex`] is searched with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SearchKind {
    /// A list of numbers.
    Vector,
    /// Words.
    Text,
}

/// One call of a [`SearchIndex`]. Of `vector` and `text`, the one that its kind does not use is empty.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Search {
    /// The vector to find the neighbours of.
    pub vector: Vec<f64>,
    /// The words to find.
    pub text: String,
    /// Whether `text` has operators. It never has for an index that a table brings along.
    #[doc(hidden)]
    pub operators: bool,
    /// The most nodes to give. It is not zero.
    pub limit: Option<usize>,
    /// The keys of the only nodes that may be given: Int64, Utf8 or Binary, with no nulls.
    pub among: Option<ArrayRef>,
    /// How many of a vector index's partitions to search.
    pub probes: Option<usize>,
    /// How many times `limit` candidates a vector index compares exactly.
    pub refine: Option<usize>,
}
