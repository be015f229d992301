//! Expressions without an operator at the top.

use super::Parser;
use super::lookahead::Bracket;
use super::operator::Operator;
use crate::ast::{
    CaseTest, ComparisonOp, Expr, ExprKind, Iteration, Literal, MapProjectionItem, Name, PatternComprehension,
    Quantifier, Reduce, SubqueryKind,
};
use crate::error::Result;
use crate::lexer::TokenKind;
use crate::literal;

const QUANTIFIERS: [(&str, Quantifier); 4] =
    [("all", Quantifier::All), ("any", Quantifier::Any), ("none", Quantifier::None), ("single", Quantifier::Single)];
const SUBQUERIES: [(&str, SubqueryKind); 3] =
    [("EXISTS", SubqueryKind::Exists), ("COUNT", SubqueryKind::Count), ("COLLECT", SubqueryKind::Collect)];

impl Parser<'_> {
    pub(super) fn atom(&mut self) -> Result<ExprKind> {
        match self.kind() {
            TokenKind::Word | TokenKind::QuotedName => self.word(),
            TokenKind::String => self.literal(literal::string).map(|text| ExprKind::Literal(Literal::String(text))),
            TokenKind::Parameter => Ok(ExprKind::Parameter(literal::name(&self.advance()[1..]))),
            TokenKind::Number => self.number(false),
            _ if self.eat("-") => self.number(true),
            _ if self.eat("{") => self.items_until("}", Self::map_entry).map(ExprKind::Map),
            _ if self.eat("[") => match self.bracket() {
                Bracket::List => self.items_until("]", Self::expression).map(ExprKind::List),
                Bracket::ListComprehension(bar) => self.list_comprehension(bar),
                Bracket::PatternComprehension(bar) => self.pattern_comprehension(bar),
            },
            _ if self.starts_pattern(self.position) => self.pattern_expression(),
            _ if self.eat("(") => self.expression().and_then(|inner| self.expect(")").map(|()| inner.node)),
            _ => Err(self.expected("an expression")),
        }
    }

    fn number(&mut self, negative: bool) -> Result<ExprKind> {
        self.literal(|token| literal::number(token, negative)).map(ExprKind::Literal)
    }

    fn word(&mut self) -> Result<ExprKind> {
        let next = self.position + 1;
        if let Some(constant) = self.constant() {
            self.advance();
            Ok(ExprKind::Literal(constant))
        } else if self.at("CASE") && self.starts_operand(next) {
            self.case()
        } else if self.is(next, "{") {
            match SUBQUERIES.iter().find(|(keyword, _)| self.at(keyword) && !self.is(next + 1, ".")) {
                Some(&(_, kind)) => self.subquery_expression(kind),
                None => self.map_projection(),
            }
        } else if self.at_function_call() {
            self.call()
        } else if self.at_misplaced_keyword() {
            Err(self.expected("an expression"))
        } else {
            Ok(ExprKind::Variable(literal::name(self.advance())))
        }
    }

    fn constant(&self) -> Option<Literal> {
        Some(match self.text_at(self.position) {
            // Only these spellings, so that `nan` and `inf` stay free for variables.
            "NaN" => Literal::Float(f64::NAN),
            "Inf" | "Infinity" => Literal::Float(f64::INFINITY),
            _ if self.at("NULL") => Literal::Null,
            _ if self.at("TRUE") => Literal::Boolean(true),
            _ if self.at("FALSE") => Literal::Boolean(false),
            _ => return None,
        })
    }

    /// A function call, or a construct that looks like one.
    fn call(&mut self) -> Result<ExprKind> {
        let quantifier = QUANTIFIERS.iter().find(|(keyword, _)| self.at_all(&[keyword, "("]));
        if let Some(&(_, quantifier)) = quantifier {
            self.quantified(quantifier)
        } else if self.eat_all(&["count", "(", "*", ")"]) {
            Ok(ExprKind::CountStar)
        } else if self.eat_all(&["reduce", "("]) {
            self.reduce()
        } else if self.at_all(&["trim", "("]) {
            self.trim()
        } else if self.starts_shortest_path(self.position) {
            self.pattern_expression()
        } else {
            self.function()
        }
    }

    fn function(&mut self) -> Result<ExprKind> {
        let name = self.dotted_name("a function name")?;
        self.expect("(")?;
        let distinct = self.distinct_or_all();
        let argument = if name.eq_ignore_ascii_case("normalize") { Self::normalize_argument } else { Self::expression };
        self.items_until(")", argument).map(|arguments| ExprKind::Function { name, distinct, arguments })
    }

    fn map_entry(&mut self) -> Result<(Name, Expr)> {
        let key = self.name("a key")?;
        self.expect(":")?;
        self.expression().map(|value| (key, value))
    }

    fn map_projection(&mut self) -> Result<ExprKind> {
        let variable = self.variable()?;
        self.expect("{")?;
        let items = self.items_until("}", |parser| {
            if parser.eat_all(&[".", "*"]) {
                Ok(MapProjectionItem::AllProperties)
            } else if parser.eat(".") {
                parser.name("a property name").map(MapProjectionItem::Property)
            } else if parser.is(parser.position + 1, ":") {
                parser.map_entry().map(|(key, value)| MapProjectionItem::Entry(key, value))
            } else {
                parser.name("`.property`, `key: value` or a variable").map(MapProjectionItem::Variable)
            }
        })?;
        Ok(ExprKind::MapProjection(variable, items))
    }

    fn case(&mut self) -> Result<ExprKind> {
        self.expect("CASE")?;
        if self.at("WHEN") {
            let (branches, default) = self.case_branches(Self::expression)?;
            return Ok(ExprKind::Case { branches, default });
        }
        let subject = self.boxed_expression()?;
        let (branches, default) = self.nested(|parser| parser.case_branches(|p| p.separated(",", Self::case_test)))?;
        Ok(ExprKind::SimpleCase { subject, branches, default })
    }

    fn case_branches<T>(&mut self, condition: impl Fn(&mut Self) -> Result<T>) -> Result<CaseBranches<T>> {
        self.expect("WHEN")?;
        let branches = self.separated("WHEN", |parser| {
            let condition = condition(parser)?;
            parser.expect("THEN")?;
            parser.expression().map(|result| (condition, result))
        })?;
        let default = self.after("ELSE", Self::boxed_expression)?;
        self.expect("END")?;
        Ok((branches, default))
    }

    fn case_test(&mut self) -> Result<CaseTest> {
        match self.operator().filter(|_| !self.is_any(self.position + 1, &["THEN", ",", "."])) {
            Some(Operator::Is) => self.is_case_test(),
            Some(Operator::Comparison(op)) => {
                self.advance();
                self.expression().map(|value| CaseTest::Comparison(op, value))
            }
            Some(operator @ Operator::Predicate(op)) => {
                self.take_operator(operator)?;
                self.expression().map(|value| CaseTest::Predicate(op, value))
            }
            _ => self.expression().map(|value| CaseTest::Comparison(ComparisonOp::Equal, value)),
        }
    }

    /// `variable IN list`
    pub(super) fn variable_in_list(&mut self) -> Result<(Name, Expr)> {
        let variable = self.variable()?;
        self.expect("IN")?;
        self.expression().map(|list| (variable, list))
    }

    fn iteration(&mut self) -> Result<Box<Iteration>> {
        let (variable, list) = self.variable_in_list()?;
        self.filter().map(|filter| Box::new(Iteration { variable, list, filter }))
    }

    /// `[WHERE condition]`
    pub(super) fn filter(&mut self) -> Result<Option<Expr>> {
        self.after("WHERE", Self::expression)
    }

    fn quantified(&mut self, quantifier: Quantifier) -> Result<ExprKind> {
        self.advance();
        self.expect("(")?;
        let iteration = self.iteration()?;
        if iteration.filter.is_none() {
            return Err(self.expected("`WHERE`"));
        }
        self.expect(")")?;
        Ok(ExprKind::Quantified(quantifier, iteration))
    }

    fn reduce(&mut self) -> Result<ExprKind> {
        let accumulator = self.variable()?;
        self.expect("=")?;
        let initial = self.expression()?;
        self.expect(",")?;
        let (variable, list) = self.variable_in_list()?;
        self.expect("|")?;
        let step = self.expression()?;
        self.expect(")")?;
        Ok(ExprKind::Reduce(Box::new(Reduce { accumulator, initial, variable, list, step })))
    }

    fn list_comprehension(&mut self, bar: Option<usize>) -> Result<ExprKind> {
        let iteration = self.before_bar(bar, Self::iteration)?;
        let map = self.after("|", Self::boxed_expression)?;
        self.expect("]")?;
        Ok(ExprKind::ListComprehension(iteration, map))
    }

    fn pattern_comprehension(&mut self, bar: usize) -> Result<ExprKind> {
        let pattern = self.path_pattern()?;
        let filter = self.before_bar(Some(bar), Self::filter)?;
        self.expect("|")?;
        let map = self.expression()?;
        self.expect("]")?;
        Ok(ExprKind::PatternComprehension(Box::new(PatternComprehension { pattern, filter, map })))
    }

    pub(super) fn before_bar<T>(&mut self, bar: Option<usize>, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.projection_bar, bar);
        let result = rule(self);
        self.projection_bar = outer;
        result
    }
}

/// The branches of a `CASE`, and its default.
type CaseBranches<Condition> = (Vec<(Condition, Expr)>, Option<Box<Expr>>);
