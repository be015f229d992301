//! Quantified groups, selectors over any path pattern, and `REPEATABLE ELEMENTS`.

use super::Generator;
use crate::tree::{Clause, Direction, Element, Expr, Group, Hop, Name, Shortest, Type};

#[rustfmt::skip]
const REPETITIONS: &[(usize, Option<usize>)] = &[
    (0, Some(1)), (0, Some(2)), (0, None), (1, Some(1)), (1, Some(2)), (1, Some(4)), (1, None), (1, None), (2, Some(2)),
];

impl Generator<'_> {
    /// A `MATCH` with at least one of these forms.
    pub(super) fn path_forms(&mut self, optional: bool, scope: &mut Vec<Name>) -> Clause {
        let before = scope.clone();
        let (is_selected, repeatable) = (self.random.percent(55), self.random.percent(15));
        let hops = self.random.pick(&[1, 1, 2, 2, 3]);
        let mut path = self.path(hops, &before, scope);
        let grouped =
            self.random.percent(if is_selected || repeatable { 45 } else { 100 }).then(|| self.random.below(hops));
        for (position, hop) in path.hops.iter_mut().enumerate() {
            if grouped == Some(position) {
                scope.retain(|name| Some(*name) != hop.relationship.name);
                let group = self.group(&before, scope);
                let (range, end) = (Some(self.random.pick(REPETITIONS)), std::mem::take(&mut hop.end));
                let (relationship, direction) = (Element::default(), Direction::Right);
                *hop = Hop { relationship, direction, range, each_step: None, group: Some(Box::new(group)), end };
            } else if is_selected && hop.relationship.name.is_none() && hop.range.is_none() && self.random.percent(60) {
                hop.range = Some(self.random.pick(REPETITIONS));
            }
            if repeatable {
                hop.range = hop.range.map(|(min, max)| (min, max.or(Some(min + 2))));
            }
            hop.each_step.take_if(|(_, condition)| !is_exactly_guarded(condition));
        }
        if is_selected {
            path.shortest = Some(self.selector(&mut path.name, &before, scope));
        }
        let mut paths = vec![path];
        if !is_selected && self.random.percent(20) {
            paths.push(self.path(1, &before, scope));
            paths[1].hops.iter_mut().filter(|_| repeatable).for_each(|hop| {
                (hop.range, hop.each_step) = (hop.range.map(|(min, _)| (min, Some(2))), None);
            });
        }
        paths.iter_mut().for_each(|path| path.repeatable = repeatable);
        Clause::Match { optional, paths, filter: self.filter(35, scope) }
    }

    /// Adds the group's lists to `scope`.
    fn group(&mut self, before: &[Name], scope: &mut Vec<Name>) -> Group {
        let (mut variables, hops) = (Vec::new(), self.random.pick(&[1, 2, 2, 2, 3]));
        let mut path = self.path(hops, before, &mut variables);
        variables.retain(|name| matches!(name.0, Type::Node | Type::Relationship));
        path.name = None;
        for hop in path.hops.iter_mut().filter(|hop| hop.range.is_some()) {
            (hop.range, hop.each_step, hop.relationship.name) = (None, None, None);
        }
        let readable = [self.random.subset(before, 20), variables.clone()].concat();
        let condition = self.filter(50, &readable).filter(is_exactly_guarded);
        scope.extend(variables.iter().map(|name| name.of_each_repetition()));
        Group { path, variables, condition }
    }

    fn selector(&mut self, name: &mut Option<Name>, before: &[Name], scope: &mut Vec<Name>) -> Shortest {
        if name.is_none() && self.random.percent(70) {
            *name = Some(self.fresh(Type::Path));
            scope.extend(*name);
        }
        let condition = match (*name, self.random.below(10)) {
            (Some(path), 0..3) => Some(self.steering(path, before)),
            (_, 3..6) => self.condition(scope),
            _ => None,
        };
        let condition = condition.filter(|found| !found.can_fail());
        let count = Some(self.random.pick(&[1, 1, 2, 2, 3]));
        Shortest { all: self.random.percent(60), count, condition: condition.map(Box::new) }
    }
}

/// A subquery in a step's condition may run for every relationship of the graph.
fn is_exactly_guarded(condition: &Expr) -> bool {
    condition.is_plain() || !condition.can_fail()
}
