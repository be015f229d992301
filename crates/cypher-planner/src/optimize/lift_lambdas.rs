//! Takes graph reads out of lambdas, which cannot run operators.
//!
//! ```text
//! [n IN list WHERE n.a | n.b]          =>  COLLECT { Unwind list AS n; Filter n.a; Define n.b }
//! all(n IN list WHERE n.a)             =>  all(t IN [n IN list | n.a] WHERE t)
//! reduce(s = 0, n IN list | s + n.a)   =>  reduce(s = 0, t IN [n IN list | {0: n.a}] | s + t.0)
//! ```
//! A read that does not depend on the item stays, and is fetched before the lambda, unless it can fail: the list may be
//! empty. A quantifier whose condition can fail is treated as `reduce` is, so that it still stops at its verdict.

use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Type, Value};
use recursive::recursive;

use super::simplify::split_filters;
use crate::Result;
use crate::plan::{Expr, ExprKind, Iteration, Leniency, Step, SubqueryKind, Var, Variables, rewrite_expressions};

pub(super) fn lift_lambdas(steps: &mut Vec<Step>, variables: &mut Variables) -> Result<()> {
    rewrite_expressions(steps, &mut |expr| {
        lift(expr, variables)?;
        count_instead_of_size(expr)
    })
}

fn lift(expr: &mut Expr, variables: &mut Variables) -> Result<()> {
    let ExprKind::Iterate { item, body, .. } = &expr.kind else { return Ok(()) };
    if let Iteration::Fold { accumulator, step, .. } = &**body
        && reads_graph_at(step, *accumulator)
    {
        let message = "reduce() cannot match a pattern from its accumulator, nor read a node or relationship that the \
                       accumulator holds in a path or among values of other types";
        return Err(CypherError::new(ErrorKind::Unsupported, "GraphReadInAccumulator", message));
    }
    let must_move = |part: &Expr| reads_graph_at(part, *item) || part.has_graph_read_that_can_fail();
    if !expr.children().into_iter().skip(expr.children_outside_loop().unwrap_or_default()).any(must_move) {
        return Ok(());
    }
    let ExprKind::Iterate { item, list, body } = &mut expr.kind else { return Ok(()) };
    match &mut **body {
        Iteration::Comprehension { filter, map } => {
            *expr = collect(*item, list.take(), filter.take(), map.take(), variables)?
        }
        Iteration::Quantify(_, predicate) if predicate.can_fail() => {
            fetch_first(item, list, predicate, None, variables)?
        }
        Iteration::Quantify(_, predicate) => {
            let holds = variables.declare("holds", predicate.ty.clone());
            **list = collect(*item, list.take(), None, predicate.take(), variables)?;
            (*item, *predicate) = (holds, variables.expr(holds));
        }
        Iteration::Fold { accumulator, step, .. } => {
            repeat_guards(step, *accumulator, &[])?;
            fetch_first(item, list, step, Some(*accumulator), variables)?
        }
    }
    Ok(())
}

/// A branch that reads the accumulator stays in the lambda, so each read in it that can fail gets its own copy of the
/// conditions that lead there: `CASE WHEN c THEN s + read END` becomes `CASE WHEN c THEN s + CASE WHEN c THEN read END END`.
#[recursive]
fn repeat_guards(expr: &mut Expr, accumulator: Var, guards: &[Expr]) -> Result<()> {
    if !expr.has_graph_read_that_can_fail() {
        return Ok(());
    }
    if !expr.free_variables().contains(&accumulator) {
        if !guards.is_empty() {
            *expr = only_if(Expr::call(Function::And, guards.to_vec())?, expr.take())?;
        }
        return Ok(());
    }
    let Some((function, operands)) = expr.as_conditional_mut() else {
        return expr.children_mut().into_iter().try_for_each(|child| repeat_guards(child, accumulator, guards));
    };
    let (is_case, last) = (*function == Function::Case, operands.len() - 1);
    // What leads to the next operand, and to the result of the current `WHEN`.
    let (mut open, mut chosen) = (guards.to_vec(), Vec::new());
    for (position, operand) in operands.iter_mut().enumerate() {
        if is_case && position % 2 == 1 {
            repeat_guards(operand, accumulator, &chosen)?;
            continue;
        }
        let guard = (position < last && !operand.free_variables().contains(&accumulator)).then(|| operand.clone());
        repeat_guards(operand, accumulator, &open)?;
        chosen.clone_from(&open);
        if let Some(guard) = guard {
            if is_case {
                chosen.extend(harmless_copy(guard.clone().into_is_true()?));
            }
            open.extend(harmless_copy(guard.into_leaves_open(function)?));
        }
    }
    Ok(())
}

/// A form of the condition that may be tested a second time, and for items that do not reach it.
fn harmless_copy(condition: Expr) -> Option<Expr> {
    if condition.can_fail() {
        condition.can_be_lenient().then(|| condition.lenient(Leniency::Row))
    } else {
        condition.is_deterministic().then_some(condition)
    }
}

/// Makes each item a map of what `body` reads of it, and has `body` read that map.
fn fetch_first(
    item: &mut Var,
    list: &mut Expr,
    body: &mut Expr,
    accumulator: Option<Var>,
    variables: &mut Variables,
) -> Result<()> {
    let mut reads = Vec::new();
    each_use(body, *item, accumulator, &mut |read| reads.push(read.clone()));
    let keys = (0..reads.len()).map(|index| index.to_string()).collect();
    let record = Expr::call(Function::Map(keys), reads)?;
    let fetched = variables.declare("fetched", record.ty.clone());
    let mut index = 0..;
    each_use(body, *item, accumulator, &mut |read| {
        let key = index.next().unwrap_or_default().to_string();
        read.kind = ExprKind::Call(Function::Field(key), vec![variables.expr(fetched)]);
    });
    *list = collect(*item, list.take(), None, record, variables)?;
    *item = fetched;
    Ok(())
}

fn is_graph_read_at(expr: &Expr, var: Var) -> bool {
    matches!(expr.kind, ExprKind::Element(..) | ExprKind::Subquery(..)) && expr.free_variables().contains(&var)
}

fn reads_graph_at(expr: &Expr, var: Var) -> bool {
    expr.any(&mut |inner| is_graph_read_at(inner, var))
}

/// Visits the outermost graph reads that depend on `item`, and its other uses. A read that can fail is visited together
/// with the branches around it, as far as those do not read the accumulator.
#[recursive]
fn each_use(expr: &mut Expr, item: Var, accumulator: Option<Var>, visit: &mut dyn FnMut(&mut Expr)) {
    let is_guarded_read =
        || expr.has_graph_read_that_can_fail() && accumulator.is_none_or(|var| !expr.free_variables().contains(&var));
    if expr.as_variable() == Some(item) || is_graph_read_at(expr, item) || is_guarded_read() {
        visit(expr);
    } else {
        expr.children_mut().into_iter().for_each(|child| each_use(child, item, accumulator, visit));
    }
}

fn collect(item: Var, list: Expr, filter: Option<Expr>, map: Expr, variables: &mut Variables) -> Result<Expr> {
    let is_present = presence(&list)?;
    // A copy of the list in that test would double the plan at each level, or draw other random numbers.
    if !is_present.is_deterministic() || is_present.any(&mut |part| matches!(part.kind, ExprKind::Subquery(..))) {
        let named = variables.declare("list", list.ty.clone());
        let items = collect(item, variables.expr(named), filter, map, variables)?;
        let (result, ty) = (variables.declare("items", items.ty.clone()), Type::list(items.ty.clone()));
        let steps = vec![Step::Define(named, list), Step::Define(result, items)];
        let of_one_row = Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(result), steps), ty };
        return Expr::call(Function::Index, vec![of_one_row, Expr::literal(0)]);
    }
    let ty = Type::list(map.ty.clone());
    let value = variables.declare("item", map.ty.clone());
    let mut steps = vec![Step::Unwind(item, list)];
    steps.extend(filter.map(Step::Filter));
    steps.push(Step::Define(value, map));
    split_filters(&mut steps);
    only_if(is_present, Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(value), steps), ty })
}

/// Whether the list is not null. It looks through comprehensions, or each level of them would double the plan.
fn presence(mut list: &Expr) -> Result<Expr> {
    while let ExprKind::Iterate { list: inner, body, .. } = &list.kind
        && matches!(**body, Iteration::Comprehension { .. })
    {
        list = inner;
    }
    match (&list.kind, as_lifted(list)) {
        (ExprKind::Subquery(..) | ExprKind::Call(Function::List, _), _) => Ok(Expr::literal(true)),
        (_, Some((is_present, _))) => Ok(is_present.clone()),
        _ => Expr::call(Function::IsNotNull, vec![list.clone()]),
    }
}

fn only_if(condition: Expr, value: Expr) -> Result<Expr> {
    Expr::call(Function::Case, vec![condition, value, Expr::literal(Value::Null)])
}

/// The condition and the steps of what [`collect`] builds.
fn as_lifted(expr: &Expr) -> Option<(&Expr, &[Step])> {
    match expr.arguments_of(&Function::Case)? {
        [is_present, Expr { kind: ExprKind::Subquery(SubqueryKind::Collect(_), steps), .. }, otherwise]
            if otherwise.ty == Type::Null =>
        {
            Some((is_present, steps))
        }
        _ => None,
    }
}

fn count_instead_of_size(expr: &mut Expr) -> Result<()> {
    if let Some([list]) = expr.arguments_of(&Function::Size)
        && let Some((is_present, steps)) = as_lifted(list)
    {
        *expr = only_if(is_present.clone(), Expr::count(steps.to_vec()))?;
    }
    Ok(())
}
