//! List comprehensions, quantifiers and `reduce`. Each evaluates its body over whole arrays of items.
//!
//! A body is any expression over columns and the [`variable`]s of the lambdas around it. It must already have the
//! types its operators need, as everything built from [`Typed`] has.
//!
//! DataFusion 54 numbers a lambda's variables after the columns of the operator's input, and does not renumber them
//! when that input changes, so nesting and projection push-down bind them wrongly. Every lambda is therefore closed
//! before it is planned: what the body reads from outside becomes an argument of an ordinary function.

mod body;
mod closed;
mod fold;
mod items;
mod quantify;
mod sql;

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::expr::LambdaVariable;
use datafusion_expr::{BinaryExpr, Expr, Operator, ScalarUDF};

pub(crate) use body::is_random;
use closed::{Closed, Operation};
pub(crate) use sql::register;

use crate::error::Result;
use crate::kernel::conversion::Conversion;
use crate::kernel::udf::Call;
use crate::shared::arrays::dictionary_type;
use crate::shared::conversion_of;
use crate::typed::parameter::is_parameter;
use crate::{CypherError, ErrorKind, Function, Type, Typed};

/// How many items of a list must pass a test. An item for which the test is null may or may not pass, and the
/// result is null if that leaves it open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Quantifier {
    /// Every item.
    All,
    /// At least one.
    Any,
    /// Not one.
    None,
    /// Exactly one.
    Single,
}

/// The item or accumulator that an enclosing lambda calls `name`.
pub fn variable(name: &str, ty: Type) -> Typed {
    let field = Arc::new(Field::new(name, ty.data_type(), true));
    Typed::new(Expr::LambdaVariable(LambdaVariable::new(name.to_owned(), Some(field))), ty)
}

/// `[name IN list WHERE filter | map]`. `map` is only evaluated for the items that pass.
pub fn comprehension(name: &str, list: Typed, filter: Option<Typed>, map: Option<Typed>) -> Result<Typed> {
    let mut list = as_list(list)?;
    if let Some(filter) = filter {
        list = close(Operation::Filter, &[name], vec![list.clone()], as_predicate(filter)?, list.ty)?;
    }
    if let Some(map) = map {
        list = close(Operation::Map, &[name], vec![list], map.expr, Type::list(map.ty))?;
    }
    Ok(list)
}

/// `all(name IN list WHERE predicate)` and its three siblings.
pub fn quantify(quantifier: Quantifier, name: &str, list: Typed, predicate: Typed) -> Result<Typed> {
    let list = as_list(list)?;
    if let (Quantifier::Any | Quantifier::None, Some(sought)) = (quantifier, sought(name, &list, &predicate.expr)) {
        let found = Function::In.call(vec![sought, list])?;
        return if quantifier == Quantifier::Any { Ok(found) } else { Function::Not.call(vec![found]) };
    }
    close(Operation::Quantify(quantifier), &[name], vec![list], as_predicate(predicate)?, Type::Boolean)
}

/// The `x` of `name = x`, if it is a column or a constant of the items' type. Then a set can stand for the list.
fn sought(name: &str, list: &Typed, predicate: &Expr) -> Option<Typed> {
    let ty = list.ty.item();
    let (left, right) = match predicate {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => (&**left, &**right),
        Expr::ScalarFunction(equal) if ty == Type::String => {
            let call = equal.func.inner().downcast_ref::<Call>()?;
            (call.function == Function::Equal && call.types == [Type::String, Type::String]).then_some(())?;
            (&equal.args[0], &equal.args[1])
        }
        _ => return None,
    };
    let (_, other) = [(left, right), (right, left)].into_iter().find(|(item, _)| is_variable(item, name))?;
    let varies = other.exists(|expr| {
        Ok(match expr {
            Expr::Column(_) | Expr::Literal(..) => false,
            Expr::LambdaVariable(variable) => variable.name == name,
            Expr::ScalarFunction(call) => !is_parameter(&call.func) && conversion_of(expr) != Some(&Conversion::Share),
            _ => true,
        })
    });
    // `IN` takes the value whether it is a dictionary or not.
    (!varies.ok()?).then(|| Typed::new(other.clone(), ty))
}

fn is_variable(expr: &Expr, name: &str) -> bool {
    matches!(expr, Expr::LambdaVariable(variable) if variable.name == name)
}

/// `reduce(accumulator = initial, item IN list | step)`. The accumulator has the type of `initial`, and `step` is
/// cast to it.
pub fn fold(accumulator: &str, initial: Typed, item: &str, list: Typed, step: Typed) -> Result<Typed> {
    let step = step.cast(&initial.ty)?;
    let (ty, inputs) = (initial.ty.clone(), vec![as_list(list)?, initial]);
    match term(accumulator, &step.expr, &ty).filter(|_| accumulator != item) {
        Some(term) => close(Operation::Sum([ty.clone(), term.ty]), &[item], inputs, term.expr, ty),
        None => close(Operation::Fold, &[accumulator, item], inputs, step.expr, ty),
    }
}

/// The `term` of `accumulator + term`, if it does not read the accumulator.
fn term(accumulator: &str, step: &Expr, ty: &Type) -> Option<Typed> {
    let Expr::ScalarFunction(add) = step else { return None };
    let call = add.func.inner().downcast_ref::<Call>().filter(|call| call.function == Function::Add)?;
    let [left, term] = &add.args[..] else { return None };
    let is_free = !term.exists(|expr| Ok(is_variable(expr, accumulator))).ok()?;
    let term = Typed::new(term.clone(), call.types[1].clone());
    (is_variable(left, accumulator) && is_free && call.result == *ty && !call.shares_result()).then_some(())?;
    if *ty == Type::Float && term.ty == Type::Integer {
        Function::named("toFloat")?.call(vec![term]).ok()
    } else {
        Some(term)
    }
}

/// The body of a lambda, over columns that stand for its parameters and captures.
pub(crate) fn body_of(udf: &ScalarUDF) -> Option<&Expr> {
    udf.inner().downcast_ref::<Closed>().map(|closed| &closed.body.expr)
}

/// Whether it is a `reduce` whose additions, which are not in its body, can overflow.
pub(crate) fn may_overflow(udf: &ScalarUDF) -> bool {
    let closed = udf.inner().downcast_ref::<Closed>();
    closed.is_some_and(|closed| matches!(&closed.operation, Operation::Sum([total, _]) if *total != Type::Float))
}

fn close(operation: Operation, parameters: &[&str], inputs: Vec<Typed>, body: Expr, ty: Type) -> Result<Typed> {
    let parameters = parameters.iter().map(|name| (*name).to_owned()).collect();
    let is_shared = ty.is_unbounded() && inputs.iter().any(Typed::is_shared);
    let result = if is_shared { dictionary_type(ty.data_type()) } else { ty.data_type() };
    let inputs = inputs.into_iter().map(Typed::into_operand).collect();
    Ok(Typed::of_call(Closed::call(operation, parameters, inputs, body, result)?, ty, is_shared))
}

fn as_list(list: Typed) -> Result<Typed> {
    let ty = Type::list(list.ty.item());
    expect(list, &ty, "a list to iterate over")
}

fn as_predicate(predicate: Typed) -> Result<Expr> {
    Ok(expect(predicate, &Type::Boolean, "a Boolean condition")?.expr)
}

fn expect(typed: Typed, ty: &Type, what: &str) -> Result<Typed> {
    if typed.ty != *ty && !typed.ty.is_open() {
        let message = format!("expected {what}, found {}", typed.ty);
        return Err(CypherError::new(ErrorKind::SyntaxError, "InvalidArgumentType", message));
    }
    typed.cast(ty)
}
