//! `AND`, `OR`, `XOR` and `CASE` as DataFusion's own expressions, in forms that its simplifier keeps right.

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, ScalarValue};
use datafusion_expr::{BinaryExpr, Case, Expr, Operator, binary_expr, lit};
use itertools::Itertools;
use recursive::recursive;

use super::outcomes::can_fail;
use crate::error::Result;
use crate::kernel::conversion::Conversion;
use crate::{Function, Type, Typed, lambda};

/// An operand of more nodes than this is bound to a variable. Copies of it would double with each level of nesting.
const LARGEST_COPY: usize = 24;
/// DataFusion's planning time doubles with each `CASE` inside another, so one this deep is hidden in a lambda.
const DEEPEST_CASE: usize = 5;
/// DataFusion names every call inside an expression each time it asks for a type, which is cubic in the depth.
const DEEPEST_CALL: usize = 24;
/// One name serves all levels, since only the body's own `CASE` reads it.
const BOUND_VALUE: &str = "operand~";

pub(super) fn connect(function: &Function, args: Vec<Typed>) -> Result<Expr> {
    let operator = match function {
        Function::And => Operator::And,
        Function::Or => Operator::Or,
        _ => Operator::NotEq,
    };
    let mut operands: Vec<Expr> =
        args.into_iter().map(|arg| arg.cast(&Type::Boolean).map(|arg| arg.expr)).try_collect()?;
    if operator == Operator::NotEq {
        return Ok(balanced(operands, operator));
    }
    keep_lists_apart(&mut operands);
    short_circuit(operands, operator)
}

fn balanced(operands: Vec<Expr>, operator: Operator) -> Expr {
    let connected = operands.into_iter().tree_reduce(|left, right| binary_expr(left, operator, right));
    connected.unwrap_or_else(|| lit(operator == Operator::And))
}

/// DataFusion turns `x = 1 OR x = 2` into an `IN` list, and merges two such lists over one column into a constant
/// if nothing is left, which is wrong where the column is null. So it gets to see only the first.
fn keep_lists_apart(operands: &mut [Expr]) {
    let mut seen: Vec<Column> = Vec::new();
    for operand in operands {
        match listed_column(operand) {
            Some(column) if seen.contains(column) => {
                let visible = Typed::new(std::mem::take(operand), Type::Boolean);
                *operand = Conversion::Unmerged.apply(visible);
            }
            column => seen.extend(column.cloned()),
        }
    }
}

fn listed_column(expr: &Expr) -> Option<&Column> {
    match expr {
        Expr::Not(inner) => listed_column(inner),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Or, .. }) => match &**left {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => left.try_as_col().or(right.try_as_col()),
            nested => listed_column(nested),
        },
        _ => None,
    }
}

/// DataFusion may evaluate every operand for every row, and `x <> 0 AND 1 / x > 0` must not fail. So the right half of
/// the operands is evaluated only where the left half leaves the result open.
fn short_circuit(mut operands: Vec<Expr>, operator: Operator) -> Result<Expr> {
    let Some(first_risk) = operands.iter().skip(1).position(can_fail) else { return Ok(balanced(operands, operator)) };
    let right = short_circuit(operands.split_off((first_risk + 1).max(operands.len() / 2)), operator)?;
    let left = Typed::new(short_circuit(operands, operator)?, Type::Boolean);
    if !can_fail(&right) {
        return Ok(binary_expr(left.expr, operator, right));
    }
    let connected = read_twice(left, |Typed { expr: left, ty }| {
        let is_open = if operator == Operator::And { left.clone().is_not_false() } else { left.clone().is_not_true() };
        let right = choose(vec![(Box::new(is_open), Box::new(right))], lit(ScalarValue::Boolean(None)), &ty);
        Ok(Typed::new(binary_expr(left, operator, right), ty))
    })?;
    Ok(shallow(connected)?.expr)
}

/// `body`, which may copy its argument. That is a variable, unless the value is small and repeatable.
fn read_twice(value: Typed, body: impl FnOnce(Typed) -> Result<Typed>) -> Result<Typed> {
    let mut nodes = 0;
    let walk = value.expr.apply(|expr| {
        nodes += 1;
        let is_lambda = matches!(expr, Expr::ScalarFunction(call) if lambda::body_of(&call.func).is_some());
        let is_unfit = nodes > LARGEST_COPY || is_lambda || lambda::is_random(expr);
        Ok(if is_unfit { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    if walk != TreeNodeRecursion::Stop {
        return body(value);
    }
    let body = body(lambda::variable(BOUND_VALUE, value.ty.clone()))?;
    let_in(BOUND_VALUE, value, body)
}

/// `[name IN [value] | body][0]`
fn let_in(name: &str, value: Typed, body: Typed) -> Result<Typed> {
    let results = lambda::comprehension(name, Function::List.call(vec![value])?, None, Some(body))?;
    Function::Index.call_udf(vec![results, Typed::new(lit(0_i64), Type::Integer)])
}

/// The arguments are pairs of a condition and a result, then the default.
pub(super) fn case(mut args: Vec<Typed>, result: &Type) -> Result<Expr> {
    let default = args.remove(args.len() - 1).cast(result)?.expr;
    let branch = |(condition, value): (Typed, Typed)| -> Result<_> {
        Ok((Box::new(condition.cast(&Type::Boolean)?.expr), Box::new(value.cast(result)?.expr)))
    };
    Ok(choose(args.into_iter().tuples().map(branch).try_collect()?, default, result))
}

/// The right half of the arguments is evaluated only where the left half is null.
pub(super) fn lazy_coalesce(mut args: Vec<Typed>, result: &Type) -> Result<Typed> {
    let first_risk = args.iter().skip(1).position(Typed::can_fail).unwrap_or_default();
    let right = Function::Coalesce.call(args.split_off((first_risk + 1).max(args.len() / 2)))?;
    read_twice(Function::Coalesce.call(args)?, |left| {
        super::case::call(vec![Function::IsNotNull.call(vec![left.clone()])?, left, right], result.clone())
    })
}

fn choose(mut branches: Vec<(Box<Expr>, Box<Expr>)>, default: Expr, result: &Type) -> Expr {
    if branches.is_empty() {
        return default;
    }
    // The simplifier rewrites a boolean CASE without a subject into AND and OR, which evaluate every branch.
    let subject = matches!(result, Type::Boolean | Type::Null).then(|| Box::new(lit(true)));
    let default = match default {
        Expr::Case(Case { expr, when_then_expr, else_expr }) if expr == subject => {
            branches.extend(when_then_expr);
            else_expr
        }
        default => Some(Box::new(default)),
    };
    Expr::Case(Case::new(subject, branches, default))
}

/// The same value, in a form in which DataFusion sees neither too deep a `CASE` nor too deep a call.
pub(super) fn shallow(value: Typed) -> Result<Typed> {
    let (cases, calls) = depths(&value.expr);
    if cases < DEEPEST_CASE && calls < DEEPEST_CALL {
        return Ok(value);
    }
    let_in("unused~", Typed::new(lit(true), Type::Boolean), value)
}

/// How many `CASE` expressions, and how many calls, DataFusion sees inside each other. It does not look into a lambda.
#[recursive]
fn depths(expr: &Expr) -> (usize, usize) {
    let (mut cases, mut calls) = (0, 0);
    let _never_fails = expr.apply_children(|child| {
        let inner = depths(child);
        (cases, calls) = (cases.max(inner.0), calls.max(inner.1));
        Ok(TreeNodeRecursion::Continue)
    });
    (cases + usize::from(matches!(expr, Expr::Case(_))), calls + usize::from(matches!(expr, Expr::ScalarFunction(_))))
}
