//! Queries made of queries, and the clauses that are short for a `WITH`. [`encoded`] shows their trees.

use super::Parser;
use crate::ast::{Clause, ClauseKind, Expr, ExprKind, ProcedureCall, Projection, ProjectionItem, Query, SubqueryKind};
use crate::encoded;
use crate::error::{ParseErrorKind, Result};

impl Parser<'_> {
    /// From the loosest to the tightest, queries are joined by `NEXT`, by `WHEN` or `UNION`, and by braces.
    pub(super) fn query(&mut self) -> Result<Query> {
        let start = self.start();
        let first = self.conditional_or_union()?;
        if !self.at("NEXT") {
            return Ok(first);
        }
        self.deepen()?;
        let mut operands = vec![self.operand(start, first)?];
        while self.eat("NEXT") {
            operands.push(self.nested_operand(Self::conditional_or_union)?);
        }
        Ok(only_part(self.composition(start, encoded::NEXT, operands)))
    }

    fn conditional_or_union(&mut self) -> Result<Query> {
        if self.at("WHEN") { self.nested(Self::conditional) } else { self.union() }
    }

    fn conditional(&mut self) -> Result<Query> {
        let start = self.start();
        let mut arguments = Vec::new();
        while self.eat("WHEN") {
            arguments.push(self.expression()?);
            self.expect("THEN")?;
            arguments.push(self.nested_operand(Self::branch)?);
        }
        arguments.extend(self.after("ELSE", |parser| parser.nested_operand(Self::branch))?);
        if self.at("UNION") {
            let message = "`WHEN` and `UNION` go together only with braces around one of them";
            return Err(self.error(ParseErrorKind::InvalidClauseComposition, message));
        }
        Ok(only_part(self.composition(start, encoded::WHEN, arguments)))
    }

    fn branch(&mut self) -> Result<Query> {
        if self.at("{") { self.braced(Self::query) } else { self.clauses().map(only_part) }
    }

    /// An operand of `UNION`.
    pub(super) fn part(&mut self) -> Result<Vec<Clause>> {
        if !self.at("{") {
            return self.clauses();
        }
        let start = self.start();
        let inner = self.nested_operand(Self::branch)?;
        Ok(self.composition(start, encoded::BRACES, vec![inner]))
    }

    fn nested_operand(&mut self, rule: fn(&mut Self) -> Result<Query>) -> Result<Expr> {
        let start = self.start();
        let query = self.nested(rule)?;
        self.operand(start, query)
    }

    fn operand(&self, start: usize, query: Query) -> Result<Expr> {
        self.refuse_yield_all(&query)?;
        Ok(self.spanned(start, ExprKind::Subquery(SubqueryKind::Collect, query)))
    }

    fn composition(&self, start: usize, name: &str, arguments: Vec<Expr>) -> Vec<Clause> {
        let name = self.spanned(start, name.to_owned());
        let call = ProcedureCall { optional: false, name, arguments: Some(arguments), yields: None };
        vec![self.spanned(start, ClauseKind::CallProcedure(call))]
    }

    /// What follows `LET`.
    pub(super) fn let_clause(&mut self) -> Result<ClauseKind> {
        let start = self.start();
        let items = self.separated(",", |parser| {
            let alias = parser.variable()?;
            parser.expect("=")?;
            Ok(ProjectionItem { expr: parser.expression()?, column_name: alias.node.clone(), alias: Some(alias) })
        })?;
        let filter = Some(self.spanned(start, self.call_of(start, encoded::LET, Vec::new())));
        Ok(ClauseKind::With { projection: plain_projection(true, items), filter })
    }

    /// What follows `FILTER`.
    pub(super) fn filter_clause(&mut self) -> Result<ClauseKind> {
        self.eat("WHERE");
        let start = self.start();
        let condition = self.expression()?;
        let filter = Some(self.spanned(start, self.call_of(start, encoded::FILTER, vec![condition])));
        Ok(ClauseKind::With { projection: plain_projection(true, Vec::new()), filter })
    }
}

pub(super) fn finish_clause() -> ClauseKind {
    ClauseKind::Return(plain_projection(false, Vec::new()))
}

fn plain_projection(star: bool, items: Vec<ProjectionItem>) -> Projection {
    Projection { distinct: false, star, items, order_by: Vec::new(), skip: None, limit: None }
}

fn only_part(clauses: Vec<Clause>) -> Query {
    Query { parts: vec![clauses], union_all: false }
}
