//! Conditions, above all those that the planner turns into look-ups, intersections and semi-joins.

use super::Generator;
use super::expr::LISTS;
use super::guard::looks_up_a_quotient;
use super::tables::{LABELS, UNIQUE};
use crate::tables::KEY;
use crate::tree::{Expr, Iteration, Name, Operator, Subquery, Type};

const SOUGHT: &[(&str, Type, Type)] = &[
    (KEY, Type::Key, Type::List(&Type::Key)),
    (KEY, Type::Key, Type::List(&Type::Key)),
    (UNIQUE, Type::Integer, Type::List(&Type::Integer)),
    ("x", Type::Integer, Type::List(&Type::Integer)),
    ("s", Type::String, Type::List(&Type::String)),
];

impl Generator<'_> {
    /// With this chance, what follows `WHERE`.
    pub(super) fn filter(&mut self, chance: usize, scope: &[Name]) -> Option<Expr> {
        let count = if self.random.percent(chance) { self.random.pick(&[1, 1, 1, 2, 2, 3]) } else { 0 };
        (0..count).filter_map(|_| self.condition(scope)).reduce(|a, b| a.with(Operator::And, b))
    }

    pub(super) fn condition(&mut self, scope: &[Name]) -> Option<Expr> {
        self.retry(|generator| generator.try_condition(scope).filter(|found| !looks_up_a_quotient(found)))
    }

    pub(super) fn comparison(&mut self) -> Operator {
        use Operator::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        self.random.pick(&[Equal, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual])
    }

    fn try_condition(&mut self, scope: &[Name]) -> Option<Expr> {
        if self.random.percent(self.divisions) {
            return self.guard(scope);
        }
        Some(match self.random.below(100) {
            _ if self.random.percent(self.divisions) => {
                self.risky_integer(scope)?.with(self.comparison(), self.expr(Type::Integer, scope)?)
            }
            0..17 => {
                let ty = self.random.pick(&[Type::Integer, Type::Integer, Type::Integer, Type::String, Type::Key]);
                let left = self.varying(ty, scope)?;
                let right = self.unlike(&left, ty, scope)?;
                left.with(self.comparison(), right)
            }
            17..27 => {
                let (node, (property, ty, list)) = (self.variable(Type::Node, scope)?, self.random.pick(SOUGHT));
                let (operator, ty) = self.random.pick(&[(Operator::Equal, ty), (Operator::In, list)]);
                let sought = node.property(property);
                let probe = self.unlike(&sought, ty, scope)?;
                sought.with(operator, probe)
            }
            27..32 => self.either_lookup(scope)?,
            32..45 => {
                let ty = self.random.pick(&[Type::Node, Type::Node, Type::Node, Type::Relationship]);
                let (left, right) = (self.name(ty, scope)?, self.name(ty, scope)?);
                let operator = if self.random.percent(80) { Operator::NotEqual } else { Operator::Equal };
                let right = if left == right {
                    self.expr(ty, scope).filter(|_| self.random.percent(20))?
                } else {
                    Expr::Variable(right)
                };
                Expr::Variable(left).with(operator, right)
            }
            45..55 => {
                let path = Expr::PatternPredicate(self.closed_path(scope)?);
                self.maybe_not(path)
            }
            55..65 => {
                let exists = self.subquery(Subquery::Exists, None, scope)?;
                self.maybe_not(exists)
            }
            65..73 => {
                self.spend(1)?;
                let operator =
                    self.random.pick(&[Operator::Or, Operator::Or, Operator::Or, Operator::And, Operator::Xor]);
                self.condition(scope)?.with(operator, self.condition(scope)?)
            }
            73..76 => self.spend(1).and_then(|()| self.condition(scope))?.then(Operator::Not),
            76..81 => {
                let ty = self.random.try_pick(scope)?.0;
                let ty = self.random.pick(&[ty, ty, Type::Integer]);
                self.expr(ty, scope)?.then(self.random.pick(&[Operator::IsNull, Operator::IsNotNull]))
            }
            81..84 => self.variable(Type::Node, scope)?.then(Operator::HasLabel(self.random.pick(LABELS))),
            84..86 => self.element(scope)?.property("b"),
            86 => self.variable(Type::Boolean, scope)?,
            87 => self.variable(Type::Float, scope)?.with(self.comparison(), self.expr(Type::Integer, scope)?),
            88 => self.expr(Type::String, scope)?.with(Operator::StartsWith, self.expr(Type::String, scope)?),
            89..96 => {
                let (list, item) = self.list_and_item(scope)?;
                let membership = self.varying(item, scope)?.with(Operator::In, list);
                self.maybe_not(membership)
            }
            _ => {
                let kind = self.random.pick(&[Iteration::All, Iteration::Any, Iteration::None]);
                self.iterate(kind, None, Type::Boolean, scope)?
            }
        })
    }

    /// `(n.a = x AND ..) OR (n.a = y AND ..)`, at times with a branch about another node or property.
    fn either_lookup(&mut self, scope: &[Name]) -> Option<Expr> {
        let (mut node, mut sought) = (self.variable(Type::Node, scope)?, self.random.pick(SOUGHT));
        let mut branches = Vec::new();
        for _ in 0..self.random.pick(&[2, 2, 3]) {
            let property = node.clone().property(sought.0);
            let probe = self.unlike(&property, sought.1, scope)?;
            let lookup = property.with(Operator::Equal, probe);
            let more = if self.random.percent(40) && self.spend(1).is_some() { self.condition(scope) } else { None };
            branches.push(more.into_iter().fold(lookup, |lookup, more| lookup.with(Operator::And, more)));
            if self.random.percent(10) {
                (node, sought) = (self.variable(Type::Node, scope)?, self.random.pick(SOUGHT));
            }
        }
        Some(Expr::Apply(Operator::Or, branches))
    }

    /// A list with the type of its items. It is mostly one that an earlier clause has made.
    pub(super) fn list_and_item(&mut self, scope: &[Name]) -> Option<(Expr, Type)> {
        let lists: Vec<Name> = scope.iter().copied().filter(|name| matches!(name.0, Type::List(_))).collect();
        let (list, ty) = match self.random.try_pick(&lists).filter(|_| self.random.percent(75)) {
            Some(name) => (Expr::Variable(name), name.0),
            None => {
                let ty = self.random.pick(LISTS);
                (self.expr(ty, scope)?, ty)
            }
        };
        let Type::List(item) = ty else { return None };
        Some((list, *item))
    }

    /// The other side of a comparison, which is seldom the same.
    fn unlike(&mut self, left: &Expr, ty: Type, scope: &[Name]) -> Option<Expr> {
        self.retry(|generator| {
            generator
                .expr(ty, scope)
                .filter(|right| right.to_string() != left.to_string() || generator.random.percent(10))
        })
    }

    pub(super) fn maybe_not(&mut self, condition: Expr) -> Expr {
        if self.random.percent(40) { condition.then(Operator::Not) } else { condition }
    }
}
