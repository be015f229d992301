//! Evaluates the calls on literals that could fail, so that later rewrites need not guard those that do not.
//!
//! ```text
//! Filter n.born > date('2020-02-29')   =>   Filter n.born > 2020-02-29
//! ```
//! A call that does fail stays, since no row may reach it.

use datafusion_cypher_udfs::{Typed, Value};

use crate::Result;
use crate::constant::fold;
use crate::plan::{Expr, ExprKind, Step, rewrite_expressions};

pub(super) fn fold_constants(steps: &mut Vec<Step>) -> Result<()> {
    rewrite_expressions(steps, &mut |expr| {
        if let Some(value) = value_of(expr) {
            expr.kind = ExprKind::Literal(value);
        }
        Ok(())
    })
}

fn value_of(expr: &Expr) -> Option<Value> {
    let ExprKind::Call(function, arguments) = &expr.kind else { return None };
    let literals = arguments.iter().map(|argument| match &argument.kind {
        ExprKind::Literal(value) => Some((value, &argument.ty)),
        _ => None,
    });
    let literals = literals.collect::<Option<Vec<_>>>().filter(|_| expr.can_fail() && function.is_deterministic())?;
    let literals = literals.into_iter().map(|(value, ty)| Typed::literal(value, ty).ok());
    let call = function.call(literals.collect::<Option<_>>()?).ok()?.cast(&expr.ty).ok()?;
    Value::from_array(&fold(&call)?.to_array().ok()?, &expr.ty, 0).ok()
}
