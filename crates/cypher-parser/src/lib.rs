#![doc = include_str!("../README.md")]

pub mod ast;
#[doc(hidden)]
pub mod encoded;
mod error;
mod lexer;
mod literal;
mod parser;
mod print;

pub use error::{ParseError, ParseErrorKind};

/// The longest text that [`parse`] accepts, in bytes.
pub const MAX_LENGTH: usize = 16 << 20;

/// The deepest nesting that [`parse`] accepts.
///
/// Brackets and operators count one level each, and a subquery a few. A chain such as
/// `a OR b OR c` is one level however long it is.
pub const MAX_NESTING: usize = 200;

/// Parses one statement, in time linear in its length.
///
/// # Errors
/// If the text is not Cypher, or exceeds [`MAX_LENGTH`] or [`MAX_NESTING`].
pub fn parse(text: &str) -> Result<ast::Statement, ParseError> {
    parser::Parser::new(text)?.statement()
}

/// Parses one expression, such as `{name: 'Ada', born: 1815}`.
///
/// # Errors
/// As for [`parse`].
pub fn parse_expression(text: &str) -> Result<ast::Expr, ParseError> {
    parser::Parser::new(text)?.whole_expression()
}
