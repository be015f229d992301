//! Which expressions can fail. Only those need guards, so the more that are proved safe, the freer a planner is.

use datafusion_common::ScalarValue;
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::Expr;
use itertools::Itertools;
use recursive::recursive;

use super::regex::Matcher;
use crate::budget::Budget;
use crate::kernel::udf::Call;
use crate::temporal::TemporalUdf;
use crate::vector::VectorUdf;
use crate::{Function, Type, Typed, Value, lambda, spatial};

/// What is known of the values of an expression that cannot fail. The default is to know nothing.
#[derive(Debug, Clone, Copy)]
pub struct Outcomes<'a> {
    /// The least and the greatest, if they are integers.
    bounds: (i64, i64),
    /// The value, if it is a constant string.
    text: Option<&'a str>,
}

/// No list or string is longer, and no year, month or other part of a date is larger.
const LARGEST_COUNT: i64 = i32::MAX as i64;

/// The built-in functions that take any values of the types that they accept.
const TOTAL_FUNCTIONS: &str = "head last tail reverse keys properties isEmpty randomUUID \
    toLower lower toUpper upper trim btrim lTrim rTrim toBoolean toFloat toString \
    toBooleanList toIntegerList toFloatList toStringList sign isNaN atan2 e pi rand ceil ceiling floor sqrt exp log ln \
    log10 sin cos tan cot asin acos atan sinh cosh tanh coth haversin degrees radians \
    point.distance point.withinBBox";

impl Default for Outcomes<'_> {
    fn default() -> Self {
        Self { bounds: (i64::MIN, i64::MAX), text: None }
    }
}

impl<'a> Outcomes<'a> {
    /// Those of a constant.
    pub fn of(constant: &'a Value) -> Self {
        match constant {
            Value::Integer(number) => Self::between(*number, *number),
            Value::String(text) => Self { text: Some(text), ..Self::default() },
            _ => Self::default(),
        }
    }

    fn between(least: i64, greatest: i64) -> Self {
        Self { bounds: (least, greatest), text: None }
    }

    fn may_be(self, number: i64) -> bool {
        (self.bounds.0..=self.bounds.1).contains(&number)
    }
}

impl Function {
    /// What a call can give for such arguments, or `None` if it can fail. Running out of time or memory does not count.
    pub fn outcomes(&self, types: &[Type], arguments: &[Outcomes]) -> Option<Outcomes<'static>> {
        use {Function as F, Type as T};
        let is_safe = match (self, types) {
            (F::Equal | F::NotEqual | F::Less | F::LessOrEqual | F::Greater | F::GreaterOrEqual, _)
            | (F::IsNull | F::IsNotNull | F::StartsWith | F::EndsWith | F::Contains | F::Case | F::Coalesce, _)
            | (F::List | F::Map(_) | F::Narrow(_) | F::NodesIn(_) | F::RelationshipsIn(_) | F::Embed, _)
            | (F::In, [_, T::List(_)])
            | (F::NodeRecord | F::RelationshipRecord | F::Decimal(_), _) => true,
            (F::Named(builtin), _) => return builtin_outcomes(builtin.name(), types, arguments),
            (F::Cast(to), [from]) => from.unify(to) == *to,
            (F::Matches, _) => arguments[1]
                .text
                .is_some_and(|pattern| Matcher::default().matches("", pattern, &Budget::default()).is_ok()),
            (F::Add, [T::List(_), _] | [_, T::List(_)]) => true,
            _ if types.contains(&T::Any) => false,

            (F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo, [T::Integer, T::Integer]) => {
                return integer_outcomes(self, arguments[0], arguments[1]);
            }
            (F::Negate, [T::Integer]) => return integer_outcomes(&F::Subtract, Outcomes::between(0, 0), arguments[0]),
            (F::Add | F::Subtract | F::Multiply | F::Divide | F::Modulo | F::Power | F::Negate, _) => {
                types.contains(&T::String) || !types.iter().any(Type::is_temporal)
            }
            (F::Size | F::Length, _) => return Some(Outcomes::between(0, LARGEST_COUNT)),
            (F::Field(name), [T::Point]) => spatial::is_in_every_point(name),
            (F::Field(name), [ty]) if ty.is_temporal() => {
                let is_small = *ty != T::Duration && !name.to_ascii_lowercase().starts_with("epoch");
                return is_small.then(|| Outcomes::between(-LARGEST_COUNT, LARGEST_COUNT));
            }
            (F::Index, _) => {
                matches!(types, [T::List(_), T::Integer] | [T::Map(_), T::String] | [T::Null, _] | [_, T::Null])
            }
            (
                F::And | F::Or | F::Xor | F::Not | F::Plus | F::In | F::Slice { .. } | F::Field(_) | F::InTables(_),
                _,
            )
            | (F::Nodes | F::Relationships | F::Path | F::PathRecord | F::WithoutNulls | F::MergeMaps, _) => true,
            _ => false,
        };
        is_safe.then(Outcomes::default)
    }
}

fn builtin_outcomes(name: &str, types: &[Type], arguments: &[Outcomes]) -> Option<Outcomes<'static>> {
    let counts_are_valid =
        || types.iter().zip(arguments).all(|(ty, argument)| *ty != Type::Integer || argument.bounds.0 >= 0);
    let is_safe = match name {
        "nullIf" | "valueType" => true,
        _ if name.ends_with("OrNull") => true,
        _ if types.contains(&Type::Any) => false,
        "char_length" | "character_length" => return Some(Outcomes::between(0, LARGEST_COUNT)),
        "left" | "right" | "substring" | "replace" => counts_are_valid(),
        "split" => types[1] == Type::String,
        "range" => types.iter().all(|ty| *ty == Type::Integer) && arguments.get(2).is_none_or(|step| !step.may_be(0)),
        "abs" => types[0] != Type::Integer || !arguments[0].may_be(i64::MIN),
        "round" => types.len() == 1 || types.len() == 2 && arguments[1].bounds.0 >= 0,
        "toInteger" => matches!(types[0], Type::Integer | Type::Boolean | Type::Null),
        // Only clocks are left that take no argument.
        _ => types.is_empty() || TOTAL_FUNCTIONS.split(' ').contains(&name),
    };
    is_safe.then(Outcomes::default)
}

fn integer_outcomes(function: &Function, a: Outcomes, b: Outcomes) -> Option<Outcomes<'static>> {
    let apply = match function {
        Function::Add => i64::checked_add,
        Function::Subtract => i64::checked_sub,
        Function::Multiply => i64::checked_mul,
        _ if b.may_be(0) => return None,
        Function::Divide => i64::checked_div,
        _ => {
            let largest = b.bounds.0.saturating_abs().max(b.bounds.1.saturating_abs());
            return Some(Outcomes::between(if a.bounds.0 < 0 { -largest } else { 0 }, largest));
        }
    };
    // Each of these is monotonic in either operand, so its extremes lie at the corners.
    let corners = [a.bounds.0, a.bounds.1].into_iter().cartesian_product([b.bounds.0, b.bounds.1]);
    let corners: Vec<i64> = corners.map(|(a, b)| apply(a, b)).collect::<Option<_>>()?;
    corners.into_iter().minmax().into_option().map(|(least, greatest)| Outcomes::between(least, greatest))
}

impl Typed {
    /// Whether some values make it an error, as [`Function::outcomes`] tells of its calls.
    pub fn can_fail(&self) -> bool {
        can_fail(&self.expr)
    }
}

pub(super) fn can_fail(expr: &Expr) -> bool {
    outcomes(expr).is_none()
}

#[recursive]
fn outcomes(expr: &Expr) -> Option<Outcomes<'_>> {
    match expr {
        Expr::Literal(ScalarValue::Int64(Some(number)), _) => Some(Outcomes::between(*number, *number)),
        Expr::Literal(ScalarValue::Utf8(text), _) => Some(Outcomes { text: text.as_deref(), ..Outcomes::default() }),
        Expr::ScalarFunction(call) => {
            let (udf, arguments) = (call.func.inner(), call.args.iter().map(outcomes).collect::<Option<Vec<_>>>()?);
            if let Some(call) = udf.downcast_ref::<Call>() {
                return call.function.outcomes(&call.types, &arguments);
            }
            let can_fail = udf.is::<VectorUdf>()
                || udf.downcast_ref::<TemporalUdf>().is_some_and(|temporal| !temporal.arguments.is_empty())
                || lambda::may_overflow(&call.func)
                || lambda::body_of(&call.func).is_some_and(can_fail);
            (!can_fail).then(Outcomes::default)
        }
        _ => {
            let stop_at_failure =
                |child| Ok(if can_fail(child) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
            matches!(expr.apply_children(stop_at_failure), Ok(TreeNodeRecursion::Continue)).then(Outcomes::default)
        }
    }
}
