//! `apoc.text`: the functions that search for a regular expression, in the syntax of `=~`.

use regex_automata::PatternID;
use regex_automata::util::captures::Captures;

use super::super::definition::{Definition as D, INTEGER, STRING, body};
use super::arguments::{Entries, optional};
use super::results::{TO_STRING, append, list_of, map_of, put};
use crate::Value::{List, Null, String as Text};
use crate::budget::Budget;
use crate::error::Result;
use crate::function::regex::Matcher;
use crate::{CypherError, Type, Value};

pub(super) const FUNCTIONS: &[D] = &[
    D::new(
        "apoc.text.replace",
        &[STRING, STRING, STRING],
        TO_STRING,
        body! { budget; [Text(text), Text(pattern), Text(replacement)] => replace(text, pattern, replacement, budget)? },
    ),
    D::new(
        "apoc.text.split",
        &[STRING, STRING, INTEGER],
        |_| Type::list(Type::String),
        body! { budget; [Text(text), Text(pattern), rest @ ..] => split(text, pattern, optional(rest, 0, 0)?, budget)? },
    )
    .requiring(2),
    D::new(
        "apoc.text.regexGroups",
        &[STRING, STRING],
        |_| Type::list(Type::list(Type::String)),
        body! { budget;
            [Text(text), Text(pattern)] => for_each_match(text, pattern, numbered_groups, budget)?,
            [Null, _] | [_, Null] => List(Vec::new()),
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.text.regexGroupsByName",
        &[STRING, STRING],
        |_| Type::list(Type::map([("group".to_owned(), Type::String), ("matches".to_owned(), Type::Any)])),
        body! { budget;
            [Text(text), Text(pattern)] => for_each_match(text, pattern, named_groups, budget)?,
            [Null, _] | [_, Null] => List(Vec::new()),
        },
    )
    .taking_nulls(),
];

fn group<'a>(text: &'a str, found: &Captures, number: usize) -> Option<&'a str> {
    text.get(found.get_group(number)?.range())
}

fn for_each_match(
    text: &str,
    pattern: &str,
    describe: fn(&str, &Captures, &Budget) -> Result<Value>,
    budget: &Budget,
) -> Result<Value> {
    let mut matches = Vec::new();
    Matcher::default().search(text, pattern, usize::MAX, budget, &mut |_, found| {
        budget.reserve(2 * size_of::<Value>())?;
        matches.push(describe(text, found, budget)?);
        Ok(())
    })?;
    Ok(List(matches))
}

fn numbered_groups(text: &str, found: &Captures, budget: &Budget) -> Result<Value> {
    list_of((0..found.group_len()).map(|number| Ok(group(text, found, number).into())), budget)
}

fn named_groups(text: &str, found: &Captures, budget: &Budget) -> Result<Value> {
    budget.reserve(2 * Value::map_weight(1))?;
    let mut groups = Entries::new();
    for (number, name) in found.group_info().pattern_names(PatternID::ZERO).enumerate() {
        if let Some((name, part)) = name.zip(group(text, found, number)) {
            put(&mut groups, name, Value::from(part), budget)?;
        }
    }
    Ok(map_of([("group", group(text, found, 0).into()), ("matches", groups.into())]))
}

fn replace(text: &str, pattern: &str, replacement: &str, budget: &Budget) -> Result<String> {
    let (mut out, mut copied) = (String::new(), 0);
    Matcher::default().search(text, pattern, usize::MAX, budget, &mut |range, found| {
        append(&mut out, &text[std::mem::replace(&mut copied, range.end)..range.start], budget)?;
        expand(replacement, text, found, &mut out, budget)
    })?;
    append(&mut out, &text[copied..], budget)?;
    Ok(out)
}

/// In Java's replacements `$1` and `${name}` are groups, and a backslash makes the next character plain.
fn expand(replacement: &str, text: &str, found: &Captures, out: &mut String, budget: &Budget) -> Result<()> {
    let invalid = || {
        let hint = r"`$` must name a group of the pattern, and `\` needs a character after it";
        CypherError::wrong_value(format!("Invalid replacement '{replacement}': {hint}"))
    };
    let mut rest = replacement;
    while let Some(at) = rest.find(['$', '\\']) {
        append(out, &rest[..at], budget)?;
        let after = &rest[at + 1..];
        let (part, length) = if rest[at..].starts_with('\\') {
            after.chars().next().map(|c| (&after[..c.len_utf8()], c.len_utf8()))
        } else {
            reference(after, found).map(|(number, length)| (group(text, found, number).unwrap_or_default(), length))
        }
        .ok_or_else(invalid)?;
        append(out, part, budget)?;
        rest = &after[length..];
    }
    append(out, rest, budget)
}

/// The group that `text` starts by naming, and in how many bytes. Digits count for as long as there is such a group.
fn reference(text: &str, found: &Captures) -> Option<(usize, usize)> {
    if let Some((name, _)) = text.strip_prefix('{').and_then(|braced| braced.split_once('}')) {
        return Some((found.group_info().to_index(PatternID::ZERO, name)?, name.len() + 2));
    }
    let numbers = text.bytes().take_while(u8::is_ascii_digit).scan(0, |number: &mut usize, digit| {
        *number = *number * 10 + usize::from(digit - b'0');
        Some(*number).filter(|number| *number < found.group_len())
    });
    numbers.zip(1..).last()
}

/// As in Java, a positive `limit` is the most parts, and zero drops the empty parts at the end.
fn split(text: &str, pattern: &str, limit: i64, budget: &Budget) -> Result<Value> {
    let most_parts = usize::try_from(limit).ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let (mut parts, mut start) = (Vec::new(), 0);
    Matcher::default().search(text, pattern, most_parts, budget, &mut |range, _| {
        // An empty match at the start makes no part.
        if range.end > 0 && parts.len() + 1 < most_parts {
            budget.reserve(2 * size_of::<&str>())?;
            parts.push(&text[std::mem::replace(&mut start, range.end)..range.start]);
        }
        Ok(())
    })?;
    parts.push(&text[start..]);
    while limit == 0 && start > 0 && parts.last() == Some(&"") {
        parts.pop();
    }
    list_of(parts.into_iter().map(|part| Ok(part.into())), budget)
}
