use std::hash::{Hash, Hasher};

use super::{LabelExpr, Name, PathPattern, Query, Spanned};

/// An expression with its span. Parentheses leave no node, and the span includes them.
pub type Expr = Spanned<ExprKind>;

/// The kinds of expression. A chain of operators of one precedence is one node, however long.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// A constant. A minus sign directly before a number is part of it.
    Literal(Literal),
    /// `$name` or `$0`, without the `$`.
    Parameter(String),
    /// `name`
    Variable(String),
    /// `[a, b]`
    List(Vec<Expr>),
    /// `{key: value}`, in the written order. A key may repeat.
    Map(Vec<(Name, Expr)>),
    /// `variable {.key, key: value, other, .*}`
    MapProjection(Name, Vec<MapProjectionItem>),
    /// `subject.key`
    Property(Box<Expr>, Name),
    /// `subject[index]`
    Index(Box<Expr>, Box<Expr>),
    /// `list[from..to]`
    Slice {
        /// The list to cut.
        list: Box<Expr>,
        /// The first position to keep.
        from: Option<Box<Expr>>,
        /// The first position to leave out.
        to: Option<Box<Expr>>,
    },
    /// `subject:Label`
    HasLabels(Box<Expr>, LabelExpr),
    /// `a AND b AND c`, with two operands or more.
    Logical(LogicalOp, Vec<Expr>),
    /// `NOT a`, `-a`, `+a`, `a IS NULL` or `a IS NOT NULL`.
    Unary(UnaryOp, Box<Expr>),
    /// `a < b <= c`, which means `a < b AND b <= c`. At least one comparison follows the first operand.
    Comparison(Box<Expr>, Vec<(ComparisonOp, Expr)>),
    /// `a + b - c`, applied from the left. At least one operation follows the first operand, and
    /// all have the same precedence.
    Arithmetic(Box<Expr>, Vec<(ArithmeticOp, Expr)>),
    /// `a IN b`, `a STARTS WITH b` and their kin.
    Predicate(PredicateOp, Box<Expr>, Box<Expr>),
    /// `name([DISTINCT] arguments)`, including `exists(...)`.
    Function {
        /// The name as written, with its namespace, such as `date.truncate`.
        name: Name,
        /// Whether `DISTINCT` comes before the arguments.
        distinct: bool,
        /// The arguments.
        arguments: Vec<Expr>,
    },
    /// `count(*)`
    CountStar,
    /// `CASE WHEN condition THEN result ... [ELSE default] END`
    Case {
        /// Each condition with its result.
        branches: Vec<(Expr, Expr)>,
        /// The value after `ELSE`.
        default: Option<Box<Expr>>,
    },
    /// `CASE subject WHEN test, test THEN result ... [ELSE default] END`
    SimpleCase {
        /// The value that each test looks at.
        subject: Box<Expr>,
        /// Each branch's tests, of which one must hold, with its result.
        branches: Vec<(Vec<CaseTest>, Expr)>,
        /// The value after `ELSE`.
        default: Option<Box<Expr>>,
    },
    /// `[variable IN list WHERE filter | map]`
    ListComprehension(Box<Iteration>, Option<Box<Expr>>),
    /// `all(variable IN list WHERE filter)` and its kin. The filter is always there.
    Quantified(Quantifier, Box<Iteration>),
    /// `reduce(accumulator = initial, variable IN list | step)`
    Reduce(Box<Reduce>),
    /// `[p = (a)-->(b) WHERE filter | map]`
    PatternComprehension(Box<PatternComprehension>),
    /// `(a)-->(b)`, with at least one relationship, or `shortestPath((a)-[*]->(b))`.
    Pattern(Box<PathPattern>),
    /// `EXISTS { }`, `COUNT { }` or `COLLECT { }`. A bare pattern inside becomes a `MATCH` clause.
    Subquery(SubqueryKind, Query),
}

/// A constant.
#[derive(Clone, Debug)]
pub enum Literal {
    /// `null`
    Null,
    /// `true` or `false`
    Boolean(bool),
    /// `1`, `0x1F` or `0o17`
    Integer(i64),
    /// `1.5`, `1e9`, `NaN` or `Infinity`
    Float(f64),
    /// `'text'`, with its escapes resolved.
    String(String),
}

impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::String(a), Self::String(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Literal {}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => {}
            Self::Boolean(value) => value.hash(state),
            Self::Integer(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::String(value) => value.hash(state),
        }
    }
}

/// One item of a map projection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MapProjectionItem {
    /// `.*`
    AllProperties,
    /// `.key`
    Property(Name),
    /// `name`, short for `name: name`
    Variable(Name),
    /// `key: value`
    Entry(Name, Expr),
}

/// The operators that join truth values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LogicalOp {
    /// `OR`
    Or,
    /// `XOR`
    Xor,
    /// `AND`
    And,
}

/// The operators with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// `NOT a`
    Not,
    /// `-a`
    Minus,
    /// `+a`
    Plus,
    /// `a IS NULL`
    IsNull,
    /// `a IS NOT NULL`
    IsNotNull,
}

/// The operators that compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ComparisonOp {
    /// `=`
    Equal,
    /// `<>` or `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// The operators that compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArithmeticOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `||`, on two strings or two lists
    Concatenate,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Modulo,
    /// `^`
    Power,
}

/// The operators that test a string or a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PredicateOp {
    /// `IN`
    In,
    /// `STARTS WITH`
    StartsWith,
    /// `ENDS WITH`
    EndsWith,
    /// `CONTAINS`
    Contains,
    /// `=~`
    Matches,
}

/// One test of a simple `CASE`, with the subject as its left operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CaseTest {
    /// `WHEN < 3`. A bare `WHEN 3` compares with [`ComparisonOp::Equal`].
    Comparison(ComparisonOp, Expr),
    /// `WHEN STARTS WITH 'a'`
    Predicate(PredicateOp, Expr),
    /// `WHEN IS NULL`
    IsNull,
    /// `WHEN IS NOT NULL`
    IsNotNull,
}

/// `variable IN list [WHERE filter]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Iteration {
    /// The name of each item.
    pub variable: Name,
    /// The items.
    pub list: Expr,
    /// The condition after `WHERE`.
    pub filter: Option<Expr>,
}

/// How many items must meet a condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    /// `all`
    All,
    /// `any`
    Any,
    /// `none`
    None,
    /// `single`
    Single,
}

/// `reduce(accumulator = initial, variable IN list | step)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reduce {
    /// The name of the running value.
    pub accumulator: Name,
    /// Its value before the first item.
    pub initial: Expr,
    /// The name of each item.
    pub variable: Name,
    /// The items.
    pub list: Expr,
    /// The next running value.
    pub step: Expr,
}

/// `[pattern WHERE filter | map]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PatternComprehension {
    /// What to match.
    pub pattern: PathPattern,
    /// The condition after `WHERE`.
    pub filter: Option<Expr>,
    /// The item for each match.
    pub map: Expr,
}

/// What a subquery expression makes of its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    /// `EXISTS { }`
    Exists,
    /// `COUNT { }`
    Count,
    /// `COLLECT { }`
    Collect,
}
