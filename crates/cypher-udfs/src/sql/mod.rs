//! The functions as SQL sees them.

mod field;
mod function;

use std::sync::Arc;

use datafusion_common::Result;
use datafusion_expr::ScalarUDF;
use datafusion_expr::registry::FunctionRegistry;

use self::field::CypherField;
use self::function::SqlFunction;
use crate::{Builtin, Function, lambda, vector};

/// Adds Cypher's functions to a session, under the names that the [crate's documentation](crate) lists.
/// Where the session already has a function of the same name, it keeps that one.
pub fn register_all(registry: &mut dyn FunctionRegistry) -> Result<()> {
    use Function::*;
    let operators = [List, Add, Subtract, Multiply, Divide, Modulo, Power, Negate, Equal, Less, LessOrEqual, In];
    let functions = operators.into_iter().chain([Index, Slice { from: true, to: true }, Matches, Size]);
    let functions =
        functions.chain(Builtin::scalars().map(Named)).map(|function| ScalarUDF::from(SqlFunction::new(function)));
    let taken = registry.udfs();
    for udf in functions.chain([CypherField::new().into()]).map(Arc::new).chain(vector::udfs()) {
        if !taken.contains(udf.name()) {
            registry.register_udf(udf)?;
        }
    }
    lambda::register(registry)
}
