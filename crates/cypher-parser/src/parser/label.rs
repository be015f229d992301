//! Label and type expressions.

use super::Parser;
use crate::ast::LabelExpr;
use crate::error::{ParseErrorKind, Result};

impl Parser<'_> {
    /// `:A:B` or `:A&(B|!C)`
    pub(super) fn labels(&mut self) -> Result<LabelExpr> {
        let start = self.advance_past_introducer();
        let operands = self.separated(":", Self::label_disjunction)?;
        if operands.len() > 1 && !operands.iter().all(|operand| matches!(operand, LabelExpr::Name(_))) {
            let message = "labels joined by `:` cannot be mixed with `|`, `&`, `!` or `%`; write `&` for `:`";
            return Err(self.error_at(self.spanned(start, ()).span, ParseErrorKind::UnexpectedSyntax, message));
        }
        Ok(combine(operands, LabelExpr::And))
    }

    /// `:A|B` or `:A|:B`
    pub(super) fn types(&mut self) -> Result<LabelExpr> {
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

    fn label_disjunction(&mut self) -> Result<LabelExpr> {
        let mut operands = Vec::new();
        loop {
            operands.push(combine(self.separated("&", Self::label_operand)?, LabelExpr::And));
            if self.projection_bar == Some(self.position) || !self.eat("|") {
                return Ok(combine(operands, LabelExpr::Or));
            }
            self.eat(":");
        }
    }

    fn label_operand(&mut self) -> Result<LabelExpr> {
        if self.eat("!") {
            Ok(LabelExpr::Not(Box::new(self.nested(Self::label_operand)?)))
        } else if self.eat("(") {
            let inner = self.nested(Self::label_disjunction)?;
            self.expect(")")?;
            Ok(inner)
        } else if self.eat("%") {
            Ok(LabelExpr::Wildcard)
        } else {
            self.name("a label or type").map(LabelExpr::Name)
        }
    }
}

fn combine(operands: Vec<LabelExpr>, operator: fn(Vec<LabelExpr>) -> LabelExpr) -> LabelExpr {
    match <[LabelExpr; 1]>::try_from(operands) {
        Ok([only]) => only,
        Err(several) => operator(several),
    }
}
