use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::datatypes::{ArrowPrimitiveType, Float64Type, Int64Type};

use super::{Column, Input, Kernel};
use crate::error::Result;
use crate::value::compare::compare_exactly;
use crate::{Function, Type};

pub(super) fn select(function: &Function, a: &Type, b: &Type) -> Option<Kernel> {
    let is_equality = matches!(function, Function::Equal | Function::NotEqual);
    Some(match (a, b) {
        (Type::Float, Type::Float) => |input| numbers::<Float64Type, Float64Type>(input, |a, b| a.partial_cmp(&b)),
        (Type::Integer, Type::Float) => |input| numbers::<Int64Type, Float64Type>(input, compare_exactly),
        (Type::Float, Type::Integer) => {
            |input| numbers::<Float64Type, Int64Type>(input, |a, b| compare_exactly(b, a).map(Ordering::reverse))
        }
        (Type::String, Type::String) | (Type::Bytes, Type::Bytes) => by_arrow,
        (Type::Date, Type::Date) | (Type::LocalTime, Type::LocalTime) => by_arrow,
        _ if a == b && a.is_temporal() && (is_equality || *a != Type::Duration) => by_parts,
        _ => return None,
    })
}

fn numbers<A: ArrowPrimitiveType, B: ArrowPrimitiveType>(
    input: &Input,
    compare: impl Fn(A::Native, B::Native) -> Option<Ordering>,
) -> Result<ArrayRef> {
    match (input.args[0].numbers::<A>(), input.args[1].numbers::<B>()) {
        (a, &[b]) => test(input, |row| compare(a[row], b)),
        (&[a], b) => test(input, |row| compare(a, b[row])),
        (a, b) => test(input, |row| compare(a[row], b[row])),
    }
}

fn by_arrow(input: &Input) -> Result<ArrayRef> {
    let compare = match input.function() {
        Function::Equal => cmp::eq,
        Function::NotEqual => cmp::neq,
        Function::Less => cmp::lt,
        Function::LessOrEqual => cmp::lt_eq,
        Function::Greater => cmp::gt,
        _ => cmp::gt_eq,
    };
    Ok(Arc::new(compare(&input.args[0], &input.args[1])?))
}

/// For a temporal type that is a struct of integers. The first nearly always decides.
fn by_parts(input: &Input) -> Result<ArrayRef> {
    fn parts(column: &Column) -> Vec<&[i64]> {
        column.array.as_struct().columns().iter().map(|part| &part.as_primitive::<Int64Type>().values()[..]).collect()
    }
    let (left, right) = (&input.args[0], &input.args[1]);
    let (a, b) = (parts(left), parts(right));
    let (first_a, first_b) = (a[0], b[0]);
    test(input, |row| {
        let (x, y) = (left.at(row), right.at(row));
        Some(first_a[x].cmp(&first_b[y]).then_with(|| a.iter().map(|a| a[x]).cmp(b.iter().map(|b| b[y]))))
    })
}

fn test(input: &Input, compare: impl Fn(usize) -> Option<Ordering>) -> Result<ArrayRef> {
    macro_rules! rows_where {
        ($test:expr) => {
            BooleanBuffer::collect_bool(input.rows, |row| compare(row).is_some_and($test))
        };
    }
    let truths = match input.function() {
        Function::Equal => rows_where!(Ordering::is_eq),
        Function::NotEqual => !&rows_where!(Ordering::is_eq),
        Function::Less => rows_where!(Ordering::is_lt),
        Function::LessOrEqual => rows_where!(Ordering::is_le),
        Function::Greater => rows_where!(Ordering::is_gt),
        _ => rows_where!(Ordering::is_ge),
    };
    Ok(Arc::new(BooleanArray::new(truths, input.nulls())))
}
