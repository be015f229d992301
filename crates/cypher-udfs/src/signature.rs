//! The static checks that the temporal, vector and aggregate functions share.

use std::ops::RangeInclusive;

use crate::error::Result;
use crate::{CypherError, ErrorKind, Type};

/// Checks the number of arguments, and each type that is known against `accepts(position, type)`.
pub(crate) fn check(
    name: &str,
    arity: RangeInclusive<usize>,
    arguments: &[Type],
    accepts: impl Fn(usize, &Type) -> bool,
) -> Result<()> {
    if !arity.contains(&arguments.len()) {
        let expected = match arity.into_inner() {
            (1, 1) => "1 argument".to_owned(),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} or {most} arguments"),
        };
        let message = format!("{name}() takes {expected}, not {}", arguments.len());
        return Err(CypherError::new(ErrorKind::SyntaxError, "InvalidNumberOfArguments", message));
    }
    match arguments.iter().enumerate().find(|(position, ty)| !ty.is_open() && !accepts(*position, ty)) {
        None => Ok(()),
        Some((position, ty)) => {
            let message = format!("{name}() does not take {ty} as argument {}", position + 1);
            Err(CypherError::new(ErrorKind::SyntaxError, "InvalidArgumentType", message))
        }
    }
}
