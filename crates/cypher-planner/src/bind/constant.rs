//! `SKIP` and `LIMIT`, whose values are part of the plan.

use datafusion_cypher_parser::ast;
use datafusion_cypher_udfs::{Typed, Value};

use super::Result;
use super::binder::{Binder, Scope};
use super::errors::{self, At};
use crate::constant::evaluate;
use crate::plan::{Expr, ExprKind};

impl Binder<'_> {
    /// The number after `keyword`.
    pub fn row_count(&mut self, keyword: &str, count: &ast::Expr) -> Result<u64> {
        let bound = self.in_frame(Scope::new(), Scope::new(), |binder| binder.expr(count));
        let bound = bound.map_err(|error| match error.code() {
            "UndefinedVariable" => errors::syntax("NonConstantExpression", format!("{keyword} cannot read variables")),
            _ => error,
        });
        let number = bound.and_then(|bound| self.evaluate(keyword, &bound)).and_then(|value| match value {
            Value::Integer(number) => u64::try_from(number).map_err(|_| {
                errors::syntax("NegativeIntegerArgument", format!("{keyword} cannot be negative, but is {number}"))
            }),
            other => Err(errors::syntax("InvalidArgumentType", format!("{keyword} takes an integer, not {other}"))),
        });
        number.at(&count.span)
    }

    /// The value of an expression that reads no variable. `keyword` names it in messages.
    pub fn evaluate(&mut self, keyword: &str, expr: &Expr) -> Result<Value> {
        if let Some(value) = self.known_value(expr) {
            return Ok(value);
        }
        let typed = self.constant(keyword, expr)?;
        Value::from_array(&evaluate(&typed.expr, Some(self.usage.slot()))?.to_array()?, &typed.ty, 0)
    }

    /// The value of a literal or a parameter. The plan then fits only this value of the parameter.
    pub fn known_value(&mut self, expr: &Expr) -> Option<Value> {
        match &expr.kind {
            ExprKind::Literal(value) => Some(value.clone()),
            ExprKind::Parameter(index) => {
                let (name, _) = &self.output.parameters[*index];
                if !self.output.literal_parameters.contains(name) {
                    self.output.literal_parameters.push(name.clone());
                }
                self.parameters.get(name).cloned()
            }
            _ => None,
        }
    }

    #[recursive::recursive]
    fn constant(&mut self, keyword: &str, expr: &Expr) -> Result<Typed> {
        match (self.known_value(expr), &expr.kind) {
            (Some(value), _) => Typed::literal(&value, &expr.ty),
            (None, ExprKind::Call(function, arguments)) => {
                let arguments = arguments.iter().map(|argument| self.constant(keyword, argument));
                function.call(arguments.collect::<Result<_>>()?)
            }
            (None, ExprKind::Iterate { .. }) => Err(errors::unsupported(format!("Iterating over a list in {keyword}"))),
            _ => Err(errors::syntax("NonConstantExpression", format!("{keyword} cannot read the graph"))),
        }
    }
}
