//! The expression for a call: DataFusion's own where it means the same, else a kernel.

use datafusion_expr::{Expr, Operator, ScalarUDF, Volatility, binary_expr};
use itertools::Itertools;

use super::{case, logic};
use crate::error::Result;
use crate::kernel::udf::Call;
use crate::{Function, Type, Typed, Value};

impl Function {
    /// Checks the call as [`result_type`](Self::result_type) does, and builds an expression that needs no coercion.
    pub fn call(&self, mut args: Vec<Typed>) -> Result<Typed> {
        use {Function as F, Type as T};
        if let F::Named(builtin) = self {
            return logic::shallow(builtin.call(args)?);
        }
        let types: Vec<Type> = args.iter().map(|arg| arg.ty.clone()).collect();
        let result = self.result_type(&types)?;
        let expr = match (self, types.as_slice()) {
            (F::And | F::Or | F::Xor, _) => logic::connect(self, args)?,
            (F::Not, _) => !args.remove(0).cast(&T::Boolean)?.expr,
            (F::Case, _) => return logic::shallow(case::call(args, result)?),
            (F::Coalesce, _) if args[1..].iter().any(Typed::can_fail) => {
                return logic::shallow(logic::lazy_coalesce(args, &result)?);
            }
            (F::IsNull, _) => args.remove(0).into_operand().is_null(),
            (F::IsNotNull, _) => args.remove(0).into_operand().is_not_null(),
            (F::Coalesce, [_, _, ..]) if result.is_unbounded() && args.iter().any(Typed::is_shared) => {
                return self.call_udf(args.into_iter().map(|arg| arg.cast(&result)).try_collect()?);
            }
            (F::Cast(to), _) => return args.remove(0).cast(to),
            (F::Coalesce, [_]) | (F::Plus, [T::Integer | T::Float | T::Duration]) => args.remove(0).expr,
            (F::Narrow(T::Node(to)), [T::Node(from)]) | (F::Narrow(T::Relationship(to)), [T::Relationship(from)])
                if to.covers(from) =>
            {
                args.remove(0).expr
            }
            (F::List | F::Map(_), _) => {
                return self.fold_constants(&args, &result).map_or_else(|| self.call_udf(args), Ok);
            }
            (F::Add | F::Subtract | F::Multiply | F::Divide | F::Index, _) => {
                return logic::shallow(self.call_udf(args)?);
            }
            (_, [a, b]) => match self.native_comparison(a, b).filter(|_| !args.iter().any(Typed::is_shared)) {
                Some(operator) => binary_expr(args.remove(0).expr, operator, args.remove(0).expr),
                None => return self.call_udf(args),
            },
            _ => return self.call_udf(args),
        };
        Ok(Typed::new(expr, result))
    }

    pub(crate) fn call_udf(&self, args: Vec<Typed>) -> Result<Typed> {
        let foldable = match self {
            Self::Named(builtin) => builtin.may_run_in_planning(&args),
            _ => self.is_deterministic(),
        };
        let reads_shared = args.iter().any(Typed::is_shared);
        let (types, exprs) = args.into_iter().map(|arg| (arg.ty.clone(), arg.into_operand())).unzip();
        let call = Call::new(self.clone(), types, if foldable { Volatility::Immutable } else { Volatility::Volatile })?;
        let result = call.result.clone();
        let is_shared = reads_shared && result.is_unbounded();
        Ok(Typed::of_call(ScalarUDF::from(call.sharing_result(is_shared)).call(exprs), result, is_shared))
    }

    /// A long literal list is slow to carry through the optimizer as a call.
    fn fold_constants(&self, args: &[Typed], result: &Type) -> Option<Typed> {
        args.iter().all(|arg| matches!(arg.expr, Expr::Literal(..))).then_some(())?;
        let values: Vec<Value> = args.iter().map(Typed::as_constant).collect::<Option<_>>()?;
        let value = match self {
            Self::Map(keys) => Value::Map(keys.iter().cloned().zip(values).collect()),
            _ => Value::List(values),
        };
        Typed::literal(&value, result).ok()
    }

    fn native_comparison(&self, a: &Type, b: &Type) -> Option<Operator> {
        let operator = match self {
            Self::Equal => Operator::Eq,
            Self::NotEqual => Operator::NotEq,
            Self::Less => Operator::Lt,
            Self::LessOrEqual => Operator::LtEq,
            Self::Greater => Operator::Gt,
            Self::GreaterOrEqual => Operator::GtEq,
            _ => return None,
        };
        let agrees = match (a, b) {
            (Type::Node(_), Type::Node(_)) | (Type::Relationship(_), Type::Relationship(_)) => {
                matches!(operator, Operator::Eq | Operator::NotEq)
            }
            (Type::Boolean | Type::Integer | Type::String | Type::Bytes | Type::Date | Type::LocalTime, _) => a == b,
            _ => false,
        };
        agrees.then_some(operator)
    }

    /// The name in `EXPLAIN`. DataFusion names columns after it, so different functions need different names.
    pub(crate) fn plan_name(&self) -> String {
        let (name, detail) = match self {
            Self::Named(_) | Self::Procedure(_) => return self.name().to_owned(),
            Self::Slice { from, to } => {
                ("slice", format!("{}..{}", if *from { "a" } else { "" }, if *to { "b" } else { "" }))
            }
            Self::Map(keys) => ("map", keys.join(", ")),
            Self::Decimal(function) => ("decimal", snake_case(&format!("{function:?}"))),
            Self::Field(name) => ("field", name.clone()),
            Self::Member(name) => ("member", name.clone()),
            Self::Cast(to) => ("cast", to.to_string()),
            Self::Narrow(ty @ (Type::Node(tables) | Type::Relationship(tables))) => {
                ("narrow", format!("{ty} {}", tables.numbers().iter().format(", ")))
            }
            Self::InTables(tables) | Self::NodesIn(tables) | Self::RelationshipsIn(tables) => {
                (self.name(), tables.numbers().iter().join(", "))
            }
            _ => return snake_case(&format!("{self:?}")),
        };
        format!("{name}<{detail}>")
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::with_capacity(name.len() + 2);
    for c in name.chars() {
        if c.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    snake
}
