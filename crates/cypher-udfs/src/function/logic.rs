//! `AND`, `OR`, `XOR` and `CASE` as DataFusion's own expressions, in forms that its simplifier keeps right.

use datafusion_common::tree_node::TreeNode;
use datafusion_common::{Column, ScalarValue};
use datafusion_expr::{BinaryExpr, Case, Expr, Operator, binary_expr, lit};
use itertools::Itertools;

use crate::error::Result;
use crate::kernel::conversion::Conversion;
use crate::kernel::udf::Call;
use crate::{Function, Type, Typed};

pub(super) fn connect(function: &Function, args: Vec<Typed>) -> Result<Expr> {
    let operator = match function {
        Function::And => Operator::And,
        Function::Or => Operator::Or,
        _ => Operator::NotEq,
    };
    let mut operands: Vec<Expr> =
        args.into_iter().map(|arg| arg.cast(&Type::Boolean).map(|arg| arg.expr)).try_collect()?;
    if operator != Operator::NotEq {
        keep_lists_apart(&mut operands);
        guard_divisions(&mut operands, operator);
    }
    Ok(balanced(operands, operator).unwrap_or_else(|| lit(operator == Operator::And)))
}

fn balanced(operands: Vec<Expr>, operator: Operator) -> Option<Expr> {
    operands.into_iter().tree_reduce(|left, right| binary_expr(left, operator, right))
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

/// DataFusion may evaluate every operand for every row, and `x <> 0 AND 1 / x > 0` must not fail.
fn guard_divisions(operands: &mut [Expr], operator: Operator) {
    for at in 1..operands.len() {
        if !may_divide_by_zero(&operands[at]) {
            continue;
        }
        let is_random = |expr: &Expr| has_call(expr, |call, _| !call.function.is_deterministic());
        let guards = operands[..at].iter().filter(|guard| !may_divide_by_zero(guard) && !is_random(guard));
        if let Some(guard) = balanced(guards.cloned().collect(), operator) {
            let undecided = if operator == Operator::And { guard.is_not_false() } else { guard.is_not_true() };
            let branch = (Box::new(undecided), Box::new(std::mem::take(&mut operands[at])));
            operands[at] = choose(vec![branch], lit(ScalarValue::Boolean(None)), &Type::Boolean);
        }
    }
}

pub(super) fn may_divide_by_zero(expr: &Expr) -> bool {
    has_call(expr, |call, args| {
        let safe_divisor = matches!(args, [_, Expr::Literal(ScalarValue::Int64(Some(divisor)), _)] if *divisor != 0);
        matches!(call.function, Function::Divide | Function::Modulo) && call.result != Type::Float && !safe_divisor
    })
}

fn has_call(expr: &Expr, test: impl Fn(&Call, &[Expr]) -> bool) -> bool {
    let is_such_call = |expr: &Expr| match expr {
        Expr::ScalarFunction(call) => {
            call.func.inner().downcast_ref::<Call>().is_some_and(|ours| test(ours, &call.args))
        }
        _ => false,
    };
    expr.exists(|expr| Ok(is_such_call(expr))).unwrap_or(false)
}

/// The arguments are pairs of a condition and a result, then the default.
pub(super) fn case(mut args: Vec<Typed>, result: &Type) -> Result<Expr> {
    let default = args.remove(args.len() - 1).cast(result)?.expr;
    let branch = |(condition, value): (Typed, Typed)| -> Result<_> {
        Ok((Box::new(condition.cast(&Type::Boolean)?.expr), Box::new(value.cast(result)?.expr)))
    };
    Ok(choose(args.into_iter().tuples().map(branch).try_collect()?, default, result))
}

pub(super) fn lazy_coalesce(mut args: Vec<Typed>, result: &Type) -> Result<Expr> {
    let last = args.pop();
    let branches = args.into_iter().flat_map(|arg| [Typed::new(arg.expr.clone().is_not_null(), Type::Boolean), arg]);
    case(branches.chain(last).collect(), result)
}

fn choose(branches: Vec<(Box<Expr>, Box<Expr>)>, default: Expr, result: &Type) -> Expr {
    if branches.is_empty() {
        return default;
    }
    // The simplifier rewrites a boolean CASE without a subject into AND and OR, which evaluate every branch.
    let subject = matches!(result, Type::Boolean | Type::Null).then(|| Box::new(lit(true)));
    Expr::Case(Case::new(subject, branches, Some(Box::new(default))))
}
