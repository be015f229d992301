//! Clauses, projections and subqueries.

use super::Generator;
use super::expr::{LISTS, list_of};
use super::tables::UNIQUE;
use crate::tables::KEY;
use crate::tree::{Aggregator, Clause, Expr, Name, Operator, Projection, Query, Subquery, Type};
use crate::value::Value;

const SCALARS: &[Type] = &[Type::Integer, Type::Integer, Type::Integer, Type::String, Type::Key, Type::Boolean];

impl Generator<'_> {
    pub(super) fn statement(&mut self, clauses: usize) -> Query {
        let parts = if self.random.percent(5) { 2 } else { 1 };
        self.query(parts, clauses.div_ceil(parts), None, &[], &[]).0
    }

    pub(super) fn subquery(&mut self, kind: Subquery, column: Option<Type>, scope: &[Name]) -> Option<Expr> {
        self.spend(2)?;
        let clauses = self.random.pick(&[1, 1, 1, 2]);
        if column.is_none() && self.random.percent(65) {
            let mut inner = scope.to_vec();
            let matches = (0..clauses).map(|_| self.match_clause(false, &mut inner));
            return Some(Expr::Subquery(kind, Query::of(matches.collect())));
        }
        let (parts, columns) = (self.random.pick(&[1, 1, 1, 1, 2]), column.map(|ty| vec![self.fresh(ty)]));
        Some(Expr::Subquery(kind, self.query(parts, clauses, columns, scope, scope).0))
    }

    /// A query that sees `scope` at first, and `outer` throughout, with its columns.
    pub(super) fn query(
        &mut self,
        parts: usize,
        clauses: usize,
        mut columns: Option<Vec<Name>>,
        scope: &[Name],
        outer: &[Name],
    ) -> (Query, Vec<Name>) {
        let part = |_| {
            let mut scope = scope.to_vec();
            let mut body: Vec<Clause> = (0..clauses).map(|position| self.clause(position, &mut scope, outer)).collect();
            let items = match &columns {
                Some(columns) => self.items_named(columns, &scope),
                None => self.items(&scope, &scope, 50),
            };
            columns = Some(items.iter().map(|(_, name)| *name).collect());
            body.push(Clause::Return(self.projection(items, &scope)));
            body
        };
        let parts = (0..parts).map(part).collect();
        (Query { parts, keeps_duplicates: self.random.percent(50) }, columns.unwrap_or_default())
    }

    fn clause(&mut self, position: usize, scope: &mut Vec<Name>, outer: &[Name]) -> Clause {
        let has_list = scope.iter().any(|name| matches!(name.0, Type::List(_)));
        let clause = match (position, self.random.below(100)) {
            (0, 0..89) | (_, 0..24) => Some(self.match_clause(false, scope)),
            (0, 89..92) | (_, 24..48) => Some(self.match_clause(true, scope)),
            (0, 92..98) | (_, 48..53) => self.unwind(scope),
            (_, 53..62) if has_list => self.unwind(scope),
            (_, 53..85) => {
                let items = self.items(scope, outer, 45);
                let projection = self.projection(items, scope);
                *scope = outer.iter().copied().chain(projection.items.iter().map(|(_, name)| *name)).collect();
                Some(Clause::With(projection, self.filter(30, scope)))
            }
            _ => self.call(scope),
        };
        clause.unwrap_or_else(|| self.match_clause(false, scope))
    }

    fn unwind(&mut self, scope: &mut Vec<Name>) -> Option<Clause> {
        let (list, item) = self.list_and_item(scope)?;
        let name = self.fresh(item);
        scope.push(name);
        Some(Clause::Unwind(list, name))
    }

    fn call(&mut self, scope: &mut Vec<Name>) -> Option<Clause> {
        self.spend(1)?;
        let (imports, imports_by_with) = (self.random.subset(scope, 70), self.random.percent(40));
        let (parts, clauses) = (self.random.pick(&[1, 1, 1, 2]), self.random.pick(&[1, 1, 2]));
        let (query, columns) = self.query(parts, clauses, None, &imports, if imports_by_with { &[] } else { &imports });
        scope.extend(columns);
        Some(Clause::Call { optional: self.random.percent(15), imports, imports_by_with, query })
    }

    /// Variables that are not `taken` keep their names.
    fn items(&mut self, scope: &[Name], taken: &[Name], aggregate_chance: usize) -> Vec<(Expr, Name)> {
        let aggregates = if self.random.percent(aggregate_chance) { self.random.pick(&[1, 1, 1, 2, 3]) } else { 0 };
        let kept = if aggregates > 0 { self.random.pick(&[0, 20, 40]) } else { self.random.pick(&[15, 40, 80]) };
        let mut items = Vec::new();
        for name in self.random.subset(scope, kept) {
            items.push((Expr::Variable(name), if taken.contains(&name) { self.fresh(name.0) } else { name }));
        }
        for _ in 0..self.random.pick(if aggregates > 0 { &[0, 0, 0, 1] } else { &[0, 1, 1, 2] }) {
            let types = self.random.pick(&[SCALARS, SCALARS, SCALARS, LISTS, &[Type::Node]]);
            let ty = self.random.pick(types);
            items.extend(self.varying(ty, scope).map(|value| (value, self.fresh(ty))));
        }
        for _ in 0..aggregates {
            let types =
                self.random.pick(&[&[Type::Integer], &[Type::Integer], &[Type::Integer], SCALARS, LISTS, LISTS]);
            let ty = if self.random.percent(5) { Type::Float } else { self.random.pick(types) };
            items.extend(self.aggregate(ty, scope).map(|value| (value, self.fresh(ty))));
        }
        if items.is_empty() {
            items.push((count_rows(), self.fresh(Type::Integer)));
        }
        items
    }

    fn items_named(&mut self, columns: &[Name], scope: &[Name]) -> Vec<(Expr, Name)> {
        let item = |name: &Name| {
            let value = if self.random.percent(20) { self.aggregate(name.0, scope) } else { None };
            (value.or_else(|| self.varying(name.0, scope)).unwrap_or(Expr::Literal(Value::Null)), *name)
        };
        columns.iter().map(item).collect()
    }

    pub(super) fn aggregate(&mut self, ty: Type, scope: &[Name]) -> Option<Expr> {
        let (function, argument) = match (ty, self.random.below(100)) {
            (Type::Integer, 0..35) => return Some(count_rows()),
            (Type::Integer, 35..65) => (Aggregator::Count, Expr::Variable(self.random.try_pick(scope)?)),
            (Type::Integer, 65..72) => (Aggregator::Count, self.varying(ty, scope)?),
            (Type::Integer, 72..84) => (Aggregator::Sum, self.varying(ty, scope)?),
            (Type::Integer, 84..87) => {
                return Some(self.aggregate(ty, scope)?.with(Operator::Add, self.aggregate(ty, scope)?));
            }
            (Type::Integer, 87..90) => return Some(self.aggregate(list_of(Type::Node)?, scope)?.then(Operator::Size)),
            (Type::Float, _) => (Aggregator::Avg, self.varying(Type::Integer, scope)?),
            (Type::List(item), _) => (Aggregator::Collect, self.varying(*item, scope)?),
            (Type::Node | Type::Relationship | Type::Path, _) => return None,
            _ => (self.random.pick(&[Aggregator::Min, Aggregator::Max]), self.varying(ty, scope)?),
        };
        Some(Expr::Aggregate(function, self.random.percent(30), Some(Box::new(argument))))
    }

    fn projection(&mut self, items: Vec<(Expr, Name)>, scope: &[Name]) -> Projection {
        let mut projection = Projection { distinct: self.random.percent(22), items, ..Projection::default() };
        if self.random.percent(65) {
            return projection;
        }
        let columns: Vec<Name> = projection.items.iter().map(|(_, name)| *name).collect();
        let mut keys: Vec<Expr> = columns.iter().flat_map(|name| sort_keys(*name)).collect();
        let turn = self.random.below(keys.len().max(1));
        keys.rotate_left(turn);
        if self.random.percent(45) {
            let sees_input = !projection.distinct && !projection.aggregates();
            let ty = self.random.pick(SCALARS);
            let first = self.expr(ty, if sees_input { scope } else { &columns });
            keys.splice(0..0, first.filter(|key| !matches!(key, Expr::Literal(_) | Expr::Parameter(_))));
        }
        projection.order = keys.into_iter().take(5).map(|key| (key, self.random.percent(40))).collect();
        projection.skip = self.random.percent(20).then(|| self.constant(|random| Value::count(random.below(3))));
        projection.limit = self
            .random
            .percent(65)
            .then(|| self.constant(|random| Value::count(random.pick(&[0, 1, 1, 2, 2, 3, 5, 9]))));
        projection
    }
}

pub(super) fn count_rows() -> Expr {
    Expr::Aggregate(Aggregator::Count, false, None)
}

/// Keys that tell most values apart. The interpreter notices where they do not.
pub(super) fn sort_keys(name: Name) -> Vec<Expr> {
    let value = Expr::Variable(name);
    match name.0 {
        Type::Node => vec![value.property(UNIQUE)],
        Type::Relationship => vec![value.clone().property(KEY), value.property("x")],
        Type::Path => vec![value.then(Operator::Length)],
        Type::List(_) => vec![value.then(Operator::Size)],
        _ => vec![value],
    }
}
