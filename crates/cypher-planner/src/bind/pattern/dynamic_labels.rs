//! `$(names)`, `$all(names)` and `$any(names)` among labels and types. They are conditions, which narrow no tables.

use datafusion_cypher_parser::ast::pattern_calls::{ALL_LABELS, ANY_LABEL, HAS_LABELS, WITH_LABELS, arguments};
use datafusion_cypher_parser::ast::{self, ExprKind as Syntax, LogicalOp, UnaryOp};
use datafusion_cypher_udfs::lambda::Quantifier;
use datafusion_cypher_udfs::{Function, Type, Value};

use crate::bind::Result;
use crate::bind::binder::Binder;
use crate::bind::errors::{self, At};
use crate::bind::expr::ElementKind;
use crate::plan::{Access, Expr, ExprKind, Iteration};

impl Binder<'_> {
    /// `subject:$(names)`, if that is what this call stands for.
    pub fn dynamic_label_predicate(&mut self, function: &str, arguments: &[ast::Expr]) -> Result<Option<Expr>> {
        let (HAS_LABELS, [subject, test]) = (function, arguments) else { return Ok(None) };
        let subject = self.expr(subject)?;
        let read = |binder: &mut Self, element: Expr| {
            let holds = binder.dynamic_label_test(&element, test)?;
            binder.unless_null(element, holds)
        };
        self.on_element(subject, &read).map(Some)
    }

    /// The conditions that the `filter` of a node or relationship stands for.
    pub(super) fn element_filter(&mut self, element: &Expr, filter: &ast::Expr) -> Result<Vec<Expr>> {
        let Some([test, written @ ..]) = arguments(filter, WITH_LABELS) else {
            return Ok(vec![self.predicate(filter)?]);
        };
        let labels = self.dynamic_label_test(element, test);
        [labels].into_iter().chain(written.iter().map(|condition| self.predicate(condition))).collect()
    }

    /// Warns of a misspelt name, as for one that is written out.
    fn check_known_names(&mut self, element: &Expr, bound: &Expr, names: &ast::Expr) {
        let kind = match element.ty {
            Type::Node(_) => ElementKind::Node,
            Type::Relationship(_) => ElementKind::Relationship,
            _ => return,
        };
        let known = match self.known_value(bound) {
            Some(Value::List(all)) => all,
            one => Vec::from_iter(one),
        };
        for name in known {
            if let Value::String(node) = name {
                self.check_labels(&ast::LabelExpr::Name(ast::Spanned { node, span: names.span.clone() }), kind);
            }
        }
    }

    #[recursive::recursive]
    fn dynamic_label_test(&mut self, element: &Expr, test: &ast::Expr) -> Result<Expr> {
        for (function, quantifier) in [(ALL_LABELS, Quantifier::All), (ANY_LABEL, Quantifier::Any)] {
            if let Some([names]) = arguments(test, function) {
                let bound = self.expr(names)?;
                self.check_known_names(element, &bound, names);
                return self.has_named_labels(element, bound, quantifier).at(&names.span);
            }
        }
        let (function, operands) = match &test.node {
            Syntax::HasLabels(_, labels) => return self.has_labels(element.clone(), labels),
            Syntax::Unary(UnaryOp::Not, operand) => (Function::Not, std::slice::from_ref(operand.as_ref())),
            Syntax::Logical(LogicalOp::And, operands) => (Function::And, operands.as_slice()),
            Syntax::Logical(LogicalOp::Or, operands) => (Function::Or, operands.as_slice()),
            _ => return Err(errors::syntax("UnexpectedSyntax", "Expected a label expression")).at(&test.span),
        };
        let operands =
            operands.iter().map(|operand| self.dynamic_label_test(element, operand)).collect::<Result<_>>()?;
        self.call(function, operands)
    }

    fn has_named_labels(&mut self, element: &Expr, names: Expr, quantifier: Quantifier) -> Result<Expr> {
        let is_node = matches!(element.ty, Type::Node(_));
        let (test, own) = if is_node { (Function::In, Access::Labels) } else { (Function::Equal, Access::Type) };
        let own = self.access(own, element);
        let list = match &names.ty {
            Type::String => return self.call(test, vec![names, own]),
            Type::List(item) if matches!(**item, Type::String | Type::Any | Type::Null) => names,
            // Adding a string to a list appends it.
            Type::Any => self.call(Function::Add, vec![Expr::literal(Value::List(Vec::new())), names])?,
            other => return Err(errors::wrong_type("a string or a list of strings as a dynamic label or type", other)),
        };
        let list = Box::new(self.cast(list, &Type::list(Type::String))?);
        let item = self.declare("label", Type::String);
        let body = Box::new(Iteration::Quantify(quantifier, self.call(test, vec![self.var(item), own])?));
        Ok(Expr { kind: ExprKind::Iterate { item, list, body }, ty: Type::Boolean })
    }
}
