//! `WITH` and `RETURN`.

use std::collections::{BTreeSet, HashSet};
use std::mem;

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::CypherError;

use super::Result;
use super::binder::{Binder, Binding, Scope};
use super::errors::{self, At};
use super::expr::Aggregation;
use super::query::{ResultColumns, distinct};
use super::shadowing::is_property;
use crate::plan::{Aggregate, Expr, SortKey, Step, Var};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Projecting {
    With,
    Return { needs_aliases: bool },
}

type Aggregates = Vec<(Var, Aggregate)>;

struct Item<'q> {
    name: String,
    /// `None` for a variable that `*` stands for.
    source: Option<&'q ast::Expr>,
    value: Expr,
    aggregates: bool,
}

/// What can still be read once rows are grouped.
struct Groups<'q> {
    live: BTreeSet<Var>,
    aggregates: Vec<(Var, Aggregate)>,
    /// The columns that are not plain variables.
    computed: Vec<Computed<'q>>,
}

struct Computed<'q> {
    source: &'q ast::Expr,
    value: Expr,
    column: Expr,
    aggregates: bool,
}

impl Binder<'_> {
    /// Replaces the scope by the columns.
    pub fn projection(
        &mut self,
        projection: &ast::Projection,
        filter: Option<&ast::Expr>,
        projecting: Projecting,
        steps: &mut Vec<Step>,
    ) -> Result<ResultColumns> {
        if projection.star && projecting != Projecting::With && self.frame.scope.is_empty() {
            return Err(errors::syntax("NoVariablesInScope", "RETURN * needs at least one variable in scope"));
        }
        // A count has a row even where a pattern matched nothing, so what that said of an imported node no longer holds.
        for (name, pinned) in &self.frame.pinned {
            if let Some(binding) = self.frame.scope.get_mut(name).filter(|binding| binding.var == pinned.var) {
                binding.ty = pinned.ty.clone();
            }
        }
        let (items, aggregates) = self.items(projection)?;
        let (columns, groups) = if projection.distinct || !aggregates.is_empty() {
            let (columns, groups) = self.group(items, aggregates, steps)?;
            (columns, Some(groups))
        } else {
            (items.into_iter().map(|item| (item.name.clone(), self.column(&item, steps))).collect(), None)
        };

        // ORDER BY and WHERE see the earlier names too, as far as grouping has left their values.
        let shadowed = self.shadow(&columns, &projection.items);
        let mut keys = Vec::new();
        for ast::SortItem { expr, descending } in &projection.order_by {
            let bind = |binder: &mut Self| binder.after_projection(expr, groups.as_ref(), Self::expr);
            keys.push(SortKey { expr: self.with_either_names(expr, &shadowed, bind)?, descending: *descending });
        }
        if !keys.is_empty() {
            steps.push(Step::Sort(keys));
        }
        let skip = projection.skip.as_ref().map(|skip| self.row_count("SKIP", skip)).transpose()?.unwrap_or(0);
        let limit = projection.limit.as_ref().map(|limit| self.row_count("LIMIT", limit)).transpose()?;
        if skip > 0 || limit.is_some() {
            steps.push(Step::Slice { skip, limit });
        }
        if let Some(filter) = filter {
            let bind = |binder: &mut Self| binder.after_projection(filter, groups.as_ref(), Self::predicate);
            let condition = self.with_either_names(filter, &shadowed.without_maps(), bind)?;
            steps.push(Step::Filter(self.as_boolean(condition).at(&filter.span)?));
        }

        if projecting != (Projecting::Return { needs_aliases: false }) {
            projection.items.iter().try_for_each(require_alias)?;
        }
        self.frame.scope = self.frame.pinned.clone();
        self.frame.scope.extend(columns.iter().cloned());
        self.usage.add_work(self.frame.scope.len())?;
        filter.into_iter().for_each(|filter| self.narrow_scope(filter));
        Ok(columns)
    }

    fn items<'q>(&mut self, projection: &'q ast::Projection) -> Result<(Vec<Item<'q>>, Aggregates)> {
        let mut names = HashSet::new();
        if let Some(again) = projection.items.iter().find(|item| !names.insert(item.column_name.as_str())) {
            let message = format!("More than one column is named `{}`", again.column_name);
            let span = again.alias.as_ref().map_or(&again.expr.span, |alias| &alias.span);
            return Err(errors::syntax("ColumnNameConflict", message)).at(span);
        }
        let mut items = Vec::new();
        if projection.star {
            let is_pinned = |name: &str, var| self.frame.pinned.get(name).is_some_and(|pinned| pinned.var == var);
            for (name, binding) in &self.frame.scope {
                if !names.contains(name.as_str()) && !is_pinned(name, binding.var) {
                    items.push(Item { name: name.clone(), source: None, value: binding.expr(), aggregates: false });
                }
            }
        }
        self.frame.aggregation = Aggregation::allowing(Vec::new());
        for item in &projection.items {
            let before = self.frame.aggregation.uses;
            let value = self.expr(&item.expr)?;
            let aggregates = self.frame.aggregation.uses > before;
            items.push(Item { name: item.column_name.clone(), source: Some(&item.expr), value, aggregates });
        }
        Ok((items, mem::take(&mut self.frame.aggregation).calls))
    }

    /// A variable keeps its binding under any name.
    fn column(&mut self, item: &Item, steps: &mut Vec<Step>) -> Binding {
        let name = match item.source.map(|source| &source.node) {
            None => Some(&item.name),
            Some(ast::ExprKind::Variable(name)) => Some(name),
            Some(_) => None,
        };
        if let Some(binding) = name.and_then(|name| self.frame.scope.get(name)) {
            return binding.clone();
        }
        let var = item.value.as_variable().unwrap_or_else(|| self.define(&item.name, item.value.clone(), steps));
        Binding { var, ty: item.value.ty.clone(), parts: None }
    }

    fn group<'q>(
        &mut self,
        mut items: Vec<Item<'q>>,
        aggregates: Vec<(Var, Aggregate)>,
        steps: &mut Vec<Step>,
    ) -> Result<(ResultColumns, Groups<'q>)> {
        let mut groups =
            Groups { live: aggregates.iter().map(|(var, _)| *var).collect(), aggregates, computed: Vec::new() };
        let mut columns = Scope::new();
        let mut keys = Vec::new();
        let mut path_parts = BTreeSet::new();
        for item in items.iter().filter(|item| !item.aggregates) {
            let mut binding = self.column(item, steps);
            if let Some(parts) = binding.parts.take() {
                let parts = [&parts.nodes, &parts.relationships, &parts.length];
                path_parts.extend(parts.into_iter().flat_map(Expr::free_variables));
            }
            if groups.live.insert(binding.var) {
                keys.push(binding.var);
            }
            groups.note(item, &binding);
            columns.insert(item.name.clone(), binding);
        }

        let mut after = Vec::new();
        for item in items.iter_mut().filter(|item| item.aggregates) {
            groups.substitute(&mut item.value, &Computed::is_simple_key);
            for var in item.value.free_variables() {
                // The parts of a path that is a key split no group.
                if path_parts.contains(&var) && groups.live.insert(var) {
                    keys.push(var);
                }
            }
            if let (Some(hidden), Some(source)) = (self.first_hidden(&item.value, &groups), item.source) {
                return Err(self.ambiguous(hidden)).at(&source.span);
            }
            let binding = self.column(item, &mut after);
            groups.live.insert(binding.var);
            groups.note(item, &binding);
            columns.insert(item.name.clone(), binding);
        }
        steps.push(match groups.aggregates.as_slice() {
            [] => distinct(keys),
            aggregates => Step::Aggregate { keys, aggregates: aggregates.to_vec() },
        });
        steps.append(&mut after);

        for binding in self.frame.scope.values_mut().filter(|binding| groups.live.contains(&binding.var)) {
            binding.parts = None;
        }
        Ok((items.iter().filter_map(|item| columns.remove_entry(&item.name)).collect(), groups))
    }

    /// Binds a sort key or the filter of a projection.
    fn after_projection(
        &mut self,
        source: &ast::Expr,
        groups: Option<&Groups>,
        bind: fn(&mut Self, &ast::Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        let Some(groups) = groups else { return bind(self, source) };
        let written_alike = groups.computed.iter().find(|computed| computed.source == source);
        if let Some(computed) = written_alike.filter(|computed| computed.aggregates) {
            return Ok(computed.column.clone());
        }
        if !groups.aggregates.is_empty() {
            self.frame.aggregation = Aggregation::allowing(groups.aggregates.clone());
        }
        let mut value = bind(self, source)?;
        let aggregation = mem::take(&mut self.frame.aggregation);
        if let Some((_, new)) = aggregation.calls.get(groups.aggregates.len()) {
            let error = match new.arguments.iter().find_map(|argument| self.first_hidden(argument, groups)) {
                Some(hidden) => self.lost_by_grouping(hidden),
                None => errors::syntax("InvalidAggregation", "An aggregation that is used here must also be a column"),
            };
            return Err(error).at(&source.span);
        }

        groups.substitute(&mut value, &Computed::is_simple_key);
        let Some(hidden) = self.first_hidden(&value, groups) else { return Ok(value) };
        groups.substitute(&mut value, &|_| true);
        match (self.first_hidden(&value, groups), written_alike) {
            (None, _) if aggregation.uses > 0 => Err(self.ambiguous(hidden)).at(&source.span),
            (None, _) => Ok(value),
            // Two bindings of one loop or subquery differ in their variables.
            (Some(_), Some(computed)) => Ok(computed.column.clone()),
            (Some(hidden), None) => Err(self.lost_by_grouping(hidden)).at(&source.span),
        }
    }

    fn first_hidden(&self, value: &Expr, groups: &Groups) -> Option<Var> {
        // The new nodes of a pattern inside `value` are free too, but are in no scope.
        let is_in_scope = |var: &Var| self.frame.scope.values().any(|binding| binding.reads(*var));
        let hidden = |var: &Var| *var >= self.frame.first_var && !groups.live.contains(var) && is_in_scope(var);
        value.free_variables().into_iter().find(hidden)
    }

    fn ambiguous(&self, var: Var) -> CypherError {
        let name = self.output.variables.name(var);
        let message = format!(
            "`{name}` is read beside an aggregation, but is not a grouping key. \
             Make it, or the property that is read, a column of its own"
        );
        errors::syntax("AmbiguousAggregationExpression", message)
    }

    fn lost_by_grouping(&self, var: Var) -> CypherError {
        let name = self.output.variables.name(var);
        let message =
            format!("Variable `{name}` is not defined after DISTINCT or an aggregation, unless it is a column");
        errors::syntax("UndefinedVariable", message)
    }
}

impl<'q> Groups<'q> {
    fn note(&mut self, item: &Item<'q>, column: &Binding) {
        if let Some(source) = item.source.filter(|source| !matches!(source.node, ast::ExprKind::Variable(_))) {
            let (value, aggregates) = (item.value.clone(), item.aggregates);
            self.computed.push(Computed { source, value, column: column.expr(), aggregates });
        }
    }

    /// Reads a column wherever `expr` would compute its value again.
    #[recursive::recursive]
    fn substitute(&self, expr: &mut Expr, usable: &dyn Fn(&Computed<'q>) -> bool) {
        match self.computed.iter().find(|computed| computed.value == *expr && usable(computed)) {
            Some(computed) => *expr = computed.column.clone(),
            None => expr.children_mut().into_iter().for_each(|child| self.substitute(child, usable)),
        }
    }
}

impl Computed<'_> {
    /// Only a variable's property may be read as a key beside an aggregation.
    fn is_simple_key(&self) -> bool {
        is_property(self.source)
    }
}

fn require_alias(item: &ast::ProjectionItem) -> Result<()> {
    let is_named = match &item.expr.node {
        ast::ExprKind::MapProjection(subject, _) => subject.node == item.column_name,
        other => matches!(other, ast::ExprKind::Variable(_)),
    };
    if item.alias.is_some() || is_named {
        return Ok(());
    }
    let message = format!("`{}` needs a name: add AS and an alias", item.column_name);
    Err(errors::syntax("NoExpressionAlias", message)).at(&item.expr.span)
}
