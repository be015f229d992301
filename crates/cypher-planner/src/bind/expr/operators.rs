//! The entry point for expressions, with literals and operators.

use datafusion_cypher_parser::ast::{
    self, ArithmeticOp, CaseTest, ComparisonOp, ExprKind as Syntax, Literal, LogicalOp, PredicateOp, UnaryOp,
};
use datafusion_cypher_parser::encoded::IsPredicate;
use datafusion_cypher_udfs::{CypherError, ErrorKind, Function, Type, Value};

use super::Shared;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::bind::{Result, limits};
use crate::plan::{Expr, ExprKind};

impl Binder<'_> {
    #[recursive::recursive]
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let levels = match &expr.node {
            Syntax::Arithmetic(_, chain) => chain.len(),
            Syntax::Comparison(_, chain) => chain.len(),
            _ => 1,
        };
        self.usage.descend(levels).at(&expr.span)?;
        let bound = self.expr_of_kind(expr).at(&expr.span);
        self.usage.ascend(levels);
        bound
    }

    pub fn exprs(&mut self, exprs: &[ast::Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// An expression where a truth value belongs. Only here does a pattern ask whether it matches.
    pub fn predicate(&mut self, expr: &ast::Expr) -> Result<Expr> {
        let bound = match &expr.node {
            Syntax::Pattern(pattern) => self.pattern_predicate(pattern),
            _ => self.expr(expr),
        };
        bound.and_then(|bound| self.as_boolean(bound)).at(&expr.span)
    }

    fn expr_of_kind(&mut self, expr: &ast::Expr) -> Result<Expr> {
        if let Some(predicate @ IsPredicate { subject: Some(subject), .. }) = IsPredicate::of(expr) {
            let subject = self.expr(subject)?;
            return self.is_predicate(subject, predicate);
        }
        match &expr.node {
            Syntax::Literal(literal) => Ok(Expr::literal(value_of(literal))),
            Syntax::Parameter(name) => self.parameter(name),
            Syntax::Variable(name) => Ok(self.look_up(name, &expr.span)?.expr()),
            Syntax::List(items) => {
                let items = self.exprs(items)?;
                self.list(items)
            }
            Syntax::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.node.clone(), self.expr(value)?)));
                let entries = entries.collect::<Result<_>>()?;
                self.map(entries)
            }
            Syntax::MapProjection(subject, items) => self.map_projection(subject, items),
            Syntax::Property(subject, key) => {
                let subject = self.expr(subject)?;
                self.property(subject, key)
            }
            Syntax::Index(subject, index) => {
                let (subject, index) = (self.expr(subject)?, self.expr(index)?);
                self.index(subject, index)
            }
            Syntax::Slice { list, from, to } => {
                let function = Function::Slice { from: from.is_some(), to: to.is_some() };
                self.apply(function, [Some(list), from.as_ref(), to.as_ref()].into_iter().flatten().map(Box::as_ref))
            }
            Syntax::HasLabels(subject, labels) => {
                let subject = self.expr(subject)?;
                self.has_labels(subject, labels)
            }
            Syntax::Logical(op, operands) => {
                let operands = operands.iter().map(|operand| self.predicate(operand)).collect::<Result<_>>()?;
                self.call(logical(*op), operands)
            }
            Syntax::Unary(op, operand) => {
                let operand = if *op == UnaryOp::Not { self.predicate(operand)? } else { self.expr(operand)? };
                self.call(unary(*op), vec![operand])
            }
            Syntax::Comparison(first, chain) => self.comparisons(first, chain),
            Syntax::Arithmetic(first, chain) => self.arithmetic(first, chain),
            Syntax::Predicate(op, left, right) => self.apply(predicate(*op), [left.as_ref(), right.as_ref()]),
            Syntax::Function { name, distinct, arguments } => self.function(name, *distinct, arguments),
            Syntax::CountStar => self.count_rows(),
            Syntax::Case { branches, default } => {
                let mut arguments = Vec::new();
                for (condition, result) in branches {
                    arguments.extend([self.predicate(condition)?, self.expr(result)?]);
                }
                self.case(arguments, default.as_deref())
            }
            Syntax::SimpleCase { subject, branches, default } => {
                self.simple_case(subject, branches, default.as_deref())
            }
            Syntax::ListComprehension(iteration, map) => self.comprehension(iteration, map.as_deref()),
            Syntax::Quantified(quantifier, iteration) => self.quantified(*quantifier, iteration),
            Syntax::Reduce(reduce) => self.reduce(reduce),
            Syntax::PatternComprehension(comprehension) => self.pattern_comprehension(comprehension),
            Syntax::Pattern(pattern) => self.shortest_path_value(pattern),
            Syntax::Subquery(kind, query) => self.subquery(*kind, query),
        }
    }

    pub fn parameter(&mut self, name: &str) -> Result<Expr> {
        let known = &mut self.output.parameters;
        let index = known.iter().position(|(known, _)| known == name).unwrap_or(known.len());
        if index == known.len() {
            let Some(value) = self.parameters.get(name) else {
                let hint = errors::did_you_mean(name, self.parameters.keys());
                let message = format!("No value is given for the parameter `${name}`{hint}");
                return Err(CypherError::new(ErrorKind::ParameterMissing, "MissingParameter", message));
            };
            let ty = Type::of(value);
            limits::check_type(&ty)?;
            known.push((name.to_owned(), ty));
        }
        self.usage.add_work(index / 64)?;
        Ok(Expr { kind: ExprKind::Parameter(index), ty: self.output.parameters[index].1.clone() })
    }

    /// A list of literals is one literal, however long.
    pub fn list(&mut self, items: Vec<Expr>) -> Result<Expr> {
        match items.iter().map(plain_literal).collect::<Option<Vec<_>>>() {
            Some(values) => checked_literal(Value::List(values)),
            None => self.call(Function::List, items),
        }
    }

    pub fn map(&mut self, entries: Vec<(String, Expr)>) -> Result<Expr> {
        match entries.iter().map(|(key, value)| Some((key.clone(), plain_literal(value)?))).collect() {
            Some(values) => checked_literal(Value::Map(values)),
            None => {
                let (keys, values) = entries.into_iter().unzip();
                self.call(Function::Map(keys), values)
            }
        }
    }

    /// Joins operands by `AND` or `OR`. There is at least one.
    pub fn connect(&mut self, function: Function, operands: Vec<Expr>) -> Result<Expr> {
        match <[Expr; 1]>::try_from(operands) {
            Ok([only]) => Ok(only),
            Err(operands) => self.call(function, operands),
        }
    }

    /// Joins filters into one. Unlike the operands of `AND`, one that is null keeps a row from those that can fail.
    pub fn connect_filters(&mut self, filters: Vec<Expr>) -> Result<Expr> {
        let guards = filters.iter().rposition(Expr::can_fail).unwrap_or_default();
        let filters = filters.into_iter().enumerate().map(|(position, filter)| match position < guards {
            true => self.call(Function::Coalesce, vec![filter, Expr::literal(false)]),
            false => Ok(filter),
        });
        let filters = filters.collect::<Result<_>>()?;
        self.connect(Function::And, filters)
    }

    /// `result`, or null if `subject` is.
    pub fn unless_null(&mut self, subject: Expr, result: Expr) -> Result<Expr> {
        let present = self.call(Function::IsNotNull, vec![subject])?;
        self.call(Function::Case, vec![present, result, Expr::literal(Value::Null)])
    }

    fn apply<'q>(&mut self, function: Function, operands: impl IntoIterator<Item = &'q ast::Expr>) -> Result<Expr> {
        let operands = operands.into_iter().map(|operand| self.expr(operand)).collect::<Result<_>>()?;
        self.call(function, operands)
    }

    fn comparisons(&mut self, first: &ast::Expr, chain: &[(ComparisonOp, ast::Expr)]) -> Result<Expr> {
        let mut shared = Shared::default();
        let mut left = self.expr(first)?;
        let mut tests = Vec::new();
        if let Some(((last_op, last), middle)) = chain.split_last() {
            for (op, operand) in middle {
                let right = self.expr(operand)?;
                let right = self.share(right, &mut shared);
                tests.push(self.call(comparison(*op), vec![left, right.clone()])?);
                left = right;
            }
            let right = self.expr(last)?;
            tests.push(self.call(comparison(*last_op), vec![left, right])?);
        }
        let all = self.connect(Function::And, tests)?;
        self.finish_sharing(shared, all)
    }

    fn arithmetic(&mut self, first: &ast::Expr, chain: &[(ArithmeticOp, ast::Expr)]) -> Result<Expr> {
        let mut left = self.expr(first)?;
        for (op, operand) in chain {
            let right = self.expr(operand)?;
            let span = first.span.start..operand.span.end;
            if *op == ArithmeticOp::Concatenate {
                check_concatenation(&left.ty, &right.ty).at(&span)?;
            }
            left = self.call(arithmetic(*op), vec![left, right]).at(&span)?;
        }
        Ok(left)
    }

    fn case(&mut self, mut arguments: Vec<Expr>, default: Option<&ast::Expr>) -> Result<Expr> {
        arguments.push(default.map_or(Ok(Expr::literal(Value::Null)), |default| self.expr(default))?);
        self.call(Function::Case, arguments)
    }

    fn simple_case(
        &mut self,
        subject: &ast::Expr,
        branches: &[(Vec<CaseTest>, ast::Expr)],
        default: Option<&ast::Expr>,
    ) -> Result<Expr> {
        let mut shared = Shared::default();
        let subject = self.expr(subject)?;
        let subject = self.share(subject, &mut shared);
        let mut arguments = Vec::new();
        for (tests, result) in branches {
            let tests = tests.iter().map(|test| self.case_test(subject.clone(), test)).collect::<Result<_>>()?;
            arguments.extend([self.connect(Function::Or, tests)?, self.expr(result)?]);
        }
        let case = self.case(arguments, default)?;
        self.finish_sharing(shared, case)
    }

    fn case_test(&mut self, subject: Expr, test: &CaseTest) -> Result<Expr> {
        if let CaseTest::Comparison(_, operand) = test
            && let Some(predicate @ IsPredicate { subject: None, .. }) = IsPredicate::of(operand)
        {
            return self.is_predicate(subject, predicate);
        }
        let (function, operand) = match test {
            CaseTest::Comparison(op, operand) => (comparison(*op), Some(self.expr(operand)?)),
            CaseTest::Predicate(op, operand) => (predicate(*op), Some(self.expr(operand)?)),
            CaseTest::IsNull => (Function::IsNull, None),
            CaseTest::IsNotNull => (Function::IsNotNull, None),
        };
        self.call(function, [subject].into_iter().chain(operand).collect())
    }
}

/// The value of a literal whose type is its value's own. A typed null, say, is not one.
fn plain_literal(expr: &Expr) -> Option<Value> {
    match &expr.kind {
        ExprKind::Literal(value) if Type::of(value) == expr.ty => Some(value.clone()),
        _ => None,
    }
}

fn checked_literal(value: Value) -> Result<Expr> {
    let literal = Expr::literal(value);
    limits::check_type(&literal.ty)?;
    Ok(literal)
}

fn check_concatenation(left: &Type, right: &Type) -> Result<()> {
    match (left, right) {
        (Type::String, Type::String) | (Type::List(_), Type::List(_)) => Ok(()),
        (Type::Any | Type::Null, other) | (other, Type::Any | Type::Null) => match other {
            Type::Any | Type::Null | Type::String | Type::List(_) => Ok(()),
            _ => Err(errors::wrong_type("a string or a list beside ||", other)),
        },
        _ => Err(errors::syntax(
            "InvalidArgumentType",
            format!("|| joins two strings or two lists, not {left} and {right}"),
        )),
    }
}

fn value_of(literal: &Literal) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Boolean(value) => Value::Boolean(*value),
        Literal::Integer(value) => Value::Integer(*value),
        Literal::Float(value) => Value::Float(*value),
        Literal::String(value) => Value::String(value.clone()),
    }
}

fn logical(op: LogicalOp) -> Function {
    match op {
        LogicalOp::And => Function::And,
        LogicalOp::Or => Function::Or,
        LogicalOp::Xor => Function::Xor,
    }
}

fn unary(op: UnaryOp) -> Function {
    match op {
        UnaryOp::Not => Function::Not,
        UnaryOp::Minus => Function::Negate,
        UnaryOp::Plus => Function::Plus,
        UnaryOp::IsNull => Function::IsNull,
        UnaryOp::IsNotNull => Function::IsNotNull,
    }
}

fn comparison(op: ComparisonOp) -> Function {
    match op {
        ComparisonOp::Equal => Function::Equal,
        ComparisonOp::NotEqual => Function::NotEqual,
        ComparisonOp::Less => Function::Less,
        ComparisonOp::LessOrEqual => Function::LessOrEqual,
        ComparisonOp::Greater => Function::Greater,
        ComparisonOp::GreaterOrEqual => Function::GreaterOrEqual,
    }
}

fn arithmetic(op: ArithmeticOp) -> Function {
    match op {
        ArithmeticOp::Add | ArithmeticOp::Concatenate => Function::Add,
        ArithmeticOp::Subtract => Function::Subtract,
        ArithmeticOp::Multiply => Function::Multiply,
        ArithmeticOp::Divide => Function::Divide,
        ArithmeticOp::Modulo => Function::Modulo,
        ArithmeticOp::Power => Function::Power,
    }
}

fn predicate(op: PredicateOp) -> Function {
    match op {
        PredicateOp::In => Function::In,
        PredicateOp::StartsWith => Function::StartsWith,
        PredicateOp::EndsWith => Function::EndsWith,
        PredicateOp::Contains => Function::Contains,
        PredicateOp::Matches => Function::Matches,
    }
}
