//! Names for the searches of a node table.

/// A name under which `db.index.vector.queryNodes` or `db.index.fulltext.queryNodes` searches some properties.
///
/// Tables that declare the same name are searched together.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[must_use]
pub struct NamedIndex {
    /// The name that queries call it by.
    pub name: String,
    /// One property that holds vectors, or any number that hold text.
    pub properties: Vec<String>,
    /// For vectors: `cosine`, the default, or `euclidean`.
    pub metric: Option<String>,
    /// For text: whether a query has operators, unless it says otherwise.
    pub operators: bool,
}

impl NamedIndex {
    /// The index `name` over these properties.
    pub fn new(name: impl Into<String>, properties: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let properties = properties.into_iter().map(Into::into).collect();
        Self { name: name.into(), properties, metric: None, operators: false }
    }
}
