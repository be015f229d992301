//! Generated queries. The interpreter reads this tree; the engine gets only its text.

use crate::value::Value;

/// A variable: its type, and a number that no other variable of the query has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Name(pub Type, pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Node,
    Relationship,
    Path,
    Integer,
    String,
    Boolean,
    Float,
    /// An integer in some tables and a string in others.
    Key,
    List(&'static Type),
}

/// One list of clauses, or a `UNION` of several.
#[derive(Debug, Clone)]
pub struct Query {
    pub parts: Vec<Vec<Clause>>,
    pub keeps_duplicates: bool,
}

#[derive(Debug, Clone)]
pub enum Clause {
    Match { optional: bool, paths: Vec<Path>, filter: Option<Expr> },
    Unwind(Expr, Name),
    With(Projection, Option<Expr>),
    Return(Projection),
    Call { optional: bool, imports: Vec<Name>, imports_by_with: bool, query: Query },
}

#[derive(Debug, Clone, Default)]
pub struct Projection {
    pub distinct: bool,
    pub items: Vec<(Expr, Name)>,
    /// Each key, and whether it descends.
    pub order: Vec<(Expr, bool)>,
    pub skip: Option<Expr>,
    pub limit: Option<Expr>,
}

#[derive(Debug, Clone)]
pub struct Path {
    pub name: Option<Name>,
    /// Such a path is alone in its `MATCH`.
    pub shortest: Option<Shortest>,
    /// `REPEATABLE ELEMENTS`, which is the same for all paths of a `MATCH`.
    pub repeatable: bool,
    pub start: Element,
    pub hops: Vec<Hop>,
}

#[derive(Debug, Clone)]
pub struct Shortest {
    /// Whether it counts lengths, not paths.
    pub all: bool,
    /// The k of `SHORTEST k`. Without one it is a function, and its path has one hop.
    pub count: Option<usize>,
    /// What has a say in which path is chosen: the `WHERE` in a selector's parentheses, or the part of a function's
    /// `WHERE` that reads the path.
    pub condition: Option<Box<Expr>>,
}

/// What stands in a node's or a relationship's brackets.
#[derive(Debug, Clone, Default)]
pub struct Element {
    pub name: Option<Name>,
    /// Labels or types.
    pub labels: Vec<&'static str>,
    pub needs_all_labels: bool,
    /// Its value reads only variables of earlier clauses.
    pub property: Option<(&'static str, Box<Expr>)>,
}

#[derive(Debug, Clone)]
pub struct Hop {
    pub relationship: Element,
    pub direction: Direction,
    pub range: Option<(usize, Option<usize>)>,
    /// For a range whose relationships have no name: what each must satisfy. It reads no other variable of its clause.
    pub each_step: Option<(Name, Box<Expr>)>,
    /// What `range` repeats in place of the relationship.
    pub group: Option<Box<Group>>,
    pub end: Element,
}

#[derive(Debug, Clone)]
pub struct Group {
    /// It has single hops, and only new variables.
    pub path: Path,
    pub variables: Vec<Name>,
    /// It reads no other variable of its clause.
    pub condition: Option<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Right,
    Left,
    Either,
}

#[derive(Debug, Clone)]
pub enum Expr {
    Literal(Value),
    Parameter(usize),
    Variable(Name),
    Apply(Operator, Vec<Expr>),
    /// With whether it is `DISTINCT`. `count(*)` has no argument.
    Aggregate(Aggregator, bool, Option<Box<Expr>>),
    Subquery(Subquery, Query),
    PatternPredicate(Path),
    PatternComprehension {
        path: Path,
        filter: Option<Box<Expr>>,
        value: Box<Expr>,
    },
    Iterate {
        kind: Iteration,
        item: Name,
        list: Box<Expr>,
        body: Box<Expr>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Property(&'static str),
    HasLabel(&'static str),
    And,
    Or,
    Xor,
    Not,
    IsNull,
    IsNotNull,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    StartsWith,
    Add,
    Subtract,
    Multiply,
    /// The one operator that can fail.
    Divide,
    Index,
    /// `list[..count]`
    Take,
    Range,
    List,
    Case,
    Coalesce,
    Size,
    Head,
    Last,
    Length,
    Nodes,
    Relationships,
    Labels,
    Type,
    StartNode,
    EndNode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregator {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    Collect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subquery {
    Exists,
    Count,
    Collect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Iteration {
    All,
    Any,
    None,
    Filter,
    Map,
    /// `reduce` that adds up the body's values.
    Total,
}

impl Name {
    /// The list that a variable of a group is outside it.
    pub fn of_each_repetition(self) -> Self {
        Self(Type::List(if self.0 == Type::Node { &Type::Node } else { &Type::Relationship }), self.1)
    }
}

impl Query {
    pub fn of(clauses: Vec<Clause>) -> Self {
        Self { parts: vec![clauses], keeps_duplicates: true }
    }
}

impl Projection {
    pub fn aggregates(&self) -> bool {
        self.items.iter().any(|(item, _)| item.aggregates())
    }
}

impl Expr {
    pub fn integer(number: i64) -> Self {
        Self::Literal(Value::Integer(number))
    }

    pub fn then(self, operator: Operator) -> Self {
        Self::Apply(operator, vec![self])
    }

    pub fn with(self, operator: Operator, right: Self) -> Self {
        Self::Apply(operator, vec![self, right])
    }

    pub fn property(self, name: &'static str) -> Self {
        self.then(Operator::Property(name))
    }

    pub fn can_fail(&self) -> bool {
        self.to_string().contains(" / ")
    }

    /// Whether it has no subquery, and reads the graph only at variables.
    pub fn is_plain(&self) -> bool {
        use Operator::{EndNode, HasLabel, Labels, Property, StartNode, Type};
        match self {
            Self::Literal(_) | Self::Parameter(_) | Self::Variable(_) => true,
            Self::Apply(Property(_) | HasLabel(_) | Labels | Type | StartNode | EndNode, of) => {
                matches!(of[0], Self::Variable(_))
            }
            Self::Apply(_, operands) => operands.iter().all(Self::is_plain),
            _ => false,
        }
    }

    pub fn aggregates(&self) -> bool {
        match self {
            Self::Apply(_, operands) => operands.iter().any(Self::aggregates),
            other => matches!(other, Self::Aggregate(..)),
        }
    }
}
