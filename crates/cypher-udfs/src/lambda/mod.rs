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
mod sql;

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion_expr::Expr;
use datafusion_expr::expr::LambdaVariable;

use closed::{Closed, Operation};
pub(crate) use sql::register;

use crate::error::Result;
use crate::{CypherError, ErrorKind, Type, Typed};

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
        list = close(Operation::Filter, &[name], vec![list.expr], as_predicate(filter)?, list.ty)?;
    }
    if let Some(map) = map {
        list = close(Operation::Map, &[name], vec![list.expr], map.expr, Type::list(map.ty))?;
    }
    Ok(list)
}

/// `all(name IN list WHERE predicate)` and its three siblings.
pub fn quantify(quantifier: Quantifier, name: &str, list: Typed, predicate: Typed) -> Result<Typed> {
    close(Operation::Quantify(quantifier), &[name], vec![as_list(list)?.expr], as_predicate(predicate)?, Type::Boolean)
}

/// `reduce(accumulator = initial, item IN list | step)`. The accumulator has the type of `initial`, and `step` is
/// cast to it.
pub fn fold(accumulator: &str, initial: Typed, item: &str, list: Typed, step: Typed) -> Result<Typed> {
    let step = step.cast(&initial.ty)?;
    close(Operation::Fold, &[accumulator, item], vec![as_list(list)?.expr, initial.expr], step.expr, initial.ty)
}

fn close(operation: Operation, parameters: &[&str], inputs: Vec<Expr>, body: Expr, ty: Type) -> Result<Typed> {
    let parameters = parameters.iter().map(|name| (*name).to_owned()).collect();
    Ok(Typed::new(Closed::call(operation, parameters, inputs, body, ty.data_type())?, ty))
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
