//! The values of number, string and name tokens.

use std::num::IntErrorKind;

use crate::ast::Literal;
use crate::error::ParseErrorKind;

/// What is wrong with a token.
pub(crate) type Fault = (ParseErrorKind, &'static str);

const MALFORMED_NUMBER: Fault = (ParseErrorKind::InvalidNumberLiteral, "this is not a valid number");
const INTEGER_OVERFLOW: Fault = (ParseErrorKind::IntegerOverflow, "this integer does not fit in 64 bits");
const MALFORMED_ESCAPE: Fault =
    (ParseErrorKind::InvalidUnicodeLiteral, "`\\u` must be followed by the four hexadecimal digits of a character");

/// The sign is applied here because the smallest integer has no positive twin.
pub(crate) fn number(token: &str, negative: bool) -> Result<Literal, Fault> {
    if token.ends_with('_') || token.contains("__") {
        return Err(MALFORMED_NUMBER);
    }
    let text = token.replace('_', "");
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => integer(&text[2..], 16, negative),
        [b'0', b'o', ..] => integer(&text[2..], 8, negative),
        _ if text.contains(['.', 'e', 'E']) => float(&text, negative),
        [b'0', b'0'..=b'9', ..] => {
            Err((ParseErrorKind::InvalidNumberLiteral, "an integer cannot start with 0; octal is written as in 0o17"))
        }
        _ => integer(&text, 10, negative),
    }
}

fn integer(digits: &str, radix: u32, negative: bool) -> Result<Literal, Fault> {
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(MALFORMED_NUMBER);
    }
    let magnitude = i128::from_str_radix(digits, radix)
        .map_err(|error| if *error.kind() == IntErrorKind::Empty { MALFORMED_NUMBER } else { INTEGER_OVERFLOW })?;
    i64::try_from(if negative { -magnitude } else { magnitude }).map(Literal::Integer).map_err(|_| INTEGER_OVERFLOW)
}

fn float(text: &str, negative: bool) -> Result<Literal, Fault> {
    let magnitude: f64 = text.parse().map_err(|_| MALFORMED_NUMBER)?;
    if magnitude.is_infinite() {
        return Err((ParseErrorKind::FloatingPointOverflow, "this float does not fit in 64 bits"));
    }
    Ok(Literal::Float(if negative { -magnitude } else { magnitude }))
}

/// An unknown escape keeps its backslash, so that a regular expression such as `'\d+'` reads as meant.
pub(crate) fn string(token: &str) -> Result<String, Fault> {
    let mut rest = &token[1..token.len() - 1];
    let mut value = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.push_str(plain);
        let (character, length) = match escape.chars().next() {
            Some(same @ ('\\' | '\'' | '"')) => (same, 1),
            Some('b') => ('\u{8}', 1),
            Some('f') => ('\u{c}', 1),
            Some('n') => ('\n', 1),
            Some('r') => ('\r', 1),
            Some('t') => ('\t', 1),
            Some('u') => utf16_escape(escape).ok_or(MALFORMED_ESCAPE)?,
            Some('U') => hexadecimal(escape.get(1..9)).and_then(char::from_u32).map_or(('\\', 0), |c| (c, 9)),
            _ => ('\\', 0),
        };
        value.push(character);
        rest = &escape[length..];
    }
    value.push_str(rest);
    Ok(value)
}

/// Reads `uXXXX`, or the surrogate pair `uXXXX\uXXXX`, and says how long it was.
fn utf16_escape(escape: &str) -> Option<(char, usize)> {
    let first = hexadecimal(escape.get(1..5))?;
    if let Some(character) = char::from_u32(first) {
        return Some((character, 5));
    }
    let second = hexadecimal(escape.get(5..11)?.strip_prefix("\\u"))?;
    let character = char::decode_utf16([first as u16, second as u16]).next()?.ok()?;
    Some((character, 11))
}

fn hexadecimal(digits: Option<&str>) -> Option<u32> {
    digits?.chars().try_fold(0, |value, digit| Some(value << 4 | digit.to_digit(16)?))
}

/// A name without its backticks, if it has any.
pub(crate) fn name(token: &str) -> String {
    match token.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        Some(inside) => inside.replace("``", "`"),
        None => token.to_owned(),
    }
}
