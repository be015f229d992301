//! `apoc.text.format`, which is Java's `String.format` in English.

use super::super::definition::{Definition as D, LIST, STRING, body};
use super::super::round::round;
use super::arguments::{items_of, optional, unsupported};
use super::results::{TO_STRING, append, java_text, repeated};
use crate::Value::{Boolean, Float, Integer, Null, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::text::left;
use crate::{CypherError, Value};

pub(super) const FUNCTIONS: &[D] = &[D::new(
    "apoc.text.format",
    &[STRING, LIST, STRING],
    TO_STRING,
    body! { budget; [Text(template), values, rest @ ..] => match optional(rest, 0, "en")? {
        "en" => format(template, items_of(values)?, budget)?,
        language => return Err(unsupported(format!("Formatting in the language '{language}'"))),
    } },
)
.requiring(2)
.taking_nulls()];

/// `%[position$][flags][width][.precision]conversion`
struct Specifier<'a> {
    position: Option<i64>,
    flags: &'a str,
    width: i64,
    precision: Option<i64>,
    conversion: char,
}

fn format(template: &str, values: &[Value], budget: &Budget) -> Result<String> {
    let (mut out, mut rest, mut unread) = (String::new(), template, values.iter());
    while let Some((plain, after)) = rest.split_once('%') {
        append(&mut out, plain, budget)?;
        rest = after;
        let malformed = || CypherError::wrong_value(format!("The format '{template}' has a malformed `%`"));
        let specifier = Specifier::read(&mut rest).ok_or_else(malformed)?;
        let value = match (specifier.conversion, specifier.position) {
            ('%' | 'n', _) => Some(&Null),
            (_, Some(position)) => usize::try_from(position - 1).ok().and_then(|at| values.get(at)),
            (_, None) => unread.next(),
        };
        let too_few =
            || CypherError::wrong_value(format!("The format '{template}' needs more values than it is given"));
        append(&mut out, &specifier.write(value.ok_or_else(too_few)?, budget)?, budget)?;
    }
    append(&mut out, rest, budget)?;
    Ok(out)
}

fn take_while<'a>(rest: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !test(c)).unwrap_or(rest.len()));
    taken
}

impl<'a> Specifier<'a> {
    fn read(rest: &mut &'a str) -> Option<Self> {
        let number = |rest: &mut &str| take_while(rest, |c| c.is_ascii_digit()).parse::<i32>().ok().map(i64::from);
        let mut ahead = *rest;
        let position = number(&mut ahead).filter(|_| ahead.starts_with('$'));
        if position.is_some() {
            *rest = &ahead[1..];
        }
        let flags = take_while(rest, |c| "-+ 0,".contains(c));
        let width = if rest.starts_with(|c: char| c.is_ascii_digit()) { number(rest)? } else { 0 };
        let mut precision = None;
        if let Some(digits) = rest.strip_prefix('.') {
            *rest = digits;
            precision = Some(number(rest)?);
        }
        let conversion = rest.chars().next()?;
        *rest = &rest[conversion.len_utf8()..];
        Some(Self { position, flags, width, precision, conversion })
    }

    fn write(&self, value: &Value, budget: &Budget) -> Result<String> {
        let (sign, text) = match (self.conversion, value) {
            ('%', _) => ("", "%".to_owned()),
            ('n', _) => ("", "\n".to_owned()),
            ('b' | 'B', _) => ("", (!matches!(value, Null | Boolean(false))).to_string()),
            ('s' | 'S', _) | ('d' | 'f' | 'x' | 'X' | 'o', Null) => {
                ("", left(&java_text(value, budget)?, self.precision.unwrap_or(i64::MAX))?.to_owned())
            }
            ('d', Integer(number)) => (self.sign(*number < 0), self.grouped(&number.unsigned_abs().to_string())),
            ('x' | 'X', Integer(number)) => ("", format!("{number:x}")),
            ('o', Integer(number)) => ("", format!("{number:o}")),
            ('f', Float(number)) if number.is_finite() => (self.sign(*number < 0.0), self.decimal(*number, budget)?),
            ('f', Float(_)) => ("", value.to_text()),
            ('d' | 'f' | 'x' | 'X' | 'o', _) => {
                return Err(CypherError::wrong_type(format!(
                    "`%{}` cannot write {}",
                    self.conversion,
                    value.type_name()
                )));
            }
            (other, _) => return Err(unsupported(format!("The format `%{other}`"))),
        };
        let text = if self.conversion.is_ascii_uppercase() { text.to_uppercase() } else { text };
        let padding = |filler| repeated(filler, self.width - (sign.len() + text.chars().count()) as i64, budget);
        Ok(match (self.flags.contains('-'), self.flags.contains('0')) {
            (true, _) => format!("{sign}{text}{}", padding(" ")?),
            (false, true) => format!("{sign}{}{text}", padding("0")?),
            (false, false) => format!("{}{sign}{text}", padding(" ")?),
        })
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative { "-" } else { ["+", " "].into_iter().find(|flag| self.flags.contains(flag)).unwrap_or("") }
    }

    fn grouped(&self, digits: &str) -> String {
        let mut out = String::new();
        for (at, digit) in digits.char_indices() {
            out.extend((at > 0 && (digits.len() - at).is_multiple_of(3) && self.flags.contains(',')).then_some(','));
            out.push(digit);
        }
        out
    }

    /// Java rounds the shortest digits of a float, and a half up.
    fn decimal(&self, number: f64, budget: &Budget) -> Result<String> {
        let places = self.precision.unwrap_or(6);
        let digits = round(number.abs(), places, "HALF_UP")?.to_string();
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let (point, zeros) =
            (if places > 0 { "." } else { "" }, repeated("0", places - fraction.len() as i64, budget)?);
        Ok(format!("{}{point}{fraction}{zeros}", self.grouped(whole)))
    }
}
