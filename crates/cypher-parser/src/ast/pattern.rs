use super::{Expr, Name, Spanned};

/// A path pattern with its span.
pub type PathPattern = Spanned<Path>;

/// `[variable =] [selector] (a)-[r]->(b)...`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    /// The name of the whole path.
    pub variable: Option<Name>,
    /// Which of the matching paths to keep; `None` keeps all.
    pub selector: Option<Selector>,
    /// The elements from left to right; at least one.
    ///
    /// Every relationship has a node on each side. A group may stand next to a node or another
    /// group, and the nodes that touch are then the same node. Two nodes are never neighbours.
    pub elements: Vec<PatternElement>,
}

/// Which paths to keep between each pair of end nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    /// `shortestPath(...)`
    ShortestPath,
    /// `allShortestPaths(...)`
    AllShortestPaths,
    /// `SHORTEST k`. `ANY SHORTEST` is `SHORTEST 1`.
    Shortest(u64),
    /// `SHORTEST k GROUPS`. `ALL SHORTEST` is `SHORTEST 1 GROUPS`.
    ShortestGroups(u64),
    /// `ANY k`. `ANY` alone is `ANY 1`.
    Any(u64),
}

/// One element of a path pattern.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PatternElement {
    /// `(a:Label)`
    Node(Spanned<NodePattern>),
    /// `-[r:TYPE]->`
    Relationship(Spanned<RelationshipPattern>),
    /// `((a)-->(b) WHERE filter){1,3}`
    Group(Spanned<GroupPattern>),
}

/// `(variable:labels {properties} WHERE filter)`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodePattern {
    /// The name of the node.
    pub variable: Option<Name>,
    /// The labels it must have. `:A:B` is `:A&B`.
    pub labels: Option<LabelExpr>,
    /// A map or a parameter.
    pub properties: Option<Box<Expr>>,
    /// The condition after `WHERE`.
    pub filter: Option<Box<Expr>>,
}

/// `-[variable:types *min..max {properties} WHERE filter]->{min,max}`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RelationshipPattern {
    /// The name of the relationship, or of the list of them if it repeats.
    pub variable: Option<Name>,
    /// The types it may have.
    pub types: Option<LabelExpr>,
    /// Where the arrow points.
    pub direction: Direction,
    /// `*min..max` inside the brackets. A missing minimum is 1.
    pub length: Option<Repetition>,
    /// `{min,max}`, `+` or `*` after the arrow; never together with `length`. The variable then
    /// means one relationship inside `filter`, and a list elsewhere.
    pub quantifier: Option<Repetition>,
    /// A map or a parameter.
    pub properties: Option<Box<Expr>>,
    /// The condition after `WHERE`.
    pub filter: Option<Box<Expr>>,
}

/// `(path WHERE filter){min,max}`. Parentheses with neither filter nor quantifier are a group too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GroupPattern {
    /// The pattern between the parentheses.
    pub path: PathPattern,
    /// The condition after `WHERE`.
    pub filter: Option<Box<Expr>>,
    /// How often it repeats.
    pub quantifier: Option<Repetition>,
}

/// Where a relationship's arrow points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `-->`
    Right,
    /// `<--`
    Left,
    /// `--` or `<-->`
    Either,
}

/// How often a part of a pattern repeats. The minimum may exceed the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Repetition {
    /// The fewest times.
    pub min: u64,
    /// The most times, if there is a bound.
    pub max: Option<u64>,
}

/// A condition on a node's labels or a relationship's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LabelExpr {
    /// `A`
    Name(Name),
    /// `%`: any label at all.
    Wildcard,
    /// `!A`
    Not(Box<LabelExpr>),
    /// `A&B` or `A:B`, with two operands or more.
    And(Vec<LabelExpr>),
    /// `A|B`, with two operands or more.
    Or(Vec<LabelExpr>),
}
