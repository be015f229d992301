//! `+ - * / % ^` over every type that has them.

use crate::budget::Budget;
use crate::error::Result;
use crate::{CypherError, ErrorKind, Function, Type, Value, temporal};

/// `None` if no values of these types can be combined.
pub(super) fn result_type(function: &Function, a: &Type, b: &Type) -> Option<Type> {
    let adds = *function == Function::Add;
    match (a, b) {
        (Type::Null, _) | (_, Type::Null) => Some(Type::Null),
        (Type::List(a), Type::List(b)) if adds => Some(Type::list(a.unify(b))),
        (Type::List(item), other) | (other, Type::List(item)) if adds => Some(Type::list(item.unify(other))),
        (Type::Any, _) | (_, Type::Any) if adds => Some(Type::Any),
        (Type::Any, known) | (known, Type::Any) => {
            let possible = known.is_number() || *known == Type::Any || known.is_temporal();
            possible.then_some(if *function == Function::Power { Type::Float } else { Type::Any })
        }
        (Type::Integer, Type::Integer) if *function != Function::Power => Some(Type::Integer),
        _ if a.is_number() && b.is_number() => Some(Type::Float),
        (Type::String, other) | (other, Type::String) if adds && joins_text(other) => Some(Type::String),
        _ => temporal::arithmetic_type(temporal_operator(function)?, a, b),
    }
}

fn joins_text(ty: &Type) -> bool {
    matches!(ty, Type::String | Type::Integer | Type::Float | Type::Boolean | Type::Point) || ty.is_temporal()
}

pub(super) fn evaluate(function: &Function, a: &Value, b: &Value, budget: &Budget) -> Result<Value> {
    let adds = *function == Function::Add;
    if let (Some(x), Some(y)) = (a.as_f64(), b.as_f64()) {
        return match (a, b) {
            (Value::Integer(a), Value::Integer(b)) if *function != Function::Power => integers(function, *a, *b),
            _ => Ok(Value::Float(floats(function, x, y))),
        };
    }
    match (a, b) {
        (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
        (Value::List(_), _) | (_, Value::List(_)) if adds => {
            budget.reserve_nested(a.weight() + b.weight())?;
            Ok(Value::List([items(a), items(b)].concat()))
        }
        (Value::String(_), other) | (other, Value::String(_)) if adds && joins_text(&Type::of(other)) => {
            budget.reserve_nested(a.weight() + b.weight())?;
            Ok(Value::String(format!("{}{}", a.as_string(), b.as_string())))
        }
        _ => match temporal_operator(function) {
            Some(operator) if temporal::arithmetic_type(operator, &Type::of(a), &Type::of(b)).is_some() => {
                temporal::arithmetic(operator, a, b)
            }
            _ => Err(function.refuses(&[a, b])),
        },
    }
}

fn items(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

fn integers(function: &Function, a: i64, b: i64) -> Result<Value> {
    let result = match function {
        Function::Add => a.checked_add(b),
        Function::Subtract => a.checked_sub(b),
        Function::Multiply => a.checked_mul(b),
        _ if b == 0 => return Err(CypherError::new(ErrorKind::ArithmeticError, "DivisionByZero", "Division by zero")),
        Function::Divide => a.checked_div(b),
        _ => checked_remainder(a, b),
    };
    result.map(Value::Integer).ok_or_else(|| overflow(&format!("{a} {} {b}", function.name())))
}

/// Unlike `checked_rem`, this gives 0 for `i64::MIN % -1`.
pub(crate) fn checked_remainder(a: i64, b: i64) -> Option<i64> {
    (b != 0).then(|| a.wrapping_rem(b))
}

fn floats(function: &Function, a: f64, b: f64) -> f64 {
    match function {
        Function::Add => a + b,
        Function::Subtract => a - b,
        Function::Multiply => a * b,
        Function::Divide => a / b,
        Function::Modulo => a % b,
        _ => a.powf(b),
    }
}

pub(super) fn negate(value: &Value) -> Result<Value> {
    match value {
        Value::Integer(number) => {
            number.checked_neg().map(Value::Integer).ok_or_else(|| overflow(&format!("-({number})")))
        }
        Value::Float(number) => Ok(Value::Float(-number)),
        Value::Duration(duration) => duration.negated().map(Value::Duration),
        _ => Err(Function::Negate.refuses(&[value])),
    }
}

pub(super) fn overflow(calculation: &str) -> CypherError {
    CypherError::new(ErrorKind::ArithmeticError, "IntegerOverflow", format!("Integer overflow in {calculation}"))
}

fn temporal_operator(function: &Function) -> Option<temporal::Operator> {
    Some(match function {
        Function::Add => temporal::Operator::Add,
        Function::Subtract => temporal::Operator::Subtract,
        Function::Multiply => temporal::Operator::Multiply,
        Function::Divide => temporal::Operator::Divide,
        _ => return None,
    })
}
