//! Syntax that has no node of its own. It is encoded as calls of reserved names, which no text can spell.
//!
//! | Text | Tree |
//! |---|---|
//! | `x IS :: INT`, `x IS NOT NORMALIZED` | A function of `x` named `IS :: INTEGER` or `IS NOT NFC NORMALIZED` |
//! | `CASE x WHEN IS :: INT` | A bare `WHEN` of that function, without an argument |
//! | `LET a = 1` | `WITH *, 1 AS a WHERE ‹LET›()` |
//! | `FILTER c` | `WITH * WHERE ‹FILTER›(c)` |
//! | `FINISH` | A `RETURN` of nothing |
//! | `q NEXT r` | `CALL ‹NEXT›(COLLECT { q }, COLLECT { r })` |
//! | `WHEN c THEN q ELSE r` | `CALL ‹WHEN›(c, COLLECT { q }, COLLECT { r })` |
//! | `{ q }` | `CALL ‹BRACES›(COLLECT { q })` |
//!
//! The types here read that encoding, for the printer and for code that gives the tree a meaning.

use crate::ast::{ClauseKind, Expr, ExprKind, ProjectionItem, Query};

pub(crate) const LET: &str = "‹LET›";
pub(crate) const FILTER: &str = "‹FILTER›";
pub(crate) const NEXT: &str = "‹NEXT›";
pub(crate) const WHEN: &str = "‹WHEN›";
pub(crate) const BRACES: &str = "‹BRACES›";

pub(crate) fn is_reserved_call(name: &str) -> bool {
    name.starts_with("IS ") || [LET, FILTER, NEXT, WHEN, BRACES].contains(&name)
}

/// `IS [NOT] :: type` or `IS [NOT] form NORMALIZED`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct IsPredicate<'a> {
    /// `None` after the `WHEN` of a simple `CASE`, which tests its own subject.
    pub subject: Option<&'a Expr>,
    /// Whether it has `NOT`.
    pub negated: bool,
    /// What it asks.
    pub test: IsTest<'a>,
    /// The operator, as it prints.
    pub(crate) text: &'a str,
}

/// What an [`IsPredicate`] asks.
#[derive(Clone, Copy, Debug)]
pub enum IsTest<'a> {
    /// A type without synonyms, such as `LIST<INTEGER NOT NULL> | STRING`.
    Typed(&'a str),
    /// `NFC`, `NFD`, `NFKC` or `NFKD`.
    Normalized(&'a str),
}

impl<'a> IsPredicate<'a> {
    /// The predicate that `expr` encodes, if any.
    pub fn of(expr: &'a ExprKind) -> Option<Self> {
        let ExprKind::Function { name, arguments, .. } = expr else { return None };
        let after_is = name.strip_prefix("IS ")?;
        let (negated, test) = after_is.strip_prefix("NOT ").map_or((false, after_is), |test| (true, test));
        let test = match test.strip_prefix(":: ") {
            Some(ty) => IsTest::Typed(ty),
            None => IsTest::Normalized(test.strip_suffix(" NORMALIZED")?),
        };
        Some(Self { subject: arguments.first(), negated, test, text: name.as_str() })
    }
}

/// A clause that is encoded as a `WITH` or a `RETURN`.
#[derive(Clone, Copy, Debug)]
pub enum Shorthand<'a> {
    /// `LET alias = expr, ...`
    Let(&'a [ProjectionItem]),
    /// `FILTER condition`
    Filter(&'a Expr),
    /// `FINISH`
    Finish,
}

impl<'a> Shorthand<'a> {
    /// The clause that `clause` encodes, if any.
    pub fn of(clause: &'a ClauseKind) -> Option<Self> {
        match clause {
            ClauseKind::Return(projection) if !projection.star && projection.items.is_empty() => Some(Self::Finish),
            ClauseKind::With { projection, filter: Some(filter) } => match &filter.node {
                ExprKind::Function { name, .. } if name.node == LET => Some(Self::Let(&projection.items)),
                ExprKind::Function { name, arguments, .. } if name.node == FILTER => {
                    arguments.first().map(Self::Filter)
                }
                _ => None,
            },
            _ => None,
        }
    }
}

/// A query made of queries. It is the only clause of its part.
#[derive(Clone, Debug)]
pub enum Composition<'a> {
    /// `query NEXT query ...`
    Next(Vec<&'a Query>),
    /// `WHEN condition THEN query ... [ELSE query]`. The `ELSE` has no condition.
    When(Vec<(Option<&'a Expr>, &'a Query)>),
    /// `{ query }`
    Braces(&'a Query),
}

impl<'a> Composition<'a> {
    /// The composition that `clause` encodes, if any.
    pub fn of(clause: &'a ClauseKind) -> Option<Self> {
        let ClauseKind::CallProcedure(call) = clause else { return None };
        let query = |argument: &'a Expr| match &argument.node {
            ExprKind::Subquery(_, query) => Some(query),
            _ => None,
        };
        let branch = |pair: &'a [Expr]| {
            let (body, condition) = pair.split_last()?;
            Some((condition.first(), query(body)?))
        };
        match (call.name.as_str(), call.arguments.as_deref()?) {
            (NEXT, queries @ [_, ..]) => queries.iter().map(query).collect::<Option<_>>().map(Self::Next),
            (WHEN, branches @ [_, _, ..]) => branches.chunks(2).map(branch).collect::<Option<_>>().map(Self::When),
            (BRACES, [only]) => query(only).map(Self::Braces),
            _ => None,
        }
    }
}
