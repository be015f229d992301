//! List comprehensions, quantifiers and `reduce`.

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::Type;
use datafusion_cypher_udfs::lambda::Quantifier;

use super::item_type;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::bind::{Result, limits};
use crate::plan::{Expr, ExprKind, Iteration, Var};

/// How often an accumulator's type may widen before it becomes `Any`. In `[acc]` it would widen forever.
const WIDENINGS: usize = 3;

impl Binder<'_> {
    pub fn comprehension(&mut self, iteration: &ast::Iteration, map: Option<&ast::Expr>) -> Result<Expr> {
        let (item, list) = self.items_of(&iteration.variable, &iteration.list)?;
        let (filter, map) = self.with_names(&[(&iteration.variable, item)], |binder| {
            let filter = iteration.filter.as_ref().map(|filter| binder.predicate(filter)).transpose()?;
            Ok((filter, map.map_or(Ok(binder.var(item)), |map| binder.expr(map))?))
        })?;
        let comprehension = Self::comprehend(item, list, filter, map);
        limits::check_type(&comprehension.ty)?;
        Ok(comprehension)
    }

    pub fn comprehend(item: Var, list: Expr, filter: Option<Expr>, map: Expr) -> Expr {
        let ty = Type::list(map.ty.clone());
        iterate(item, list, Iteration::Comprehension { filter, map }, ty)
    }

    /// `[item IN list | map(item)]`
    pub fn map_items(&mut self, list: Expr, map: impl FnOnce(&mut Self, Expr) -> Result<Expr>) -> Result<Expr> {
        let item = self.declare("item", item_type(&list));
        let mapped = map(self, self.var(item))?;
        Ok(Self::comprehend(item, list, None, mapped))
    }

    pub fn quantified(&mut self, quantifier: ast::Quantifier, iteration: &ast::Iteration) -> Result<Expr> {
        let (item, list) = self.items_of(&iteration.variable, &iteration.list)?;
        let condition = self.condition_on(item, iteration)?;
        let quantifier = match quantifier {
            ast::Quantifier::All => Quantifier::All,
            ast::Quantifier::Any => Quantifier::Any,
            ast::Quantifier::None => Quantifier::None,
            ast::Quantifier::Single => Quantifier::Single,
        };
        Ok(iterate(item, list, Iteration::Quantify(quantifier, condition), Type::Boolean))
    }

    /// A quantifier's condition, with `item` for its variable.
    pub fn condition_on(&mut self, item: Var, iteration: &ast::Iteration) -> Result<Expr> {
        let filter = iteration.filter.as_ref();
        let filter = filter.ok_or_else(|| errors::syntax("UnexpectedSyntax", "A quantifier needs a WHERE"))?;
        self.with_names(&[(&iteration.variable, item)], |binder| binder.predicate(filter))
    }

    /// Binds the step again until the accumulator's type, and what an `Any` may hold, stay as they are.
    pub fn reduce(&mut self, reduce: &ast::Reduce) -> Result<Expr> {
        if reduce.accumulator == reduce.variable {
            return Err(errors::already_bound(&reduce.variable)).at(&reduce.variable.span);
        }
        let initial = self.expr(&reduce.initial)?;
        let (item, list) = self.items_of(&reduce.variable, &reduce.list)?;
        // Starting from the last pass's answer keeps nested folds from multiplying their passes.
        let place = &reduce.accumulator.span;
        let mut ty = self.accumulators.get(place).map_or(initial.ty.clone(), |known| known.unify(&initial.ty));
        let (mut widenings, warnings) = (0, self.output.warnings.len());
        loop {
            // An earlier pass may have warned of a type that has since widened.
            self.output.warnings.truncate(warnings);
            self.widened.note(&initial.ty, &ty);
            let widened = self.widened.len();
            let accumulator = self.declare(&reduce.accumulator, ty.clone());
            let names = [(reduce.accumulator.as_str(), accumulator), (reduce.variable.as_str(), item)];
            let step = self.with_names(&names, |binder| binder.expr(&reduce.step))?;
            let wider = ty.unify(&step.ty);
            if wider != ty {
                widenings += 1;
                ty = if widenings > WIDENINGS { Type::Any } else { wider };
                continue;
            }
            let step = self.cast(step, &ty)?;
            if !ty.holds_any() || self.widened.len() == widened {
                self.accumulators.insert(place.clone(), ty.clone());
                let initial = self.cast(initial, &ty)?;
                return self.carry_reads(iterate(item, list, Iteration::Fold { accumulator, initial, step }, ty));
            }
        }
    }

    fn items_of(&mut self, variable: &str, list: &ast::Expr) -> Result<(Var, Expr)> {
        let bound = self.expr(list)?;
        let list = self.as_list(bound).at(&list.span)?;
        Ok((self.declare(variable, item_type(&list)), list))
    }
}

fn iterate(item: Var, list: Expr, body: Iteration, ty: Type) -> Expr {
    Expr { kind: ExprKind::Iterate { item, list: Box::new(list), body: Box::new(body) }, ty }
}
