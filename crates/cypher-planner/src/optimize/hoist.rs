//! Gives steps of their own to what needs an operator.
//!
//! ```text
//! Define x = head(l).name + COUNT {..}   =>   Define t = head(l); Define u = COUNT {..}; Define x = t.name + u
//! ```
//! Afterwards a graph read is of a variable, and a subquery is a whole definition or a whole filter.
//!
//! What can fail, or take very long, takes along the branches of the `CASE`, `AND`, `OR` or `coalesce` that it leaves:
//!
//! ```text
//! Filter d = 0 OR COUNT { 1 / d } > 1   =>   Define r = d = 0 is not true; Optional { Filter r; Define u = COUNT {..} }
//!                                            Filter d = 0 OR u > 1
//! ```

use std::collections::HashMap;

use datafusion_cypher_udfs::{Function, Value};
use recursive::recursive;

use crate::Result;
use crate::plan::{Expr, ExprKind, Step, Var, Variables, any_step, rewrite_lists};

pub(super) fn hoist(steps: &mut Vec<Step>, variables: &mut Variables) -> Result<()> {
    rewrite_lists(steps, &mut |steps| {
        let mut hoister = Hoister { variables, steps: Vec::new(), defined: HashMap::new() };
        for mut step in steps.drain(..) {
            match &mut step {
                Step::Define(_, Expr { kind: ExprKind::Subquery(..), .. }) => {}
                Step::Filter(predicate) if predicate.as_exists().is_some() => {}
                _ => step.expressions_mut().into_iter().try_for_each(|expr| hoister.guarded(expr, None))?,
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

/// Whether it has a graph read that must run only on the rows that reach it. Paths of any length can be countless.
fn needs_guard(expr: &Expr) -> bool {
    let is_unbounded = |step: &Step| matches!(step, Step::Paths(walk) if walk.range.max.is_none());
    expr.has_graph_read_that_can_fail()
        || expr.any(&mut |part| matches!(&part.kind, ExprKind::Subquery(_, steps) if any_step(steps, &is_unbounded)))
}

struct Hoister<'a> {
    variables: &'a mut Variables,
    steps: Vec<Step>,
    defined: HashMap<Expr, Var>,
}

/// A variable that is true in the rows that reach an expression. `None` if all do.
type Reached = Option<Var>;

impl Hoister<'_> {
    /// Runs all graph reads of `expr` on the rows that are `reached`, whichever of its branches they are in.
    #[recursive]
    fn all_reads(&mut self, expr: &mut Expr, reached: Reached) -> Result<()> {
        expr.children_mut().into_iter().try_for_each(|child| self.all_reads(child, reached))?;
        self.take_out_read(expr, reached)
    }

    #[recursive]
    fn guarded(&mut self, expr: &mut Expr, reached: Reached) -> Result<()> {
        if !needs_guard(expr) {
            return self.all_reads(expr, None);
        }
        if let Some((function, operands)) = expr.as_conditional_mut() {
            return self.branches(function, operands, reached);
        }
        let outside_the_loop = expr.children_outside_loop();
        for (position, child) in expr.children_mut().into_iter().enumerate() {
            // A branch in a lambda may read its item, which has no value out here. What can fail has left it already.
            match outside_the_loop.is_some_and(|count| position >= count) {
                true => self.all_reads(child, reached)?,
                false => self.guarded(child, reached)?,
            }
        }
        self.take_out_read(expr, reached)
    }

    fn branches(&mut self, function: &Function, operands: &mut [Expr], mut reached: Reached) -> Result<()> {
        let is_risky: Vec<bool> = operands.iter().map(needs_guard).collect();
        let last_risk = is_risky.iter().rposition(|is_risky| *is_risky).unwrap_or_default();
        // What else a row must satisfy to get to the next operand, and the condition of the current `WHEN`.
        let (mut still_open, mut when) = (Vec::new(), None);
        for (position, operand) in operands.iter_mut().enumerate() {
            let is_result = *function == Function::Case && position % 2 == 1;
            let is_guard = !is_result && position < last_risk;
            let is_drawn_once = is_guard && !operand.is_deterministic();
            if is_risky[position] || is_drawn_once {
                reached = self.narrow(reached, std::mem::take(&mut still_open))?;
                let chosen = when.clone().filter(|_| is_result).map(Expr::into_is_true).transpose()?;
                let here = self.narrow(reached, chosen.into_iter().collect())?;
                self.guarded(operand, here)?;
            } else {
                self.all_reads(operand, None)?;
            }
            if is_drawn_once {
                self.define(operand, "condition", reached)?;
            }
            match function {
                _ if position >= last_risk => {}
                Function::Case if is_result => still_open.extend(when.take().map(Expr::into_is_not_true).transpose()?),
                Function::Case => when = Some(operand.clone()),
                _ => still_open.push(operand.clone().into_leaves_open(function)?),
            }
        }
        Ok(())
    }

    /// The rows that are `reached` and satisfy the conditions, which are never null.
    fn narrow(&mut self, reached: Reached, conditions: Vec<Expr>) -> Result<Reached> {
        if conditions.is_empty() {
            return Ok(reached);
        }
        let conditions = reached.map(|var| self.variables.expr(var)).into_iter().chain(conditions);
        let mut all = Expr::call(Function::And, conditions.collect())?;
        self.define(&mut all, "reached", None)?;
        Ok(all.as_variable())
    }

    fn take_out_read(&mut self, expr: &mut Expr, reached: Reached) -> Result<()> {
        match &mut expr.kind {
            ExprKind::Subquery(..) => self.define(expr, "subquery", reached),
            ExprKind::Element(_, operand) if operand.as_variable().is_none() => {
                self.define(operand, "element", reached)
            }
            _ => Ok(()),
        }
    }

    /// Replaces `expr` by a variable, which may be null in the rows that are not `reached`.
    fn define(&mut self, expr: &mut Expr, name: &str, reached: Reached) -> Result<()> {
        let value = expr.take();
        if let Some(var) = self.defined.get(&value) {
            *expr = self.variables.expr(*var);
            return Ok(());
        }
        let var = self.variables.declare(name, value.ty.clone());
        if reached.is_none() && value.is_deterministic() {
            self.defined.insert(value.clone(), var);
        }
        self.steps.push(match reached.map(|reached| self.variables.expr(reached)) {
            None => Step::Define(var, value),
            // A filter inside the subquery would not do: an aggregation gives a row even for no rows.
            Some(reached) if matches!(value.kind, ExprKind::Subquery(..)) => {
                Step::Apply { steps: vec![Step::Filter(reached), Step::Define(var, value)], optional: true }
            }
            Some(reached) => {
                Step::Define(var, Expr::call(Function::Case, vec![reached, value, Expr::literal(Value::Null)])?)
            }
        });
        *expr = self.variables.expr(var);
        Ok(())
    }
}
