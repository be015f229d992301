//! Patterns and queries inside expressions.

use std::slice;

use datafusion_cypher_parser::ast::{self, PatternElement, Selector};
use datafusion_cypher_udfs::Type;

use crate::bind::binder::Binder;
use crate::bind::query::Place;
use crate::bind::{Result, errors, limits};
use crate::plan::{Expr, ExprKind, Step, SubqueryKind};

impl Binder<'_> {
    pub fn subquery(&mut self, kind: ast::SubqueryKind, query: &ast::Query) -> Result<Expr> {
        self.in_correlated_frame(|binder| {
            let (steps, columns) = binder.query(query, Place::Expression)?;
            match (kind, columns.as_slice()) {
                (ast::SubqueryKind::Exists, _) => Ok(exists(steps)),
                (ast::SubqueryKind::Count, _) => {
                    Ok(Expr { kind: ExprKind::Subquery(SubqueryKind::Count, steps), ty: Type::Integer })
                }
                (ast::SubqueryKind::Collect, [(_, column)]) => binder.collect(steps, column.expr()),
                (ast::SubqueryKind::Collect, _) => {
                    Err(errors::syntax("InvalidClauseComposition", "COLLECT { } must return exactly one column"))
                }
            }
        })
    }

    /// Whether a pattern matches. It may not bring in names.
    pub fn pattern_predicate(&mut self, pattern: &ast::PathPattern) -> Result<Expr> {
        for element in &pattern.elements {
            let name = match element {
                PatternElement::Node(node) => &node.variable,
                PatternElement::Relationship(relationship) => &relationship.variable,
                PatternElement::Group(_) => &None,
            };
            name.iter().try_for_each(|name| self.look_up(name, &name.span).map(drop))?;
        }
        self.in_correlated_frame(|binder| Ok(exists(binder.matching(slice::from_ref(pattern), None)?.steps)))
    }

    pub fn pattern_comprehension(&mut self, comprehension: &ast::PatternComprehension) -> Result<Expr> {
        self.in_correlated_frame(|binder| {
            let matched = binder.matching(slice::from_ref(&comprehension.pattern), comprehension.filter.as_ref())?;
            let item = binder.expr(&comprehension.map)?;
            binder.collect(matched.steps, item)
        })
    }

    /// `shortestPath(...)` is a path or null, and `allShortestPaths(...)` a list. No other pattern is a value.
    pub fn shortest_path_value(&mut self, pattern: &ast::PathPattern) -> Result<Expr> {
        let not_a_value = || {
            let message = "A pattern is not a value. Use EXISTS { pattern } to test it, COUNT { pattern } to count \
                           its matches, or [pattern | item] to list them";
            errors::syntax("UnexpectedSyntax", message)
        };
        let selector = pattern.selector.ok_or_else(not_a_value)?;
        let paths = self.in_correlated_frame(|binder| {
            let matched = binder.matching(slice::from_ref(pattern), None)?;
            let path = matched.last_selected.ok_or_else(not_a_value)?;
            binder.collect(matched.steps, binder.var(path))
        })?;
        if selector == Selector::ShortestPath { self.first(paths) } else { Ok(paths) }
    }

    fn collect(&mut self, mut steps: Vec<Step>, item: Expr) -> Result<Expr> {
        let ty = Type::list(item.ty.clone());
        limits::check_type(&ty)?;
        let item = self.variable_for("item", item, &mut steps);
        Ok(Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(item), steps), ty })
    }
}

fn exists(steps: Vec<Step>) -> Expr {
    Expr { kind: ExprKind::Subquery(SubqueryKind::Exists, steps), ty: Type::Boolean }
}
