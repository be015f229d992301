//! Statements, queries and the clauses that read.

use super::Parser;
use crate::ast::{
    Clause, ClauseKind, Expr, ExprKind, Imports, LoadCsv, Match, Mode, ProcedureCall, Projection, ProjectionItem,
    Query, SortItem, Statement, SubqueryCall, SubqueryKind, Yield, YieldItem,
};
use crate::error::{ParseErrorKind, Result};
use crate::lexer::TokenKind;
use crate::literal;

impl Parser<'_> {
    pub(crate) fn statement(&mut self) -> Result<Statement> {
        let mode = match () {
            () if self.eat("EXPLAIN") => Mode::Explain,
            () if self.eat("PROFILE") => Mode::Profile,
            () => Mode::Run,
        };
        let query = if self.at("SHOW") { self.show()? } else { self.query()? };
        if query.parts.iter().flatten().count() > 1 {
            self.refuse_yield_all(&query)?;
        }
        let ended = self.eat(";");
        match self.kind() {
            TokenKind::End => Ok(Statement { mode, query }),
            _ if ended => Err(self.error(ParseErrorKind::UnexpectedSyntax, "only one statement can be run at a time")),
            _ => Err(self.expected("the end of the query")),
        }
    }

    fn query(&mut self) -> Result<Query> {
        let mut query = Query { parts: vec![self.clauses()?], union_all: false };
        while self.at("UNION") {
            let all = self.at_all(&["UNION", "ALL"]);
            if query.parts.len() > 1 && all != query.union_all {
                let message = "`UNION` and `UNION ALL` cannot be mixed";
                return Err(self.error(ParseErrorKind::InvalidClauseComposition, message));
            }
            self.advance();
            self.eat(if all { "ALL" } else { "DISTINCT" });
            query.union_all = all;
            query.parts.push(self.clauses()?);
        }
        Ok(query)
    }

    pub(super) fn clauses(&mut self) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        loop {
            let start = self.start();
            let clause = self.nested(Self::clause)?;
            let is_last = matches!(clause, ClauseKind::Return(_));
            clauses.push(self.spanned(start, clause));
            if is_last || self.kind() == TokenKind::End || self.is_any(self.position, &["UNION", ";", "}", ")"]) {
                return Ok(clauses);
            }
        }
    }

    fn clause(&mut self) -> Result<ClauseKind> {
        let optional = self.eat("OPTIONAL");
        match () {
            () if self.eat("MATCH") => self.match_clause(optional),
            () if self.at_all(&["CALL", "{"]) || self.at_all(&["CALL", "("]) => self.call_subquery(optional),
            () if self.eat("CALL") => self.call_procedure(optional),
            () if optional => Err(self.expected("`MATCH` or `CALL`")),
            () if self.eat("RETURN") => self.projection().map(ClauseKind::Return),
            () if self.eat("WITH") => self.with(),
            () if self.eat("UNWIND") => self.unwind(),
            () if self.eat("LOAD") => self.load_csv(),
            () if self.is_any(self.position, &["ORDER", "SKIP", "OFFSET", "LIMIT"]) => self
                .order_and_limits(false, true, Vec::new())
                .map(|projection| ClauseKind::With { projection, filter: None }),
            () => self.update().map(ClauseKind::Update),
        }
    }

    fn match_clause(&mut self, optional: bool) -> Result<ClauseKind> {
        let patterns = self.separated(",", Self::path_pattern)?;
        self.filter().map(|filter| ClauseKind::Match(Match { optional, patterns, filter }))
    }

    fn with(&mut self) -> Result<ClauseKind> {
        let projection = self.projection()?;
        self.filter().map(|filter| ClauseKind::With { projection, filter })
    }

    fn unwind(&mut self) -> Result<ClauseKind> {
        let list = self.expression()?;
        self.expect("AS")?;
        self.variable().map(|variable| ClauseKind::Unwind { list, variable })
    }

    fn load_csv(&mut self) -> Result<ClauseKind> {
        self.expect("CSV")?;
        let with_headers = self.eat_all(&["WITH", "HEADERS"]);
        self.expect("FROM")?;
        let url = self.expression()?;
        self.expect("AS")?;
        let variable = self.variable()?;
        let field_terminator = self.after("FIELDTERMINATOR", |parser| match parser.kind() {
            TokenKind::String => parser.literal(literal::string),
            _ => Err(parser.expected("a string")),
        })?;
        Ok(ClauseKind::LoadCsv(LoadCsv { with_headers, url, variable, field_terminator }))
    }

    fn projection(&mut self) -> Result<Projection> {
        let next = self.position + 1;
        let distinct = (self.starts_operand(next) || self.is(next, "*")) && self.eat("DISTINCT");
        let star = self.eat("*");
        let items = if !star || self.eat(",") { self.separated(",", Self::projection_item)? } else { Vec::new() };
        self.order_and_limits(distinct, star, items)
    }

    fn projection_item(&mut self) -> Result<ProjectionItem> {
        let expr = self.expression()?;
        let alias = self.after("AS", Self::variable)?;
        let column_name = match (&alias, &expr.node) {
            (Some(alias), _) => alias.node.clone(),
            (None, ExprKind::Variable(name)) => name.clone(),
            (None, _) => self.text[expr.span.clone()].to_owned(),
        };
        Ok(ProjectionItem { expr, alias, column_name })
    }

    pub(super) fn order_and_limits(
        &mut self,
        distinct: bool,
        star: bool,
        items: Vec<ProjectionItem>,
    ) -> Result<Projection> {
        let mut order_by = Vec::new();
        if self.eat("ORDER") {
            self.expect("BY")?;
            order_by = self.separated(",", |parser| parser.expression().map(|expr| parser.sort_item(expr)))?;
        }
        let skip = self.after(if self.at("OFFSET") { "OFFSET" } else { "SKIP" }, Self::boxed_expression)?;
        let limit = self.after("LIMIT", Self::boxed_expression)?;
        Ok(Projection { distinct, star, items, order_by, skip, limit })
    }

    fn sort_item(&mut self, expr: Expr) -> SortItem {
        let descending = self.is_any(self.position, &["DESC", "DESCENDING"]);
        if descending || self.is_any(self.position, &["ASC", "ASCENDING"]) {
            self.advance();
        }
        SortItem { expr, descending }
    }

    fn call_procedure(&mut self, optional: bool) -> Result<ClauseKind> {
        let name = self.dotted_name("a procedure name")?;
        let arguments = self.after("(", |parser| parser.items_until(")", Self::expression))?;
        let yields = self.after("YIELD", Self::yields)?;
        Ok(ClauseKind::CallProcedure(ProcedureCall { optional, name, arguments, yields }))
    }

    fn yields(&mut self) -> Result<Yield> {
        if self.eat("*") {
            return Ok(Yield::All);
        }
        let items = self.separated(",", |parser| {
            Ok(YieldItem { field: parser.name("the name of an output")?, alias: parser.after("AS", Self::variable)? })
        })?;
        self.filter().map(|filter| Yield::Items { items, filter })
    }

    fn refuse_yield_all(&self, query: &Query) -> Result<()> {
        let message = "`YIELD *` is only allowed when the call is the whole query; name the outputs";
        self.refuse(query, ParseErrorKind::UnexpectedSyntax, message, |clause| {
            matches!(clause, ClauseKind::CallProcedure(ProcedureCall { yields: Some(Yield::All), .. }))
        })
    }

    fn refuse(
        &self,
        query: &Query,
        kind: ParseErrorKind,
        message: &str,
        refused: fn(&ClauseKind) -> bool,
    ) -> Result<()> {
        match query.parts.iter().flatten().find(|clause| refused(clause)) {
            Some(clause) => Err(self.error_at(clause.span.clone(), kind, message)),
            None => Ok(()),
        }
    }

    fn call_subquery(&mut self, optional: bool) -> Result<ClauseKind> {
        self.expect("CALL")?;
        let imports = if self.eat_all(&["(", "*", ")"]) {
            Imports::All
        } else if self.eat("(") {
            Imports::Variables(self.items_until(")", Self::variable)?)
        } else {
            Imports::LeadingWith
        };
        self.braced(Self::query).map(|query| ClauseKind::CallSubquery(SubqueryCall { optional, imports, query }))
    }

    pub(super) fn subquery_expression(&mut self, kind: SubqueryKind) -> Result<ExprKind> {
        self.advance();
        let first = self.position + 1;
        let is_pattern = self.is_any(first, &["(", "ANY", "ALL", "SHORTEST"])
            || self.is_name_before(first, "=")
            || self.starts_shortest_path(first);
        let query = self.braced(if is_pattern { Self::bare_pattern } else { Self::query })?;
        let message = "a subquery in an expression cannot write";
        self.refuse(&query, ParseErrorKind::InvalidClauseComposition, message, |clause| {
            matches!(clause, ClauseKind::Update(_))
        })?;
        Ok(ExprKind::Subquery(kind, query))
    }

    fn bare_pattern(&mut self) -> Result<Query> {
        let start = self.start();
        let clause = self.nested(|parser| parser.match_clause(false))?;
        Ok(Query { parts: vec![vec![self.spanned(start, clause)]], union_all: false })
    }

    fn braced(&mut self, body: fn(&mut Self) -> Result<Query>) -> Result<Query> {
        self.expect("{")?;
        let query = self.nested(body)?;
        self.expect("}")?;
        self.refuse_yield_all(&query)?;
        Ok(query)
    }
}
