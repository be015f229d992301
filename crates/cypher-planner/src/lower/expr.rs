//! Expressions, and fetching what they read of the graph.

use datafusion::logical_expr::lit;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Type, Typed, lambda};
use itertools::Itertools;
use recursive::recursive;

use super::Lowerer;
use super::lenient::lenient;
use super::names::Read;
use super::relation::Relation;
use super::shared_values;
use crate::Result;
use crate::constant::fold;
use crate::plan::{Expr, ExprKind, Iteration, Var, VarSet};

impl Lowerer<'_> {
    /// Fetches what `exprs` read, unless the rows have it. `live` holds the variables of `exprs` and of later steps.
    pub fn fetch<'e>(
        &self,
        rows: Relation,
        exprs: impl IntoIterator<Item = &'e Expr>,
        live: &VarSet,
    ) -> Result<Relation> {
        let mut reads: Vec<&Read> = Vec::new();
        for expr in exprs {
            expr.any(&mut |inner| {
                reads.extend(self.names.read(inner));
                false
            });
        }
        let missing = reads.iter().copied().filter(|read| !rows.has(&read.column));
        let missing: Vec<&Read> = missing.unique_by(|read| &read.column).collect();
        if missing.is_empty() {
            return Ok(rows);
        }
        let mut keep = self.keep(&rows, live);
        keep.extend(reads.iter().map(|read| read.column.clone()));
        rows.map(|plan| self.backend.fetch(plan, &missing, &keep))
    }

    /// `rows` must have what it reads.
    pub fn expr(&self, expr: &Expr, rows: &Relation) -> Result<Typed> {
        self.within(expr, rows, &mut Vec::new())
    }

    pub fn variable(&self, var: Var, rows: &Relation) -> Result<Typed> {
        let name = self.names.of(var);
        if rows.has(&name) {
            Ok(shared_values::read(&name, self.names.ty(var).clone(), rows))
        } else {
            Err(lost(&name))
        }
    }

    /// `items` are the variables of each lambda around it.
    #[recursive]
    fn within(&self, expr: &Expr, rows: &Relation, items: &mut Vec<Vec<Var>>) -> Result<Typed> {
        let lowered = match &expr.kind {
            ExprKind::Variable(var) if items.iter().any(|own| own.contains(var)) => {
                lambda::variable(&self.names.of(*var), self.names.ty(*var).clone())
            }
            ExprKind::Variable(var) => self.variable(*var, rows)?,
            ExprKind::Literal(value) => Typed::literal(value, &expr.ty)?,
            ExprKind::Parameter(index) => self.parameters[*index].clone(),
            ExprKind::Call(function, arguments) => {
                let lowered = arguments.iter().map(|argument| self.within(argument, rows, items));
                let call = function.call(lowered.collect::<Result<_>>()?)?;
                // Parameters may have become literals, and a scan can use only a condition that cannot fail.
                Typed::new(fold(&call).map_or(call.expr, lit), call.ty)
            }
            ExprKind::Element(..) => self.names.read(expr).ok_or_else(|| lost("a property"))?.value()?,
            ExprKind::Iterate { item, list, body } => {
                let (list, depth) = (self.within(list, rows, items)?, items.len());
                let result = self.iterate(*item, list, body, rows, items)?;
                items.truncate(depth);
                result
            }
            ExprKind::Lenient(leniency, condition) => {
                match self.within(condition, rows, items)?.cast(&Type::Boolean)? {
                    condition if condition.can_fail() => Typed::new(lenient(condition.expr, *leniency), condition.ty),
                    condition => condition,
                }
            }
            ExprKind::Subquery(..) => return Err(lost("a subquery")),
        };
        // A lambda repeats what it reads from outside for each item.
        let is_captured = match &expr.kind {
            ExprKind::Variable(var) => items.last().is_some_and(|own| !own.contains(var)),
            ExprKind::Element(..) => !items.is_empty(),
            _ => false,
        };
        if is_captured { lowered.shared() } else { lowered }.cast(&expr.ty)
    }

    fn iterate(
        &self,
        item: Var,
        list: Typed,
        body: &Iteration,
        rows: &Relation,
        items: &mut Vec<Vec<Var>>,
    ) -> Result<Typed> {
        let name = self.names.of(item);
        match body {
            Iteration::Comprehension { filter, map } => {
                items.push(vec![item]);
                let filter = filter.as_ref().map(|filter| self.within(filter, rows, items)).transpose()?;
                let map = (map.as_variable() != Some(item)).then(|| self.within(map, rows, items)).transpose()?;
                lambda::comprehension(&name, list, filter, map)
            }
            Iteration::Quantify(quantifier, predicate) => {
                items.push(vec![item]);
                lambda::quantify(*quantifier, &name, list, self.within(predicate, rows, items)?)
            }
            Iteration::Fold { accumulator, initial, step } => {
                let initial = self.within(initial, rows, items)?;
                items.push(vec![*accumulator, item]);
                lambda::fold(&self.names.of(*accumulator), initial, &name, list, self.within(step, rows, items)?)
            }
        }
    }
}

pub(super) fn lost(what: &str) -> CypherError {
    CypherError::new(ErrorKind::Internal, "PlanningFault", format!("the plan has no place for {what}"))
}
