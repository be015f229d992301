//! The expressions of a set-up query.

use anyhow::{Context, Result, anyhow, bail};
use datafusion_cypher::{Parameters, Value};
use datafusion_cypher_parser::ast::{ArithmeticOp, Expr, ExprKind, Literal, UnaryOp};
use datafusion_cypher_udfs::ElementId;
use itertools::Itertools;

use super::pattern::names;
use super::{Interpreter, Row, SetupNode};
use crate::answer::describe;

impl Interpreter<'_> {
    pub(super) fn evaluate(&self, expr: &Expr, row: &Row) -> Result<Value> {
        self.evaluate_in_group(expr, row, &[])
    }

    /// `collect()` reads the rows of `group`.
    pub(super) fn evaluate_in_group(&self, expr: &Expr, row: &Row, group: &[Row]) -> Result<Value> {
        let evaluate = |expr: &Expr| self.evaluate_in_group(expr, row, group);
        Ok(match &expr.node {
            ExprKind::Literal(Literal::Null) => Value::Null,
            ExprKind::Literal(Literal::Boolean(value)) => Value::from(*value),
            ExprKind::Literal(Literal::Integer(value)) => Value::from(*value),
            ExprKind::Literal(Literal::Float(value)) => Value::from(*value),
            ExprKind::Literal(Literal::String(value)) => Value::from(value.as_str()),
            ExprKind::Variable(name) => row.get(name).with_context(|| format!("`{name}` is not defined"))?.clone(),
            ExprKind::List(items) => Value::List(items.iter().map(evaluate).try_collect()?),
            ExprKind::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| evaluate(value).map(|value| (key.node.clone(), value)));
                Value::Map(entries.try_collect()?)
            }
            ExprKind::Property(subject, key) => {
                self.node(&evaluate(subject)?)?.properties.get(&key.node).cloned().unwrap_or_default()
            }
            ExprKind::HasLabels(subject, labels) => {
                let node = self.node(&evaluate(subject)?)?;
                names(Some(labels))?.iter().all(|label| node.labels.contains(label)).into()
            }
            ExprKind::Unary(UnaryOp::Not, operand) => match evaluate(operand)? {
                Value::Boolean(value) => Value::from(!value),
                other => bail!("cannot negate {other}"),
            },
            ExprKind::Index(list, index) => match (evaluate(list)?, evaluate(index)?) {
                (Value::List(items), Value::Integer(index)) => items.get(usize::try_from(index)?).cloned().into(),
                _ => bail!("cannot interpret `{expr}`"),
            },
            ExprKind::Arithmetic(first, rest) => rest
                .iter()
                .try_fold(evaluate(first)?, |left, (operator, right)| calculate(left, *operator, evaluate(right)?))?,
            ExprKind::Function { name, distinct: false, arguments } => match (name.as_str(), arguments.as_slice()) {
                ("collect", [item]) => Value::List(group.iter().map(|row| self.evaluate(item, row)).try_collect()?),
                _ => self.call(name, arguments.iter().map(evaluate).try_collect()?)?,
            },
            _ => bail!("cannot interpret `{expr}`"),
        })
    }

    fn call(&self, function: &str, arguments: Vec<Value>) -> Result<Value> {
        use Value::Integer;
        match (function, arguments.as_slice()) {
            ("size", [Value::List(items)]) => Ok(Integer(items.len().try_into()?)),
            ("range", [Integer(from), Integer(to)] | [Integer(from), Integer(to), Integer(1)]) => {
                Ok((*from..=*to).collect_vec().into())
            }
            _ => {
                let names = (0..arguments.len()).map(|position| format!("p{position}")).collect_vec();
                let query = format!("RETURN {function}({})", names.iter().map(|name| format!("${name}")).join(", "));
                let parameters: Parameters = names.into_iter().zip(arguments).collect();
                let rows = self.engine.execute(&query, &parameters).and_then(|result| result.rows());
                let rows = rows.map_err(|error| anyhow!(describe(&error)))?;
                rows.concat().pop().with_context(|| format!("`{query}` gave nothing"))
            }
        }
    }

    fn node(&self, value: &Value) -> Result<&SetupNode> {
        let Value::NodeId(ElementId::Row(id)) = value else { bail!("{value} is not a node") };
        Ok(&self.graph.nodes[*id as usize])
    }
}

pub(super) fn aggregates(expr: &Expr) -> bool {
    match &expr.node {
        ExprKind::Function { name, arguments, .. } => name.node == "collect" || arguments.iter().any(aggregates),
        ExprKind::Arithmetic(first, rest) => aggregates(first) || rest.iter().any(|(_, operand)| aggregates(operand)),
        _ => false,
    }
}

fn calculate(left: Value, operator: ArithmeticOp, right: Value) -> Result<Value> {
    Ok(match (left, operator, right) {
        (Value::Integer(left), ArithmeticOp::Add, Value::Integer(right)) => Value::Integer(left + right),
        (Value::Integer(left), ArithmeticOp::Subtract, Value::Integer(right)) => Value::Integer(left - right),
        (Value::String(left), ArithmeticOp::Add, Value::String(right)) => Value::String(left + &right),
        (Value::List(left), ArithmeticOp::Add, Value::List(right)) => Value::List([left, right].concat()),
        (left, _, right) => bail!("cannot calculate {left} {operator:?} {right}"),
    })
}
