//! Chains, stars, cycles, hop ranges and shortest paths.

use super::Generator;
use super::expr::RELATIONSHIPS;
use super::tables::{LABELS, TYPES};
use crate::tables::KEY;
use crate::tree::{Clause, Direction, Element, Expr, Hop, Iteration, Name, Operator, Path, Shortest, Type};

#[rustfmt::skip]
pub(super) const RANGES: &[(usize, Option<usize>)] = &[
    (0, Some(0)), (0, Some(1)), (0, Some(2)), (0, None), (1, Some(1)), (1, Some(2)), (1, Some(2)), (1, Some(3)),
    (1, Some(6)), (1, None), (1, None), (2, Some(1)), (2, Some(2)), (2, Some(3)), (2, None), (3, Some(3)),
];

impl Generator<'_> {
    /// Adds the new variables to `scope`, as all that make patterns do.
    pub(super) fn match_clause(&mut self, optional: bool, scope: &mut Vec<Name>) -> Clause {
        let before = scope.clone();
        if self.random.percent(4) {
            return self.shortest_match(optional, scope);
        }
        if self.random.percent(self.path_forms) {
            return self.path_forms(optional, scope);
        }
        let shapes: &[&[usize]] = match self.name(Type::Node, scope) {
            Some(_) => &[&[0], &[1], &[1], &[1], &[1], &[1], &[2], &[2], &[3], &[1, 1], &[1, 0], &[2, 1]],
            None => &[
                &[0],
                &[0],
                &[1],
                &[1],
                &[1],
                &[2],
                &[2],
                &[3],
                &[3],
                &[4],
                &[0, 0],
                &[1, 1],
                &[2, 1],
                &[1, 1, 1],
                &[2, 2],
            ],
        };
        let shape = self.random.pick(shapes);
        let mut paths: Vec<Path> = shape.iter().map(|hops| self.path(*hops, &before, scope)).collect();
        if self.random.percent(10)
            && let Some(known) = self.name(Type::Relationship, &before)
            && let Some(hop) =
                paths[0].hops.iter_mut().find(|hop| hop.range.is_none() && hop.relationship.name.is_none())
        {
            hop.relationship.name = Some(known);
        }
        Clause::Match { optional, paths, filter: self.filter(55, scope) }
    }

    /// Inline properties read only the variables of `before`.
    pub(super) fn path(&mut self, hops: usize, before: &[Name], scope: &mut Vec<Name>) -> Path {
        // The known end may be either one.
        let (first, last) = self.random.pick(&[(88, 15), (88, 15), (88, 15), (10, 88)]);
        let last = if scope.is_empty() { 6 * hops } else { last };
        let start = self.node(if hops == 0 { 15 } else { first }, before, scope);
        let hops = (1..=hops).map(|number| {
            let range = self.random.percent(16).then(|| self.random.pick(RANGES));
            let relationship =
                self.relationship(if range.is_some() { RELATIONSHIPS } else { Type::Relationship }, before, scope);
            let each_step =
                range.filter(|_| relationship.name.is_none()).and_then(|range| self.each_step(range, before));
            let end = self.node(if number == hops { last } else { 5 }, before, scope);
            Hop { relationship, direction: self.direction(), range, each_step, group: None, end }
        });
        let hops = hops.collect();
        let mut path =
            Path { name: self.declare(10, Type::Path, scope), shortest: None, repeatable: false, start, hops };
        self.follow_graph(&mut path);
        path
    }

    /// At times, a condition on each relationship of a range that a quantifier can spell.
    fn each_step(&mut self, (min, max): (usize, Option<usize>), before: &[Name]) -> Option<(Name, Box<Expr>)> {
        (self.random.percent(35) && max.is_none_or(|max| max >= min.max(1))).then_some(())?;
        let name = self.fresh(Type::Relationship);
        let scope = [self.random.subset(before, 20), vec![name]].concat();
        // Without a bound, the engine runs a subquery for every relationship of the graph.
        let condition =
            self.condition(&scope).filter(|found| max.is_some() || found.is_plain() || !found.can_fail())?;
        Some((name, Box::new(condition)))
    }

    /// A path that declares no variable, as a pattern predicate must be.
    pub(super) fn closed_path(&mut self, scope: &[Name]) -> Option<Path> {
        let (known, hops) = (self.name(Type::Node, scope)?, self.random.pick(&[1, 1, 1, 2]));
        let mut path = self.path(hops, scope, &mut scope.to_vec());
        (path.name, path.start.name) = (None, Some(known));
        for hop in &mut path.hops {
            (hop.relationship.name, hop.each_step) = (None, None);
            hop.end.name = self.name(Type::Node, scope).filter(|_| self.random.percent(55));
        }
        self.follow_graph(&mut path);
        Some(path)
    }

    fn shortest_match(&mut self, optional: bool, scope: &mut Vec<Name>) -> Clause {
        let before = scope.clone();
        let (start, end) = (self.node(80, &before, scope), self.node(25, &before, scope));
        let relationship = Element { name: None, ..self.relationship(RELATIONSHIPS, &before, &mut Vec::new()) };
        let range = (self.random.pick(&[0, 1, 1]), self.random.pick(&[None, None, Some(1), Some(2), Some(4)]));
        let hops = vec![Hop {
            relationship,
            direction: self.direction(),
            range: Some(range),
            each_step: None,
            group: None,
            end,
        }];
        let filter = self.filter(45, scope);
        let (name, all) = (self.fresh(Type::Path), self.random.percent(45));
        let condition = self.random.percent(30).then(|| Box::new(self.steering(name, &before)));
        scope.push(name);
        let mut path = Path {
            name: Some(name),
            shortest: Some(Shortest { all, count: None, condition }),
            repeatable: false,
            start,
            hops,
        };
        self.follow_graph(&mut path);
        Clause::Match { optional, paths: vec![path], filter }
    }

    /// A condition on a shortest path.
    pub(super) fn steering(&mut self, path: Name, before: &[Name]) -> Expr {
        let path = Expr::Variable(path);
        if self.random.percent(30) {
            let operator =
                self.random.pick(&[Operator::Less, Operator::Greater, Operator::Equal, Operator::GreaterOrEqual]);
            return path.then(Operator::Length).with(operator, Expr::integer(self.random.below(4) as i64));
        }
        let (ty, part) =
            self.random.pick(&[(Type::Node, Operator::Nodes), (Type::Relationship, Operator::Relationships)]);
        let kinds = [Iteration::All, Iteration::None, Iteration::Any];
        let (item, kind) = (self.fresh(ty), self.random.pick(&kinds));
        let comparison = self.comparison();
        let is_guarded = |bound: &Expr| !bound.can_fail() || bound.is_plain() && comparison != Operator::Equal;
        let bound = self.expr(Type::Integer, before).filter(is_guarded).unwrap_or(Expr::integer(1));
        let body = Expr::Variable(item).property("x").with(comparison, bound);
        Expr::Iterate { kind, item, list: Box::new(path.then(part)), body: Box::new(body) }
    }

    fn node(&mut self, known_chance: usize, before: &[Name], scope: &mut Vec<Name>) -> Element {
        let known = self.name(Type::Node, scope).filter(|_| self.random.percent(known_chance));
        let name = known.or_else(|| self.declare(80, Type::Node, scope));
        let labels = self.labels(LABELS, if known.is_some() { self.labelled / 4 } else { self.labelled });
        let property = match self.random.below(100) {
            0..6 => self.inline(KEY, Type::Key, before),
            6..10 => self.inline("x", Type::Integer, before),
            10 => self.inline("s", Type::String, before),
            _ => None,
        };
        Element { name, labels, needs_all_labels: self.random.percent(40), property }
    }

    fn relationship(&mut self, ty: Type, before: &[Name], scope: &mut Vec<Name>) -> Element {
        let property = if self.random.percent(6) { self.inline("x", Type::Integer, before) } else { None };
        let labels = self.labels(TYPES, self.labelled + 20);
        Element { name: self.declare(30, ty, scope), labels, needs_all_labels: false, property }
    }

    fn inline(&mut self, name: &'static str, ty: Type, before: &[Name]) -> Option<(&'static str, Box<Expr>)> {
        Some((name, Box::new(self.expr(ty, before).filter(|value| !value.can_fail())?)))
    }

    fn labels(&mut self, known: &[&'static str], chance: usize) -> Vec<&'static str> {
        let count = if self.random.percent(chance) { self.random.pick(&[1, 1, 1, 1, 2]) } else { 0 };
        (0..count).map(|_| self.random.pick(known)).collect()
    }

    fn direction(&mut self) -> Direction {
        self.random.pick(&[Direction::Right, Direction::Right, Direction::Left, Direction::Either])
    }

    fn declare(&mut self, chance: usize, ty: Type, scope: &mut Vec<Name>) -> Option<Name> {
        let name = self.random.percent(chance).then(|| self.fresh(ty));
        scope.extend(name);
        name
    }
}
