//! What the temporal, vector and aggregate functions share: static checks, and constant arguments.

use std::ops::RangeInclusive;

use arrow::array::ArrayRef;
use datafusion_common::ScalarValue;
use datafusion_expr::ColumnarValue;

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

/// Gives `kernel` each constant as an array of one row, and the number of rows to compute: one, if all are constant.
pub(crate) fn unexpanded(
    arguments: &[ColumnarValue],
    rows: usize,
    kernel: impl FnOnce(&[ArrayRef], usize) -> datafusion_common::Result<ArrayRef>,
) -> datafusion_common::Result<ColumnarValue> {
    let arrays =
        arguments.iter().map(|argument| argument.to_array(1)).collect::<datafusion_common::Result<Vec<_>>>()?;
    if arguments.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_))) {
        return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(&kernel(&arrays, 1)?, 0)?));
    }
    Ok(ColumnarValue::Array(kernel(&arrays, rows)?))
}
