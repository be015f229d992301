//! What a text asks of the planner. All but `EXPLAIN` and `PROFILE` is checked and dropped, since it changes no answer.

use super::Parser;
use crate::ast::Mode;
use crate::error::Result;
use crate::lexer::TokenKind;

impl Parser<'_> {
    /// `EXPLAIN` or `PROFILE`, and `CYPHER [version] [option = value ...]`, in any order.
    pub(super) fn prefixes(&mut self) -> Result<Mode> {
        let mut mode = Mode::Run;
        loop {
            match () {
                () if mode == Mode::Run && self.eat("EXPLAIN") => mode = Mode::Explain,
                () if mode == Mode::Run && self.eat("PROFILE") => mode = Mode::Profile,
                () if self.eat("CYPHER") => self.version_and_options()?,
                () => return Ok(mode),
            }
        }
    }

    fn version_and_options(&mut self) -> Result<()> {
        if self.kind() == TokenKind::Number && !self.eat("5") && !self.eat("25") {
            return Err(self.expected("the version 5 or 25"));
        }
        while self.is_name_before(self.position, "=") {
            self.position += 2;
            if !matches!(self.kind(), TokenKind::Word | TokenKind::Number) {
                return Err(self.expected("the option's value"));
            }
            self.advance();
        }
        Ok(())
    }

    /// Any number of `USING INDEX n:Label(key)`, `USING SCAN n:Label` and `USING JOIN ON n`.
    pub(super) fn planner_hints(&mut self) -> Result<()> {
        while self.eat("USING") {
            if self.eat_all(&["JOIN", "ON"]) {
                self.separated(",", Self::variable)?;
            } else if self.eat("SCAN") {
                self.hinted_element()?;
            } else {
                self.index_hint()?;
            }
        }
        Ok(())
    }

    fn index_hint(&mut self) -> Result<()> {
        self.position += usize::from(self.is_any(self.position, &["RANGE", "TEXT", "POINT", "BTREE"]));
        if !self.eat("INDEX") {
            return Err(self.expected("`INDEX`, `SCAN` or `JOIN ON`"));
        }
        self.position += usize::from(self.at("SEEK") && self.is_name(self.position + 1));
        self.hinted_element()?;
        self.expect("(")?;
        self.separated(",", |parser| parser.name("a property name"))?;
        self.expect(")")
    }

    fn hinted_element(&mut self) -> Result<()> {
        self.variable()?;
        self.expect(":")?;
        self.name("a label or type").map(drop)
    }
}
