//! Text to tokens. Keywords are ordinary words here, since Cypher lets them be names.

use std::ops::Range;

use crate::error::{ParseError, ParseErrorKind, Result};

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
    /// The index of the next token outside any bracket that this one opens.
    /// It lets the parser look past a bracket in constant time.
    pub next_sibling: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Word,
    QuotedName,
    /// Starts like a number; the parser checks the rest.
    Number,
    String,
    Parameter,
    Symbol,
    End,
}

pub(crate) const DASHES: &str = "-\u{ad}‐‑‒–—―−﹘﹣－";
pub(crate) const LEFT_ARROWHEADS: &str = "<⟨〈﹤＜";
pub(crate) const RIGHT_ARROWHEADS: &str = ">⟩〉﹥＞";
const TWO_CHARACTER_SYMBOLS: [&str; 8] = ["<=", ">=", "<>", "!=", "=~", "..", "+=", "||"];

/// The tokens of `text`. The last one is always `End`.
pub(crate) fn tokenize(text: &str) -> Result<Vec<Token>> {
    let mut lexer = Lexer { text, position: 0 };
    let mut tokens: Vec<Token> = Vec::new();
    let mut open_brackets = Vec::new();
    loop {
        lexer.skip_space_and_comments()?;
        let start = lexer.position;
        let Some(first) = lexer.rest().chars().next() else { break };
        let kind = lexer.token(first)?;
        let index = tokens.len();
        tokens.push(Token { kind, span: start..lexer.position, next_sibling: index + 1 });
        if matches!(first, '(' | '[' | '{') {
            open_brackets.push(index);
        } else if matches!(first, ')' | ']' | '}')
            && let Some(opener) = open_brackets.pop()
        {
            tokens[opener].next_sibling = index + 1;
        }
    }
    let last = tokens.len();
    for opener in open_brackets {
        tokens[opener].next_sibling = last;
    }
    let end = tokens.last().map_or(0, |token| token.span.end);
    tokens.push(Token { kind: TokenKind::End, span: end..end, next_sibling: last });
    Ok(tokens)
}

pub(crate) fn starts_word(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

pub(crate) fn continues_word(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}') || unicode_ident::is_xid_continue(c)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

struct Lexer<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Lexer<'a> {
    fn token(&mut self, first: char) -> Result<TokenKind> {
        let rest = self.rest();
        Ok(match first {
            '\'' | '"' => {
                self.string(first)?;
                TokenKind::String
            }
            '`' => {
                self.quoted_name()?;
                TokenKind::QuotedName
            }
            '$' if rest.starts_with("$`") => {
                self.position += 1;
                self.quoted_name()?;
                TokenKind::Parameter
            }
            '$' if rest[1..].starts_with(continues_word) => {
                self.skip_while(continues_word);
                TokenKind::Parameter
            }
            _ if starts_with_digit(rest.strip_prefix('.').unwrap_or(rest)) => {
                self.number();
                TokenKind::Number
            }
            _ if starts_word(first) => {
                self.skip_while(continues_word);
                TokenKind::Word
            }
            _ => {
                let is_pair = TWO_CHARACTER_SYMBOLS.iter().any(|symbol| rest.starts_with(symbol));
                self.position += if is_pair { 2 } else { first.len_utf8() };
                TokenKind::Symbol
            }
        })
    }

    fn skip_space_and_comments(&mut self) -> Result<()> {
        loop {
            self.skip_while(|c| c.is_whitespace() || matches!(c, '\u{1c}'..='\u{1f}' | '\u{180e}' | '\u{feff}'));
            if self.rest().starts_with("//") {
                self.skip_while(|c| c != '\n' && c != '\r');
            } else if let Some(comment) = self.rest().strip_prefix("/*") {
                self.position += comment.find("*/").ok_or_else(|| self.unclosed("comment"))? + 4;
            } else {
                return Ok(());
            }
        }
    }

    fn number(&mut self) {
        let start = self.position;
        self.skip_while(continues_word);
        if self.rest().strip_prefix('.').is_some_and(starts_with_digit) {
            self.position += 1;
            self.skip_while(continues_word);
        }
        let so_far = &self.text[start..self.position];
        let at_exponent = so_far.ends_with(['e', 'E']) && !so_far.contains(['x', 'X']);
        if at_exponent && self.rest().strip_prefix(['+', '-']).is_some_and(starts_with_digit) {
            self.position += 1;
            self.skip_while(continues_word);
        }
    }

    fn string(&mut self, quote: char) -> Result<()> {
        let mut characters = self.rest().char_indices().skip(1);
        while let Some((offset, c)) = characters.next() {
            if c == '\\' {
                characters.next();
            } else if c == quote {
                self.position += offset + 1;
                return Ok(());
            }
        }
        Err(self.unclosed("string"))
    }

    // A doubled backtick reads as two quoted runs that touch.
    fn quoted_name(&mut self) -> Result<()> {
        while let Some(inside) = self.rest().strip_prefix('`') {
            self.position += inside.find('`').ok_or_else(|| self.unclosed("backtick"))? + 2;
        }
        Ok(())
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn skip_while(&mut self, skip: impl Fn(char) -> bool) {
        self.position = self.text.len() - self.rest().trim_start_matches(skip).len();
    }

    fn unclosed(&self, what: &str) -> ParseError {
        let span = self.position..self.position + 1;
        ParseError::new(self.text, ParseErrorKind::UnexpectedSyntax, span, format!("this {what} is never closed"))
    }
}
