//! Groups by `labels()` or `type()` without building them for each row.
//!
//! ```text
//! Define k = labels(n)             Define c = code of labels(n)
//! Aggregate count(*) by k     =>   Aggregate m = count(*) by c
//!                                  Define k = labels(c)
//!                                  Aggregate sum(m) by k
//! ```
//! The code is the first element of the same table with the same labels. Two tables may have the same labels, so the few
//! groups are grouped again. It is valid when the aggregates are counts, minima and maxima, which can be combined.

use datafusion_cypher_udfs::Aggregator;
use itertools::Itertools;

use crate::Result;
use crate::plan::{Access, Aggregate, Expr, ExprKind, Step, Var, VarSet, Variables, rewrite_expressions};

pub(super) fn group_by_labels(steps: &mut Vec<Step>, variables: &mut Variables) -> Result<()> {
    for mut step in std::mem::take(steps) {
        let mut read: VarSet = step.expressions().into_iter().flat_map(Expr::free_variables).collect();
        if let Step::Aggregate { keys, aggregates } = &mut step
            && aggregates.iter().all(|(_, call)| combining(call).is_some())
        {
            let (mut coded_keys, mut decodings) = (keys.clone(), Vec::new());
            for earlier in steps.iter_mut().rev() {
                let Step::Define(var, value) = earlier else { break };
                read.extend(value.free_variables());
                if let Some(key) = coded_keys.iter_mut().find(|key| **key == *var && !read.contains(key))
                    && let Some(element) = only_labels_of(value)
                {
                    *key = variables.declare("code", element.ty.clone());
                    let code =
                        Step::Define(*key, Expr::element(Access::LabelsCode, element.clone(), element.ty.clone()));
                    let mut decoding = vec![std::mem::replace(earlier, code)];
                    rewrite_expressions(&mut decoding, &mut |expr| {
                        if let ExprKind::Element(_, operand) = &mut expr.kind {
                            **operand = variables.expr(*key);
                        }
                        Ok(())
                    })?;
                    decodings.append(&mut decoding);
                }
            }
            if !decodings.is_empty() {
                let partial = aggregates.iter_mut().map(|(var, call)| make_final(*var, call, variables)).collect();
                steps.push(Step::Aggregate { keys: coded_keys, aggregates: partial });
                steps.append(&mut decodings);
            }
        }
        steps.push(step);
    }
    Ok(())
}

/// The aggregate that combines the results of `call` over parts of a group.
fn combining(call: &Aggregate) -> Option<Aggregator> {
    match call.function {
        Aggregator::CountRows | Aggregator::Count if !call.distinct => Some(Aggregator::Sum),
        extreme @ (Aggregator::Min | Aggregator::Max) => Some(extreme),
        _ => None,
    }
}

/// Makes `call` combine partial results, and returns the aggregate that gives them.
fn make_final(result: Var, call: &mut Aggregate, variables: &mut Variables) -> (Var, Aggregate) {
    let partial = variables.declare("partial", variables.ty(result).clone());
    let function = combining(call).unwrap_or(call.function);
    (
        partial,
        std::mem::replace(call, Aggregate { function, arguments: vec![variables.expr(partial)], distinct: false }),
    )
}

/// The node or relationship, if `value` reads nothing but its labels or its type.
fn only_labels_of(value: &Expr) -> Option<Expr> {
    let (mut elements, mut variables) = (Vec::new(), 0);
    let reads_more = value.any(&mut |expr| match &expr.kind {
        ExprKind::Element(Access::Labels | Access::Type, element) if element.as_variable().is_some() => {
            elements.push(Expr::clone(element));
            false
        }
        ExprKind::Variable(_) => {
            variables += 1;
            false
        }
        kind => matches!(kind, ExprKind::Element(..) | ExprKind::Subquery(..)),
    });
    let reads_only_labels = !reads_more && variables == elements.len() && value.is_deterministic();
    elements.into_iter().all_equal_value().ok().filter(|_| reads_only_labels)
}
