//! `apoc.text`: letter case, and text reduced to its words.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::super::definition::{Definition as D, STRING, body};
use super::arguments::optional;
use super::results::{TO_BOOLEAN, TO_STRING, append};
use crate::Value::{Null, String as Text};
use crate::budget::Budget;
use crate::error::Result;

/// A function that replaces each character, given the one before it.
macro_rules! by_character {
    ($name:literal, $replace:expr) => {
        D::new($name, &[STRING], TO_STRING, body! { budget; [Text(text)] => rewrite(text, $replace, budget)? })
    };
}

pub(super) const FUNCTIONS: &[D] = &[
    by_character!("apoc.text.capitalize", |before, c, out| put_in(before.is_none().then_some(Case::Upper), c, out)),
    by_character!("apoc.text.decapitalize", |before, c, out| put_in(before.is_none().then_some(Case::Lower), c, out)),
    by_character!("apoc.text.capitalizeAll", |before, c, out| put_in(at_word(before, Case::Upper), c, out)),
    by_character!("apoc.text.decapitalizeAll", |before, c, out| put_in(at_word(before, Case::Lower), c, out)),
    by_character!("apoc.text.swapCase", |_, c, out| {
        put_in(Some(if c.is_uppercase() { Case::Lower } else { Case::Upper }), c, out);
    }),
    by_character!("apoc.text.camelCase", |before, c, out| camel(Case::Lower, before, c, out)),
    by_character!("apoc.text.upperCamelCase", |before, c, out| camel(Case::Upper, before, c, out)),
    // APOC's snake case has hyphens.
    by_character!("apoc.text.snakeCase", |before, c, out| separated('-', Case::Lower, before, c, out)),
    by_character!("apoc.text.toUpperCase", |before, c, out| separated('_', Case::Upper, before, c, out)),
    by_character!("apoc.text.clean", clean),
    D::new(
        "apoc.text.compareCleaned",
        &[STRING, STRING],
        TO_BOOLEAN,
        body! { budget;
            [Text(first), Text(second)] => rewrite(first, clean, budget)? == rewrite(second, clean, budget)?,
            [Null, _] | [_, Null] => false,
        },
    )
    .taking_nulls(),
    D::new(
        "apoc.text.slug",
        &[STRING, STRING],
        TO_STRING,
        body! { budget; [Text(text), rest @ ..] => slug(text, optional(rest, 0, "-")?, budget)? },
    )
    .requiring(1),
];

#[derive(Clone, Copy)]
enum Case {
    Lower,
    Upper,
}

fn rewrite(text: &str, replace: fn(Option<char>, char, &mut String), budget: &Budget) -> Result<String> {
    budget.reserve(text.len())?;
    let (mut out, mut before) = (String::with_capacity(text.len()), None);
    for c in text.chars() {
        budget.tick()?;
        replace(before.replace(c), c, &mut out);
    }
    Ok(out)
}

fn put_in(case: Option<Case>, c: char, out: &mut String) {
    match case {
        Some(Case::Lower) => out.extend(c.to_lowercase()),
        Some(Case::Upper) => out.extend(c.to_uppercase()),
        None => out.push(c),
    }
}

fn at_word(before: Option<char>, case: Case) -> Option<Case> {
    before.is_none_or(|before| before == ' ').then_some(case)
}

fn camel(first: Case, before: Option<char>, c: char, out: &mut String) {
    let case = if before.is_some_and(char::is_alphanumeric) { Case::Lower } else { Case::Upper };
    if c.is_alphanumeric() {
        put_in(Some(if out.is_empty() { first } else { case }), c, out);
    }
}

/// A word ends at any other character than a letter or digit, and before a capital that follows a small letter.
fn separated(separator: char, case: Case, before: Option<char>, c: char, out: &mut String) {
    let starts_word =
        before.is_some_and(|before| !before.is_alphanumeric() || (before.is_lowercase() && c.is_uppercase()));
    if c.is_alphanumeric() {
        out.extend((starts_word && !out.is_empty()).then_some(separator));
        put_in(Some(case), c, out);
    }
}

/// Keeps letters and digits, in lower case and without accents. German umlauts are spelled out.
fn clean(_: Option<char>, c: char, out: &mut String) {
    match c {
        'ä' | 'Ä' => out.push_str("ae"),
        'ö' | 'Ö' => out.push_str("oe"),
        'ü' | 'Ü' => out.push_str("ue"),
        'ß' => out.push_str("ss"),
        _ => {
            let parts = std::iter::once(c).nfd().filter(|part| part.is_alphanumeric() && !is_combining_mark(*part));
            out.extend(parts.flat_map(char::to_lowercase));
        }
    }
}

/// Each run of other characters than letters, digits and `_` becomes the delimiter.
fn slug(text: &str, delimiter: &str, budget: &Budget) -> Result<String> {
    let (mut out, mut is_in_word) = (String::new(), true);
    for c in text.trim().chars() {
        let was_in_word = std::mem::replace(&mut is_in_word, c.is_alphanumeric() || c == '_');
        match (is_in_word, was_in_word) {
            (true, _) => append(&mut out, c.encode_utf8(&mut [0; 4]), budget)?,
            (false, true) => append(&mut out, delimiter, budget)?,
            (false, false) => budget.tick()?,
        }
    }
    Ok(out)
}
