//! Names, strings, lists and optional parts.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use crate::ast::Spanned;
use crate::lexer::{continues_word, starts_word};
use crate::parser::{NORMAL_FORMS, is_reserved, is_type_word};

impl<T: Display> Display for Spanned<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.node.fmt(f)
    }
}

/// A label, type or key, in backticks if it is not a word.
pub(super) fn name(name: &str) -> impl Display {
    quoted_if(name, !(name.starts_with(starts_word) && name.chars().all(continues_word)))
}

/// A variable, in backticks also where it could be read as a keyword.
pub(super) fn variable(variable: &str) -> impl Display {
    let is_special = is_reserved(variable)
        || matches!(variable, "NaN" | "Inf" | "Infinity")
        || is_type_word(variable)
        || ["count", "collect", "exists", "all"]
            .iter()
            .chain(&NORMAL_FORMS)
            .any(|keyword| keyword.eq_ignore_ascii_case(variable));
    from_fn(move |f| if is_special { quoted_if(variable, true).fmt(f) } else { name(variable).fmt(f) })
}

pub(super) fn quoted_if(name: &str, quote: bool) -> impl Display {
    from_fn(move |f| if quote { write!(f, "`{}`", name.replace('`', "``")) } else { f.write_str(name) })
}

/// The name of a function or procedure.
pub(super) fn dotted_name(dotted: &str) -> impl Display {
    const SPECIAL: [&str; 10] =
        ["all", "any", "none", "single", "reduce", "shortestPath", "allShortestPaths", "NaN", "Inf", "Infinity"];
    let first = dotted.split('.').next().unwrap_or(dotted);
    let is_special = is_reserved(first) || SPECIAL.iter().any(|keyword| keyword.eq_ignore_ascii_case(first));
    from_fn(move |f| match is_special {
        true => quoted_if(dotted, true).fmt(f),
        false => joined(dotted.split('.').map(name), ".").fmt(f),
    })
}

pub(super) fn string(text: &str) -> impl Display {
    from_fn(move |f| {
        f.write_char('\'')?;
        for c in text.chars() {
            match c {
                '\\' | '\'' | '\n' | '\r' | '\t' => c.escape_default().fmt(f)?,
                _ if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('\'')
    })
}

pub(super) fn joined(items: impl IntoIterator<Item: Display> + Clone, separator: impl Display) -> impl Display {
    from_fn(move |f| {
        for (position, item) in items.clone().into_iter().enumerate() {
            if position > 0 {
                separator.fmt(f)?;
            }
            item.fmt(f)?;
        }
        Ok(())
    })
}

pub(super) fn commas(items: impl IntoIterator<Item: Display> + Clone) -> impl Display {
    joined(items, ", ")
}

/// `prefix` and `part`, or nothing.
pub(super) fn optional(prefix: &str, part: Option<impl Display>) -> impl Display {
    from_fn(move |f| part.as_ref().map_or(Ok(()), |part| write!(f, "{prefix}{part}")))
}

pub(super) fn filter(condition: &Option<impl Display>) -> impl Display {
    optional(" WHERE ", condition.as_ref())
}

pub(super) fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

pub(super) fn parenthesized_if(condition: bool, inner: impl Display) -> impl Display {
    from_fn(move |f| if condition { write!(f, "({inner})") } else { inner.fmt(f) })
}
