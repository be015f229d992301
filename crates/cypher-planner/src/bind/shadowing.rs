//! A sort key or a `WHERE` that means a name as it was before a column took it over, as in
//! `RETURN p.name AS p ORDER BY p.name` and `RETURN p {.name} ORDER BY p.age`.

use datafusion_cypher_parser::ast::{self, MapProjectionItem};
use datafusion_cypher_udfs::{Function, Type};

use super::Result;
use super::binder::{Binder, Scope};
use super::query::ResultColumns;
use crate::plan::{Expr, ExprKind, Var};

/// The names that the columns of a projection hide.
pub(super) struct Shadowed<'q> {
    earlier: Scope,
    items: &'q [ast::ProjectionItem],
    /// The columns of map projections without an alias, which are named after their subjects.
    maps: Vec<(Var, &'q [MapProjectionItem])>,
}

impl Binder<'_> {
    /// Brings the columns into scope.
    pub fn shadow<'q>(&mut self, columns: &ResultColumns, items: &'q [ast::ProjectionItem]) -> Shadowed<'q> {
        let mut shadowed = Shadowed { earlier: Scope::new(), items, maps: Vec::new() };
        for (name, column) in columns {
            let earlier = self.frame.scope.insert(name.clone(), column.clone());
            shadowed.earlier.extend(earlier.filter(|it| it.var != column.var).map(|it| (name.clone(), it)));
        }
        for item in items {
            if let (None, ast::ExprKind::MapProjection(_, entries)) = (&item.alias, &item.expr.node) {
                shadowed.maps.extend(self.frame.scope.get(&item.column_name).map(|map| (map.var, entries.as_slice())));
            }
        }
        shadowed
    }

    /// Binds `source` with the columns' names. It gets the earlier names if it makes sense only with them, if it
    /// repeats a property that is a column, or if it reads of a map projection only what its subject has.
    pub fn with_either_names(
        &mut self,
        source: &ast::Expr,
        shadowed: &Shadowed,
        bind: impl Fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let warnings = self.output.warnings.len();
        let bound = bind(self);
        if shadowed.earlier.is_empty() {
            return bound;
        }
        let repeats_column = is_property(source) && shadowed.items.iter().any(|item| item.expr == *source);
        let is_map = |name: &str| {
            self.frame.scope.get(name).is_some_and(|column| shadowed.maps.iter().any(|(map, _)| *map == column.var))
        };
        let (subjects, all) =
            (shadowed.earlier.clone().into_iter().filter(|(name, _)| is_map(name)), &shadowed.earlier);
        let attempts: Vec<Scope> = match &bound {
            _ if repeats_column => vec![all.clone()],
            Err(_) => vec![subjects.collect(), all.clone()],
            Ok(bound) if shadowed.reads_only_subjects(bound) => vec![subjects.collect()],
            Ok(_) => Vec::new(),
        };
        for earlier in attempts.into_iter().filter(|earlier| !earlier.is_empty()) {
            self.output.warnings.truncate(warnings);
            let columns = self.frame.scope.clone();
            self.frame.scope.extend(earlier);
            let again = bind(self);
            self.frame.scope = columns;
            if again.is_ok() {
                return again;
            }
        }
        if let Ok(key) = &bound
            && key.any(&mut |part| part.ty == Type::Null && shadowed.is_added_key(part) == Some(false))
        {
            self.warn(|_| {
                "This reads a key that the map projection lacks, so it is null. Add the key to the map".to_owned()
            });
        }
        bound
    }
}

impl Shadowed<'_> {
    /// For a condition, which reads a map projection and never its subject.
    pub fn without_maps(self) -> Self {
        Self { maps: Vec::new(), ..self }
    }

    /// Whether `expr` looks into the map projections, but not at a key that they add.
    fn reads_only_subjects(&self, expr: &Expr) -> bool {
        let is_map = |part: &Expr| self.maps.iter().any(|(map, _)| part.as_variable() == Some(*map));
        !is_map(expr)
            && expr.any(&mut |part| is_map(part))
            && !expr.any(&mut |part| self.is_added_key(part) == Some(true))
    }

    /// For a key of one of the map projections, whether the projection adds it.
    fn is_added_key(&self, expr: &Expr) -> Option<bool> {
        let ExprKind::Call(Function::Field(key), map) = &expr.kind else { return None };
        let (_, entries) = self.maps.iter().find(|(var, _)| map[0].as_variable() == Some(*var))?;
        Some(entries.iter().any(|entry| match entry {
            MapProjectionItem::Entry(name, _) | MapProjectionItem::Variable(name) => name.node == *key,
            MapProjectionItem::Property(_) | MapProjectionItem::AllProperties => false,
        }))
    }
}

/// Whether this is a variable followed by one `.key` or more.
pub(super) fn is_property(mut expr: &ast::Expr) -> bool {
    while let ast::ExprKind::Property(subject, _) = &expr.node {
        if let ast::ExprKind::Variable(_) = subject.node {
            return true;
        }
        expr = subject;
    }
    false
}
