use std::hash::{Hash, Hasher};

use super::{Expr, Name, PathPattern, Spanned};

/// A whole query text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    /// Whether it starts with `EXPLAIN` or `PROFILE`.
    pub mode: Mode,
    /// What follows that.
    pub query: Query,
}

/// What a statement asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The rows.
    Run,
    /// `EXPLAIN`: the plan.
    Explain,
    /// `PROFILE`: the plan, with measurements of a run.
    Profile,
}

/// One sequence of clauses, or several joined by `UNION`.
///
/// The parser accepts clauses in any order, except that none may follow `RETURN`. So a standalone
/// procedure call is a query of one clause, and a missing `RETURN` is for the caller to report.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// The operands of `UNION`. There is at least one, and each has at least one clause.
    pub parts: Vec<Vec<Clause>>,
    /// Whether the parts are joined by `UNION ALL`. Mixing the two kinds is a parse error.
    pub union_all: bool,
}

/// A clause with its span.
pub type Clause = Spanned<ClauseKind>;

/// The kinds of clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ClauseKind {
    /// `[OPTIONAL] MATCH patterns [WHERE filter]`
    Match(Match),
    /// `UNWIND list AS variable`
    Unwind {
        /// The list to turn into rows.
        list: Expr,
        /// The name of each item.
        variable: Name,
    },
    /// `WITH projection [WHERE filter]`
    With {
        /// The items, their order and their limits.
        projection: Projection,
        /// The condition after `WHERE`.
        filter: Option<Expr>,
    },
    /// `RETURN projection`
    Return(Projection),
    /// `[OPTIONAL] CALL name(arguments) [YIELD ...]`
    CallProcedure(ProcedureCall),
    /// `[OPTIONAL] CALL [(imports)] { query }`
    CallSubquery(SubqueryCall),
    /// `LOAD CSV [WITH HEADERS] FROM url AS variable [FIELDTERMINATOR text]`
    LoadCsv(LoadCsv),
    /// A clause that writes.
    Update(Update),
}

/// `[OPTIONAL] MATCH patterns [WHERE filter]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Match {
    /// Whether it is an `OPTIONAL MATCH`.
    pub optional: bool,
    /// The comma-separated patterns; at least one.
    pub patterns: Vec<PathPattern>,
    /// The condition after `WHERE`.
    pub filter: Option<Expr>,
}

/// The body of `WITH` and `RETURN`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Projection {
    /// Whether it starts with `DISTINCT`.
    pub distinct: bool,
    /// Whether the first item is `*`.
    pub star: bool,
    /// The items other than `*`.
    pub items: Vec<ProjectionItem>,
    /// The keys after `ORDER BY`.
    pub order_by: Vec<SortItem>,
    /// The value after `SKIP` or `OFFSET`.
    pub skip: Option<Box<Expr>>,
    /// The value after `LIMIT`.
    pub limit: Option<Box<Expr>>,
}

/// `expr [AS alias]`
#[derive(Clone, Debug)]
pub struct ProjectionItem {
    /// The value.
    pub expr: Expr,
    /// The name after `AS`.
    pub alias: Option<Name>,
    /// The name of the column: the alias, the name of a bare or map-projected variable, or else the
    /// expression exactly as it was written. Like a span, it does not count in comparisons.
    pub column_name: String,
}

impl PartialEq for ProjectionItem {
    fn eq(&self, other: &Self) -> bool {
        self.expr == other.expr && self.alias == other.alias
    }
}

impl Eq for ProjectionItem {}

impl Hash for ProjectionItem {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.expr, &self.alias).hash(state);
    }
}

/// One key of `ORDER BY`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SortItem {
    /// The value to sort by.
    pub expr: Expr,
    /// Whether `DESC` or `DESCENDING` follows it.
    pub descending: bool,
}

/// `[OPTIONAL] CALL name(arguments) [YIELD ...]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProcedureCall {
    /// Whether it is an `OPTIONAL CALL`.
    pub optional: bool,
    /// The name with its namespace, such as `db.labels`.
    pub name: Name,
    /// `None` without parentheses: the arguments then come from parameters.
    pub arguments: Option<Vec<Expr>>,
    /// What follows `YIELD`.
    pub yields: Option<Yield>,
}

/// What a procedure call brings into scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Yield {
    /// `YIELD *`. The parser accepts it in a standalone call only.
    All,
    /// `YIELD items [WHERE filter]`
    Items {
        /// The outputs to keep; at least one.
        items: Vec<YieldItem>,
        /// The condition after `WHERE`.
        filter: Option<Expr>,
    },
}

/// `field [AS alias]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct YieldItem {
    /// The procedure's name for the output.
    pub field: Name,
    /// The name after `AS`.
    pub alias: Option<Name>,
}

/// `[OPTIONAL] CALL [(imports)] { query }`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SubqueryCall {
    /// Whether it is an `OPTIONAL CALL`.
    pub optional: bool,
    /// The outer variables that the query sees.
    pub imports: Imports,
    /// The query between the braces.
    pub query: Query,
}

/// The outer variables that a `CALL { }` sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Imports {
    /// `CALL { }`: those that a leading `WITH` names.
    LeadingWith,
    /// `CALL (*) { }`
    All,
    /// `CALL (a, b) { }` or `CALL () { }`
    Variables(Vec<Name>),
}

/// `LOAD CSV [WITH HEADERS] FROM url AS variable [FIELDTERMINATOR text]`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LoadCsv {
    /// Whether `WITH HEADERS` is given.
    pub with_headers: bool,
    /// Where the file is.
    pub url: Expr,
    /// The name of each line.
    pub variable: Name,
    /// The text after `FIELDTERMINATOR`.
    pub field_terminator: Option<String>,
}

/// The clauses that write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    /// `CREATE patterns`
    Create(Vec<PathPattern>),
    /// `MERGE pattern [ON CREATE SET ...] [ON MATCH SET ...]`
    Merge {
        /// What to find or create.
        pattern: PathPattern,
        /// The items of every `ON CREATE SET`.
        on_create: Vec<SetItem>,
        /// The items of every `ON MATCH SET`.
        on_match: Vec<SetItem>,
    },
    /// `SET items`
    Set(Vec<SetItem>),
    /// `REMOVE items`: each is an [`ExprKind::Property`](super::ExprKind::Property) or an
    /// [`ExprKind::HasLabels`](super::ExprKind::HasLabels).
    Remove(Vec<Expr>),
    /// `[DETACH] DELETE targets`
    Delete {
        /// Whether a node's relationships go with it.
        detach: bool,
        /// What to delete.
        targets: Vec<Expr>,
    },
    /// `FOREACH (variable IN list | body)`
    Foreach {
        /// The name of each item.
        variable: Name,
        /// The items.
        list: Expr,
        /// The clauses to run for each.
        body: Vec<Clause>,
    },
}

impl Update {
    /// The keyword that starts the clause, for messages.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Create(_) => "CREATE",
            Self::Merge { .. } => "MERGE",
            Self::Set(_) => "SET",
            Self::Remove(_) => "REMOVE",
            Self::Delete { detach: true, .. } => "DETACH DELETE",
            Self::Delete { .. } => "DELETE",
            Self::Foreach { .. } => "FOREACH",
        }
    }
}

/// One item of `SET`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SetItem {
    /// `n.key = value` or `n = value`: the target, then the value.
    Assign(Expr, Expr),
    /// `n += value`: the target, then the value.
    Extend(Expr, Expr),
    /// `n:A:B`, as an [`ExprKind::HasLabels`](super::ExprKind::HasLabels).
    Labels(Expr),
}
