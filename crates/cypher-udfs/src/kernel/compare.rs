use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use arrow::datatypes::{ArrowPrimitiveType, Float64Type, Int64Type};

use super::{Input, Kernel};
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
        _ if a == b && a.is_temporal() && (is_equality || *a != Type::Duration) => in_arrow_order,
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

fn in_arrow_order(input: &Input) -> Result<ArrayRef> {
    let (a, b) = (&input.args[0], &input.args[1]);
    let compare = make_comparator(&a.array, &b.array, SortOptions::default())?;
    test(input, |row| Some(compare(a.at(row), b.at(row))))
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
