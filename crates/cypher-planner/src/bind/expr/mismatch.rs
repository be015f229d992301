//! Warnings of comparisons whose types decide them. They are valid Cypher, and nearly always a mistake.

use std::mem::discriminant;

use datafusion_cypher_udfs::{Function, Type};

use super::item_type;
use crate::bind::binder::Binder;
use crate::plan::{Access, Expr, ExprKind};

impl Binder<'_> {
    pub(super) fn check_comparison(&mut self, function: &Function, operands: &[Expr]) {
        use Function as F;
        let [left, right] = operands else { return };
        // A test such as `$filter = 'all'` asks what type a parameter has.
        if operands.iter().all(|operand| matches!(operand.kind, ExprKind::Literal(_) | ExprKind::Parameter(_))) {
            return;
        }
        let advice = match function {
            F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual
                if left.ty == Type::Duration && right.ty == Type::Duration =>
            {
                return self.warn(|_| {
                    "Durations have no order, so one is never less or greater than another. Add each to a date, or \
                     compare a component, as in duration.inDays(from, to).days"
                        .to_owned()
                });
            }
            F::Equal | F::NotEqual | F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual
                if are_incomparable(&left.ty, &right.ty) =>
            {
                conversion(&left.ty, &right.ty)
            }
            F::In if are_incomparable(&left.ty, &item_type(right)) => conversion(&left.ty, &item_type(right)),
            F::StartsWith | F::EndsWith | F::Contains | F::Matches => {
                match operands.iter().map(|operand| &operand.ty).find(|ty| are_incomparable(ty, &Type::String)) {
                    Some(Type::List(_)) => "Test a list with `item IN list` or any(item IN list WHERE ...)",
                    Some(_) => "It takes two strings, so use toString()",
                    None => return,
                }
            }
            _ => return,
        };
        let (left, right) = (self.describe_operand(left), self.describe_operand(right));
        let outcome = if *function == F::NotEqual { "is never false" } else { "is never true" };
        self.warn(|_| format!("{left} {} {right} {outcome}, because of their types. {advice}", function.name()));
    }

    /// The operand's type, after its name if it has one.
    fn describe_operand(&self, operand: &Expr) -> String {
        let name = |expr: &Expr| expr.as_variable().map(|var| self.output.variables.name(var));
        let written = match &operand.kind {
            ExprKind::Element(Access::Property(key), element) => Some(match name(element) {
                Some(name) if name.starts_with(char::is_alphabetic) => format!("{name}.{key}"),
                _ => key.clone(),
            }),
            ExprKind::Element(Access::ElementId, _) => Some("id()".to_owned()),
            _ => name(operand).map(str::to_owned),
        };
        written.map_or_else(|| operand.ty.to_string(), |written| format!("`{written}` ({})", operand.ty))
    }
}

/// Whether no value of one type equals, or has an order with, a value of the other.
fn are_incomparable(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Any | Type::Null, _) | (_, Type::Any | Type::Null) => false,
        (Type::Integer | Type::Float, Type::Integer | Type::Float) => false,
        _ => discriminant(a) != discriminant(b),
    }
}

/// How to make the two comparable.
fn conversion(a: &Type, b: &Type) -> &'static str {
    use Type as T;
    let advise = |a: &Type, b: &Type| {
        Some(match (a, b) {
            (T::List(_), _) => "Test a list with `item IN list`",
            (T::Node(_) | T::Relationship(_), _) => "Compare one of its properties",
            (T::Integer | T::Float, T::String) => {
                "Write a number without quotes and a string with them, or use toInteger(), toFloat() or toString()"
            }
            (T::Boolean, T::String | T::Integer) => "Write true or false without quotes, or use toBoolean()",
            (T::Date, T::String) => "Use date(), as in date('2020-01-31')",
            (T::DateTime, T::String) => "Use datetime(), as in datetime('2020-01-31T12:00Z')",
            (T::LocalDateTime, T::String) => "Use localdatetime(), as in localdatetime('2020-01-31T12:00')",
            (T::Time, T::String | T::LocalTime) => "Use time(), as in time('12:00Z')",
            (T::LocalTime, T::String) => "Use localtime(), as in localtime('12:00')",
            (T::Duration, T::String) => "Use duration(), as in duration('P1D')",
            (T::Date, T::DateTime | T::LocalDateTime) => "Take the day of the datetime with date()",
            (T::DateTime, T::LocalDateTime) => "Convert one of them with datetime() or localdatetime()",
            (T::Date | T::DateTime | T::LocalDateTime, T::Integer) => "Compare a component, such as `.year`",
            (T::Duration, T::Integer | T::Float) => "Compare a component, such as `.days`",
            _ => return None,
        })
    };
    advise(a, b).or_else(|| advise(b, a)).unwrap_or("Convert one of them")
}
