//! Expressions, and fetching what they read of the graph.

use datafusion::logical_expr::ident;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Typed, lambda};
use itertools::Itertools;
use recursive::recursive;

use super::Lowerer;
use super::names::Read;
use super::relation::Relation;
use super::shared_lists;
use crate::Result;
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
        let Some(data_type) = rows.data_type(&name) else { return Err(lost(&name)) };
        Ok(Typed::new(shared_lists::plain(ident(&name), data_type), self.names.ty(var).clone()))
    }

    /// As [`expr`](Self::expr), for an operator that takes a list as it is shared.
    pub fn list_operand(&self, list: &Expr, rows: &Relation) -> Result<Typed> {
        self.shared_list(list, rows).map_or_else(|| self.expr(list, rows), Ok)
    }

    fn shared_list(&self, list: &Expr, rows: &Relation) -> Option<Typed> {
        let var = list.as_variable().filter(|var| *self.names.ty(*var) == list.ty)?;
        let name = self.names.of(var);
        shared_lists::is_shared(rows.data_type(&name)?).then(|| Typed::new(ident(name), list.ty.clone()))
    }

    /// `items` are the variables of the lambdas around it.
    #[recursive]
    fn within(&self, expr: &Expr, rows: &Relation, items: &mut Vec<Var>) -> Result<Typed> {
        let lowered = match &expr.kind {
            ExprKind::Variable(var) if items.contains(var) => {
                lambda::variable(&self.names.of(*var), self.names.ty(*var).clone())
            }
            ExprKind::Variable(var) => self.variable(*var, rows)?,
            ExprKind::Literal(value) => Typed::literal(value, &expr.ty)?,
            ExprKind::Parameter(index) => self.parameters[*index].clone(),
            ExprKind::Call(function, arguments) => {
                let lowered = arguments.iter().enumerate().map(|(position, argument)| {
                    let takes_shared =
                        matches!((function, position), (Function::In, 1) | (Function::Index | Function::Size, 0));
                    let shared = self.shared_list(argument, rows).filter(|_| takes_shared);
                    shared.map_or_else(|| self.within(argument, rows, items), Ok)
                });
                function.call(lowered.collect::<Result<_>>()?)?
            }
            ExprKind::Element(..) => self.names.read(expr).ok_or_else(|| lost("a property"))?.value()?,
            ExprKind::Iterate { item, list, body } => {
                let (list, depth) = (self.within(list, rows, items)?, items.len());
                let result = self.iterate(*item, list, body, rows, items)?;
                items.truncate(depth);
                result
            }
            ExprKind::Subquery(..) => return Err(lost("a subquery")),
        };
        lowered.cast(&expr.ty)
    }

    fn iterate(
        &self,
        item: Var,
        list: Typed,
        body: &Iteration,
        rows: &Relation,
        items: &mut Vec<Var>,
    ) -> Result<Typed> {
        let name = self.names.of(item);
        match body {
            Iteration::Comprehension { filter, map } => {
                items.push(item);
                let filter = filter.as_ref().map(|filter| self.within(filter, rows, items)).transpose()?;
                let map = (map.as_variable() != Some(item)).then(|| self.within(map, rows, items)).transpose()?;
                lambda::comprehension(&name, list, filter, map)
            }
            Iteration::Quantify(quantifier, predicate) => {
                items.push(item);
                lambda::quantify(*quantifier, &name, list, self.within(predicate, rows, items)?)
            }
            Iteration::Fold { accumulator, initial, step } => {
                let initial = self.within(initial, rows, items)?;
                items.extend([*accumulator, item]);
                lambda::fold(&self.names.of(*accumulator), initial, &name, list, self.within(step, rows, items)?)
            }
        }
    }
}

pub(super) fn lost(what: &str) -> CypherError {
    CypherError::new(ErrorKind::Internal, "PlanningFault", format!("the plan has no place for {what}"))
}
