//! Label and type expressions. Those with a dynamic part become [`pattern_calls`](crate::ast::pattern_calls).

use std::ops::Range;

use super::Parser;
use crate::ast::pattern_calls::{ALL_LABELS, ANY_LABEL, HAS_LABELS, WITH_LABELS, call};
use crate::ast::{Expr, ExprKind, LabelExpr, Literal, LogicalOp, Spanned, UnaryOp};
use crate::error::{ParseErrorKind, Result};

/// A label expression as it is written.
pub(super) enum Labels {
    Static(LabelExpr),
    /// The test of a [`HAS_LABELS`] call.
    Dynamic(Box<Expr>),
}

impl Parser<'_> {
    /// `subject:Label`, after its subject.
    pub(super) fn label_test(&mut self, subject: Box<Expr>) -> Result<ExprKind> {
        Ok(match self.labels()? {
            Labels::Static(labels) => ExprKind::HasLabels(subject, labels),
            Labels::Dynamic(test) => {
                let span = test.span.clone();
                call(HAS_LABELS, vec![*subject, *test], span).node
            }
        })
    }

    /// `:A:B` or `:A&(B|!C)`
    pub(super) fn labels(&mut self) -> Result<Labels> {
        let start = self.advance_past_introducer();
        let operands = self.separated(":", Self::label_disjunction)?;
        if operands.len() > 1 && !operands.iter().all(Labels::is_leaf) {
            let message = "labels joined by `:` cannot be mixed with `|`, `&`, `!` or `%`; write `&` for `:`";
            return Err(self.error_at(self.spanned(start, ()).span, ParseErrorKind::UnexpectedSyntax, message));
        }
        Ok(self.combine(start, operands, LogicalOp::And))
    }

    /// `:A|B` or `:A|:B`
    pub(super) fn types(&mut self) -> Result<Labels> {
        self.advance_past_introducer();
        let types = self.label_disjunction()?;
        if self.at(":") {
            let message = "a relationship has one type; write `|` between alternatives";
            return Err(self.error(ParseErrorKind::UnexpectedSyntax, message));
        }
        Ok(types)
    }

    /// Takes the `:` or `IS`, and returns where it started.
    fn advance_past_introducer(&mut self) -> usize {
        let start = self.start();
        self.advance();
        start
    }

    fn label_disjunction(&mut self) -> Result<Labels> {
        let (start, mut operands) = (self.start(), Vec::new());
        loop {
            let conjuncts = self.separated("&", Self::label_operand)?;
            operands.push(self.combine(start, conjuncts, LogicalOp::And));
            if self.projection_bar == Some(self.position) || !self.eat("|") {
                return Ok(self.combine(start, operands, LogicalOp::Or));
            }
            self.eat(":");
        }
    }

    fn label_operand(&mut self) -> Result<Labels> {
        let start = self.start();
        if self.eat("!") {
            Ok(match self.nested(Self::label_operand)? {
                Labels::Static(labels) => Labels::Static(LabelExpr::Not(Box::new(labels))),
                Labels::Dynamic(test) => {
                    Labels::Dynamic(Box::new(self.spanned(start, ExprKind::Unary(UnaryOp::Not, test))))
                }
            })
        } else if self.eat("(") {
            let inner = self.nested(Self::label_disjunction)?;
            self.expect(")")?;
            Ok(inner)
        } else if self.eat("%") {
            Ok(Labels::Static(LabelExpr::Wildcard))
        } else if self.is_any(self.position, &["$", "$all", "$any"]) && self.is(self.position + 1, "(") {
            self.nested(Self::dynamic_label)
        } else {
            self.name("a label or type").map(|name| Labels::Static(LabelExpr::Name(name)))
        }
    }

    fn dynamic_label(&mut self) -> Result<Labels> {
        let (start, function) = (self.start(), if self.at("$any") { ANY_LABEL } else { ALL_LABELS });
        self.advance();
        self.expect("(")?;
        let names = self.expression()?;
        self.expect(")")?;
        Ok(Labels::Dynamic(Box::new(call(function, vec![names], self.spanned(start, ()).span))))
    }

    fn combine(&self, start: usize, operands: Vec<Labels>, operator: LogicalOp) -> Labels {
        let operands = match <[Labels; 1]>::try_from(operands) {
            Ok([only]) => return only,
            Err(several) => several,
        };
        if operands.iter().any(|operand| matches!(operand, Labels::Dynamic(_))) {
            let span = self.spanned(start, ()).span;
            let tests = operands.into_iter().map(|operand| operand.into_test(&span)).collect();
            return Labels::Dynamic(Box::new(Spanned { node: ExprKind::Logical(operator, tests), span }));
        }
        let operands = operands.into_iter().filter_map(|operand| operand.beside(None).0).collect();
        Labels::Static(if operator == LogicalOp::And { LabelExpr::And(operands) } else { LabelExpr::Or(operands) })
    }
}

impl Labels {
    /// The labels and the filter of a node or relationship that has these labels, and `filter` after its `WHERE`.
    pub(super) fn beside(self, filter: Option<Box<Expr>>) -> (Option<LabelExpr>, Option<Box<Expr>>) {
        match self {
            Self::Static(labels) => (Some(labels), filter),
            Self::Dynamic(test) => {
                let span = test.span.clone();
                let arguments = [test].into_iter().chain(filter).map(|argument| *argument).collect();
                (None, Some(Box::new(call(WITH_LABELS, arguments, span))))
            }
        }
    }

    fn is_leaf(&self) -> bool {
        match self {
            Self::Static(labels) => matches!(labels, LabelExpr::Name(_)),
            Self::Dynamic(test) => matches!(test.node, ExprKind::Function { .. }),
        }
    }

    fn into_test(self, span: &Range<usize>) -> Expr {
        let spanned = |node| Spanned { node, span: span.clone() };
        match self {
            Self::Static(labels) => {
                spanned(ExprKind::HasLabels(Box::new(spanned(ExprKind::Literal(Literal::Null))), labels))
            }
            Self::Dynamic(test) => *test,
        }
    }
}
