//! The three ways to compute a `CASE`.

use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, Operator};
use itertools::Itertools;

use super::logic;
use crate::error::Result;
use crate::kernel::udf::Call;
use crate::typed::parameter::is_parameter;
use crate::{Function, Type, Typed};

/// With more branches, it pays that DataFusion tests each only on the rows that are left.
const MOST_EAGER_BRANCHES: usize = 16;

/// The arguments are pairs of a condition and a result, then the default.
pub(super) fn call(args: Vec<Typed>, result: Type) -> Result<Typed> {
    let default = args.len() - 1;
    let is_result = |position: usize| position % 2 == 1 || position == default;
    let cast = |(position, arg): (usize, Typed)| arg.cast(if is_result(position) { &result } else { &Type::Boolean });
    let args: Vec<Typed> = args.into_iter().enumerate().map(cast).try_collect()?;
    // DataFusion filters the batch for each branch, which costs far more than a few comparisons for all rows.
    if (1..=MOST_EAGER_BRANCHES).contains(&(default / 2)) && args.iter().all(|arg| is_cheap(&arg.expr)) {
        return Function::Case.call_udf(args).map(|call| Typed::new(call.expr, result));
    }
    if !args.iter().any(|arg| arg.is_shared() || arg.may_be_large_constant()) {
        return Ok(Typed::new(logic::case(args, &result)?, result));
    }
    let dictionaries = args.into_iter().map(|arg| Typed { ty: arg.ty.clone(), expr: arg.shared().into_operand() });
    Ok(Typed::from_dictionary(logic::case(dictionaries.collect(), &result)?, result))
}

/// Whether it cannot fail, and takes a few instructions a row.
fn is_cheap(expr: &Expr) -> bool {
    use {Function as F, Operator as O};
    let is_cheap_node = |expr: &Expr| match expr {
        Expr::Column(_) | Expr::LambdaVariable(_) | Expr::Literal(..) => true,
        Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
        Expr::BinaryExpr(binary) => {
            matches!(binary.op, O::And | O::Or | O::Eq | O::NotEq | O::Lt | O::LtEq | O::Gt | O::GtEq)
        }
        Expr::ScalarFunction(call) => match call.func.inner().downcast_ref::<Call>() {
            Some(Call { kernel: Some(_), function, types, .. }) => match function {
                F::Equal | F::NotEqual | F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual => true,
                F::InTables(_) | F::StartsWith | F::EndsWith => true,
                F::Cast(Type::Any) => types[0].is_number(),
                F::Field(_) => matches!(types[0], Type::Map(_)),
                _ => false,
            },
            _ => is_parameter(&call.func),
        },
        _ => false,
    };
    !expr.exists(|expr| Ok(!is_cheap_node(expr))).unwrap_or(true)
}
