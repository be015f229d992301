//! Static types and their Arrow layouts.

mod tables;

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use tables::{IdKind, Tables};

use crate::temporal::Layout;
use crate::wire::shared;
use crate::{ElementId, Value, temporal};

/// What is known of a value before a query runs. Every type includes null.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Type {
    /// Always null. It is stored as `Boolean`, since several DataFusion operators mishandle Arrow's `Null`.
    Null,
    /// `Boolean`.
    Boolean,
    /// `Int64`.
    Integer,
    /// `Float64`.
    Float,
    /// `Utf8`.
    String,
    /// `Binary`.
    Bytes,
    /// A day.
    Date,
    /// A time of day.
    LocalTime,
    /// A time of day with an offset.
    Time,
    /// A day and a time.
    LocalDateTime,
    /// An instant with a zone.
    DateTime,
    /// Months, days, seconds and nanoseconds.
    Duration,
    /// A `List` with a nullable field `item`.
    List(#[serde(with = "shared")] Arc<Type>),
    /// A `Struct`. The keys are known and sorted, and there is at least one; any other map is [`Any`](Self::Any).
    Map(#[serde(with = "shared")] Arc<[(String, Type)]>),
    /// The id of a node.
    Node(Tables),
    /// The id of a relationship.
    Relationship(Tables),
    /// `Struct{nodes, relationships}`, both lists of ids.
    Path(Tables, Tables),
    /// `Struct{id, labels, properties}`, with the type of the properties. A null property is absent.
    NodeRecord(#[serde(with = "shared")] Arc<Type>),
    /// `Struct{id, type, start, end, properties}`, with the type of the properties.
    RelationshipRecord(#[serde(with = "shared")] Arc<Type>),
    /// `Struct{nodes, relationships}`, both lists of records, with the types of their properties.
    PathRecord(#[serde(with = "shared")] Arc<Type>, #[serde(with = "shared")] Arc<Type>),
    /// A `LargeBinary` that describes itself. A null is always an Arrow null.
    Any,
    /// `Struct{srid, x, y, z}`. In two dimensions `z` is null.
    Point,
}

impl Type {
    /// A list of `item`.
    pub fn list(item: Type) -> Self {
        Self::List(Arc::new(item))
    }

    /// A map with these keys. Of a repeated key the last one counts, and no keys give [`Any`](Self::Any).
    pub fn map(entries: impl IntoIterator<Item = (String, Type)>) -> Self {
        let sorted: std::collections::BTreeMap<String, Type> = entries.into_iter().collect();
        if sorted.is_empty() { Self::Any } else { Self::Map(sorted.into_iter().collect()) }
    }

    /// The narrowest type that holds `value`.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Boolean(_) => Self::Boolean,
            Value::Integer(_) => Self::Integer,
            Value::Float(_) => Self::Float,
            Value::String(_) => Self::String,
            Value::Bytes(_) => Self::Bytes,
            Value::Date(_) => Self::Date,
            Value::LocalTime(_) => Self::LocalTime,
            Value::Time(_) => Self::Time,
            Value::LocalDateTime(_) => Self::LocalDateTime,
            Value::DateTime(_) => Self::DateTime,
            Value::Duration(_) => Self::Duration,
            Value::Point(_) => Self::Point,
            Value::List(items) => Self::list(items.iter().fold(Self::Null, |ty, item| ty.unify(&Self::of(item)))),
            Value::Map(entries) => Self::map(entries.iter().map(|(key, value)| (key.clone(), Self::of(value)))),
            Value::NodeId(id) => Self::Node(Tables::new(id.kind(), [id.table()])),
            Value::RelationshipId(id) => Self::Relationship(Tables::new(id.kind(), [id.table()])),
            Value::PathIds(path) => {
                let kind = path.nodes.first().map_or(IdKind::Row, ElementId::kind);
                let tables = |ids: &[ElementId]| Tables::new(kind, ids.iter().map(ElementId::table));
                Self::Path(tables(&path.nodes), tables(&path.relationships))
            }
            Value::Node(_) => Self::NodeRecord(Arc::new(Self::Any)),
            Value::Relationship(_) => Self::RelationshipRecord(Arc::new(Self::Any)),
            Value::Path(_) => Self::PathRecord(Arc::new(Self::Any), Arc::new(Self::Any)),
        }
    }

    /// The narrowest type that holds the values of both types unchanged, so `Integer` with `Float` is `Any`.
    #[must_use]
    pub fn unify(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Null, ty) | (ty, Self::Null) => ty.clone(),
            (Self::List(a), Self::List(b)) => Self::list(a.unify(b)),
            (Self::Map(a), Self::Map(b)) if same_keys(a, b) => {
                Self::Map(a.iter().zip(b.iter()).map(|((key, a), (_, b))| (key.clone(), a.unify(b))).collect())
            }
            (Self::Node(a), Self::Node(b)) => Self::Node(a.union(b)),
            (Self::Relationship(a), Self::Relationship(b)) => Self::Relationship(a.union(b)),
            (Self::Path(a, b), Self::Path(c, d)) => Self::Path(a.union(c), b.union(d)),
            _ => Self::Any,
        }
    }

    /// The Arrow type of a column of this type.
    pub fn data_type(&self) -> DataType {
        match self {
            Self::Null | Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::String => DataType::Utf8,
            Self::Bytes => DataType::Binary,
            Self::Date => temporal::Date::data_type(),
            Self::LocalTime => temporal::LocalTime::data_type(),
            Self::Time => temporal::Time::data_type(),
            Self::LocalDateTime => temporal::LocalDateTime::data_type(),
            Self::DateTime => temporal::DateTime::data_type(),
            Self::Duration => temporal::Duration::data_type(),
            Self::List(item) => DataType::List(item_field(item.data_type())),
            Self::Node(tables) | Self::Relationship(tables) => tables.ids().data_type(),
            Self::Any => DataType::LargeBinary,
            _ => DataType::Struct(self.fields()),
        }
    }

    /// Whether the id of a node, relationship or path is known to be somewhere inside.
    pub fn holds_elements(&self) -> bool {
        self.holds(&|ty| matches!(ty, Self::Node(_) | Self::Relationship(_) | Self::Path(..)))
    }

    /// Whether this is [`Any`](Self::Any), or has it somewhere inside.
    pub fn holds_any(&self) -> bool {
        self.holds(&|ty| *ty == Self::Any)
    }

    pub(crate) fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(inner) | Self::NodeRecord(inner) | Self::RelationshipRecord(inner) => inner.holds(test),
                Self::PathRecord(nodes, relationships) => nodes.holds(test) || relationships.holds(test),
                Self::Map(entries) => entries.iter().any(|(_, ty)| ty.holds(test)),
                _ => false,
            }
    }

    /// The members of a map, point, path or record, in the order of its struct.
    pub(crate) fn members(&self) -> Vec<(&str, Type)> {
        let path =
            |nodes, relationships| vec![("nodes", Self::list(nodes)), ("relationships", Self::list(relationships))];
        match self {
            Self::Map(entries) => entries.iter().map(|(key, ty)| (key.as_str(), ty.clone())).collect(),
            Self::Point => vec![("srid", Self::Integer), ("x", Self::Float), ("y", Self::Float), ("z", Self::Float)],
            Self::Path(nodes, rels) => path(Self::Node(nodes.clone()), Self::Relationship(rels.clone())),
            Self::PathRecord(nodes, rels) => {
                path(Self::NodeRecord(nodes.clone()), Self::RelationshipRecord(rels.clone()))
            }
            Self::NodeRecord(properties) => {
                vec![
                    ("id", Self::String),
                    ("labels", Self::list(Self::String)),
                    ("properties", Self::clone(properties)),
                ]
            }
            Self::RelationshipRecord(properties) => {
                let names = ["id", "type", "start", "end"].map(|name| (name, Self::String));
                names.into_iter().chain([("properties", Self::clone(properties))]).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn fields(&self) -> Fields {
        self.members().into_iter().map(|(name, ty)| Field::new(name, ty.data_type(), true)).collect()
    }

    /// The type of the items of a list, or of a value that may turn out to be one.
    pub(crate) fn item(&self) -> Type {
        match self {
            Self::List(item) => Self::clone(item),
            Self::Null => Self::Null,
            _ => Self::Any,
        }
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Integer | Self::Float)
    }

    pub(crate) fn is_temporal(&self) -> bool {
        matches!(
            self,
            Self::Date | Self::LocalTime | Self::Time | Self::LocalDateTime | Self::DateTime | Self::Duration
        )
    }

    /// Whether every static check lets this type through.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self, Self::Any | Self::Null)
    }
}

pub(crate) fn item_field(item: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(item, true))
}

pub(crate) fn same_keys(a: &[(String, Type)], b: &[(String, Type)]) -> bool {
    a.iter().map(|(key, _)| key).eq(b.iter().map(|(key, _)| key))
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(item) => write!(f, "List<{item}>"),
            Self::Map(entries) => {
                write!(f, "Map{{{}}}", entries.iter().format_with(", ", |(key, ty), f| f(&format_args!("{key}: {ty}"))))
            }
            Self::Node(_) | Self::NodeRecord(_) => f.write_str("Node"),
            Self::Relationship(_) | Self::RelationshipRecord(_) => f.write_str("Relationship"),
            Self::Path(..) | Self::PathRecord(..) => f.write_str("Path"),
            _ => fmt::Debug::fmt(self, f),
        }
    }
}
