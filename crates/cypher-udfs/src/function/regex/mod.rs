//! `text =~ pattern`, and searches for a pattern.

mod java;
mod search;
mod stepwise;

use std::cell::Cell;

use regex_automata::meta::Regex;
use regex_syntax::hir::{Hir, Look};

use self::stepwise::Stepwise;
use crate::CypherError;
use crate::budget::Budget;
use crate::error::Result;

/// How many compiled patterns a thread keeps. A query has few, and they are nearly always the same from row to row.
const KEPT_PATTERNS: usize = 8;
/// A match cannot be interrupted, and at worst takes a step for each byte of text in each state of the automaton.
/// This many steps take some 20 ms.
const MOST_UNINTERRUPTED_STEPS: usize = 1 << 22;
/// Roughly what a compiled pattern takes for each state.
const BYTES_PER_STATE: usize = 32;

thread_local! {
    static KEPT: Cell<Vec<Pattern>> = const { Cell::new(Vec::new()) };
}

/// Borrows this thread's compiled patterns, the last used first.
pub(crate) struct Matcher(Vec<Pattern>);

struct Pattern {
    text: String,
    /// Whether it matches only the whole of a text.
    is_anchored: bool,
    hir: Hir,
    regex: Regex,
    states: usize,
    stepwise: Option<Box<Stepwise>>,
}

impl Default for Matcher {
    fn default() -> Self {
        Self(KEPT.take())
    }
}

impl Drop for Matcher {
    fn drop(&mut self) {
        KEPT.set(std::mem::take(&mut self.0));
    }
}

impl Matcher {
    /// Whether `pattern` matches the whole of `text`.
    pub fn matches(&mut self, text: &str, pattern: &str, budget: &Budget) -> Result<bool> {
        let Pattern { hir, regex, states, stepwise, .. } = self.compiled(pattern, true, budget)?;
        let steps = text.len().saturating_mul(*states);
        if steps <= MOST_UNINTERRUPTED_STEPS {
            budget.scan(steps)?;
            return Ok(regex.is_match(text));
        }
        match stepwise {
            Some(stepwise) => stepwise,
            None => stepwise.insert(Box::new(Stepwise::new(hir)?)),
        }
        .matches(text.as_bytes(), budget)
    }

    fn compiled(&mut self, pattern: &str, is_anchored: bool, budget: &Budget) -> Result<&mut Pattern> {
        match self.0.iter().position(|known| known.text == pattern && known.is_anchored == is_anchored) {
            Some(0) => {}
            Some(position) => self.0[..=position].rotate_right(1),
            None => {
                self.0.truncate(KEPT_PATTERNS - 1);
                self.0.insert(0, Pattern::compile(pattern, is_anchored)?);
                budget.spend(MOST_UNINTERRUPTED_STEPS)?;
            }
        }
        Ok(&mut self.0[0])
    }
}

impl Pattern {
    fn compile(text: &str, is_anchored: bool) -> Result<Self> {
        let parsed = regex_syntax::parse(&java::translate(text, is_anchored)).map_err(invalid)?;
        let hir =
            if is_anchored { Hir::concat(vec![Hir::look(Look::Start), parsed, Hir::look(Look::End)]) } else { parsed };
        let regex = Regex::builder().build_from_hir(&hir).map_err(|error| match error.size_limit() {
            Some(limit) => invalid(format!("it takes more than {limit} bytes when compiled")),
            None => invalid(error),
        })?;
        let states = 1 + regex.memory_usage() / BYTES_PER_STATE;
        Ok(Self { text: text.to_owned(), is_anchored, hir, regex, states, stepwise: None })
    }
}

fn invalid(error: impl std::fmt::Display) -> CypherError {
    CypherError::wrong_value(format!("Invalid regular expression: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_texts_at_once_and_step_by_step() {
        for (pattern, matching, other) in [
            (r"a|ab", "ab", "abc"),
            (r"\w+\d", "é٣", "é-"),
            (r".*\bé\b.*", "a é b", "aé b"),
            (r"(?x) a b # both", "ab", "a b"),
            (r"\Q.*\E.", ".*a", "aaa"),
            (r"[\w-.]+", "a-b.c", "a,b"),
            (r"[^\s-,]+", "a+b", "a-b"),
            (r"[a-c\d-x]+", "b-1x", "d"),
            (r"[\p{L}-_]+", "a-_", "."),
            (r"[\w--\d]+", "ab", "a1"),
            (r"[]\w-.]+", "]-", "["),
            (r"\p{Alnum}+\P{Alnum}", "a1-", "a1b"),
            (r"[\p{XDigit}\p{Blank}]+", "f \t", "g"),
            (r"\p{Graph}\p{Print}\p{IsAlphabetic}", "! é", "  é"),
            (r"\p{javaLowerCase}\p{javaWhitespace}", "é ", "É "),
            (r"\h\H\V\R", "\u{a0}ab\r\n", "\nab\n"),
            (r"\e\cA\0101", "\u{1b}\u{1}A", "ecA"),
            (r"\uD83D\uDE00\é", "😀é", "é"),
            (r"\Ga(b\Z)", "ab", "a"),
            (r"(?id)a(?d:b)", "AB", "b"),
        ] {
            let mut stepwise = Stepwise::new(&Pattern::compile(pattern, true).expect(pattern).hir).unwrap();
            for (text, expected) in [(matching, true), (other, false)] {
                let budget = &Budget::default();
                assert_eq!(Matcher::default().matches(text, pattern, budget), Ok(expected), "{text} =~ {pattern}");
                assert_eq!(stepwise.matches(text.as_bytes(), budget), Ok(expected), "{text} =~ {pattern}");
            }
        }
        for pattern in ["a)(b", r"(a)\1", "a(?=b)b", r"a\Z\n", "(?>a*)a", r"\p{Nothing}", r"\"] {
            assert!(Pattern::compile(pattern, true).is_err(), "{pattern}");
        }
    }
}
