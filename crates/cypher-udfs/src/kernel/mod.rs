//! Functions over whole arrays. Each gives what the function's definition over values gives.

mod arithmetic;
pub(crate) mod cast;
mod choice;
mod compare;
pub(crate) mod conversion;
mod elements;
pub(crate) mod export;
pub(crate) mod import;
mod input;
pub(crate) mod lists;
mod membership;
pub(crate) mod reference;
pub(crate) mod structs;
pub(crate) mod text;
pub(crate) mod udf;

use arrow::array::ArrayRef;

pub(crate) use arithmetic::{abs, is_nan, map_floats, sign, to_float};
pub(crate) use input::{Column, Input};

use crate::error::Result;
use crate::{Function, Type};

pub(crate) type Kernel = fn(&Input) -> Result<ArrayRef>;

/// The kernel for a call with these argument types and this result type, if there is one.
pub(crate) fn select(function: &Function, types: &[Type], result: &Type) -> Option<Kernel> {
    use {Function as F, Type as T};
    Some(match (function, types) {
        (F::Equal | F::NotEqual | F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual, [a, b]) => {
            return compare::select(function, a, b);
        }
        (F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo, [T::Integer, T::Integer]) => arithmetic::integers,
        (F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo | F::Power, [a, b])
            if a.is_number() && b.is_number() =>
        {
            arithmetic::floats
        }
        (F::Add | F::Subtract, [moved, T::Duration]) if moved.is_temporal() => crate::temporal::moved,
        (F::Negate, [T::Integer | T::Float]) => arithmetic::negate,
        (F::Add, _) if *result == T::String => text::concatenate,
        (F::Add, [T::List(_), other] | [other, T::List(_)]) if !other.is_open() => lists::concatenate,
        (F::StartsWith | F::EndsWith | F::Contains, [T::String, T::String]) => text::search,
        (F::Matches, [T::String, T::String]) => text::matches,
        (F::In, [item, T::List(member)]) if membership::supports(item, member) => membership::contains,
        (F::Index, [T::List(_), T::Integer]) => lists::index,
        (F::Slice { .. }, [T::List(_), bounds @ ..]) if bounds.iter().all(|ty| *ty == T::Integer) => lists::slice,
        (F::List, [_, ..]) => lists::construct,
        (F::Size, [T::List(_)]) => lists::size,
        (F::Size, [T::String]) => text::size,
        (F::Map(_), [_, ..]) => structs::map,
        (F::Field(_), [ty]) if matches!(ty, T::Map(_) | T::Point) || ty.is_temporal() => structs::field,
        (F::Coalesce, _) => choice::coalesce,
        (F::Case, _) if types.chunks_exact(2).all(|branch| branch[0] == T::Boolean) => choice::case,
        (F::Cast(_), [_]) => |input| input.cast(0, input.result()).map(|column| column.array),
        (F::Length | F::Nodes | F::Relationships, [T::Path(..)]) => structs::path_part,
        (F::Path | F::NodeRecord | F::RelationshipRecord | F::PathRecord, _) if *result != T::Null => structs::record,
        (F::InTables(_), [T::Node(_) | T::Relationship(_)]) => elements::in_tables,
        (F::Narrow(T::Node(_)), [T::Node(_)]) | (F::Narrow(T::Relationship(_)), [T::Relationship(_)]) => {
            elements::narrow
        }
        (F::Decimal(_), _) if !types.contains(&T::Null) => crate::decimal::kernel,
        (F::Named(builtin), _) => return builtin.kernel(types),
        _ => return None,
    })
}

/// Whether the call's kernel takes an argument as a dictionary. Those do that read only a part of it.
fn reads_dictionary(call: &udf::Call, position: usize) -> bool {
    match (&call.function, position, &call.types[position]) {
        (Function::Coalesce, ..) => call.shares_result() && call.types[position] == call.result,
        (Function::In, 1, _) | (Function::Index | Function::Size | Function::Slice { .. }, 0, Type::List(_)) => true,
        (Function::Named(builtin), 0, Type::List(_)) => matches!(builtin.name(), "head" | "last" | "isEmpty"),
        _ => false,
    }
}

#[cfg(test)]
mod tests;
