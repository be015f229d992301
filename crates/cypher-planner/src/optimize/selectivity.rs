//! The share of rows that a condition lets pass. Where no statistic tells, it is a guess by the condition's form.

use datafusion_cypher_udfs::{Function, Type};
use recursive::recursive;

use super::Statistics;
use crate::plan::{Access, Expr, ExprKind};

/// Nothing is known, as of a flag or a subquery.
const EVEN_ODDS: f64 = 0.5;
/// A range or another comparison. People write one to drop rows, so it is a little below even odds.
const COMPARISON: f64 = 0.4;
/// `<>`, `IS NOT NULL` and a test of a node's table only weed out exceptions.
const NEARLY_ALL: f64 = 0.95;
/// A search in a string is for something rare.
const TEXT_SEARCH: f64 = 0.05;
/// An equality on a relationship's property, whose distinct values are not counted.
const RELATIONSHIP_EQUALITY: f64 = 0.05;
/// An equality on a computed value.
const COMPUTED_EQUALITY: f64 = 0.1;
/// An equality on `elementId()` picks one element of a table whose size is not looked up.
const ID_EQUALITY: f64 = 1e-6;
/// The estimate of a `NOT` stays above this, since that of its operand may be far too high.
const LEAST_NEGATION: f64 = 0.1;
/// Above zero, so that products of shares still rank plans.
const LEAST_SHARE: f64 = 1e-12;

impl Statistics<'_> {
    /// The share of rows that pass.
    #[recursive]
    pub fn selectivity(&self, predicate: &Expr) -> f64 {
        let share = match &predicate.kind {
            ExprKind::Call(function, arguments) => match (function, arguments.as_slice()) {
                (Function::And, _) => arguments.iter().map(|part| self.selectivity(part)).product(),
                (Function::Or, _) => arguments.iter().map(|part| self.selectivity(part)).sum(),
                (Function::Not, [operand]) => (1.0 - self.selectivity(operand)).max(LEAST_NEGATION),
                (Function::Equal, [left, right]) => self.equality(left).min(self.equality(right)),
                (Function::In, [item, list]) => (self.equality(item) * self.list_length(list)).min(EVEN_ODDS),
                (Function::NotEqual | Function::IsNotNull | Function::InTables(_), _) => NEARLY_ALL,
                (Function::StartsWith | Function::EndsWith | Function::Contains | Function::Matches, _) => TEXT_SEARCH,
                _ => COMPARISON,
            },
            ExprKind::Lenient(_, condition) => self.selectivity(condition),
            ExprKind::Element(Access::HasLabel(label), operand) => match &operand.ty {
                Type::Node(tables) => self.labelled(tables.numbers(), label) / self.nodes(tables.numbers()),
                _ => EVEN_ODDS,
            },
            _ => EVEN_ODDS,
        };
        share.clamp(LEAST_SHARE, 1.0)
    }

    fn equality(&self, side: &Expr) -> f64 {
        match (&side.kind, &side.ty) {
            (_, Type::Node(tables)) => 1.0 / self.nodes(tables.numbers()),
            (_, Type::Boolean) => EVEN_ODDS,
            (ExprKind::Element(Access::Property(name), operand), _) => match &operand.ty {
                Type::Node(tables) => self.nodes_per_value(tables.numbers(), name) / self.nodes(tables.numbers()),
                _ => RELATIONSHIP_EQUALITY,
            },
            (ExprKind::Element(Access::ElementId, _), _) => ID_EQUALITY,
            (ExprKind::Literal(_) | ExprKind::Parameter(_), _) => 1.0,
            _ => COMPUTED_EQUALITY,
        }
    }
}
