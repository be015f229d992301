//! Recursive descent over the tokens, with precedence climbing for operators.
//!
//! Nothing is parsed twice. Where two constructs start alike, `lookahead` decides between them.

mod advice;
mod atom;
mod clause;
mod composition;
mod cursor;
mod label;
mod lookahead;
mod operator;
mod options;
mod pattern;
mod show;
mod special;
mod update;
mod value_type;

pub(crate) use cursor::Parser;
pub(crate) use lookahead::is_reserved;
pub(crate) use operator::Precedence;
pub(crate) use special::NORMAL_FORMS;
pub(crate) use value_type::is_type_word;
