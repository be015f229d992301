use std::cell::RefCell;

use regex::Regex;

use crate::CypherError;
use crate::error::Result;

thread_local! {
    /// A pattern is nearly always the same from row to row.
    static LAST: RefCell<Option<(String, Regex)>> = const { RefCell::new(None) };
}

/// `text =~ pattern`.
pub(crate) fn whole_match(text: &str, pattern: &str) -> Result<bool> {
    LAST.with_borrow_mut(|last| {
        let (_, regex) = match last {
            Some(compiled) if compiled.0 == pattern => compiled,
            _ => last.insert((pattern.to_owned(), compile(pattern)?)),
        };
        Ok(regex.is_match(text))
    })
}

fn compile(pattern: &str) -> Result<Regex> {
    let pattern = escape_quoted(pattern);
    // Compiled alone first, since the anchoring group would balance `a)(b`.
    Regex::new(&pattern)
        .and_then(|_| Regex::new(&format!(r"\A(?:{pattern})\z")))
        .map_err(|error| CypherError::wrong_value(format!("Invalid regular expression: {error}")))
}

/// Rewrites Java's `\Q...\E`, which the regex crate lacks.
fn escape_quoted(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern.chars());
    while let Some(c) = rest.next() {
        match rest.as_str().strip_prefix('Q') {
            Some(quoted) if c == '\\' => {
                let (literal, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
                out.push_str(&regex::escape(literal));
                rest = after.chars();
            }
            _ if c == '\\' => out.extend([c].into_iter().chain(rest.next())),
            _ => out.push(c),
        }
    }
    out
}
