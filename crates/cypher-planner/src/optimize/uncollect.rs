//! Skips a list that is only collected to be unwound.
//!
//! ```text
//! Aggregate l = collect(x) by k; Unwind l AS y   =>   Filter x IS NOT NULL; Define y = x
//! ```
//! It is valid when nothing else reads the list, and grouping would change neither a key nor an order.

use datafusion_cypher_udfs::{Aggregator, Function};

use crate::Result;
use crate::plan::{Expr, Step, VarSet, Variables, any_step, live_before};

pub(super) fn uncollect(steps: &mut [Step], results: &VarSet, variables: &Variables) -> Result<()> {
    for position in 0..steps.len() {
        let (earlier, later) = steps.split_at_mut(position);
        let [Step::Aggregate { keys, aggregates }, Step::Unwind(item, list), rest @ ..] = &*later else { continue };
        let [(collected, call)] = aggregates.as_slice() else { continue };
        let has_order = || {
            any_step(earlier, &|step| {
                matches!(step, Step::Sort(_) | Step::Unwind(..) | Step::Union { .. }) || step.is_ordered_call()
            })
        };
        if call.function == Aggregator::Collect
            && !call.distinct
            && call.arguments[0].is_deterministic()
            && list.as_variable() == Some(*collected)
            && keys.iter().all(|key| !variables.ty(*key).holds_any())
            && (keys.is_empty() || !has_order())
            && !live_before(rest, results.clone()).contains(collected)
        {
            let (item, value) = (*item, call.arguments[0].clone());
            later[0] = Step::Filter(Expr::call(Function::IsNotNull, vec![value.clone()])?);
            later[1] = Step::Define(item, value);
        }
    }
    Ok(())
}
