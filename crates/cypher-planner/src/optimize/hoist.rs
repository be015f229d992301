//! Gives steps of their own to what needs an operator.
//!
//! ```text
//! Define x = head(l).name + COUNT {..}   =>   Define t = head(l); Define u = COUNT {..}; Define x = t.name + u
//! ```
//! Afterwards a graph read is of a variable, and a subquery is a whole definition or a whole filter.

use std::collections::HashMap;

use recursive::recursive;

use crate::Result;
use crate::plan::{Expr, ExprKind, Step, Var, Variables, rewrite_lists};

pub(super) fn hoist(steps: &mut Vec<Step>, variables: &mut Variables) -> Result<()> {
    rewrite_lists(steps, &mut |steps| {
        let mut hoister = Hoister { variables, steps: Vec::new(), defined: HashMap::new() };
        for mut step in steps.drain(..) {
            match &mut step {
                Step::Define(_, Expr { kind: ExprKind::Subquery(..), .. }) => {}
                Step::Filter(predicate) if predicate.as_exists().is_some() => {}
                _ => step.expressions_mut().into_iter().for_each(|expr| hoister.expression(expr)),
            }
            if !matches!(step, Step::Define(..) | Step::Filter(_)) {
                hoister.defined.clear();
            }
            hoister.steps.push(step);
        }
        *steps = hoister.steps;
        Ok(())
    })
}

struct Hoister<'a> {
    variables: &'a mut Variables,
    steps: Vec<Step>,
    defined: HashMap<Expr, Var>,
}

impl Hoister<'_> {
    #[recursive]
    fn expression(&mut self, expr: &mut Expr) {
        expr.children_mut().into_iter().for_each(|child| self.expression(child));
        match &mut expr.kind {
            ExprKind::Subquery(..) => self.define(expr, "subquery"),
            ExprKind::Element(_, operand) if operand.as_variable().is_none() => self.define(operand, "element"),
            _ => {}
        }
    }

    fn define(&mut self, expr: &mut Expr, name: &str) {
        let value = expr.take();
        let var = self.defined.get(&value).copied().unwrap_or_else(|| {
            let var = self.variables.declare(name, value.ty.clone());
            if value.is_deterministic() {
                self.defined.insert(value.clone(), var);
            }
            self.steps.push(Step::Define(var, value));
            var
        });
        *expr = self.variables.expr(var);
    }
}
