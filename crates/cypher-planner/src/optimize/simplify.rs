//! Brings conditions into the forms that pattern ordering recognises.
//!
//! ```text
//! CALL { a } b      =>  a b, at the start of a query
//! Filter a AND b    =>  Filter a; Filter b
//! NOT a = b         =>  a <> b
//! node IN [a, b]    =>  node = a OR node = b
//! size(COLLECT {})  =>  COUNT {}
//! count(node)       =>  count(*), right after the MATCH that found the node
//! ```

use datafusion_cypher_udfs::{Aggregator, Function, Type, Value};

use crate::Result;
use crate::plan::{Expr, ExprKind, Step, SubqueryKind, VarSet, rewrite_expressions, rewrite_lists};

pub(super) fn simplify(steps: &mut Vec<Step>) -> Result<()> {
    inline_leading_call(steps);
    rewrite_expressions(steps, &mut simplify_expression)?;
    rewrite_lists(steps, &mut |steps| {
        split_filters(steps);
        count_rows_of_matched(steps);
        Ok(())
    })
}

/// `steps` start from the query's one empty row, and so do the branches of a union at their start.
#[recursive::recursive]
fn inline_leading_call(steps: &mut Vec<Step>) {
    while let Some(Step::Apply { steps: inner, optional: false }) = steps.first_mut() {
        let inner = std::mem::take(inner);
        steps.splice(..1, inner);
    }
    if let Some(Step::Union { branches, .. }) = steps.first_mut() {
        branches.iter_mut().for_each(|(steps, _)| inline_leading_call(steps));
    }
}

fn simplify_expression(expr: &mut Expr) -> Result<()> {
    let ExprKind::Call(function, arguments) = &mut expr.kind else { return Ok(()) };
    match (function, arguments.as_mut_slice()) {
        (Function::Not, [Expr { kind: ExprKind::Call(Function::Equal, sides), .. }]) => {
            *expr = Expr::call(Function::NotEqual, std::mem::take(sides))?;
        }
        (Function::Size, [Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(_), steps), .. }]) => {
            *expr = Expr::count(std::mem::take(steps));
        }
        (Function::In, [item, Expr { kind: ExprKind::Call(Function::List, candidates), .. }])
            if item.as_variable().is_some() && matches!(item.ty, Type::Node(_)) && candidates.len() > 1 =>
        {
            let tests =
                candidates.drain(..).map(|candidate| Expr::call(Function::Equal, vec![item.clone(), candidate]));
            *expr = Expr::call(Function::Or, tests.collect::<Result<_>>()?)?;
        }
        _ => {}
    }
    Ok(())
}

pub(super) fn split_filters(steps: &mut Vec<Step>) {
    let mut pending: Vec<Step> = steps.drain(..).rev().collect();
    while let Some(step) = pending.pop() {
        match step {
            Step::Filter(Expr { kind: ExprKind::Call(Function::And, parts), .. })
                if parts.iter().all(|part| part.ty == Type::Boolean) =>
            {
                pending.extend(parts.into_iter().rev().map(Step::Filter));
            }
            Step::Filter(Expr { kind: ExprKind::Literal(Value::Boolean(true)), .. }) => {}
            step => steps.push(step),
        }
    }
}

/// A variable that is only counted need not be found at all.
fn count_rows_of_matched(steps: &mut [Step]) {
    let mut never_null = VarSet::new();
    for step in steps {
        match step {
            Step::Match(_) => never_null.extend(step.binds()),
            Step::Aggregate { keys, aggregates } => {
                for (_, call) in aggregates {
                    let counted = call.arguments.first().and_then(Expr::as_variable);
                    if call.function == Aggregator::Count
                        && !call.distinct
                        && counted.is_some_and(|var| never_null.contains(&var))
                    {
                        call.function = Aggregator::CountRows;
                        call.arguments.clear();
                    }
                }
                // This gives a row even where nothing matched, and a subquery's imported node may be null in it.
                if keys.is_empty() {
                    never_null.clear();
                }
            }
            _ => {}
        }
    }
}
