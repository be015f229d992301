//! Operators and scalar functions: their static types, their meaning, and the expressions that compute them.

mod arithmetic;
mod builtin;
mod call;
mod case;
mod check;
mod evaluate;
mod logic;
mod outcomes;
pub(crate) mod positions;
mod procedure;
mod records;
pub(crate) mod regex;
pub(crate) mod text;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use arithmetic::checked_remainder;
pub use builtin::Builtin;
pub use outcomes::Outcomes;
pub use procedure::Procedure;

use crate::{Tables, Type};

/// An operator or scalar function. [`result_type`](Self::result_type) checks a call and [`call`](Self::call) builds it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Function {
    /// `a AND b AND ...`. An operand that can fail is not evaluated after one that is false.
    And,
    /// `a OR b OR ...`. An operand that can fail is not evaluated after one that is true.
    Or,
    /// `a XOR b XOR ...`
    Xor,
    /// `NOT a`
    Not,
    /// `a = b`
    Equal,
    /// `a <> b`
    NotEqual,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`
    Divide,
    /// `a % b`
    Modulo,
    /// `a ^ b`
    Power,
    /// `-a`
    Negate,
    /// `+a`
    Plus,
    /// `a IS NULL`
    IsNull,
    /// `a IS NOT NULL`
    IsNotNull,
    /// `item IN list`. Like `Index` and `Size`, it also takes the list as a `Dictionary(Int32, List)`.
    In,
    /// `a STARTS WITH b`
    StartsWith,
    /// `a ENDS WITH b`
    EndsWith,
    /// `a CONTAINS b`
    Contains,
    /// `a =~ b`
    Matches,
    /// `a[b]`
    Index,
    /// `list[from..to]`. The arguments are the list and those bounds that are given.
    Slice {
        /// Whether the lower bound is given.
        from: bool,
        /// Whether the upper bound is given.
        to: bool,
    },
    /// `[a, b, ...]`
    List,
    /// `{key: a, ...}`, with an argument for each key. The keys may be in any order; of a repeated one the last counts.
    Map(Vec<String>),
    /// `a.name`: a map's entry, a record's property or a temporal component.
    Field(String),
    /// Pairs of a condition and a result, then the default. Only the chosen result is evaluated.
    Case,
    /// The first argument that is not null. Those after it cause no error.
    Coalesce,
    /// The same value under another static type, as [`Typed::cast`](crate::Typed::cast) gives it.
    Cast(Type),
    /// The argument if it is an element of this `Node` or `Relationship` type's tables, else null.
    Narrow(Type),
    /// Whether a node or relationship comes from one of these tables.
    InTables(Tables),
    /// The number of items or characters.
    Size,
    /// The number of relationships in a path.
    Length,
    /// The nodes of a path.
    Nodes,
    /// The relationships of a path.
    Relationships,
    /// A path from a list of nodes and a list of relationships; null if either is.
    Path,
    /// A map without its null entries.
    WithoutNulls,
    /// The entries of all the maps, later ones replacing earlier ones; null if any is null.
    MergeMaps,
    /// A node from its id, labels and properties; null if the id is.
    NodeRecord,
    /// A relationship from its id, type, start, end and properties; null if the id is.
    RelationshipRecord,
    /// A path from lists of node records and relationship records; null if either is.
    PathRecord,
    /// The `id`, `labels`, `type` or `properties` of a node or relationship record.
    #[doc(hidden)]
    Member(String),
    /// The ids of these tables' nodes anywhere inside a value.
    NodesIn(Tables),
    /// The ids of these tables' relationships anywhere inside a value.
    RelationshipsIn(Tables),
    /// Replaces the ids inside a value by records. The arguments are the value, node ids, their records,
    /// relationship ids and their records.
    Embed,
    /// A step of exact arithmetic on decimal columns.
    #[doc(hidden)]
    Decimal(crate::Decimal),
    /// The rows of a procedure, as a list of maps.
    #[serde(skip)]
    Procedure(Arc<Procedure>),
    /// Every other built-in function. [`named`](Self::named) finds them.
    Named(Builtin),
}

const CALLED_BY_NAME: [(&str, Function); 5] = [
    ("size", Function::Size),
    ("length", Function::Length),
    ("nodes", Function::Nodes),
    ("relationships", Function::Relationships),
    ("coalesce", Function::Coalesce),
];

impl Function {
    /// The keys of a map that holds a node or relationship and its properties. It stands for the element in a list
    /// that an APOC function sorts or groups by a property, since a function cannot read the graph.
    #[doc(hidden)]
    pub const ELEMENT_WITH_PROPERTIES: [&'static str; 2] = ["<element>", "<properties>"];

    /// The built-in function of this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let variant = CALLED_BY_NAME.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        variant.map(|(_, function)| function).or_else(|| Builtin::named(name).map(Self::Named))
    }

    /// Every name that [`named`](Self::named) knows.
    pub fn names() -> impl Iterator<Item = &'static str> {
        CALLED_BY_NAME
            .into_iter()
            .map(|(name, _)| name)
            .chain(Builtin::all().map(Builtin::name))
            .chain(Builtin::aliases())
    }

    /// The function's name or the operator's symbol.
    pub fn name(&self) -> &str {
        match self {
            Self::And => "AND",
            Self::Or => "OR",
            Self::Xor => "XOR",
            Self::Not => "NOT",
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Add | Self::Plus => "+",
            Self::Subtract | Self::Negate => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulo => "%",
            Self::Power => "^",
            Self::IsNull => "IS NULL",
            Self::IsNotNull => "IS NOT NULL",
            Self::In => "IN",
            Self::StartsWith => "STARTS WITH",
            Self::EndsWith => "ENDS WITH",
            Self::Contains => "CONTAINS",
            Self::Matches => "=~",
            Self::Index => "index",
            Self::Slice { .. } => "slice",
            Self::List => "list",
            Self::Map(_) => "map",
            Self::Field(_) => "field",
            Self::Case => "CASE",
            Self::Coalesce => "coalesce",
            Self::Cast(_) => "cast",
            Self::Narrow(_) => "narrow",
            Self::InTables(_) => "in_tables",
            Self::Size => "size",
            Self::Length => "length",
            Self::Nodes => "nodes",
            Self::Relationships => "relationships",
            Self::Path => "path",
            Self::WithoutNulls => "without_nulls",
            Self::MergeMaps => "merge_maps",
            Self::NodeRecord => "node_record",
            Self::RelationshipRecord => "relationship_record",
            Self::PathRecord => "path_record",
            Self::Member(_) => "member",
            Self::NodesIn(_) => "nodes_in",
            Self::RelationshipsIn(_) => "relationships_in",
            Self::Embed => "embed",
            Self::Decimal(_) => "decimal",
            Self::Procedure(procedure) => procedure.name(),
            Self::Named(builtin) => builtin.name(),
        }
    }

    /// Whether equal arguments give equal results throughout one query.
    pub fn is_deterministic(&self) -> bool {
        match self {
            Self::Procedure(_) => false,
            Self::Named(builtin) => builtin.is_deterministic(),
            _ => true,
        }
    }
}
