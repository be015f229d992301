//! Counts a list that is only collected to be measured.
//!
//! ```text
//! Aggregate l = collect(x); Filter size(l) > 1   =>   Aggregate n = count(x); Filter n > 1
//! ```
//! It is valid when the list is read in no other way, and is no key of a later grouping.

use datafusion_cypher_udfs::{Aggregator, Function, Type};

use crate::Result;
use crate::plan::{Step, VarSet, Variables, any_expression, live_before, rewrite_expressions};

pub(super) fn count_collected(steps: &mut Vec<Step>, results: &VarSet, variables: &mut Variables) -> Result<()> {
    for position in 0..steps.len() {
        let Step::Aggregate { aggregates, .. } = &steps[position] else { continue };
        let collects = aggregates.iter().enumerate().filter(|(_, (_, call))| call.function == Aggregator::Collect);
        for (index, list) in collects.map(|(index, (var, _))| (index, variables.expr(*var))).collect::<Vec<_>>() {
            let is_size = |arguments: Option<&[_]>| arguments == Some(std::slice::from_ref(&list));
            if !any_expression(steps, &mut |expr| is_size(expr.arguments_of(&Function::Size))) {
                continue;
            }
            let (count, mut later) = (variables.declare("size", Type::Integer), steps[position + 1..].to_vec());
            rewrite_expressions(&mut later, &mut |expr| {
                if is_size(expr.arguments_of(&Function::Size)) {
                    *expr = variables.expr(count);
                }
                Ok(())
            })?;
            if list.free_variables().is_disjoint(&live_before(&later, results.clone()))
                && let Step::Aggregate { aggregates, .. } = &mut steps[position]
            {
                (aggregates[index].0, aggregates[index].1.function) = (count, Aggregator::Count);
                steps.splice(position + 1.., later);
            }
        }
    }
    Ok(())
}
