//! Divisions, and the conditions that keep a zero away from them.
//!
//! Nothing makes sure that a guard works. The interpreter finds out, and a query in which a row does reach a zero is
//! replaced. What is left is safe by a guard, by the shape of the graph or by luck, so the engine must not fail.

use super::Generator;
use crate::tree::{Expr, Name, Operator, Query, Type};
use crate::value::Value;

impl Generator<'_> {
    /// A quotient, or an integer with quotients in a branch.
    pub(super) fn risky_integer(&mut self, scope: &[Name]) -> Option<Expr> {
        if self.random.percent(70) {
            let guarded: Vec<_> = self.guarded.iter().filter(|(name, _)| scope.contains(name)).cloned().collect();
            let divisor = match guarded.last().filter(|_| self.random.percent(80)) {
                Some((_, divisor)) => divisor.clone(),
                None => self
                    .divisor(scope)
                    .map_or_else(|| self.constant(|random| Value::count(random.below(3))), |(_, it)| it),
            };
            let dividend = self.spend(1).and_then(|()| self.expr(Type::Integer, scope));
            return Some(dividend.unwrap_or(Expr::integer(6)).with(Operator::Divide, divisor));
        }
        self.spend(1)?;
        let (is_zero, risky) = (self.zero_test(Operator::Equal, scope)?, self.varying(Type::Integer, scope)?);
        let if_zero = |otherwise| Expr::Apply(Operator::Case, vec![is_zero.clone(), Expr::integer(2), otherwise]);
        Some(match self.random.below(3) {
            0 => if_zero(risky),
            1 => if_zero(Expr::Literal(Value::Null)).with(Operator::Coalesce, risky),
            _ => Expr::Apply(Operator::Case, vec![is_zero.then(Operator::Not), risky, Expr::integer(1)]),
        })
    }

    /// A guard for later clauses, or one with the condition that it guards.
    pub(super) fn guard(&mut self, scope: &[Name]) -> Option<Expr> {
        let (test, connective) =
            self.random.pick(&[(Operator::NotEqual, Operator::And), (Operator::Equal, Operator::Or)]);
        let guard = self.zero_test(test, scope)?;
        if self.spend(1).is_none() || test == Operator::NotEqual && self.random.percent(40) {
            return Some(guard);
        }
        let guarded = self.retry(|generator| generator.condition(scope).filter(Expr::can_fail))?;
        Some(guard.with(connective, guarded))
    }

    fn zero_test(&mut self, test: Operator, scope: &[Name]) -> Option<Expr> {
        let (name, divisor) = self.divisor(scope)?;
        self.guarded.push((name, divisor.clone()));
        Some(divisor.with(test, Expr::integer(0)))
    }

    /// An integer that is zero in some rows.
    fn divisor(&mut self, scope: &[Name]) -> Option<(Name, Expr)> {
        let fits = |name: &&Name| matches!(name.0, Type::Integer | Type::Node | Type::Relationship);
        let name = self.random.try_pick(&scope.iter().filter(fits).copied().collect::<Vec<_>>())?;
        let value = Expr::Variable(name);
        Some((name, if name.0 == Type::Integer { value } else { value.property("x") }))
    }
}

/// The engine computes the sides of such a condition first, to look a node up or to join on them.
pub(super) fn looks_up_a_quotient(condition: &Expr) -> bool {
    matches!(condition, Expr::Apply(Operator::Equal | Operator::In, _)) && condition.can_fail()
}

/// A variable may hold a quotient too. That is computed early only if another pattern has no match at all.
pub(super) fn may_look_up_a_quotient(query: &Query) -> bool {
    let text = query.to_string();
    text.find(" / ").is_some_and(|division| text[division..].contains(" AS "))
        && text.matches("MATCH ").count() + text.matches("), (").count() > 1
}
