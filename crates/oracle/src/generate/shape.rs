//! Queries of the shapes that the planner has rewrites for, which random clauses seldom fall into. Their parts are
//! random, so that some are near misses.

use super::Generator;
use super::clause::{count_rows, sort_keys};
use super::expr::{NODES, RELATIONSHIPS, list_of};
use super::pattern::RANGES;
use super::tables::UNIQUE;
use crate::tree::{Aggregator, Clause, Expr, Iteration, Name, Operator, Path, Projection, Query, Type};
use crate::value::Value;

/// The clauses before the last projection, and that projection. It adds their variables to the scope.
pub(super) type Shape = fn(&mut Generator, &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)>;

pub(super) const SHAPES: &[Shape] = &[
    chained_optionals,
    tested_optional,
    repeated_distinct,
    counted_range,
    quantified_path,
    small_keys,
    small_keys,
    rows_of_each_node,
    first_of_each_group,
    first_rows,
    limit_in_call,
    node_in_list,
    many_starts,
];

impl Generator<'_> {
    pub(super) fn shaped(&mut self, shape: Shape) -> Option<Query> {
        let (mut clauses, last) = shape(self, &mut Vec::new())?;
        if self.random.percent(75) {
            clauses.push(Clause::Return(last));
        } else {
            let (scope, more): (Vec<Name>, _) =
                (last.items.iter().map(|(_, name)| *name).collect(), self.random.below(2));
            clauses.push(Clause::With(last, self.filter(30, &scope)));
            clauses.append(&mut self.query(1, more, None, &scope, &[]).0.parts[0]);
        }
        Some(Query::of(clauses))
    }

    /// A path whose nodes all have names.
    fn named_path(&mut self, hops: &[usize], scope: &mut Vec<Name>) -> Path {
        let hops = self.random.pick(hops);
        let mut path = self.path(hops, &scope.clone(), scope);
        for node in path.hops.iter_mut().map(|hop| &mut hop.end).chain([&mut path.start]) {
            if node.name.is_none() {
                node.name = Some(self.fresh(Type::Node));
                scope.extend(node.name);
            }
        }
        path
    }

    fn named_match(&mut self, optional: bool, hops: &[usize], scope: &mut Vec<Name>) -> Clause {
        Clause::Match { optional, paths: vec![self.named_path(hops, scope)], filter: self.filter(25, scope) }
    }

    /// A named path, one of whose hops is a range.
    fn range(&mut self, scope: &mut Vec<Name>) -> Path {
        let mut path = self.named_path(&[1, 1, 1, 2], scope);
        if let Some(hop) = path.hops.iter_mut().next_back().filter(|hop| hop.range.is_none()) {
            scope.retain(|name| Some(*name) != hop.relationship.name);
            (hop.range, hop.relationship.name) = (Some(self.random.pick(RANGES)), None);
        }
        path
    }

    /// A grouping key with few values.
    fn small_key(&mut self, scope: &[Name]) -> Option<(Expr, Type)> {
        let node = self.variable(Type::Node, scope)?;
        Some(match (self.random.below(7), self.variable(Type::Relationship, scope)) {
            (0 | 1, Some(relationship)) => (relationship.then(Operator::Type), Type::String),
            (0 | 2, _) => (node.then(Operator::Labels), Type::List(&Type::String)),
            (3, _) => (node.property("x"), Type::Integer),
            (4, _) => (node.property("s"), Type::String),
            (5, _) => (node.property("b"), Type::Boolean),
            _ => (node, Type::Node),
        })
    }

    fn small_keys(&mut self, counts: &[usize], scope: &[Name]) -> Vec<(Expr, Type)> {
        (0..self.random.pick(counts)).filter_map(|_| self.small_key(scope)).collect()
    }

    fn columns(&mut self, items: Vec<(Expr, Type)>) -> Projection {
        Projection {
            items: items.into_iter().map(|(value, ty)| (value, self.fresh(ty))).collect(),
            ..Projection::default()
        }
    }

    /// Sorted by all columns, so that few rows are tied.
    fn sorted(&mut self, mut projection: Projection) -> Projection {
        let keys: Vec<Expr> = projection.items.iter().flat_map(|(_, name)| sort_keys(*name)).collect();
        projection.order = keys.into_iter().map(|key| (key, self.random.percent(40))).collect();
        projection
    }

    fn few(&mut self) -> Expr {
        self.constant(|random| Value::count(random.pick(&[0, 1, 1, 2, 3])))
    }

    fn first_few(&mut self, scope: &[Name]) -> Option<Projection> {
        let mut items = self.small_keys(&[1, 2], scope);
        items.push((self.variable(Type::Node, scope)?.property(UNIQUE), Type::Integer));
        let columns = Projection { distinct: self.random.percent(30), ..self.columns(items) };
        Some(Projection { limit: Some(self.few()), ..self.sorted(columns) })
    }

    /// Any projection of these variables.
    fn anything(&mut self, scope: &[Name]) -> Option<Projection> {
        match self.query(1, 0, None, scope, &[]).0.parts[0].pop()? {
            Clause::Return(projection) => Some(projection),
            _ => None,
        }
    }
}

fn aggregate(function: Aggregator, distinct: bool, argument: Expr) -> Expr {
    Expr::Aggregate(function, distinct, Some(Box::new(argument)))
}

fn chained_optionals(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let mut clauses = vec![generator.named_match(false, &[0, 0, 1], scope)];
    let mut items = generator.small_keys(&[0, 1, 1], scope);
    for _ in 0..generator.random.pick(&[2, 2, 3]) {
        let known = scope.len();
        clauses.push(generator.named_match(true, &[1, 1, 2], scope));
        let (value, ty) = generator.small_key(&scope[known..]).or_else(|| generator.small_key(scope))?;
        let distinct = generator.random.percent(90);
        items.push(match list_of(ty).filter(|_| generator.random.percent(40)) {
            Some(list) => (aggregate(Aggregator::Collect, distinct, value), list),
            None => (aggregate(Aggregator::Count, distinct, value), Type::Integer),
        });
    }
    Some((clauses, generator.columns(items)))
}

/// An `OPTIONAL MATCH` whose new node is only compared with null.
fn tested_optional(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let mut clauses = vec![generator.named_match(false, &[0, 1], scope)];
    let mut items = generator.small_keys(&[1, 2], scope);
    let known = scope.len();
    clauses.push(generator.named_match(true, &[1, 1, 2], scope));
    let test = generator.random.pick(&[Operator::IsNull, Operator::IsNotNull]);
    items.push((generator.variable(Type::Node, &scope[known..])?.then(test), Type::Boolean));
    Some((clauses, Projection { distinct: generator.random.percent(80), ..generator.columns(items) }))
}

/// `WITH DISTINCT` between two patterns, and again after them.
fn repeated_distinct(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let first = generator.named_match(false, &[1, 1, 2], scope);
    *scope = generator.random.subset(scope, 85);
    let items: Vec<_> = scope.iter().map(|name| (Expr::Variable(*name), *name)).collect();
    items.first()?;
    let distinct = Clause::With(Projection { distinct: true, items, ..Projection::default() }, None);
    let second = generator.named_match(false, &[1, 2], scope);
    let items = generator.small_keys(&[2, 3], scope);
    items.first()?;
    let columns = Projection { distinct: generator.random.percent(85), ..generator.columns(items) };
    Some((vec![first, distinct, second], columns))
}

fn counted_range(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let clause =
        Clause::Match { optional: false, paths: vec![generator.range(scope)], filter: generator.filter(30, scope) };
    let mut items = generator.small_keys(&[0, 0, 1], scope);
    items.push((count_rows(), Type::Integer));
    Some((vec![clause], generator.columns(items)))
}

/// `all()` or `none()` over a path's nodes, its relationships, or each relationship and the next.
fn quantified_path(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let mut path = generator.range(scope);
    let name = *path.name.get_or_insert_with(|| generator.fresh(Type::Path));
    let (whole, kind) =
        (Expr::Variable(name), generator.random.pick(&[Iteration::All, Iteration::All, Iteration::None]));
    let mut relationships = whole.clone().then(Operator::Relationships);
    if let Some(hop) = path.hops.last_mut().filter(|hop| hop.each_step.is_none() && generator.random.percent(40)) {
        relationships = Expr::Variable(*hop.relationship.name.get_or_insert_with(|| generator.fresh(RELATIONSHIPS)));
    }
    let (ty, list) = generator.random.pick(&[
        (Type::Node, whole.then(Operator::Nodes)),
        (Type::Relationship, relationships.clone()),
        (Type::Relationship, relationships.clone()),
        (
            Type::Integer,
            Expr::integer(0).with(
                Operator::Range,
                relationships.clone().then(Operator::Size).with(Operator::Subtract, Expr::integer(2)),
            ),
        ),
    ]);
    let item = generator.fresh(ty);
    let body = if ty == Type::Integer {
        let at = |index| relationships.clone().with(Operator::Index, index).property("x");
        at(Expr::Variable(item))
            .with(generator.comparison(), at(Expr::Variable(item).with(Operator::Add, Expr::integer(1))))
    } else {
        let inner = [generator.random.subset(scope, 10), vec![item]].concat();
        generator.condition(&inner)?
    };
    let quantified = Expr::Iterate { kind, item, list: Box::new(list), body: Box::new(body) };
    let filter = generator.filter(30, scope).into_iter().chain([quantified]).reduce(|a, b| a.with(Operator::And, b));
    Some((vec![Clause::Match { optional: false, paths: vec![path], filter }], generator.anything(scope)?))
}

fn small_keys(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let mut clauses = vec![generator.named_match(false, &[1, 1, 2], scope)];
    clauses.extend(generator.random.percent(20).then(|| generator.named_match(true, &[1], scope)));
    let mut items = generator.small_keys(&[1, 2, 2, 3], scope);
    items.push((generator.aggregate(Type::Integer, scope)?, Type::Integer));
    Some((clauses, generator.columns(items)))
}

/// Each node comes in many rows.
fn rows_of_each_node(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let clauses = vec![generator.named_match(false, &[1, 2], scope), generator.named_match(false, &[0, 1, 2], scope)];
    let items = vec![(generator.variable(Type::Node, scope)?, Type::Node), (count_rows(), Type::Integer)];
    Some((clauses, generator.columns(items)))
}

/// `ORDER BY`, then `collect()[..k]` or its first item.
fn first_of_each_group(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let matched = generator.named_match(false, &[1, 1, 2], scope);
    let (mut items, (value, ty)) = (generator.small_keys(&[0, 1, 1], scope), generator.small_key(scope)?);
    let keys = items.len();
    items.extend(generator.small_keys(&[0, 1], scope).into_iter().chain([(value, ty)]));
    let mut columns = generator.columns(items);
    let names: Vec<Name> = columns.items.iter().map(|(_, name)| *name).collect();
    // The grouping keys may come before the other sort keys, or after them.
    columns.items.rotate_left(generator.random.pick(&[0, keys]));
    let collected = aggregate(Aggregator::Collect, generator.random.percent(15), Expr::Variable(*names.last()?));
    let mut items: Vec<_> = names[..keys].iter().map(|name| (Expr::Variable(*name), name.0)).collect();
    items.push(match generator.random.below(4) {
        0 => (collected.then(Operator::Head), ty),
        1 => (collected.with(Operator::Index, Expr::integer(0)), ty),
        _ => (collected.with(Operator::Take, generator.few()), list_of(ty)?),
    });
    Some((vec![matched, Clause::With(generator.sorted(columns), None)], generator.columns(items)))
}

fn first_rows(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    Some((vec![generator.named_match(false, &[1, 2, 3], scope)], generator.first_few(scope)?))
}

fn limit_in_call(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let outer = generator.named_match(false, &[0, 0, 1], scope);
    let mut inner = scope.clone();
    let (matched, returned) = (generator.named_match(false, &[1, 1, 2], &mut inner), generator.first_few(&inner)?);
    let imports = scope.clone();
    scope.extend(returned.items.iter().map(|(_, name)| *name));
    let query = Query::of(vec![matched, Clause::Return(returned)]);
    let call = Clause::Call { optional: generator.random.percent(15), imports, imports_by_with: false, query };
    Some((vec![outer, call], generator.anything(scope)?))
}

fn node_in_list(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let first = generator.named_match(false, &[0, 1, 1], scope);
    let mut items = generator.small_keys(&[0, 0, 1], scope);
    items.push((
        aggregate(Aggregator::Collect, generator.random.percent(50), generator.variable(Type::Node, scope)?),
        NODES,
    ));
    let collected = generator.columns(items);
    *scope = collected.items.iter().map(|(_, name)| *name).collect();
    let list = Expr::Variable(*scope.last()?);
    let paths = vec![generator.named_path(&[0, 1, 1, 2], scope)];
    let membership = generator.variable(Type::Node, scope)?.with(Operator::In, list);
    let second =
        Clause::Match { optional: generator.random.percent(20), paths, filter: Some(generator.maybe_not(membership)) };
    Some((vec![first, Clause::With(collected, None), second], generator.anything(scope)?))
}

/// Many look-ups before a hop range. The planner expects much work, but most find no node.
fn many_starts(generator: &mut Generator, scope: &mut Vec<Name>) -> Option<(Vec<Clause>, Projection)> {
    let keys = Value::List((0..60).map(|_| Value::count(generator.random.below(200))).collect());
    let key = generator.fresh(Type::Integer);
    let mut path = generator.range(scope);
    path.start.property = Some((UNIQUE, Box::new(Expr::Variable(key))));
    scope.push(key);
    let matched = Clause::Match { optional: false, paths: vec![path], filter: generator.filter(25, scope) };
    Some((vec![Clause::Unwind(Expr::Literal(keys), key), matched], generator.anything(scope)?))
}
