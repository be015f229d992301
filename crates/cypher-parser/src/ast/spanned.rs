use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};

/// A node and the place where it was written. Equality and hashing ignore the place.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    /// The node itself.
    pub node: T,
    /// Byte offsets into the query text.
    pub span: Range<usize>,
}

/// A variable, label, type or key, without its backticks.
pub type Name = Spanned<String>;

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.node
    }
}

impl<T: PartialEq> PartialEq for Spanned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

impl<T: Eq> Eq for Spanned<T> {}

impl<T: Hash> Hash for Spanned<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.node.hash(state);
    }
}
