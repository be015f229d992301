//! Expressions of a given type.

use super::tables::{STRINGS, TYPES, text};
use super::{Generator, Random};
use crate::tables::KEY;
use crate::tree::{Expr, Iteration, Name, Operator, Subquery, Type};
use crate::value::Value;

pub(super) const NODES: Type = Type::List(&Type::Node);
pub(super) const RELATIONSHIPS: Type = Type::List(&Type::Relationship);
pub(super) const LISTS: &[Type] =
    &[NODES, NODES, RELATIONSHIPS, Type::List(&Type::Integer), Type::List(&Type::String), Type::List(&Type::Key)];

impl Generator<'_> {
    /// Nothing if the scope has no way to a value of this type.
    pub(super) fn expr(&mut self, ty: Type, scope: &[Name]) -> Option<Expr> {
        let has_source = |name: &Name| name.0 == ty || name.0 == Type::Path || Some(name.0) == list_of(ty);
        if matches!(ty, Type::Node | Type::Relationship) && !scope.iter().any(has_source) {
            return None;
        }
        self.retry(|generator| match generator.random.below(100) {
            0..30 => generator.variable(ty, scope),
            30..33 => {
                generator.spend(1)?;
                Some(generator.expr(ty, scope)?.with(Operator::Coalesce, generator.expr(ty, scope)?))
            }
            33..36 => {
                generator.spend(2)?;
                let test = generator.condition(scope)?;
                Some(Expr::Apply(Operator::Case, vec![test, generator.expr(ty, scope)?, generator.expr(ty, scope)?]))
            }
            36..39 => {
                generator.spend(1)?;
                let list = generator.expr(list_of(ty)?, scope)?;
                Some(list.then(generator.random.pick(&[Operator::Head, Operator::Last])))
            }
            _ => generator.particular(ty, scope),
        })
    }

    fn particular(&mut self, ty: Type, scope: &[Name]) -> Option<Expr> {
        if ty == Type::Integer && self.random.percent(self.divisions) {
            return self.risky_integer(scope);
        }
        Some(match (ty, self.random.below(100)) {
            (Type::Integer | Type::String | Type::Key, 0..30) => self.constant(|random| scalar(random, ty)),
            (Type::Integer, 30..62) => self.element(scope)?.property("x"),
            (Type::Integer, 62..66) => self.expr(Type::Node, scope)?.property(super::tables::UNIQUE),
            (Type::Integer, 66..72) => {
                self.spend(1)?;
                let operator = self.random.pick(&[Operator::Add, Operator::Subtract, Operator::Multiply]);
                self.expr(ty, scope)?.with(operator, self.expr(ty, scope)?)
            }
            (Type::Integer, 72..82) => self.subquery(Subquery::Count, None, scope)?,
            (Type::Integer, 82..90) => self.list_and_item(scope)?.0.then(Operator::Size),
            (Type::Integer, 90..97) => self.variable(Type::Path, scope)?.then(Operator::Length),
            (Type::Integer, _) => self.iterate(Iteration::Total, None, ty, scope)?,
            (Type::String, 30..80) => self.element(scope)?.property("s"),
            (Type::String, _) => self.expr(Type::Relationship, scope)?.then(Operator::Type),
            (Type::Key, 30..55) => self.constant(|random| scalar(random, ty)),
            (Type::Key, 55..90) => self.element(scope)?.property(KEY),
            (Type::Key, _) => self.expr(Type::Integer, scope)?,
            // A bare pattern is a truth value only where one is expected.
            (Type::Boolean, _) => self.condition(scope).filter(|truth| !matches!(truth, Expr::PatternPredicate(_)))?,
            (Type::Node, 0..10) => self
                .variable(Type::Relationship, scope)?
                .then(self.random.pick(&[Operator::StartNode, Operator::EndNode])),
            (Type::List(item), _) => self.list(*item, scope)?,
            _ => self.variable(ty, scope)?,
        })
    }

    fn list(&mut self, item: Type, scope: &[Name]) -> Option<Expr> {
        Some(match (item, self.random.below(100)) {
            (Type::Node, 0..35) => self.variable(Type::Path, scope)?.then(Operator::Nodes),
            (Type::Relationship, 0..35) => self.variable(Type::Path, scope)?.then(Operator::Relationships),
            (_, 0..35) => self.constant(|random| {
                Value::List((0..random.pick(&[0, 1, 2, 2, 3, 3, 5])).map(|_| scalar(random, item)).collect())
            }),
            (_, 35..47) => self.expr(item, scope)?.with(Operator::List, self.expr(item, scope)?),
            (_, 47..60) => self.subquery(Subquery::Collect, Some(item), scope)?,
            (_, 60..75) => {
                self.spend(2)?;
                let (mut inner, hops) = (scope.to_vec(), self.random.pick(&[1, 1, 2]));
                let path = self.path(hops, scope, &mut inner);
                let filter = self.filter(40, &inner).map(Box::new);
                Expr::PatternComprehension { path, filter, value: Box::new(self.varying(item, &inner)?) }
            }
            (_, 75..85) => self.iterate(Iteration::Filter, Some(item), Type::Boolean, scope)?,
            (_, 85..96) => self.iterate(Iteration::Map, None, item, scope)?,
            _ => {
                self.spend(1)?;
                self.expr(list_of(item)?, scope)?.with(Operator::Add, self.expr(list_of(item)?, scope)?)
            }
        })
    }

    pub(super) fn iterate(&mut self, kind: Iteration, item: Option<Type>, body: Type, scope: &[Name]) -> Option<Expr> {
        self.spend(1)?;
        let (list, item) = match item {
            Some(item) => (self.expr(list_of(item)?, scope)?, item),
            None => self.list_and_item(scope)?,
        };
        let item = self.fresh(item);
        // Fewer outer variables make it likelier that the body reads the item.
        let inner = [self.random.subset(scope, 30), vec![item]].concat();
        Some(Expr::Iterate { kind, item, list: Box::new(list), body: Box::new(self.varying(body, &inner)?) })
    }

    /// A node or a relationship.
    pub(super) fn element(&mut self, scope: &[Name]) -> Option<Expr> {
        let types = self.random.pick(&[
            [Type::Node, Type::Relationship],
            [Type::Node, Type::Node],
            [Type::Relationship, Type::Node],
        ]);
        types.into_iter().find_map(|ty| self.expr(ty, scope))
    }
}

pub(super) fn list_of(item: Type) -> Option<Type> {
    LISTS.iter().copied().find(|list| matches!(list, Type::List(own) if **own == item))
}

fn scalar(random: &mut Random, ty: Type) -> Value {
    match (ty, random.below(100)) {
        (_, 0..4) => Value::Null,
        (Type::String, 4..20) => text(random.pick(TYPES)),
        (Type::String, _) => text(random.pick(STRINGS)),
        (Type::Key, 4..20) => text(random.pick(&["0", "1", "2"])),
        (Type::Key, 20..23) => Value::Integer(random.pick(&[-1, 77, 3000, 1 << 32])),
        _ => Value::count(random.below(4)),
    }
}
