//! Splits text that is still being typed. Unlike the parser, it accepts everything.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Space,
    Comment,
    Text,
    /// A name in backticks.
    Quoted,
    Parameter,
    Number,
    Word,
    Symbol,
}

const PATTERNS: [(Kind, &str); 8] = [
    (Kind::Space, r"\s+"),
    (Kind::Comment, r"//[^\n]*|/\*.*?(?:\*/|$)"),
    (Kind::Text, r#"'(?:\\.?|[^'\\])*'?|"(?:\\.?|[^"\\])*"?"#),
    (Kind::Quoted, "`[^`]*`?"),
    (Kind::Parameter, r"\$\w*"),
    (Kind::Number, r"\d\w*(?:\.\d\w*)?"),
    (Kind::Word, r"\w+"),
    (Kind::Symbol, "."),
];

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self.kind, Kind::Space | Kind::Comment)
    }
}

/// Every character is in one token.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| {
        let groups = PATTERNS.map(|(_, pattern)| format!("({pattern})"));
        Regex::new(&format!("(?s){}", groups.join("|"))).expect("the patterns are valid")
    });
    ANY.captures_iter(text).filter_map(|groups| {
        let (found, (kind, _)) = groups.iter().skip(1).zip(PATTERNS).find_map(|(found, kind)| Some((found?, kind)))?;
        Some(Token { kind, start: found.start(), text: found.as_str() })
    })
}

/// A query, which ends at a `;`, or a command, which starts with `:` and ends with its line.
#[derive(Debug, PartialEq, Eq)]
pub struct Statement<'a> {
    pub text: &'a str,
    pub is_ended: bool,
}

/// What people type before they know of the colon. No query starts with one of these.
pub fn is_bare_command(line: &str) -> bool {
    let word = line.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
    ["help", "exit", "quit"].iter().any(|command| word.eq_ignore_ascii_case(command))
}

pub fn statements(mut rest: &str) -> impl Iterator<Item = Statement<'_>> {
    std::iter::from_fn(move || {
        let first = tokens(rest).find(|token| !token.is_blank() && token.text != ";")?;
        rest = &rest[first.start..];
        let line = rest.split('\n').next().unwrap_or_default();
        let end = if first.text == ":" || is_bare_command(line) {
            Some(line.len())
        } else {
            tokens(rest).find(|token| token.text == ";").map(|token| token.start)
        };
        let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(Statement { text: text.trim_end(), is_ended: end.is_some() })
    })
}
