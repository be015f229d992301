use std::fmt::{self, Display, Formatter, from_fn};

use super::pieces::{filter, joined, name, optional, parenthesized_if, variable, when};
use crate::ast::{
    Direction, Expr, GroupPattern, LabelExpr, Name, NodePattern, Path, PatternElement, RelationshipPattern, Repetition,
    Selector,
};

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(name) = &self.variable {
            write!(f, "{} = ", variable(name))?;
        }
        let elements = joined(&self.elements, "");
        match self.selector {
            None => elements.fmt(f),
            Some(Selector::ShortestPath) => write!(f, "shortestPath({elements})"),
            Some(Selector::AllShortestPaths) => write!(f, "allShortestPaths({elements})"),
            Some(Selector::Shortest(count)) => write!(f, "SHORTEST {count} {elements}"),
            Some(Selector::ShortestGroups(1)) => write!(f, "ALL SHORTEST {elements}"),
            Some(Selector::ShortestGroups(count)) => write!(f, "SHORTEST {count} GROUPS {elements}"),
            Some(Selector::Any(count)) => write!(f, "ANY {count} {elements}"),
        }
    }
}

impl Display for PatternElement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Node(node) => node.fmt(f),
            Self::Relationship(relationship) => relationship.fmt(f),
            Self::Group(group) => group.fmt(f),
        }
    }
}

impl Display for NodePattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let head = optional("", self.labels.as_ref().map(|expr| labels(expr, false)));
        write!(f, "({})", filler(&self.variable, head.to_string(), &self.properties, &self.filter))
    }
}

impl Display for RelationshipPattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut head = optional(":", self.types.as_ref()).to_string();
        match self.length {
            None => {}
            Some(Repetition { min: 1, max: None }) => head.push('*'),
            Some(Repetition { min, max }) => head += &format!("*{min}..{}", optional("", max)),
        }
        let is_bare = self.variable.is_none() && head.is_empty() && self.properties.is_none() && self.filter.is_none();
        write!(f, "{}-", when(self.direction == Direction::Left, "<"))?;
        if !is_bare {
            write!(f, "[{}]", filler(&self.variable, head, &self.properties, &self.filter))?;
        }
        write!(f, "-{}{}", when(self.direction == Direction::Right, ">"), quantifier(self.quantifier))
    }
}

/// What stands between an element's brackets. `head` is its labels, or its types and range.
fn filler(
    name: &Option<Name>,
    head: String,
    properties: &Option<Box<Expr>>,
    condition: &Option<Box<Expr>>,
) -> impl Display {
    from_fn(move |f| {
        let has_head = name.is_some() || !head.is_empty();
        write!(f, "{}{head}", optional("", name.as_ref().map(|name| variable(name))))?;
        optional(when(has_head, " "), properties.as_ref()).fmt(f)?;
        match condition {
            // `WHERE {` would read as a variable with properties.
            Some(condition) if !has_head && properties.is_none() => write!(f, "WHERE ({condition})"),
            _ => filter(condition).fmt(f),
        }
    })
}

impl Display for GroupPattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "({}{}){}", self.path, filter(&self.filter), quantifier(self.quantifier))
    }
}

fn quantifier(repetition: Option<Repetition>) -> impl Display {
    from_fn(move |f| match repetition {
        None => Ok(()),
        Some(Repetition { min, max }) => write!(f, "{{{min},{}}}", optional("", max)),
    })
}

/// `:A:B` or `:A|B`. In an expression, a `|` goes in parentheses so that no comprehension takes it.
pub(super) fn labels(expr: &LabelExpr, in_expression: bool) -> impl Display {
    from_fn(move |f| match expr {
        LabelExpr::And(operands) if operands.iter().all(|operand| matches!(operand, LabelExpr::Name(_))) => {
            write!(f, ":{}", joined(operands, ":"))
        }
        _ => write!(f, ":{}", parenthesized_if(in_expression && matches!(expr, LabelExpr::Or(_)), expr)),
    })
}

impl Display for LabelExpr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let tight = |operand| parenthesized_if(matches!(operand, &Self::And(_) | &Self::Or(_)), operand);
        match self {
            Self::Name(label) => name(label).fmt(f),
            Self::Wildcard => f.write_str("%"),
            Self::Not(operand) => write!(f, "!{}", tight(&**operand)),
            Self::And(operands) => joined(operands.iter().map(tight), "&").fmt(f),
            Self::Or(operands) => {
                joined(operands.iter().map(|each| parenthesized_if(matches!(each, Self::Or(_)), each)), "|").fmt(f)
            }
        }
    }
}
