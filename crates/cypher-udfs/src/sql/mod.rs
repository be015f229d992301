//! The functions as SQL sees them.

mod aggregate;
mod field;
mod function;
mod temporal;

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, IntervalUnit};
use datafusion_common::Result;
use datafusion_expr::registry::FunctionRegistry;
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, Signature, TypeSignature, Volatility};

use self::aggregate::SqlAggregate;
use self::field::CypherField;
use self::function::SqlFunction;
use self::temporal::SqlTemporal;
use crate::kernel::import::import_array;
use crate::kernel::udf::convert;
use crate::temporal::{TemporalFunction, intervals};
use crate::{Aggregator, Builtin, CypherError, Function, Type, export_array, lambda, vector};

/// Adds Cypher's functions to a session, under the names that the [crate's documentation](crate) lists.
/// Where the session already has a function of the same name, it keeps that one.
pub fn register_all(registry: &mut dyn FunctionRegistry) -> Result<()> {
    use Function::*;
    let operators = [List, Add, Subtract, Multiply, Divide, Modulo, Power, Negate, Equal, Less, LessOrEqual, In];
    let functions = operators.into_iter().chain([Index, Slice { from: true, to: true }, Matches, Size]);
    let functions =
        functions.chain(Builtin::scalars().map(Named)).map(|function| ScalarUDF::from(SqlFunction::new(function)));
    let temporal = TemporalFunction::all().map(|function| SqlTemporal::new(function).into());
    // SQL looks a name up among the scalar functions first, so one of those would hide an aggregate.
    let (scalars, aggregates) = (registry.udfs(), registry.udafs());
    let is_free = |name: &str| !scalars.contains(name) && !aggregates.contains(name);
    for udf in functions.chain(temporal).chain([CypherField::new().into()]).map(Arc::new).chain(vector::udfs()) {
        if is_free(udf.name()) {
            registry.register_udf(udf)?;
        }
    }
    for udaf in Aggregator::NAMED.map(|aggregator| datafusion_expr::AggregateUDF::from(SqlAggregate::new(aggregator))) {
        if is_free(udaf.name()) {
            registry.register_udaf(Arc::new(udaf))?;
        }
    }
    lambda::register(registry)
}

fn any_number_of_arguments(volatility: Volatility) -> Signature {
    Signature::one_of(vec![TypeSignature::Nullary, TypeSignature::VariadicAny], volatility)
}

fn cypher_types<'a>(data_types: impl IntoIterator<Item = &'a DataType>) -> Result<Vec<Type>> {
    let cypher_type = |data_type: &DataType| Ok(Type::of_column(&Field::new("argument", data_type.clone(), true))?);
    data_types.into_iter().map(cypher_type).collect()
}

/// The arguments in the layouts of their Cypher types, and those types.
fn import(args: &ScalarFunctionArgs) -> Result<(Vec<ColumnarValue>, Vec<Type>)> {
    let types = cypher_types(args.arg_fields.iter().map(|field| field.data_type()))?;
    let values = args.args.iter().zip(&types).map(|(arg, ty)| convert(arg.clone(), |array| import_array(array, ty)));
    Ok((values.collect::<Result<_>>()?, types))
}

/// As [`export_array`], but a duration is an interval, so that SQL and the next function can compute with it.
fn export(array: &ArrayRef, ty: &Type) -> Result<ArrayRef, CypherError> {
    if *ty == Type::Duration { intervals(array) } else { export_array(array, ty) }
}

fn export_type(ty: &Type) -> DataType {
    if *ty == Type::Duration { DataType::Interval(IntervalUnit::MonthDayNano) } else { ty.export_type() }
}
