//! `NEXT`, `WHEN` and braces, which make a query of queries, and the clauses `LET`, `FILTER` and `FINISH`.

use datafusion_cypher_parser::ast;
use datafusion_cypher_parser::encoded::{Composition, Shorthand};
use datafusion_cypher_udfs::{Aggregator, Function, Type, Value};

use super::Result;
use super::binder::Binder;
use super::errors::{self, At};
use super::query::{Bound, Place, ResultColumns};
use crate::plan::{Aggregate, Expr, Step, Var};

impl Binder<'_> {
    /// Binds a composition that starts from the rows of `input`.
    pub fn composition(&mut self, input: Vec<Step>, composition: &Composition, place: Place) -> Result<Bound> {
        match composition {
            Composition::Next(queries) => self.sequence(input, queries, place),
            Composition::When(branches) => self.conditional(input, branches, place),
            Composition::Braces(query) => self.query_after(input, query, place),
        }
    }

    /// Each query starts from the result of the one before, as after a `WITH`.
    fn sequence(&mut self, mut steps: Vec<Step>, queries: &[&ast::Query], place: Place) -> Result<Bound> {
        let mut columns = ResultColumns::new();
        for (position, query) in queries.iter().enumerate() {
            let is_last = position + 1 == queries.len();
            (steps, columns) = self.query_after(steps, query, if is_last { place } else { Place::BeforeNext })?;
            if !is_last && columns.is_empty() {
                return Err(errors::syntax("InvalidClauseComposition", "The query before NEXT must return a column"));
            }
            self.frame.scope = self.frame.pinned.clone();
            self.frame.scope.extend(columns.iter().cloned());
        }
        Ok((steps, columns))
    }

    /// For each row, runs the first branch whose condition is true.
    ///
    /// ```text
    /// WHEN c THEN q ELSE r   =>   Define branch = CASE WHEN c THEN 0 WHEN true THEN 1 END
    ///                             Apply { Union { Filter branch = 0; Apply { q } } { Filter branch = 1; Apply { r } } }
    /// ```
    fn conditional(
        &mut self,
        mut steps: Vec<Step>,
        branches: &[(Option<&ast::Expr>, &ast::Query)],
        place: Place,
    ) -> Result<Bound> {
        let mut cases = Vec::new();
        for (number, (condition, _)) in (0_i64..).zip(branches) {
            let condition = condition.map_or(Ok(Expr::literal(true)), |condition| self.predicate(condition))?;
            cases.extend([condition, Expr::literal(number)]);
        }
        cases.push(Expr::literal(Value::Null));
        let chosen = self.call(Function::Case, cases)?;
        let chosen = self.define("branch", chosen, &mut steps);
        let columns = self.apply_to_rows(&mut steps, |binder| {
            let parts = (0_i64..).zip(branches).map(|(number, (_, query))| ((number, *query), end_of(query)));
            binder.union_of(parts, "branches of a WHEN", |binder, (number, query)| {
                let is_chosen = binder.call(Function::Equal, vec![binder.var(chosen), Expr::literal(number)])?;
                let mut steps = vec![Step::Filter(is_chosen)];
                // Right after the filter, an aggregation would give a row even where the branch is not chosen.
                let columns = binder.apply_to_rows(&mut steps, |binder| binder.query(query, place))?;
                Ok((steps, columns))
            })
        })?;
        Ok((steps, columns))
    }

    /// A `UNION` after `NEXT`. Each part sees all rows at once, so they are collected, and each part unwinds them.
    pub fn union_after(&mut self, mut steps: Vec<Step>, query: &ast::Query, place: Place) -> Result<Bound> {
        let (names, values): (Vec<_>, Vec<_>) =
            self.frame.scope.iter().map(|(name, binding)| (name.clone(), binding.expr())).unzip();
        let row = self.call(Function::Map(names.clone()), values)?;
        let row_type = row.ty.clone();
        let rows = self.declare("rows", Type::list(row_type.clone()));
        steps.push(aggregation(rows, Aggregator::Collect, vec![row]));
        let columns = self.apply_to_rows(&mut steps, |binder| {
            binder.union(query, |binder, clauses| {
                let row = binder.declare("row", row_type.clone());
                let mut steps = vec![Step::Unwind(row, binder.var(rows))];
                for name in &names {
                    let var = binder.frame.scope[name].var;
                    if binder.frame.pinned.get(name).is_none_or(|pinned| pinned.var != var) {
                        let value = binder.call(Function::Field(name.clone()), vec![binder.var(row)])?;
                        let own = binder.define(name, value, &mut steps);
                        binder.name(name, own);
                    }
                }
                binder.part(steps, clauses, place)
            })
        })?;
        Ok((steps, columns))
    }

    /// Runs `body` for each row of `steps`, with the names that are in scope.
    fn apply_to_rows(
        &mut self,
        steps: &mut Vec<Step>,
        body: impl FnOnce(&mut Self) -> Result<Bound>,
    ) -> Result<ResultColumns> {
        let (inner, columns) = self.in_frame(self.frame.scope.clone(), self.frame.pinned.clone(), |binder| {
            let (mut inner, columns) = body(binder)?;
            let mut own = ResultColumns::new();
            for (name, binding) in columns {
                let var = binder.variable_for(&name, binding.expr(), &mut inner);
                own.push((name, binder.binding(var)));
            }
            Ok((inner, own))
        })?;
        steps.push(Step::Apply { steps: inner, optional: false });
        Ok(columns)
    }

    /// `FINISH` ends a query with no columns.
    pub fn shorthand(&mut self, clause: Shorthand, steps: &mut Vec<Step>) -> Result<Option<ResultColumns>> {
        match clause {
            Shorthand::Let(items) => {
                for item in items {
                    let value = self.expr(&item.expr)?;
                    let var = self.define(&item.column_name, value, steps);
                    item.alias.iter().try_for_each(|alias| self.introduce(alias, var))?;
                }
            }
            Shorthand::Filter(condition) => {
                steps.push(Step::Filter(self.predicate(condition).at(&condition.span)?));
                self.narrow_scope(condition);
            }
            // Counting the rows has the query run, for its errors and its `PROFILE`. No count is negative.
            Shorthand::Finish => {
                let count = self.declare("count", Type::Integer);
                let is_negative = self.call(Function::Less, vec![self.var(count), Expr::literal(0_i64)])?;
                steps.extend([aggregation(count, Aggregator::CountRows, Vec::new()), Step::Filter(is_negative)]);
                return Ok(Some(ResultColumns::new()));
            }
        }
        Ok(None)
    }
}

/// One row, in which `var` aggregates all rows.
fn aggregation(var: Var, function: Aggregator, arguments: Vec<Expr>) -> Step {
    Step::Aggregate { keys: Vec::new(), aggregates: vec![(var, Aggregate { function, arguments, distinct: false })] }
}

/// The clause that gives a query its columns.
fn end_of(query: &ast::Query) -> Option<&ast::Clause> {
    query.parts.last()?.last()
}
