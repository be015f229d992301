//! Visits the variables, literals and parameters of a syntax tree, always in the same order.

use datafusion_cypher_parser::ast::{
    CaseTest, ClauseKind, Expr, ExprKind, Imports, Iteration, Literal, MapProjectionItem, Path, PatternElement,
    Projection, ProjectionItem, Query, Spanned, Yield,
};
use recursive::recursive;

/// What a plan makes of a literal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Its value shapes the plan, as that of a `LIMIT` does.
    Structural,
    /// A property is compared with it.
    Compared,
    Other,
}

/// The functions whose result, compared with a literal, can bound a search or a count.
const MEASURES: [&str; 2] = ["length", "size"];

pub(super) trait Visitor {
    /// A number, a string or a list of these.
    fn constant(&mut self, _constant: &mut Expr, _role: Role) {}
    fn parameter(&mut self, _name: &str) {}
    /// Where it may be declared.
    fn variable(&mut self, _name: &mut String) {}
    fn variable_in_expression(&mut self, _name: &mut String) {}
    fn column(&mut self, _item: &mut ProjectionItem) {}
    /// A clause, before what is in it. What is in a clause that writes or loads is not visited.
    fn clause(&mut self, _clause: &ClauseKind) {}
}

pub(super) struct Walk<'a, V>(pub &'a mut V);

impl<V: Visitor> Walk<'_, V> {
    #[recursive]
    pub fn query(&mut self, query: &mut Query) {
        for Spanned { node: clause, .. } in query.parts.iter_mut().flatten() {
            self.0.clause(clause);
            match clause {
                ClauseKind::Match(clause) => {
                    clause.patterns.iter_mut().for_each(|pattern| self.path(&mut pattern.node));
                    self.all(&mut clause.filter, Role::Other);
                }
                ClauseKind::Unwind { list, variable } => {
                    self.expr(list, Role::Other);
                    self.names([variable]);
                }
                ClauseKind::With { projection, filter } => {
                    self.projection(projection);
                    self.all(filter, Role::Other);
                }
                ClauseKind::Return(projection) => self.projection(projection),
                ClauseKind::CallSubquery(call) => {
                    if let Imports::Variables(names) = &mut call.imports {
                        self.names(names);
                    }
                    self.query(&mut call.query);
                }
                ClauseKind::CallProcedure(call) => {
                    self.all(call.arguments.iter_mut().flatten(), Role::Structural);
                    if let Some(Yield::Items { filter, .. }) = &mut call.yields {
                        self.all(filter, Role::Other);
                    }
                }
                ClauseKind::LoadCsv(_) | ClauseKind::Update(_) => {}
            }
        }
    }

    fn projection(&mut self, projection: &mut Projection) {
        for item in &mut projection.items {
            // Such a literal is its column's name, and costs nothing to plan.
            let is_bare = item.alias.is_none() && matches!(item.expr.node, ExprKind::Literal(_));
            self.expr(&mut item.expr, if is_bare { Role::Structural } else { Role::Other });
            self.0.column(item);
        }
        self.all(projection.order_by.iter_mut().map(|key| &mut key.expr), Role::Other);
        self.all(projection.skip.as_deref_mut().into_iter().chain(projection.limit.as_deref_mut()), Role::Structural);
    }

    #[recursive]
    fn path(&mut self, path: &mut Path) {
        self.names(&mut path.variable);
        for element in &mut path.elements {
            let (variable, properties, filter) = match element {
                PatternElement::Node(Spanned { node, .. }) => {
                    (node.variable.as_mut(), node.properties.as_deref_mut(), &mut node.filter)
                }
                PatternElement::Relationship(Spanned { node, .. }) => {
                    (node.variable.as_mut(), node.properties.as_deref_mut(), &mut node.filter)
                }
                PatternElement::Group(Spanned { node, .. }) => {
                    self.path(&mut node.path.node);
                    (None, None, &mut node.filter)
                }
            };
            self.names(variable);
            match properties {
                Some(Spanned { node: ExprKind::Map(entries), .. }) => {
                    self.all(entries.iter_mut().map(|(_, value)| value), Role::Compared);
                }
                other => self.all(other, Role::Other),
            }
            self.all(filter.as_deref_mut(), Role::Other);
        }
    }

    #[recursive]
    pub fn expr(&mut self, expr: &mut Expr, role: Role) {
        if is_constant(expr) {
            return self.0.constant(expr, role);
        }
        let inner = if role == Role::Structural { role } else { Role::Other };
        match &mut expr.node {
            ExprKind::Literal(_) | ExprKind::CountStar => {}
            ExprKind::Parameter(name) => self.0.parameter(name),
            ExprKind::Variable(name) => self.0.variable_in_expression(name),
            ExprKind::List(items) | ExprKind::Logical(_, items) => self.all(items, inner),
            ExprKind::Map(entries) => self.all(entries.iter_mut().map(|(_, value)| value), inner),
            ExprKind::MapProjection(subject, items) => {
                self.names([subject]);
                items.iter_mut().for_each(|item| self.map_projection_item(item, inner));
            }
            ExprKind::Property(subject, _) | ExprKind::HasLabels(subject, _) | ExprKind::Unary(_, subject) => {
                self.expr(subject, inner);
            }
            ExprKind::Index(subject, index) => {
                self.expr(subject, inner);
                self.expr(index, Role::Structural);
            }
            ExprKind::Slice { list, from, to } => {
                self.expr(list, inner);
                self.all(from.as_deref_mut().into_iter().chain(to.as_deref_mut()), Role::Structural);
            }
            ExprKind::Comparison(first, chain) => {
                self.compared(
                    [&mut **first].into_iter().chain(chain.iter_mut().map(|(_, next)| next)).collect(),
                    inner,
                );
            }
            ExprKind::Predicate(_, left, right) => self.compared(vec![left, right], inner),
            ExprKind::Arithmetic(first, chain) => {
                self.all([&mut **first].into_iter().chain(chain.iter_mut().map(|(_, next)| next)), inner);
            }
            // The bounds of a range are the number of its rows.
            ExprKind::Function { name, arguments, .. } => {
                self.all(arguments, if name.eq_ignore_ascii_case("range") { Role::Structural } else { inner });
            }
            ExprKind::Case { branches, default } => {
                self.all(branches.iter_mut().flat_map(|(condition, result)| [condition, result]), inner);
                self.all(default.as_deref_mut(), inner);
            }
            ExprKind::SimpleCase { subject, branches, default } => {
                self.expr(subject, inner);
                for (tests, result) in branches {
                    self.all(tests.iter_mut().filter_map(operand).chain([result]), inner);
                }
                self.all(default.as_deref_mut(), inner);
            }
            ExprKind::ListComprehension(iteration, map) => {
                self.iteration(iteration, inner);
                self.all(map.as_deref_mut(), inner);
            }
            ExprKind::Quantified(_, iteration) => self.iteration(iteration, inner),
            ExprKind::Reduce(reduce) => {
                self.names([&mut reduce.accumulator, &mut reduce.variable]);
                self.all([&mut reduce.initial, &mut reduce.list, &mut reduce.step], inner);
            }
            ExprKind::PatternComprehension(comprehension) => {
                self.path(&mut comprehension.pattern.node);
                self.all(comprehension.filter.iter_mut().chain([&mut comprehension.map]), inner);
            }
            ExprKind::Pattern(pattern) => self.path(&mut pattern.node),
            ExprKind::Subquery(_, query) => self.query(query),
        }
    }

    fn map_projection_item(&mut self, item: &mut MapProjectionItem, role: Role) {
        // The name is a key too, which stays as it is.
        if let MapProjectionItem::Variable(name) = item {
            let value = Spanned { node: ExprKind::Variable(name.node.clone()), span: name.span.clone() };
            *item = MapProjectionItem::Entry(name.clone(), value);
        }
        if let MapProjectionItem::Entry(_, value) = item {
            self.expr(value, role);
        }
    }

    fn compared(&mut self, operands: Vec<&mut Expr>, role: Role) {
        let role_beside = |operand: &&mut Expr| match &operand.node {
            ExprKind::Property(..) if role != Role::Structural => Some(Role::Compared),
            ExprKind::Subquery(..) => Some(Role::Structural),
            ExprKind::Function { name, .. } if MEASURES.iter().any(|measure| name.eq_ignore_ascii_case(measure)) => {
                Some(Role::Structural)
            }
            _ => None,
        };
        let of_constants = operands.iter().find_map(role_beside).unwrap_or(role);
        for operand in operands {
            self.expr(operand, if is_constant(operand) { of_constants } else { role });
        }
    }

    fn iteration(&mut self, iteration: &mut Iteration, role: Role) {
        self.names([&mut iteration.variable]);
        self.all([&mut iteration.list].into_iter().chain(&mut iteration.filter), role);
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>, role: Role) {
        exprs.into_iter().for_each(|expr| self.expr(expr, role));
    }

    fn names<'n>(&mut self, names: impl IntoIterator<Item = &'n mut Spanned<String>>) {
        names.into_iter().for_each(|name| self.0.variable(&mut name.node));
    }
}

/// Null, truth values and the empty list are left out: plans are simplified by them.
fn is_constant(expr: &Expr) -> bool {
    let is_scalar = |expr: &Expr| {
        matches!(expr.node, ExprKind::Literal(Literal::Integer(_) | Literal::Float(_) | Literal::String(_)))
    };
    match &expr.node {
        ExprKind::List(items) => !items.is_empty() && items.iter().all(is_scalar),
        _ => is_scalar(expr),
    }
}

fn operand(test: &mut CaseTest) -> Option<&mut Expr> {
    match test {
        CaseTest::Comparison(_, operand) | CaseTest::Predicate(_, operand) => Some(operand),
        CaseTest::IsNull | CaseTest::IsNotNull => None,
    }
}
