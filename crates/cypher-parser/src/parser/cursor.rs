//! The parser's state, and the steps that all rules share.

use std::ops::Range;

use crate::ast::{Name, Spanned};
use crate::error::{ParseError, ParseErrorKind, Result};
use crate::lexer::{Token, TokenKind, tokenize};
use crate::{MAX_LENGTH, MAX_NESTING, encoded, literal};

pub(crate) struct Parser<'a> {
    pub(super) text: &'a str,
    tokens: Vec<Token>,
    /// The index of the next token.
    pub(super) position: usize,
    /// How many levels enclose the next token.
    depth: usize,
    /// The depth of the deepest node read so far within the innermost level.
    deepest: usize,
    /// The `|` that starts the enclosing comprehension's projection, which no label expression may take.
    pub(super) projection_bar: Option<usize>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(text: &'a str) -> Result<Self> {
        if text.len() > MAX_LENGTH {
            let message = format!("the query has {} bytes, and the limit is {MAX_LENGTH}", text.len());
            return Err(ParseError::new(
                &text[..text.floor_char_boundary(80)],
                ParseErrorKind::LimitExceeded,
                0..0,
                message,
            ));
        }
        Ok(Self { text, tokens: tokenize(text)?, position: 0, depth: 0, deepest: 0, projection_bar: None })
    }

    /// The token at `index`, or `End` beyond the last.
    pub(super) fn token(&self, index: usize) -> &Token {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub(super) fn text_at(&self, index: usize) -> &'a str {
        &self.text[self.token(index).span.clone()]
    }

    pub(super) fn kind(&self) -> TokenKind {
        self.token(self.position).kind
    }

    /// Whether the token at `index` is this symbol or keyword. Quotes keep strings and quoted names from matching.
    pub(super) fn is(&self, index: usize, spelling: &str) -> bool {
        self.text_at(index).eq_ignore_ascii_case(spelling)
    }

    pub(super) fn is_any(&self, index: usize, spellings: &[&str]) -> bool {
        spellings.iter().any(|spelling| self.is(index, spelling))
    }

    pub(super) fn is_name(&self, index: usize) -> bool {
        matches!(self.token(index).kind, TokenKind::Word | TokenKind::QuotedName)
    }

    pub(super) fn at(&self, spelling: &str) -> bool {
        self.is(self.position, spelling)
    }

    /// Whether the next tokens are these, in order.
    pub(super) fn at_all(&self, spellings: &[&str]) -> bool {
        spellings.iter().zip(self.position..).all(|(spelling, index)| self.is(index, spelling))
    }

    pub(super) fn eat(&mut self, spelling: &str) -> bool {
        self.eat_all(&[spelling])
    }

    pub(super) fn eat_all(&mut self, spellings: &[&str]) -> bool {
        let found = self.at_all(spellings);
        if found {
            self.position += spellings.len();
        }
        found
    }

    pub(super) fn expect(&mut self, spelling: &str) -> Result<()> {
        if self.eat(spelling) { Ok(()) } else { Err(self.expected(&format!("`{spelling}`"))) }
    }

    /// Takes the next token and returns its text.
    pub(super) fn advance(&mut self) -> &'a str {
        self.position += 1;
        self.text_at(self.position - 1)
    }

    pub(super) fn name(&mut self, what: &str) -> Result<Name> {
        if !self.is_name(self.position) {
            return Err(self.expected(what));
        }
        let start = self.start();
        let name = literal::name(self.advance());
        Ok(self.spanned(start, name))
    }

    pub(super) fn variable(&mut self) -> Result<Name> {
        self.name("a variable")
    }

    /// `a.b.c` as one name.
    pub(super) fn dotted_name(&mut self, what: &str) -> Result<Name> {
        let mut name = self.name(what)?;
        while self.eat(".") {
            let part = self.name(what)?;
            name.node.extend([".", &part.node]);
            name.span.end = part.span.end;
        }
        if encoded::is_reserved_call(&name) {
            return Err(self.error_at(name.span, ParseErrorKind::UnexpectedSyntax, "this name is reserved"));
        }
        Ok(name)
    }

    /// Takes the next token, and reads its value with `read`.
    pub(super) fn literal<T>(
        &mut self,
        read: impl FnOnce(&str) -> std::result::Result<T, literal::Fault>,
    ) -> Result<T> {
        let value = read(self.text_at(self.position)).map_err(|(kind, message)| self.error(kind, message))?;
        self.position += 1;
        Ok(value)
    }

    /// One item or more, with `separator` between them.
    pub(super) fn separated<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if !self.eat(separator) {
                return Ok(items);
            }
        }
    }

    /// Any number of comma-separated items, then `closer`.
    pub(super) fn items_until<T>(&mut self, closer: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.at(closer) { Vec::new() } else { self.separated(",", item)? };
        if self.eat(closer) { Ok(items) } else { Err(self.expected(&format!("`,` or `{closer}`"))) }
    }

    /// Runs `rule` if `keyword` comes next.
    pub(super) fn after<T>(&mut self, keyword: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(keyword) { rule(self).map(Some) } else { Ok(None) }
    }

    /// Runs `rule` one level deeper. Every cycle in the grammar passes through here.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer_deepest = std::mem::replace(&mut self.deepest, self.depth);
        self.deepen()?;
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        self.deepest = self.deepest.max(outer_deepest);
        result
    }

    /// Counts a new parent above all that this level has read: `a.b.c` grows a tree without recursion.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_NESTING {
            let message = format!("the query nests more than {MAX_NESTING} levels deep");
            return Err(self.error(ParseErrorKind::LimitExceeded, &message));
        }
        Ok(())
    }

    /// The byte offset of the next token.
    pub(super) fn start(&self) -> usize {
        self.token(self.position).span.start
    }

    /// `node`, spanning from `start` through the last token taken.
    pub(super) fn spanned<T>(&self, start: usize, node: T) -> Spanned<T> {
        Spanned { node, span: start..self.token(self.position.saturating_sub(1)).span.end }
    }

    pub(super) fn expected(&self, what: &str) -> ParseError {
        let found = self.text_at(self.position);
        let (kind, found) = match self.kind() {
            TokenKind::End => (ParseErrorKind::UnexpectedSyntax, "the end of the query".to_owned()),
            TokenKind::String => (ParseErrorKind::UnexpectedSyntax, "a string".to_owned()),
            TokenKind::Symbol if !found.is_ascii() => {
                (ParseErrorKind::InvalidUnicodeCharacter, format!("`{found}` ({})", found.escape_unicode()))
            }
            _ => (ParseErrorKind::UnexpectedSyntax, format!("`{found:.60}`")),
        };
        let advice = self.advice().map(|advice| format!(". {advice}")).unwrap_or_default();
        self.error(kind, &format!("expected {what}, found {found}{advice}"))
    }

    /// An error at the next token.
    pub(super) fn error(&self, kind: ParseErrorKind, message: &str) -> ParseError {
        self.error_at(self.token(self.position).span.clone(), kind, message)
    }

    pub(super) fn error_at(&self, span: Range<usize>, kind: ParseErrorKind, message: &str) -> ParseError {
        ParseError::new(self.text, kind, span, message)
    }
}
