//! Makes a failing query and its graph smaller, one edit at a time, while they still fail.
//!
//! An edit may well break the query. It then fails in another way, or has no answer, and is not kept.

use crate::tables::{Role, Table};
use crate::tree::{Clause, Direction, Element, Expr, Operator, Path, Projection, Query};
use crate::value::Value;

/// Applies each edit that `edits` offers, and keeps those after which `fails` holds. Returns whether any was kept.
pub fn shrink<T: Clone>(best: &mut T, edits: fn(&mut Editor, &mut T), mut fails: impl FnMut(&T) -> bool) -> bool {
    let (mut chosen, mut has_shrunk) = (0, false);
    loop {
        let (mut candidate, mut editor) = (best.clone(), Editor { chosen, offered: 0 });
        edits(&mut editor, &mut candidate);
        if editor.offered <= chosen {
            return has_shrunk;
        }
        if fails(&candidate) {
            (*best, has_shrunk) = (candidate, true);
        } else {
            chosen += 1;
        }
    }
}

/// Goes through all possible edits, the boldest first, and makes the chosen one.
pub struct Editor {
    chosen: usize,
    offered: usize,
}

impl Editor {
    pub fn tables(&mut self, tables: &mut Vec<Table>) {
        let is_an_end = |table: &Table| {
            tables.iter().any(|other| matches!(&other.role, Role::Relationships { source, target, .. } if [source, target].contains(&&table.name)))
        };
        if let Some(position) = tables.iter().rposition(|table| !is_an_end(table) && self.offer()) {
            tables.remove(position);
        }
        for table in tables.iter_mut().rev() {
            let count = table.rows.len();
            self.remove_stretch(
                &mut table.rows,
                [count, count * 3 / 4, count / 2, 1].into_iter().filter(|size| *size > 0),
            );
            if let Some(column) =
                table.columns.iter().position(|(name, _)| ["x", "s", "b", "u"].contains(name) && self.offer())
            {
                table.columns.remove(column);
                table.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
    }

    pub fn query(&mut self, query: &mut Query) {
        self.remove_one(&mut query.parts, 1);
        let width = query
            .parts
            .iter_mut()
            .filter_map(|part| returned(part))
            .map(|projection| projection.items.len())
            .min()
            .unwrap_or(0);
        if let Some(column) = (0..width).find(|_| width > 1 && self.offer()) {
            query
                .parts
                .iter_mut()
                .filter_map(|part| returned(part))
                .for_each(|projection| drop(projection.items.remove(column)));
        }
        for clauses in &mut query.parts {
            let last = clauses.len() - 1;
            if let Some(position) = (0..last).find(|_| self.offer()) {
                clauses.remove(position);
            }
            let shorter = clauses.iter().enumerate().find_map(|(position, clause)| match clause {
                Clause::With(projection, _) if self.offer() => {
                    Some([&clauses[..position], &[Clause::Return(projection.clone())]].concat())
                }
                Clause::Call { query, .. } if self.offer() => Some([&clauses[..position], &query.parts[0]].concat()),
                _ => None,
            });
            if let Some(shorter) = shorter {
                *clauses = shorter;
            }
            clauses.iter_mut().rev().for_each(|clause| self.clause(clause));
        }
    }

    fn clause(&mut self, clause: &mut Clause) {
        match clause {
            Clause::Match { optional, paths, filter } => {
                self.optional_expr(filter);
                self.unset(optional);
                self.remove_one(paths, 1);
                paths.iter_mut().for_each(|path| self.path(path));
            }
            Clause::Unwind(list, _) => self.expr(list),
            Clause::With(projection, filter) => {
                self.optional_expr(filter);
                self.remove_one(&mut projection.items, 1);
                self.projection(projection);
            }
            Clause::Return(projection) => self.projection(projection),
            Clause::Call { optional, imports, query, .. } => {
                self.unset(optional);
                self.query(query);
                self.remove_one(imports, 0);
            }
        }
    }

    fn projection(&mut self, projection: &mut Projection) {
        if !projection.order.is_empty() && self.offer() {
            (projection.order, projection.skip, projection.limit) = (Vec::new(), None, None);
        }
        self.clear(&mut projection.skip);
        self.clear(&mut projection.limit);
        self.remove_one(&mut projection.order, 0);
        self.unset(&mut projection.distinct);
        projection.items.iter_mut().for_each(|(item, _)| self.expr(item));
        projection.order.iter_mut().for_each(|(key, _)| self.expr(key));
    }

    fn path(&mut self, path: &mut Path) {
        if !path.hops.is_empty() && self.offer() {
            path.start = path.hops.remove(0).end;
        }
        self.remove_one(&mut path.hops, 0);
        self.clear(&mut path.shortest);
        self.clear(&mut path.name);
        if let Some(shortest) = &mut path.shortest {
            self.clear(&mut shortest.condition);
            shortest.condition.iter_mut().for_each(|condition| self.expr(condition));
        }
        self.element(&mut path.start);
        for hop in &mut path.hops {
            if let Some(group) = &mut hop.group {
                self.clear(&mut group.condition);
                group.condition.iter_mut().for_each(|condition| self.expr(condition));
                self.path(&mut group.path);
            } else {
                self.clear(&mut hop.range);
            }
            self.clear(&mut hop.each_step);
            hop.each_step.iter_mut().for_each(|(_, condition)| self.expr(condition));
            if hop.direction == Direction::Either && self.offer() {
                hop.direction = Direction::Right;
            }
            self.element(&mut hop.relationship);
            self.element(&mut hop.end);
        }
    }

    fn element(&mut self, element: &mut Element) {
        self.clear(&mut element.property);
        self.remove_one(&mut element.labels, 0);
        self.clear(&mut element.name);
        element.property.iter_mut().for_each(|(_, value)| self.expr(value));
    }

    fn expr(&mut self, expr: &mut Expr) {
        let mut smaller: Vec<Expr> = match expr {
            Expr::Literal(_) => return,
            Expr::Apply(Operator::Property(_), _) | Expr::Variable(_) => Vec::new(),
            Expr::Apply(_, operands) => operands.clone(),
            Expr::Aggregate(_, _, argument) => argument.as_deref().cloned().into_iter().collect(),
            Expr::Iterate { list, .. } => vec![Expr::clone(list)],
            _ => Vec::new(),
        };
        smaller.insert(0, Expr::Literal(Value::Null));
        smaller.insert(0, Expr::integer(1));
        if let Some(smaller) = smaller.into_iter().find(|_| self.offer()) {
            *expr = smaller;
        }
        match expr {
            Expr::Apply(_, operands) => operands.iter_mut().for_each(|operand| self.expr(operand)),
            Expr::Aggregate(_, distinct, argument) => {
                self.unset(distinct);
                argument.iter_mut().for_each(|argument| self.expr(argument));
            }
            Expr::Subquery(_, query) => self.query(query),
            Expr::PatternPredicate(path) => self.path(path),
            Expr::PatternComprehension { path, filter, value } => {
                self.clear(filter);
                filter.iter_mut().chain([value]).for_each(|part| self.expr(part));
                self.path(path);
            }
            Expr::Iterate { list, body, .. } => [list, body].into_iter().for_each(|part| self.expr(part)),
            Expr::Literal(_) | Expr::Parameter(_) | Expr::Variable(_) => {}
        }
    }

    fn optional_expr(&mut self, expr: &mut Option<Expr>) {
        self.clear(expr);
        expr.iter_mut().for_each(|expr| self.expr(expr));
    }

    /// Removes neighbouring items, as many as one of `sizes`.
    pub fn remove_stretch<T>(&mut self, items: &mut Vec<T>, sizes: impl Iterator<Item = usize>) {
        let count = items.len();
        let mut stretches = sizes.flat_map(|size| (size..=count).map(move |end| end - size..end));
        if let Some(stretch) = stretches.find(|_| self.offer()) {
            items.drain(stretch);
        }
    }

    fn remove_one<T>(&mut self, items: &mut Vec<T>, fewest: usize) {
        if let Some(position) = (0..items.len()).rfind(|_| items.len() > fewest && self.offer()) {
            items.remove(position);
        }
    }

    fn clear<T>(&mut self, option: &mut Option<T>) {
        option.take_if(|_| self.offer());
    }

    fn unset(&mut self, flag: &mut bool) {
        *flag = *flag && !self.offer();
    }

    fn offer(&mut self) -> bool {
        self.offered += 1;
        self.offered == self.chosen + 1
    }
}

fn returned(clauses: &mut [Clause]) -> Option<&mut Projection> {
    match clauses.last_mut()? {
        Clause::Return(projection) => Some(projection),
        _ => None,
    }
}
