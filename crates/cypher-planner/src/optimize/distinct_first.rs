//! Removes duplicates in a grouping of their own, which needs no set for each group.
//!
//! ```text
//! Aggregate count(DISTINCT x) by k   =>   Distinct k, x; Aggregate count(x) by k
//! ```
//! It is valid when every aggregate is over the distinct values of the same expression.

use crate::Result;
use crate::plan::{Aggregate, Step, Var, Variables, rewrite_lists};

pub(super) fn distinct_first(steps: &mut Vec<Step>, variables: &mut Variables) -> Result<()> {
    rewrite_lists(steps, &mut |steps| {
        for mut step in std::mem::take(steps) {
            if let Step::Aggregate { keys, aggregates } = &mut step {
                steps.extend(split(keys, aggregates, variables).into_iter().flatten());
            }
            steps.push(step);
        }
        Ok(())
    })
}

/// Rewrites the aggregates, and returns the steps that go before them.
fn split(keys: &[Var], aggregates: &mut [(Var, Aggregate)], variables: &mut Variables) -> Option<Vec<Step>> {
    let [value] = aggregates.first()?.1.arguments.clone().try_into().ok()?;
    let is_alike = |(_, call): &(Var, Aggregate)| call.distinct && call.arguments == std::slice::from_ref(&value);
    if !aggregates.iter().all(is_alike) || !value.is_deterministic() {
        return None;
    }
    let var = value.as_variable().unwrap_or_else(|| variables.declare("distinct", value.ty.clone()));
    for (_, call) in aggregates {
        call.distinct = false;
        call.arguments[0].kind = variables.expr(var).kind;
    }
    let definition = value.as_variable().is_none().then_some(Step::Define(var, value));
    let keys = keys.iter().copied().filter(|key| *key != var).chain([var]).collect();
    Some(definition.into_iter().chain([Step::Aggregate { keys, aggregates: Vec::new() }]).collect())
}
