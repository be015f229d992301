//! Expressions with operators.

use super::Parser;
use crate::ast::{ArithmeticOp, ComparisonOp, Expr, ExprKind, LogicalOp, PredicateOp, UnaryOp};
use crate::error::Result;
use crate::lexer::TokenKind;

/// From the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Or,
    Xor,
    And,
    Not,
    Comparison,
    Predicate,
    Sum,
    Product,
    Power,
    Sign,
    Postfix,
}

impl Precedence {
    pub(crate) fn tighter(self) -> Self {
        match self {
            Self::Or => Self::Xor,
            Self::Xor => Self::And,
            Self::And => Self::Not,
            Self::Not => Self::Comparison,
            Self::Comparison => Self::Predicate,
            Self::Predicate => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product => Self::Power,
            Self::Power => Self::Sign,
            Self::Sign | Self::Postfix => Self::Postfix,
        }
    }

    pub(crate) fn of_logical(op: LogicalOp) -> Self {
        match op {
            LogicalOp::Or => Self::Or,
            LogicalOp::Xor => Self::Xor,
            LogicalOp::And => Self::And,
        }
    }

    pub(crate) fn of_arithmetic(op: ArithmeticOp) -> Self {
        match op {
            ArithmeticOp::Add | ArithmeticOp::Subtract | ArithmeticOp::Concatenate => Self::Sum,
            ArithmeticOp::Multiply | ArithmeticOp::Divide | ArithmeticOp::Modulo => Self::Product,
            ArithmeticOp::Power => Self::Power,
        }
    }
}

/// An operator that follows an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Logical(LogicalOp),
    Comparison(ComparisonOp),
    Predicate(PredicateOp),
    Arithmetic(ArithmeticOp),
    Is,
    Property,
    Subscript,
    Labels,
}

impl Operator {
    fn precedence(self) -> Precedence {
        match self {
            Self::Logical(op) => Precedence::of_logical(op),
            Self::Comparison(_) => Precedence::Comparison,
            Self::Predicate(_) | Self::Is => Precedence::Predicate,
            Self::Arithmetic(op) => Precedence::of_arithmetic(op),
            Self::Property | Self::Subscript | Self::Labels => Precedence::Postfix,
        }
    }
}

impl Parser<'_> {
    pub(crate) fn whole_expression(&mut self) -> Result<Expr> {
        let expr = self.expression()?;
        if self.kind() == TokenKind::End { Ok(expr) } else { Err(self.expected("the end of the expression")) }
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.expression_from(Precedence::Or)
    }

    pub(super) fn boxed_expression(&mut self) -> Result<Box<Expr>> {
        self.expression().map(Box::new)
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    pub(super) fn expression_from(&mut self, loosest: Precedence) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.start();
            let mut node = parser.prefixed(loosest)?;
            loop {
                let left = parser.spanned(start, node);
                match parser.operator() {
                    Some(operator) if operator.precedence() >= loosest => node = parser.operation(left, operator)?,
                    _ => return Ok(left),
                }
            }
        })
    }

    fn prefixed(&mut self, loosest: Precedence) -> Result<ExprKind> {
        let next = self.position + 1;
        let (op, operand) = if self.at("NOT") && self.starts_operand(next) {
            (UnaryOp::Not, loosest.max(Precedence::Not))
        } else if self.at("-") && self.token(next).kind != TokenKind::Number {
            (UnaryOp::Minus, Precedence::Sign)
        } else if self.at("+") {
            (UnaryOp::Plus, Precedence::Sign)
        } else {
            return self.atom();
        };
        self.advance();
        self.expression_from(operand).map(|operand| ExprKind::Unary(op, Box::new(operand)))
    }

    /// The operator that comes next, without taking it.
    pub(super) fn operator(&self) -> Option<Operator> {
        Some(match self.text_at(self.position) {
            "." => Operator::Property,
            "[" => Operator::Subscript,
            ":" if self.is(self.position + 1, ":") => Operator::Is,
            ":" => Operator::Labels,
            "=" => Operator::Comparison(ComparisonOp::Equal),
            "<>" | "!=" => Operator::Comparison(ComparisonOp::NotEqual),
            "<" => Operator::Comparison(ComparisonOp::Less),
            "<=" => Operator::Comparison(ComparisonOp::LessOrEqual),
            ">" => Operator::Comparison(ComparisonOp::Greater),
            ">=" => Operator::Comparison(ComparisonOp::GreaterOrEqual),
            "=~" => Operator::Predicate(PredicateOp::Matches),
            "+" => Operator::Arithmetic(ArithmeticOp::Add),
            "-" => Operator::Arithmetic(ArithmeticOp::Subtract),
            "||" => Operator::Arithmetic(ArithmeticOp::Concatenate),
            "*" => Operator::Arithmetic(ArithmeticOp::Multiply),
            "/" => Operator::Arithmetic(ArithmeticOp::Divide),
            "%" => Operator::Arithmetic(ArithmeticOp::Modulo),
            "^" => Operator::Arithmetic(ArithmeticOp::Power),
            _ if self.kind() != TokenKind::Word => return None,
            _ if self.at("AND") => Operator::Logical(LogicalOp::And),
            _ if self.at("OR") => Operator::Logical(LogicalOp::Or),
            _ if self.at("XOR") => Operator::Logical(LogicalOp::Xor),
            _ if self.at("IN") => Operator::Predicate(PredicateOp::In),
            _ if self.at("STARTS") => Operator::Predicate(PredicateOp::StartsWith),
            _ if self.at("ENDS") => Operator::Predicate(PredicateOp::EndsWith),
            _ if self.at("CONTAINS") => Operator::Predicate(PredicateOp::Contains),
            _ if self.at("IS") => Operator::Is,
            _ => return None,
        })
    }

    pub(super) fn take_operator(&mut self, operator: Operator) -> Result<()> {
        self.advance();
        match operator {
            Operator::Predicate(PredicateOp::StartsWith | PredicateOp::EndsWith) => self.expect("WITH"),
            _ => Ok(()),
        }
    }

    pub(super) fn operation(&mut self, left: Expr, operator: Operator) -> Result<ExprKind> {
        self.deepen()?;
        let left = Box::new(left);
        let precedence = operator.precedence();
        match operator {
            Operator::Logical(op) => self.chain(precedence, |next| (next == operator).then_some(())).map(|rest| {
                ExprKind::Logical(op, std::iter::once(*left).chain(rest.into_iter().map(|link| link.1)).collect())
            }),
            Operator::Comparison(_) => self
                .chain(precedence, |next| if let Operator::Comparison(op) = next { Some(op) } else { None })
                .map(|rest| ExprKind::Comparison(left, rest)),
            Operator::Arithmetic(_) => self
                .chain(precedence, |next| if let Operator::Arithmetic(op) = next { Some(op) } else { None })
                .map(|rest| ExprKind::Arithmetic(left, rest)),
            Operator::Predicate(op) => {
                self.take_operator(operator)?;
                self.expression_from(Precedence::Sum).map(|right| ExprKind::Predicate(op, left, Box::new(right)))
            }
            Operator::Is => self.is_predicate(left),
            Operator::Property => {
                self.advance();
                self.name("a property name").map(|key| ExprKind::Property(left, key))
            }
            Operator::Subscript => self.subscript(left),
            Operator::Labels => self.label_test(left),
        }
    }

    /// The run of operators of one precedence that comes next, each with its right operand.
    fn chain<Op>(&mut self, level: Precedence, select: impl Fn(Operator) -> Option<Op>) -> Result<Vec<(Op, Expr)>> {
        let mut links = Vec::new();
        while let Some(op) = self.operator().filter(|next| next.precedence() == level).and_then(&select) {
            self.advance();
            links.push((op, self.expression_from(level.tighter())?));
        }
        Ok(links)
    }

    fn subscript(&mut self, list: Box<Expr>) -> Result<ExprKind> {
        self.expect("[")?;
        let from = if self.at("..") { None } else { Some(self.boxed_expression()?) };
        let node = match (from, self.eat("..")) {
            (Some(index), false) => ExprKind::Index(list, index),
            (from, _) => {
                let to = if self.at("]") { None } else { Some(self.boxed_expression()?) };
                ExprKind::Slice { list, from, to }
            }
        };
        self.expect("]")?;
        Ok(node)
    }
}
