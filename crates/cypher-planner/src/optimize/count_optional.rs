//! Counts an `OPTIONAL MATCH` for each row instead of listing it.
//!
//! ```text
//! Optional { Match (a)-->(b) }        =>  Define n = COUNT { Match (a)-->(b) }
//! Aggregate count(b), count(*) by a       Aggregate sum(n), sum(max(n, 1)) by a
//! ```
//! It is valid when the aggregation only counts, and reads the optional variables in no other way.

use datafusion_cypher_udfs::{Aggregator, Function, Type};

use crate::Result;
use crate::plan::{Aggregate, Expr, Step, VarSet, Variables};

/// `steps` have no outer row.
pub(super) fn count_optional(steps: &mut [Step], variables: &mut Variables) -> Result<()> {
    let mut earlier = VarSet::new();
    for position in 0..steps.len() {
        rewrite(&mut steps[position..], &earlier, variables)?;
        earlier.extend(steps[position].binds());
    }
    Ok(())
}

fn rewrite(steps: &mut [Step], earlier: &VarSet, variables: &mut Variables) -> Result<()> {
    let [apply, rest @ ..] = steps else { return Ok(()) };
    let Step::Apply { steps: inner, optional: true } = apply else { return Ok(()) };
    let [Step::Match(pattern), filters @ ..] = inner.as_slice() else { return Ok(()) };
    let definitions = rest.iter().take_while(|step| matches!(step, Step::Define(..))).count();
    let (definitions, [Step::Aggregate { keys, aggregates }, ..]) = rest.split_at_mut(definitions) else {
        return Ok(());
    };

    let mut optional: VarSet = pattern.nodes.iter().map(|node| node.var).filter(|var| !earlier.contains(var)).collect();
    optional.extend(pattern.hops.iter().flat_map(|hop| hop.outputs()));

    let counts_optional = |call: &Aggregate| {
        let counted = call.arguments.first().and_then(Expr::as_variable);
        call.function == Aggregator::Count && !call.distinct && counted.is_some_and(|var| optional.contains(&var))
    };
    let is_independent = |expr: &Expr| expr.is_deterministic() && expr.free_variables().is_disjoint(&optional);
    let applies = filters.iter().all(|step| matches!(step, Step::Filter(_)))
        && definitions.iter().flat_map(Step::expressions).all(is_independent)
        && keys.iter().all(|key| !optional.contains(key))
        && aggregates.iter().any(|(_, call)| counts_optional(call))
        && aggregates.iter().all(|(_, call)| counts_optional(call) || call.function == Aggregator::CountRows);
    if !applies {
        return Ok(());
    }

    let matches = variables.declare("matches", Type::Integer);
    for (_, call) in aggregates {
        let mut rows = variables.expr(matches);
        if call.function == Aggregator::CountRows {
            let is_unmatched = Expr::call(Function::Equal, vec![rows.clone(), Expr::literal(0)])?;
            rows = Expr::call(Function::Case, vec![is_unmatched, Expr::literal(1), rows])?;
        }
        *call = Aggregate { function: Aggregator::Sum, arguments: vec![rows], distinct: false };
    }
    *apply = Step::Define(matches, Expr::count(std::mem::take(inner)));
    Ok(())
}
