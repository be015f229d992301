//! The syntax that is [encoded](crate::encoded) in other nodes prints as it is written.

use std::fmt::{self, Display, Formatter, from_fn};

use super::expr::operand;
use super::pieces::{commas, joined, variable};
use crate::ast::{Expr, ProjectionItem, Query};
use crate::encoded::{Composition, IsPredicate, Shorthand};
use crate::parser::Precedence;

impl Display for IsPredicate<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.subject {
            Some(subject) => write!(f, "{} {}", operand(subject, Precedence::Predicate), self.text),
            None => f.write_str(self.text),
        }
    }
}

impl Display for Shorthand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Let(items) => write!(f, "LET {}", commas(items.iter().map(definition))),
            Self::Filter(condition) => write!(f, "FILTER {condition}"),
            Self::Finish => f.write_str("FINISH"),
        }
    }
}

fn definition(item: &ProjectionItem) -> impl Display {
    let name = item.alias.as_ref().map_or(&item.column_name, |alias| &alias.node);
    from_fn(move |f| write!(f, "{} = {}", variable(name), item.expr))
}

impl Display for Composition<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Next(queries) => joined(queries, " NEXT ").fmt(f),
            Self::When(branches) => joined(branches.iter().map(|(when, then)| branch(*when, then)), " ").fmt(f),
            Self::Braces(query) => write!(f, "{{ {query} }}"),
        }
    }
}

fn branch(condition: Option<&Expr>, query: &Query) -> impl Display {
    from_fn(move |f| match condition {
        Some(condition) => write!(f, "WHEN {condition} THEN {{ {query} }}"),
        None => write!(f, "ELSE {{ {query} }}"),
    })
}
