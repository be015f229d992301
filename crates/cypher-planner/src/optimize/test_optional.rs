//! Tests for an `OPTIONAL MATCH` whose variables are only compared with null, instead of listing its matches.
//!
//! ```text
//! Optional { (a)-->(b) }; Filter b IS NULL   =>   Define e = EXISTS { (a)-->(b) }; Filter NOT e
//! ```
//! It is valid when the rows that have a match are then dropped, or their duplicates are.

use datafusion_cypher_udfs::{Function, Type};

use crate::Result;
use crate::plan::{Expr, Step, Var, VarSet, Variables, live_before, liveness, rewrite_expressions};

/// `steps` have no outer row.
pub(super) fn test_optional(steps: &mut [Step], results: &VarSet, variables: &mut Variables) -> Result<()> {
    if !steps.iter().any(|step| matches!(step, Step::Apply { optional: true, .. })) {
        return Ok(());
    }
    let (live, mut bound) = (liveness(steps, results.clone()), VarSet::new());
    for position in 0..steps.len() {
        if let [Step::Apply { steps: inner, optional: true }, rest @ ..] = &mut steps[position..]
            && let [pattern @ Step::Match(_), filters @ ..] = &inner[..]
            && filters.iter().all(|step| matches!(step, Step::Filter(condition) if condition.is_deterministic()))
        {
            let new: VarSet = pattern.binds().into_iter().filter(|var| !bound.contains(var)).collect();
            if let Some(length) = steps_until_matches_are_one(rest, &new) {
                let exists = variables.declare("exists", Type::Boolean);
                let mut readers = rest[..length].to_vec();
                rewrite_expressions(&mut readers, &mut |expr| {
                    match as_null_test(expr).filter(|(var, _)| new.contains(var)) {
                        Some((_, true)) => *expr = Expr::call(Function::Not, vec![variables.expr(exists)])?,
                        Some((_, false)) => *expr = variables.expr(exists),
                        None => {}
                    }
                    Ok(())
                })?;
                if live_before(&readers, live[position + 1 + length].clone()).is_disjoint(&new) {
                    rest[..length].clone_from_slice(&readers);
                    steps[position] = Step::Define(exists, Expr::exists(std::mem::take(inner)));
                }
            }
        }
        bound.extend(steps[position].binds());
    }
    Ok(())
}

/// How many steps it takes until the rows of all matches are one, or are gone.
fn steps_until_matches_are_one(steps: &[Step], new: &VarSet) -> Option<usize> {
    for (position, step) in steps.iter().enumerate() {
        match step {
            Step::Filter(condition)
                if as_null_test(condition).is_some_and(|(var, is_null)| is_null && new.contains(&var)) =>
            {
                return Some(position + 1);
            }
            Step::Aggregate { aggregates, .. } if aggregates.is_empty() => return Some(position + 1),
            Step::Filter(value) | Step::Define(_, value) if value.is_deterministic() => {}
            _ => break,
        }
    }
    None
}

/// The variable, and whether the test is `IS NULL` rather than `IS NOT NULL`.
fn as_null_test(expr: &Expr) -> Option<(Var, bool)> {
    let operand = |function| expr.arguments_of(&function)?[0].as_variable();
    operand(Function::IsNull).map(|var| (var, true)).or(operand(Function::IsNotNull).map(|var| (var, false)))
}
