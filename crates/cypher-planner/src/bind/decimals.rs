//! Computes with the digits of decimal columns, and rounds to a float only where one is needed.
//!
//! ```text
//! Aggregate s = sum(n.price * n.count)   =>   Aggregate t = decimal_sum(exact(n.price) * exact(n.count))
//!                                             Define s = to_float(t)
//! ```
//! Sums, means, `+`, `-`, `*`, `CASE` and `coalesce` are exact. Floats already compare, sort and group as the decimals
//! do if those have at most 15 digits. Longer ones do it by their exact values, and a variable that holds one gets a
//! companion with that value. Any other use, such as a list or a division, has the float.

use std::collections::HashMap;

use datafusion_cypher_udfs::{Aggregator, Decimal, Digits, Function, Type, Value};
use recursive::recursive;

use super::Result;
use crate::Parameters;
use crate::plan::{Access, Aggregate, Expr, ExprKind, Query, Step, Var, Variables};
use crate::schema::{GraphSchema, TableSchema};
use crate::shape::is_lifted_literal;

const INTEGER: Digits = Digits { whole: i64::MAX.ilog10() + 1, scale: 0 };
/// A sum has room for a million million terms.
const DIGITS_FOR_TERMS: u32 = 12;

pub(super) fn keep_decimals_exact(query: &mut Query, schema: &GraphSchema, given: &Parameters) -> Result<()> {
    let tables = schema.nodes.iter().map(|nodes| &nodes.table).chain(schema.relationships.iter().map(|own| &own.table));
    if tables
        .flat_map(|table| table.properties.values())
        .all(|column| Digits::of_column(column.field.data_type()).is_none())
    {
        return Ok(());
    }
    let Query { steps, variables, parameters, literal_parameters, .. } = query;
    let lifted = parameters.iter().map(|(name, _)| given.get_key_value(name).filter(|_| is_lifted_literal(name)));
    Rewriter { schema, variables, decimals: HashMap::new(), lifted: lifted.collect(), literal_parameters }.steps(steps)
}

struct Rewriter<'a> {
    schema: &'a GraphSchema,
    variables: &'a mut Variables,
    /// The variables that hold decimals, each with its companion if it has one.
    decimals: HashMap<Var, (Digits, Option<Var>)>,
    /// The name and value of each parameter, if it stands for a literal of the text.
    lifted: Vec<Option<(&'a String, &'a Value)>>,
    literal_parameters: &'a mut Vec<String>,
}

impl Rewriter<'_> {
    #[recursive]
    fn steps(&mut self, steps: &mut Vec<Step>) -> Result<()> {
        for mut step in std::mem::take(steps) {
            step.lists_mut().into_iter().try_for_each(|inner| self.steps(inner))?;
            step.expressions_mut().into_iter().try_for_each(|expr| self.expr(expr))?;
            let mut after = Vec::new();
            match &mut step {
                Step::Define(var, value) => self.define(*var, value, steps)?,
                Step::Sort(keys) => keys.iter_mut().try_for_each(|key| self.by_exact_value(&mut key.expr))?,
                Step::Aggregate { keys, aggregates } => {
                    let companions: Vec<Var> = keys.iter().filter_map(|key| self.decimals.get(key)?.1).collect();
                    keys.extend(companions);
                    for (var, call) in std::mem::take(aggregates) {
                        self.aggregate(var, call, [steps, &mut after], aggregates)?;
                    }
                }
                _ => {}
            }
            steps.push(step);
            steps.append(&mut after);
        }
        Ok(())
    }

    fn define(&mut self, var: Var, value: &mut Expr, before: &mut Vec<Step>) -> Result<()> {
        let Some(digits) = self.digits(value) else { return Ok(()) };
        let mut companion = None;
        if !digits.fit_a_float() {
            let is_read = value.as_property().is_some() || value.as_variable().is_some();
            let exact = self.exact(if is_read { value.clone() } else { value.take() }, digits.scale)?;
            let own = *companion.insert(self.variables.declare("exact", Type::Bytes));
            before.push(Step::Define(own, exact));
            if !is_read {
                *value = to_float(self.variables.expr(own), digits)?;
            }
        }
        self.decimals.insert(var, (digits, companion));
        Ok(())
    }

    fn aggregate(
        &mut self,
        var: Var,
        mut call: Aggregate,
        [before, after]: [&mut Vec<Step>; 2],
        calls: &mut Vec<(Var, Aggregate)>,
    ) -> Result<()> {
        // A choice between a decimal and an integer, as with `ELSE 0`, has no one type. Its sum is a decimal.
        if let (Aggregator::Sum | Aggregator::Avg, [choice]) = (call.function, call.arguments.as_mut_slice())
            && choice.ty == Type::Any
            && matches!(choice.kind, ExprKind::Call(Function::Case | Function::Coalesce, _))
        {
            let mut as_float = Expr { ty: Type::Float, ..choice.clone() };
            self.call(&mut as_float)?;
            if self.digits(&as_float).is_some_and(|digits| digits.total() + DIGITS_FOR_TERMS <= Digits::MOST) {
                *choice = as_float;
            }
        }
        let own = call.arguments.first().and_then(|value| self.digits(value));
        let of_sum = own.map(|digits| Digits { whole: digits.whole + DIGITS_FOR_TERMS, ..digits });
        let (function, digits) = match (call.function, own, of_sum) {
            (Aggregator::Sum | Aggregator::Avg, _, Some(digits)) if digits.total() <= Digits::MOST => {
                (Aggregator::DecimalSum, digits)
            }
            (Aggregator::Min | Aggregator::Max, Some(digits), _) if !digits.fit_a_float() => (call.function, digits),
            (function, ..) => {
                match (function, own) {
                    (Aggregator::Count, Some(_)) if call.distinct => self.by_exact_value(&mut call.arguments[0])?,
                    (Aggregator::Min | Aggregator::Max, Some(digits)) => self.decimals.extend([(var, (digits, None))]),
                    _ => {}
                }
                calls.push((var, call));
                return Ok(());
            }
        };
        let [term, exact] = ["term", "exact"].map(|name| self.variables.declare(name, Type::Bytes));
        before.push(Step::Define(term, self.exact(call.arguments[0].take(), digits.scale)?));
        let of_terms = |function, variables: &Variables| Aggregate {
            function,
            arguments: vec![variables.expr(term)],
            distinct: call.distinct,
        };
        calls.push((exact, of_terms(function, self.variables)));
        let mut result = to_float(self.variables.expr(exact), digits)?;
        if call.function == Aggregator::Avg {
            let count = self.variables.declare("count", Type::Integer);
            calls.push((count, of_terms(Aggregator::Count, self.variables)));
            let has_terms = Expr::call(Function::Greater, vec![self.variables.expr(count), Expr::literal(0)])?;
            let mean = Expr::call(Function::Divide, vec![result, self.variables.expr(count)])?;
            result = Expr::call(Function::Case, vec![has_terms, mean, Expr::literal(Value::Null)])?;
        } else {
            self.decimals.insert(var, (digits, Some(exact)));
        }
        if *self.variables.ty(var) != result.ty {
            result = Expr::call(Function::Cast(self.variables.ty(var).clone()), vec![result])?;
        }
        after.push(Step::Define(var, result));
        Ok(())
    }

    #[recursive]
    fn expr(&mut self, expr: &mut Expr) -> Result<()> {
        if let ExprKind::Subquery(_, steps) = &mut expr.kind {
            return self.steps(steps);
        }
        expr.children_mut().into_iter().try_for_each(|child| self.expr(child))?;
        self.call(expr)
    }

    /// Makes a call exact, if its operands allow it.
    fn call(&mut self, expr: &mut Expr) -> Result<()> {
        use Function::{
            Add, Case, Coalesce, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, Multiply, Negate, NotEqual,
            Subtract,
        };
        let ExprKind::Call(function, arguments) = &mut expr.kind else { return Ok(()) };
        if *function == Negate && self.digits(&arguments[0]).is_some() {
            *function = Subtract;
            arguments.insert(0, Expr::literal(0));
        }
        // The conditions of a CASE stand at the even positions but the last.
        let last = arguments.len().saturating_sub(1);
        let is_value = |position: usize| *function != Case || position % 2 == 1 || position == last;
        let mut values: Vec<&mut Expr> =
            arguments.iter_mut().enumerate().filter(|(at, _)| is_value(*at)).map(|(_, value)| value).collect();
        if !values.iter().any(|value| self.digits(value).is_some()) {
            return Ok(());
        }
        let is_comparison = matches!(*function, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual);
        if is_comparison
            && values.iter().filter_map(|value| self.digits(value)).all(|digits| digits.fit_a_float())
            && values.iter().any(|value| is_constant(value))
        {
            return Ok(());
        }
        if is_comparison || matches!(*function, Add | Subtract | Multiply | Case | Coalesce) {
            values.iter_mut().for_each(|value| self.restore_literal(value));
        }
        let Some(each) = values.iter().map(|value| self.operand_digits(value)).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let common = each.iter().copied().fold(each[0], Digits::union);
        let (exact_function, digits) = match function {
            Add => (Function::Decimal(Decimal::Add), Digits { whole: common.whole + 1, ..common }),
            Subtract => (Function::Decimal(Decimal::Subtract), Digits { whole: common.whole + 1, ..common }),
            Multiply => {
                let product = Digits { whole: each[0].whole + each[1].whole, scale: each[0].scale + each[1].scale };
                (Function::Decimal(Decimal::Multiply), product)
            }
            Case | Coalesce if expr.ty == Type::Float => (function.clone(), common),
            _ if is_comparison && !common.fit_a_float() => (function.clone(), common),
            _ => return Ok(()),
        };
        if digits.total() > Digits::MOST {
            return Ok(());
        }
        // An index or a scan can use a comparison of floats with a constant, and rounding keeps the order but for ties.
        let of_floats = match function {
            _ if !values.iter().any(|value| is_constant(value)) => None,
            // An integer is compared exactly, so from 2^53 on it may lie between a decimal and its float.
            _ if values.iter().zip(&each).any(|(value, own)| is_constant(value) && !own.fit_a_float()) => None,
            Equal => Some(Equal),
            Less | LessOrEqual => Some(LessOrEqual),
            Greater | GreaterOrEqual => Some(GreaterOrEqual),
            _ => None,
        };
        let of_floats = of_floats.filter(|_| values.iter().any(|value| value.as_property().is_some()));
        let of_floats =
            of_floats.map(|loose| Expr::call(loose, values.iter().map(|value| Expr::clone(value)).collect()));
        for (value, own) in values.iter_mut().zip(each) {
            **value = self.exact(value.take(), if *function == Multiply { own.scale } else { common.scale })?;
        }
        let exact = Expr::call(exact_function, std::mem::take(arguments))?;
        *expr = match of_floats.transpose()? {
            Some(of_floats) => Expr::call(Function::And, vec![of_floats, exact])?,
            None if exact.ty == Type::Bytes => to_float(exact, digits)?,
            None => exact,
        };
        Ok(())
    }

    /// A number that is written in the query is exact by its digits, so the plan serves only texts with that number.
    fn restore_literal(&mut self, expr: &mut Expr) {
        if let ExprKind::Parameter(index) = expr.kind
            && let Some((name, number @ (Value::Integer(_) | Value::Float(_)))) = self.lifted[index]
        {
            expr.kind = ExprKind::Literal(number.clone());
            if !self.literal_parameters.contains(name) {
                self.literal_parameters.push(name.clone());
            }
        }
    }

    /// For what is only compared: replaces a decimal by its exact value, if its float might equal another's.
    fn by_exact_value(&self, expr: &mut Expr) -> Result<()> {
        if let Some(digits) = self.digits(expr).filter(|digits| !digits.fit_a_float()) {
            *expr = self.exact(expr.take(), digits.scale)?;
        }
        Ok(())
    }

    /// `None` unless it is a float that stands for a decimal.
    fn digits(&self, expr: &Expr) -> Option<Digits> {
        match &expr.kind {
            _ if expr.ty != Type::Float => None,
            ExprKind::Variable(var) => Some(self.decimals.get(var)?.0),
            ExprKind::Call(Function::Decimal(Decimal::ToFloat(digits)), _) => Some(*digits),
            ExprKind::Element(Access::Property(name), element) => {
                let tables: Vec<&TableSchema> = match &element.ty {
                    Type::Node(tables) => {
                        tables.numbers().iter().map(|&table| &self.schema.nodes[table as usize].table).collect()
                    }
                    Type::Relationship(tables) => {
                        tables.numbers().iter().map(|&table| &self.schema.relationships[table as usize].table).collect()
                    }
                    _ => return None,
                };
                let columns = tables
                    .into_iter()
                    .filter_map(|table| table.properties.get(name))
                    .filter(|column| column.ty != Type::Null);
                let each: Option<Vec<_>> = columns.map(|column| Digits::of_column(column.field.data_type())).collect();
                each?.into_iter().reduce(Digits::union).filter(|digits| digits.total() <= Digits::MOST)
            }
            _ => None,
        }
    }

    /// Also those of the other numbers that are exact: integers, and floats as they are written in the query.
    fn operand_digits(&self, expr: &Expr) -> Option<Digits> {
        match &expr.kind {
            ExprKind::Literal(Value::Null) => Some(Digits { whole: 0, scale: 0 }),
            ExprKind::Literal(Value::Integer(number)) => {
                Some(Digits { whole: number.unsigned_abs().checked_ilog10().map_or(1, |log| log + 1), scale: 0 })
            }
            ExprKind::Literal(Value::Float(number)) if number.is_finite() => {
                let text = number.abs().to_string();
                let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
                Some(Digits { whole: whole.len() as u32, scale: fraction.len() as u32 })
                    .filter(|digits| digits.fit_a_float())
            }
            _ if expr.ty == Type::Integer => Some(INTEGER),
            _ => self.digits(expr),
        }
    }

    /// The exact value of what has [`operand_digits`](Self::operand_digits), with `scale` digits after its point.
    fn exact(&self, mut expr: Expr, scale: u32) -> Result<Expr> {
        let Some(digits) = self.operand_digits(&expr).filter(|_| expr.ty != Type::Null) else { return Ok(expr) };
        let call = |function, argument| Expr::call(Function::Decimal(function), vec![argument]);
        let companion = expr.as_variable().and_then(|var| self.decimals.get(&var)?.1);
        let exact = match (&mut expr.kind, companion) {
            (_, Some(companion)) => self.variables.expr(companion),
            (ExprKind::Call(Function::Decimal(Decimal::ToFloat(_)), exact), _) => exact[0].take(),
            (ExprKind::Element(Access::Property(name), element), _)
                if expr.ty == Type::Float && !digits.fit_a_float() =>
            {
                Expr::element(Access::Decimal(name.clone(), digits.scale), element.take(), Type::Bytes)
            }
            _ if expr.ty == Type::Integer => call(Decimal::FromInteger, expr)?,
            _ => call(Decimal::FromFloat(digits), expr)?,
        };
        if scale > digits.scale { call(Decimal::Rescale(scale - digits.scale), exact) } else { Ok(exact) }
    }
}

fn is_constant(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Literal(_) | ExprKind::Parameter(_))
}

fn to_float(exact: Expr, digits: Digits) -> Result<Expr> {
    Expr::call(Function::Decimal(Decimal::ToFloat(digits)), vec![exact])
}
