//! Path patterns.

use std::ops::Range;

use super::Parser;
use crate::ast::pattern_calls::{REPEATABLE_ELEMENTS, call};
use crate::ast::{
    Direction, Expr, ExprKind, GroupPattern, Literal, Name, NodePattern, Path, PathPattern, PatternElement,
    RelationshipPattern, Repetition, Selector,
};
use crate::error::{ParseErrorKind, Result};
use crate::lexer::TokenKind;
use crate::literal;

/// The filter of a `MATCH`, which also holds its `REPEATABLE ELEMENTS`, if that stands at `repeatable`.
pub(super) fn with_mode(repeatable: Option<Range<usize>>, filter: Option<Expr>) -> Option<Expr> {
    match repeatable {
        Some(span) => Some(call(REPEATABLE_ELEMENTS, filter.into_iter().collect(), span)),
        None => filter,
    }
}

impl Parser<'_> {
    pub(super) fn starts_match_mode(&self, index: usize) -> bool {
        self.is(index, "REPEATABLE") && self.is_any(index + 1, &["ELEMENT", "ELEMENTS"])
            || self.is(index, "DIFFERENT") && self.is_any(index + 1, &["RELATIONSHIP", "RELATIONSHIPS"])
    }

    /// Takes the match mode, if there is one. Returns its place, unless it is the default `DIFFERENT RELATIONSHIPS`.
    pub(super) fn match_mode(&mut self) -> Option<Range<usize>> {
        let (start, is_repeatable) = (self.start(), self.at("REPEATABLE"));
        if !self.starts_match_mode(self.position) {
            return None;
        }
        self.position += 2;
        if !self.is_name_before(self.position, "=") {
            self.eat("BINDINGS");
        }
        is_repeatable.then(|| self.spanned(start, ()).span)
    }

    pub(super) fn path_pattern(&mut self) -> Result<PathPattern> {
        self.nested(|parser| {
            let start = parser.start();
            let variable = parser.path_variable()?;
            let (selector, elements) = if parser.starts_shortest_path(parser.position) {
                parser.shortest_path()?
            } else {
                (parser.selector()?, parser.elements()?)
            };
            Ok(parser.spanned(start, Path { variable, selector, elements }))
        })
    }

    /// A pattern among operators. It ends at the last node that a whole relationship leads to.
    pub(super) fn pattern_expression(&mut self) -> Result<ExprKind> {
        self.nested(|parser| {
            if parser.starts_shortest_path(parser.position) {
                return parser.path_pattern();
            }
            let start = parser.start();
            let mut elements = vec![parser.node()?];
            while parser.node_after_relationship(parser.position).is_some() {
                parser.hop(&mut elements)?;
            }
            Ok(parser.spanned(start, Path { variable: None, selector: None, elements }))
        })
        .map(|pattern| ExprKind::Pattern(Box::new(pattern)))
    }

    fn path_variable(&mut self) -> Result<Option<Name>> {
        if !self.is_name_before(self.position, "=") {
            return Ok(None);
        }
        let variable = self.variable()?;
        self.expect("=")?;
        Ok(Some(variable))
    }

    fn shortest_path(&mut self) -> Result<(Option<Selector>, Vec<PatternElement>)> {
        let selector = if self.at("shortestPath") { Selector::ShortestPath } else { Selector::AllShortestPaths };
        self.advance();
        self.expect("(")?;
        let elements = self.elements()?;
        self.expect(")")?;
        Ok((Some(selector), elements))
    }

    fn selector(&mut self) -> Result<Option<Selector>> {
        let selector = if self.eat_all(&["ANY", "SHORTEST"]) {
            Some(Selector::Shortest(1))
        } else if self.eat_all(&["ALL", "SHORTEST"]) {
            Some(Selector::ShortestGroups(1))
        } else if self.eat("ANY") {
            Some(Selector::Any(self.count()?.unwrap_or(1)))
        } else if self.eat("SHORTEST") {
            return self.shortest_selector().map(Some);
        } else if self.eat("ALL") {
            None
        } else {
            return Ok(None);
        };
        self.skip_noise_word();
        Ok(selector)
    }

    fn shortest_selector(&mut self) -> Result<Selector> {
        let count = self.count()?;
        self.skip_noise_word();
        if self.eat("GROUP") || self.eat("GROUPS") {
            return Ok(Selector::ShortestGroups(count.unwrap_or(1)));
        }
        count.map(Selector::Shortest).ok_or_else(|| self.expected("the number of paths"))
    }

    fn skip_noise_word(&mut self) {
        if !self.eat("PATH") {
            self.eat("PATHS");
        }
    }

    fn elements(&mut self) -> Result<Vec<PatternElement>> {
        let mut elements = Vec::new();
        loop {
            let inside = self.position + 1;
            let after_node = matches!(elements.last(), Some(PatternElement::Node(_)));
            if self.at("(") && (self.is(inside, "(") || self.is_name_before(inside, "=")) {
                elements.push(self.nested(Self::group)?);
            } else if after_node && (self.is_dash(self.position) || self.is_left_arrowhead(self.position)) {
                self.hop(&mut elements)?;
            } else if elements.is_empty() || self.at("(") && !after_node {
                elements.push(self.node()?);
            } else {
                return Ok(elements);
            }
        }
    }

    fn hop(&mut self, elements: &mut Vec<PatternElement>) -> Result<()> {
        elements.push(self.relationship()?);
        elements.push(self.node()?);
        Ok(())
    }

    fn group(&mut self) -> Result<PatternElement> {
        let start = self.start();
        self.expect("(")?;
        let path = self.path_pattern()?;
        let filter = self.after("WHERE", Self::boxed_expression)?;
        self.expect(")")?;
        let quantifier = self.quantifier()?;
        Ok(PatternElement::Group(self.spanned(start, GroupPattern { path, filter, quantifier })))
    }

    fn node(&mut self) -> Result<PatternElement> {
        let start = self.start();
        if !self.eat("(") {
            return Err(self.expected("a node pattern such as `(n)`"));
        }
        let variable = self.element_variable()?;
        let labels = if self.at(":") || self.at("IS") { Some(self.labels()?) } else { None };
        let properties = self.properties()?;
        let filter = self.after("WHERE", Self::boxed_expression)?;
        self.expect(")")?;
        let (labels, filter) = match labels {
            Some(labels) => labels.beside(filter),
            None => (None, filter),
        };
        Ok(PatternElement::Node(self.spanned(start, NodePattern { variable, labels, properties, filter })))
    }

    fn relationship(&mut self) -> Result<PatternElement> {
        let start = self.start();
        let mut pattern = RelationshipPattern {
            variable: None,
            types: None,
            direction: Direction::Either,
            length: None,
            quantifier: None,
            properties: None,
            filter: None,
        };
        let points_left = self.is_left_arrowhead(self.position);
        self.position += usize::from(points_left);
        self.dash()?;
        if self.eat("[") {
            self.relationship_details(&mut pattern)?;
        }
        self.dash()?;
        let points_right = self.is_right_arrowhead(self.position);
        self.position += usize::from(points_right);
        if points_left != points_right {
            pattern.direction = if points_left { Direction::Left } else { Direction::Right };
        }
        pattern.quantifier = self.quantifier()?;
        let pattern = self.spanned(start, pattern);
        if pattern.length.is_some() && pattern.quantifier.is_some() {
            let message = "a relationship cannot have both a `*` range and a quantifier";
            return Err(self.error_at(pattern.span, ParseErrorKind::InvalidRelationshipPattern, message));
        }
        Ok(PatternElement::Relationship(pattern))
    }

    fn relationship_details(&mut self, pattern: &mut RelationshipPattern) -> Result<()> {
        pattern.variable = self.element_variable()?;
        let types = if self.at(":") || self.at("IS") { Some(self.types()?) } else { None };
        pattern.length = self.after("*", Self::hop_range)?;
        if self.at("..") || self.kind() == TokenKind::Number {
            let message = "a hop range is written as in `*1..3`";
            return Err(self.error(ParseErrorKind::InvalidRelationshipPattern, message));
        }
        pattern.properties = self.properties()?;
        pattern.filter = self.after("WHERE", Self::boxed_expression)?;
        if let Some(types) = types {
            (pattern.types, pattern.filter) = types.beside(pattern.filter.take());
        }
        self.expect("]")
    }

    fn dash(&mut self) -> Result<()> {
        if !self.is_dash(self.position) {
            return Err(self.expected("`-`"));
        }
        self.advance();
        Ok(())
    }

    fn element_variable(&mut self) -> Result<Option<Name>> {
        let next = self.position + 1;
        let at_keyword = self.is_any(self.position, &["WHERE", "IS"]) && !self.is_any(next, &[")", "]", ":", "{", "*"]);
        if self.is_name(self.position) && !at_keyword { self.variable().map(Some) } else { Ok(None) }
    }

    fn properties(&mut self) -> Result<Option<Box<Expr>>> {
        if !self.at("{") && self.kind() != TokenKind::Parameter {
            return Ok(None);
        }
        let start = self.start();
        self.nested(Self::atom).map(|properties| Some(Box::new(self.spanned(start, properties))))
    }

    /// What follows the `*` in a relationship's brackets.
    fn hop_range(&mut self) -> Result<Repetition> {
        let min = self.count()?;
        let max = if self.eat("..") { self.count()? } else { min };
        if self.at("-") || self.kind() == TokenKind::Parameter && max.is_none() {
            let message = "the bounds of a hop range must be written as integers of 0 or more";
            return Err(self.error(ParseErrorKind::InvalidRelationshipPattern, message));
        }
        Ok(Repetition { min: min.unwrap_or(1), max })
    }

    fn quantifier(&mut self) -> Result<Option<Repetition>> {
        if self.eat("+") {
            return Ok(Some(Repetition { min: 1, max: None }));
        }
        if self.eat("*") {
            return Ok(Some(Repetition { min: 0, max: None }));
        }
        self.after("{", |parser| {
            let min = parser.count()?;
            let max = match min {
                _ if parser.eat(",") => parser.count()?,
                Some(_) => min,
                None => return Err(parser.expected("a number of repetitions")),
            };
            parser.expect("}")?;
            Ok(Repetition { min: min.unwrap_or(0), max })
        })
    }

    /// An unsigned integer, if a number comes next.
    fn count(&mut self) -> Result<Option<u64>> {
        if self.kind() != TokenKind::Number {
            return Ok(None);
        }
        self.literal(|token| match literal::number(token, false)? {
            Literal::Integer(count) => Ok(Some(count.unsigned_abs())),
            _ => Err((ParseErrorKind::InvalidRelationshipPattern, "expected an integer")),
        })
    }
}
