use std::collections::BTreeMap;

use crate::{IdKind, Value};

/// The id of a node or relationship, stored as [`IdKind`] describes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ElementId {
    /// A table and a row.
    Row(u64),
    /// A table and a key.
    Key(Vec<u8>),
}

impl ElementId {
    /// The number of the element's table.
    pub fn table(&self) -> u32 {
        match self {
            Self::Row(id) => Self::table_of_row(*id),
            Self::Key(id) => Self::table_of_key(id),
        }
    }

    pub(crate) fn table_of_row(id: u64) -> u32 {
        (id >> 32) as u32
    }

    pub(crate) fn table_of_key(id: &[u8]) -> u32 {
        id.first_chunk().map_or(u32::MAX, |bytes| u32::from_be_bytes(*bytes))
    }

    pub(crate) fn kind(&self) -> IdKind {
        match self {
            Self::Row(_) => IdKind::Row,
            Self::Key(_) => IdKind::Key,
        }
    }
}

/// The ids along a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PathIds {
    /// The nodes, from the start.
    pub nodes: Vec<ElementId>,
    /// The relationships between them.
    pub relationships: Vec<ElementId>,
}

/// A node with its contents.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Node {
    /// The id that users see.
    pub id: String,
    /// The labels.
    pub labels: Vec<String>,
    /// The properties, none of them null.
    pub properties: BTreeMap<String, Value>,
}

/// A relationship with its contents.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Relationship {
    /// The id that users see.
    pub id: String,
    /// The type.
    pub rel_type: String,
    /// The id of the node it leaves.
    pub start: String,
    /// The id of the node it enters.
    pub end: String,
    /// The properties, none of them null.
    pub properties: BTreeMap<String, Value>,
}

/// A path with the contents of its elements.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Path {
    /// The nodes, from the start.
    pub nodes: Vec<Node>,
    /// The relationships between them.
    pub relationships: Vec<Relationship>,
}
