//! Recursive descent over the tokens, with precedence climbing for operators.
//!
//! Nothing is parsed twice. Where two constructs start alike, `lookahead` decides between them.

mod atom;
mod clause;
mod cursor;
mod label;
mod lookahead;
mod operator;
mod pattern;
mod show;
mod update;

pub(crate) use cursor::Parser;
pub(crate) use lookahead::is_reserved;
pub(crate) use operator::Precedence;
