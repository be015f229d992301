//! Sequences of clauses, `UNION`, `UNWIND` and `CALL {}`.

use datafusion_cypher_parser::ast::{self, ClauseKind, Imports};
use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Type, Value};
use itertools::Itertools;

use super::Result;
use super::binder::{Binder, Binding, Scope};
use super::errors::{self, At};
use super::expr::{Shared, item_type};
use super::introspect::is_show;
use super::projection::Projecting;
use crate::plan::{Expr, Step, Var};

pub(super) type ResultColumns = Vec<(String, Binding)>;

/// Where a query stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Statement,
    /// In `CALL {}`. With `leading_with`, only a first `WITH` sees the outer names.
    Call {
        leading_with: bool,
    },
    /// In `EXISTS {}`, `COUNT {}` or `COLLECT {}`.
    Expression,
}

impl Binder<'_> {
    /// Binds a query in the current frame, which it uses up.
    #[recursive::recursive]
    pub fn query(&mut self, query: &ast::Query, place: Place) -> Result<(Vec<Step>, ResultColumns)> {
        query.parts.iter().flatten().try_for_each(|clause| refuse_update(clause, place))?;
        match query.parts.as_slice() {
            [clauses] if place == Place::Statement && is_show(clauses) => self.show(clauses),
            [clauses] => match clauses.as_slice() {
                [ast::Clause { node: ClauseKind::CallProcedure(call), span }] if place == Place::Statement => {
                    self.standalone_call(call).at(span)
                }
                _ => self.clauses(clauses, place),
            },
            _ => self.union(query, place),
        }
    }

    fn clauses(&mut self, clauses: &[ast::Clause], place: Place) -> Result<(Vec<Step>, ResultColumns)> {
        let starts_with_with = matches!(clauses.first().map(|first| &first.node), Some(ClauseKind::With { .. }));
        if place == (Place::Call { leading_with: true }) && !starts_with_with {
            self.frame.scope.clear();
        }
        let mut steps = Vec::new();
        let mut columns = None;
        for clause in clauses {
            columns = self.clause(clause, place, &mut steps).at(&clause.span)?;
        }
        match (columns, clauses.last()) {
            (None, Some(last)) if place != Place::Expression => {
                Err(errors::syntax("InvalidClauseComposition", "A query must end with RETURN")).at(&last.span)
            }
            (columns, _) => Ok((steps, columns.unwrap_or_default())),
        }
    }

    /// Only `RETURN` gives columns.
    fn clause(&mut self, clause: &ClauseKind, place: Place, steps: &mut Vec<Step>) -> Result<Option<ResultColumns>> {
        self.usage.add_clause()?;
        match clause {
            ClauseKind::Match(clause) => self.match_clause(clause, steps)?,
            ClauseKind::Unwind { list, variable } => self.unwind(list, variable, steps)?,
            ClauseKind::With { projection, filter } => {
                self.projection(projection, filter.as_ref(), Projecting::With, steps)?;
            }
            ClauseKind::Return(projection) => {
                let needs_aliases = matches!(place, Place::Call { .. });
                return self.projection(projection, None, Projecting::Return { needs_aliases }, steps).map(Some);
            }
            ClauseKind::CallProcedure(call) => self.call_in_query(call, steps)?,
            ClauseKind::CallSubquery(call) => self.call_subquery(call, steps)?,
            ClauseKind::LoadCsv(_) => return Err(errors::unsupported("LOAD CSV")),
            ClauseKind::Update(update) => return Err(read_only(update)),
        }
        Ok(None)
    }

    fn unwind(&mut self, list: &ast::Expr, variable: &ast::Name, steps: &mut Vec<Step>) -> Result<()> {
        let value = self.expr(list)?;
        // A value that is no list, and not null, unwinds to itself.
        let list = match &value.ty {
            Type::List(_) | Type::Null => self.as_list(value)?,
            Type::Any => {
                let joined = self.call(Function::Add, vec![Expr::literal(Value::List(Vec::new())), value])?;
                self.as_list(joined)?
            }
            _ => {
                let mut shared = Shared::default();
                let value = self.share(value, &mut shared);
                let list = self.call(Function::List, vec![value.clone()])?;
                let list = self.unless_null(value, list)?;
                self.finish_sharing(shared, list)?
            }
        };
        let var = self.declare(variable, item_type(&list));
        steps.push(Step::Unwind(var, list));
        self.introduce(variable, var)
    }

    fn call_subquery(&mut self, call: &ast::SubqueryCall, steps: &mut Vec<Step>) -> Result<()> {
        let scope = match &call.imports {
            Imports::LeadingWith | Imports::All => self.frame.scope.clone(),
            Imports::Variables(names) => {
                let import = |name: &ast::Name| Ok((name.node.clone(), self.look_up(name, &name.span)?.clone()));
                names.iter().map(import).collect::<Result<_>>()?
            }
        };
        let leading_with = call.imports == Imports::LeadingWith;
        let pinned = if leading_with { Scope::new() } else { scope.clone() };
        let (inner, columns) = self.in_frame(scope, pinned, |binder| {
            let (mut inner, columns) = binder.query(&call.query, Place::Call { leading_with })?;
            let own = |(name, binding): (String, Binding)| {
                let var = binder.variable_for(&name, binding.expr(), &mut inner);
                (name, binding.var, var)
            };
            let columns = columns.into_iter().map(own).collect_vec();
            Ok((inner, columns))
        })?;
        steps.push(Step::Apply { steps: inner, optional: call.optional });
        for (name, returned, var) in columns {
            match self.frame.scope.get(&name) {
                None => self.name(&name, var),
                Some(outer) if outer.var == returned => {}
                Some(_) => return Err(errors::already_bound(&name)),
            }
        }
        Ok(())
    }

    fn union(&mut self, query: &ast::Query, place: Place) -> Result<(Vec<Step>, ResultColumns)> {
        let mut bound: Vec<(Vec<Step>, Scope)> = Vec::new();
        let mut header: Vec<(String, Type)> = Vec::new();
        for clauses in &query.parts {
            let (scope, pinned) = (self.frame.scope.clone(), self.frame.pinned.clone());
            let (steps, columns) = self.in_frame(scope, pinned, |binder| binder.clauses(clauses, place))?;
            if bound.is_empty() {
                header = columns.iter().map(|(name, _)| (name.clone(), Type::Null)).collect();
            }
            let columns: Scope = columns.into_iter().collect();
            if !header.iter().map(|(name, _)| name).sorted().eq(columns.keys()) {
                let (first, this) = (header.iter().map(|(name, _)| name).join(", "), columns.keys().join(", "));
                let message =
                    format!("All parts of a UNION must return the same columns: ({first}) and ({this}) differ");
                let span = clauses.last().map(|last| last.span.clone()).unwrap_or_default();
                return Err(errors::syntax("DifferentColumnsInUnion", message)).at(&span);
            }
            for (name, ty) in &mut header {
                *ty = ty.unify(&columns[name.as_str()].ty);
            }
            bound.push((steps, columns));
        }

        let mut branches = Vec::new();
        for (mut steps, columns) in bound {
            let mut vars = Vec::new();
            for (name, ty) in &header {
                let value = self.cast(columns[name.as_str()].expr(), ty)?;
                vars.push(self.define(name, value, &mut steps));
            }
            branches.push((steps, vars));
        }
        let outputs = header.iter().map(|(name, ty)| self.declare(name, ty.clone())).collect_vec();
        let columns = header.into_iter().zip(&outputs).map(|((name, _), var)| (name, self.binding(*var))).collect();
        let mut steps = vec![Step::Union { branches, outputs: outputs.clone() }];
        if !query.union_all {
            steps.push(distinct(outputs));
        }
        Ok((steps, columns))
    }
}

/// One row for each combination of the keys' values.
pub(super) fn distinct(keys: Vec<Var>) -> Step {
    if keys.is_empty() {
        Step::Slice { skip: 0, limit: Some(1) }
    } else {
        Step::Aggregate { keys, aggregates: Vec::new() }
    }
}

/// That a query writes is the first thing to tell its author.
fn refuse_update(clause: &ast::Clause, place: Place) -> Result<()> {
    let ClauseKind::Update(update) = &clause.node else { return Ok(()) };
    let error = match place {
        Place::Expression => {
            let message = format!("{} cannot be used inside an expression", update.keyword());
            errors::syntax("InvalidClauseComposition", message)
        }
        _ => read_only(update),
    };
    Err(error).at(&clause.span)
}

fn read_only(update: &ast::Update) -> CypherError {
    let message = format!("{} writes to the graph, which is read-only", update.keyword());
    CypherError::new(ErrorKind::ReadOnly, "UpdatingClause", message)
}
