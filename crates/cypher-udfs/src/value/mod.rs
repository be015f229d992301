//! Single values, and their forms in Arrow, JSON and text.

mod arrays;
pub(crate) mod compare;
mod display;
mod element;
pub(crate) mod encoding;
mod json;
pub(crate) mod keys;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

pub use arrays::values_to_array;
pub(crate) use arrays::{array_to_values, assemble, disassemble, read_values, write_values};
pub use element::{ElementId, Node, Path, PathIds, Relationship};

use crate::Point;
use crate::temporal::{Date, DateTime, Duration, LocalDateTime, LocalTime, Time};

/// A Cypher value. `==` is structural: `1` differs from `1.0`, and NaN equals NaN.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Boolean(bool),
    /// A 64-bit integer.
    Integer(i64),
    /// A 64-bit float.
    Float(f64),
    /// Text.
    String(String),
    /// A byte array.
    Bytes(Vec<u8>),
    /// A day.
    Date(Date),
    /// A time of day.
    LocalTime(LocalTime),
    /// A time of day with an offset.
    Time(Time),
    /// A day and a time.
    LocalDateTime(LocalDateTime),
    /// An instant with a zone.
    DateTime(DateTime),
    /// An amount of time.
    Duration(Duration),
    /// Values in order.
    List(Vec<Value>),
    /// Values by key.
    Map(BTreeMap<String, Value>),
    /// A node while a query runs.
    NodeId(ElementId),
    /// A relationship while a query runs.
    RelationshipId(ElementId),
    /// A path while a query runs.
    PathIds(Box<PathIds>),
    /// A node in a result.
    Node(Box<Node>),
    /// A relationship in a result.
    Relationship(Box<Relationship>),
    /// A path in a result.
    Path(Box<Path>),
    /// A place in the plane, in space or on the Earth.
    Point(Point),
}

impl Value {
    /// Whether this is [`Value::Null`].
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The number, if this is an integer or a float.
    pub(crate) fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Roughly how many bytes the value takes.
    pub(crate) fn weight(&self) -> usize {
        let inside = match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(entries) => {
                Self::map_weight(entries.len())
                    + entries.iter().map(|(key, value)| key.len() + value.weight()).sum::<usize>()
            }
            _ => 0,
        };
        size_of::<Self>() + inside
    }

    /// Roughly what the tree of a map takes. Even one entry gets a node with room for eleven.
    pub(crate) fn map_weight(entries: usize) -> usize {
        (2 * entries).max(11) * size_of::<(String, Self)>()
    }

    /// The name of the value's type, for messages.
    pub(crate) fn type_name(&self) -> String {
        match self {
            Self::List(_) => "List".to_owned(),
            Self::Map(_) => "Map".to_owned(),
            _ => crate::Type::of(self).to_string(),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Date(a), Self::Date(b)) => a == b,
            (Self::LocalTime(a), Self::LocalTime(b)) => a == b,
            (Self::Time(a), Self::Time(b)) => a == b,
            (Self::LocalDateTime(a), Self::LocalDateTime(b)) => a == b,
            (Self::DateTime(a), Self::DateTime(b)) => a == b,
            (Self::Duration(a), Self::Duration(b)) => a == b,
            (Self::Point(a), Self::Point(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::NodeId(a), Self::NodeId(b)) | (Self::RelationshipId(a), Self::RelationshipId(b)) => a == b,
            (Self::PathIds(a), Self::PathIds(b)) => a == b,
            (Self::Node(a), Self::Node(b)) => a == b,
            (Self::Relationship(a), Self::Relationship(b)) => a == b,
            (Self::Path(a), Self::Path(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

value_from! {
    Boolean: bool;
    Integer: i64, i32, u32;
    Float: f64, f32;
    String: String, &str;
    Date: Date;
    LocalTime: LocalTime;
    Time: Time;
    LocalDateTime: LocalDateTime;
    DateTime: DateTime;
    Duration: Duration;
    Point: Point;
    Map: BTreeMap<String, Value>;
    Node: Node;
    Relationship: Relationship;
    Path: Path;
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
