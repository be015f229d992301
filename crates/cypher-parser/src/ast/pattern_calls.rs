//! The pattern syntax that the tree holds as calls of reserved functions. Their names have a space, so no other call is
//! taken for one. They are plumbing between the parser and the planner, and not a stable interface.

use std::ops::Range;

use super::{Expr, ExprKind, Spanned};

/// `subject:labels` with a dynamic label, as `(subject, test)`.
///
/// The test is made of `AND`, `OR`, `NOT`, [`ALL_LABELS`], [`ANY_LABEL`], and `null:Label` for its static parts.
pub const HAS_LABELS: &str = "has labels";
/// The `WHERE` of a node or relationship with a dynamic label, as `(test)` or `(test, written condition)`.
pub const WITH_LABELS: &str = "with labels";
/// `$(names)` or `$all(names)`
pub const ALL_LABELS: &str = "all labels";
/// `$any(names)`
pub const ANY_LABEL: &str = "any label";
/// The `WHERE` of `MATCH REPEATABLE ELEMENTS`, as `()` or `(written condition)`.
pub const REPEATABLE_ELEMENTS: &str = "repeatable elements";

/// The arguments, if `expr` calls `function`.
pub fn arguments<'e>(expr: &'e Expr, function: &str) -> Option<&'e [Expr]> {
    match &expr.node {
        ExprKind::Function { name, distinct: false, arguments } if name.node == function => Some(arguments),
        _ => None,
    }
}

/// Whether a `MATCH` with this filter has `REPEATABLE ELEMENTS`, and the condition that is written after its `WHERE`.
pub fn match_mode(filter: Option<&Expr>) -> (bool, Option<&Expr>) {
    match filter.and_then(|filter| arguments(filter, REPEATABLE_ELEMENTS)) {
        Some(written @ ([] | [_])) => (true, written.first()),
        _ => (false, filter),
    }
}

pub(crate) fn call(function: &str, arguments: Vec<Expr>, span: Range<usize>) -> Expr {
    let name = Spanned { node: function.to_owned(), span: span.clone() };
    Spanned { node: ExprKind::Function { name, distinct: false, arguments }, span }
}
