//! `IS :: type` and `IS NORMALIZED`.

use datafusion_cypher_parser::encoded::{IsPredicate, IsTest};
use datafusion_cypher_udfs::{Function, Type, Value};

use super::Shared;
use super::functions::built_in;
use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::plan::Expr;

impl Binder<'_> {
    pub(super) fn is_predicate(&mut self, subject: Expr, predicate: IsPredicate) -> Result<Expr> {
        let holds = match predicate.test {
            IsTest::Typed(ty) => self.call(Function::IsTyped(ty.parse()?), vec![subject])?,
            IsTest::Normalized(form) => self.is_normalized(subject, form)?,
        };
        if predicate.negated { self.call(Function::Not, vec![holds]) } else { Ok(holds) }
    }

    /// Whether a string equals its normal form. For any other value it is null.
    fn is_normalized(&mut self, subject: Expr, form: &str) -> Result<Expr> {
        let mut shared = Shared::default();
        let subject = self.share(subject, &mut shared);
        let text = self.call(built_in("toStringOrNull")?, vec![subject.clone()])?;
        let normalized = self.call(built_in("normalize")?, vec![text.clone(), Expr::literal(form)])?;
        let mut result = self.call(Function::Equal, vec![normalized, text])?;
        if subject.ty != Type::String {
            let is_string = self.call(Function::IsTyped("STRING".parse()?), vec![subject])?;
            result = self.call(Function::Case, vec![is_string, result, Expr::literal(Value::Null)])?;
        }
        self.finish_sharing(shared, result)
    }
}
