//! The predicates that start with `IS`, and the functions that have keywords among their arguments.

use super::Parser;
use super::operator::Operator;
use crate::ast::{CaseTest, ComparisonOp, Expr, ExprKind, Literal, UnaryOp};
use crate::error::Result;

pub(crate) const NORMAL_FORMS: [&str; 4] = ["NFC", "NFD", "NFKC", "NFKD"];
/// Each side that `trim` can name, with the function that trims it.
const SIDES: [(&str, &str); 3] = [("BOTH", "btrim"), ("LEADING", "ltrim"), ("TRAILING", "rtrim")];

impl Parser<'_> {
    /// What follows `subject`, from the `IS` or `::` on.
    pub(super) fn is_predicate(&mut self, subject: Box<Expr>) -> Result<ExprKind> {
        let start = self.start();
        if let Some(op) = self.null_test() {
            return Ok(ExprKind::Unary(op, subject));
        }
        if let Some(name) = self.type_or_form_test()? {
            return Ok(self.call_of(start, &name, vec![*subject]));
        }
        // Reading the labels starts by taking the word before them.
        let negated = self.is(self.position + 1, "NOT");
        self.position += usize::from(negated);
        let next = self.position + 1;
        self.position += usize::from(self.is(next, "LABELED") && self.starts_value(next + 1));
        if self.is_any(next, &["TRUE", "FALSE"])
            || !(self.is_name(next) || self.is_any(next, &["!", "%", "(", "$", "$all", "$any"]))
        {
            self.advance();
            return Err(self.expected("`NULL`, `::` and a type, `NORMALIZED` or a label"));
        }
        let start = subject.span.start;
        let test = self.operation(*subject, Operator::Labels)?;
        Ok(if negated { ExprKind::Unary(UnaryOp::Not, Box::new(self.spanned(start, test))) } else { test })
    }

    /// A test of a simple `CASE` that starts with `IS` or `::`.
    pub(super) fn is_case_test(&mut self) -> Result<CaseTest> {
        let start = self.start();
        if let Some(op) = self.null_test() {
            return Ok(if op == UnaryOp::IsNull { CaseTest::IsNull } else { CaseTest::IsNotNull });
        }
        let Some(name) = self.type_or_form_test()? else {
            self.position += 1 + usize::from(self.is(self.position + 1, "NOT"));
            return Err(self.expected("`NULL`, `::` and a type, or `NORMALIZED`"));
        };
        Ok(CaseTest::Comparison(ComparisonOp::Equal, self.spanned(start, self.call_of(start, &name, Vec::new()))))
    }

    fn null_test(&mut self) -> Option<UnaryOp> {
        if self.eat_all(&["IS", "NULL"]) {
            return Some(UnaryOp::IsNull);
        }
        self.eat_all(&["IS", "NOT", "NULL"]).then_some(UnaryOp::IsNotNull)
    }

    /// Takes a type predicate or a test of a normal form, if one comes next, and gives the name that encodes it.
    fn type_or_form_test(&mut self) -> Result<Option<String>> {
        let before = self.position;
        let is = if self.eat("IS") && self.eat("NOT") { "IS NOT" } else { "IS" };
        if self.eat_all(&[":", ":"]) || self.eat("TYPED") {
            return self.value_type().map(|ty| Some(format!("{is} :: {ty}")));
        }
        let form = NORMAL_FORMS.into_iter().find(|form| self.eat(form)).unwrap_or("NFC");
        if self.eat("NORMALIZED") {
            return Ok(Some(format!("{is} {form} NORMALIZED")));
        }
        self.position = before;
        Ok(None)
    }

    /// `trim([side] [characters] FROM text)` is a call of `btrim`, `ltrim` or `rtrim`.
    pub(super) fn trim(&mut self) -> Result<ExprKind> {
        let name = self.name("a function name")?;
        self.expect("(")?;
        let side = SIDES.into_iter().find(|(side, _)| self.eat_before_value(side));
        let mut arguments = Vec::new();
        if !self.eat_before_value("FROM") {
            if side.is_none() && self.eat(")") {
                return Ok(ExprKind::Function { name, distinct: false, arguments });
            }
            arguments.push(self.expression()?);
            if side.is_none() && !self.at("FROM") {
                while self.eat(",") {
                    arguments.push(self.expression()?);
                }
                return self.expect(")").map(|()| ExprKind::Function { name, distinct: false, arguments });
            }
            self.expect("FROM")?;
        }
        arguments.insert(0, self.expression()?);
        self.expect(")")?;
        Ok(self.call_of(name.span.start, side.map_or("btrim", |(_, function)| function), arguments))
    }

    /// Takes a word that is a keyword before a value, and otherwise a variable.
    fn eat_before_value(&mut self, keyword: &str) -> bool {
        let next = self.position + 1;
        (self.starts_value(next) || self.is(next, "(")) && self.eat(keyword)
    }

    /// An argument of `normalize`. The name of a form, as the last one, is a string.
    pub(super) fn normalize_argument(&mut self) -> Result<Expr> {
        let start = self.start();
        let is_last = self.is(self.position - 1, ",") && self.is(self.position + 1, ")");
        match NORMAL_FORMS.into_iter().find(|form| is_last && self.eat(form)) {
            Some(form) => Ok(self.spanned(start, ExprKind::Literal(Literal::String(form.to_owned())))),
            None => self.expression(),
        }
    }

    /// A call that the text from `start` on stands for.
    pub(super) fn call_of(&self, start: usize, name: &str, arguments: Vec<Expr>) -> ExprKind {
        ExprKind::Function { name: self.spanned(start, name.to_owned()), distinct: false, arguments }
    }
}
