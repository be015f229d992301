//! The text of a search: plain words, or the common part of Lucene's syntax.
//!
//! tantivy's own parser has no `word*` and no `word~`, and gives `a AND b c` another meaning.

use std::collections::BTreeMap;

use itertools::Itertools;
use tantivy::Term;
use tantivy::query::{BooleanQuery, BoostQuery, FuzzyTermQuery, Occur, PhraseQuery, Query, RegexQuery, TermQuery};
use tantivy::schema::{Field, IndexRecordOption};

use super::words::{lower_case, words};

/// These bound the time of a search in one segment, which cannot be interrupted.
const MOST_WORDS: usize = 4096;
/// Each word with a wildcard or a `~` may walk the whole dictionary.
const MOST_INEXACT_WORDS: usize = 64;
const LONGEST_INEXACT_WORD: usize = 100;
/// The automaton of a word can double in size with each.
const MOST_WILDCARDS: usize = 8;
const DEEPEST_NESTING: usize = 32;
const MOST_EDITS: u8 = 2;

type Result<T> = std::result::Result<T, String>;
type Clause = (Occur, Box<dyn Query>);

/// What to find in a [`TextIndex`](super::TextIndex).
pub struct TextQuery(pub(super) Box<dyn Query>);

impl TextQuery {
    /// Without `operators`, it finds any of the words. `columns` are the names of the index's texts, in their order.
    pub fn parse(text: &str, operators: bool, columns: &[String]) -> Result<Self> {
        let fields = (0..columns.len() as u32).map(Field::from_field_id).collect_vec();
        let mut parser = Parser { rest: text, columns, words: 0, inexact_words: 0 };
        if !operators {
            return parser.any_word(&fields).map(Self);
        }
        let query = parser.alternatives(&fields, 0)?;
        if parser.rest.is_empty() { Ok(Self(query)) } else { Err("a `)` has no `(`".to_owned()) }
    }
}

struct Parser<'a> {
    rest: &'a str,
    columns: &'a [String],
    words: usize,
    inexact_words: usize,
}

impl Parser<'_> {
    fn any_word(&mut self, fields: &[Field]) -> Result<Box<dyn Query>> {
        let mut repeats = BTreeMap::<String, f32>::new();
        for word in words(self.rest) {
            *repeats.entry(word).or_default() += 1.0;
            at_most(repeats.len(), MOST_WORDS, "different words")?;
        }
        let boosted = |term, times| Box::new(BoostQuery::new(exactly(term), times)) as Box<dyn Query>;
        let all = repeats.iter().cartesian_product(fields);
        Ok(any(all.map(|((word, times), field)| boosted(Term::from_field_text(*field, word), *times))))
    }

    /// Up to the end or a `)`. `OR` may be left out, and `AND` binds more tightly.
    fn alternatives(&mut self, fields: &[Field], depth: usize) -> Result<Box<dyn Query>> {
        at_most(depth, DEEPEST_NESTING, "levels of parentheses")?;
        let (mut clauses, mut is_first) = (Vec::new(), true);
        while !self.at_end() {
            if !std::mem::take(&mut is_first) {
                self.eat_operator(["OR", "||"]);
            }
            let mut all = Vec::from_iter(self.clause(fields, depth)?);
            while self.eat_operator(["AND", "&&"]) {
                all.extend(self.clause(fields, depth)?);
            }
            if all.len() > 1 && all.iter().any(|(occur, _)| *occur != Occur::MustNot) {
                all.iter_mut().filter(|(occur, _)| *occur == Occur::Should).for_each(|(occur, _)| *occur = Occur::Must);
                all = vec![(Occur::Should, Box::new(BooleanQuery::new(all)) as _)];
            }
            clauses.append(&mut all);
        }
        Ok(Box::new(BooleanQuery::new(clauses)))
    }

    /// `None` for one without any word, such as a lone `&`.
    fn clause(&mut self, fields: &[Field], depth: usize) -> Result<Option<Clause>> {
        self.count_words(1)?;
        let occur = match () {
            () if self.eat_operator(["NOT", "!"]) || self.eat('-') => Occur::MustNot,
            () if self.eat('+') => Occur::Must,
            () => Occur::Should,
        };
        if self.at_end() || self.eat_operator(["AND", "&&"]) || self.eat_operator(["OR", "||"]) {
            return Err("an operator lacks an operand".to_owned());
        }
        let Some(mut query) = self.operand(fields, depth)? else { return Ok(None) };
        if self.eat('^') {
            query = Box::new(BoostQuery::new(query, self.number()?.ok_or("`^` needs a number")?));
        }
        Ok(Some((occur, query)))
    }

    fn operand(&mut self, fields: &[Field], depth: usize) -> Result<Option<Box<dyn Query>>> {
        if self.eat('(') {
            let inner = self.alternatives(fields, depth + 1)?;
            return if self.eat(')') { Ok(Some(inner)) } else { Err("a `(` has no `)`".to_owned()) };
        }
        if self.eat('"') {
            let text = literal(&self.until(|letter| letter == '"'));
            if !self.eat('"') {
                return Err("a `\"` is not closed".to_owned());
            }
            let slop = if self.eat('~') { self.number()?.ok_or("`~` after a phrase needs a number")? } else { 0.0 };
            return self.phrase(&text, slop as u32, fields);
        }
        if self.rest.starts_with('/') {
            return Err("regular expressions are not supported, and `\\` escapes".to_owned());
        }
        let word = self.until(|letter| letter.is_whitespace() || "()\":^~[]{}".contains(letter));
        if word.is_empty() {
            let next = self.rest.chars().next().map_or("the end".to_owned(), |letter| format!("`{letter}`"));
            return Err(format!("expected a word, but found {next}. Ranges are not supported, and `\\` escapes"));
        }
        let text = literal(&word);
        if self.eat(':') {
            let known = || format!("there is no property `{text}` in the index, which has {}", self.columns.join(", "));
            let field = self.columns.iter().position(|column| *column == text).ok_or_else(known)?;
            at_most(depth + 1, DEEPEST_NESTING, "levels of parentheses")?;
            self.rest = self.rest.trim_start();
            if self.rest.starts_with(['-', '+', '!']) {
                return Err("`+`, `-` and `!` go before the property's name".to_owned());
            }
            return self.operand(&[Field::from_field_id(field as u32)], depth + 1);
        }
        match () {
            () if self.eat('~') => self.fuzzy(&text, fields),
            () if word.iter().any(is_wildcard) => self.wildcard(&word, fields).map(Some),
            () => self.phrase(&text, 0, fields),
        }
    }

    /// A word such as `e-mail` is a phrase too.
    fn phrase(&mut self, text: &str, slop: u32, fields: &[Field]) -> Result<Option<Box<dyn Query>>> {
        let words = words(text).take(MOST_WORDS + 1).collect_vec();
        self.count_words(words.len().saturating_sub(1))?;
        // tantivy would let one word of the text stand for both.
        if slop > 0 && !words.iter().all_unique() {
            return Err("a phrase with `~` cannot repeat a word".to_owned());
        }
        let in_field = |field: &Field| -> Box<dyn Query> {
            let mut terms = words.iter().map(|word| Term::from_field_text(*field, word)).enumerate().collect_vec();
            match terms.len() {
                1 => exactly(terms.remove(0).1),
                _ => Box::new(PhraseQuery::new_with_offset_and_slop(terms, slop)),
            }
        };
        Ok((!words.is_empty()).then(|| any(fields.iter().map(in_field))))
    }

    /// A word scores once for each distance that it is within, so that the closest come first.
    fn fuzzy(&mut self, text: &str, fields: &[Field]) -> Result<Option<Box<dyn Query>>> {
        let (given, mut all) = (self.number()?, Vec::new());
        for word in words(text) {
            let length = self.count_inexact(word.chars().count())?;
            let edits = match given {
                None => MOST_EDITS,
                // Lucene's older form: the share of the word that must stay.
                Some(share) if 0.0 < share && share < 1.0 => {
                    (((1.0 - share) * length as f32 + 1e-4) as u8).min(MOST_EDITS)
                }
                Some(edits) if edits <= f32::from(MOST_EDITS) && edits.fract() == 0.0 => edits as u8,
                Some(edits) => return Err(format!("`~` allows 0, 1 or {MOST_EDITS} edits, not {edits}")),
            };
            let within = |(field, edits): (&Field, u8)| match (Term::from_field_text(*field, &word), edits) {
                (term, 0) => exactly(term),
                (term, _) => Box::new(FuzzyTermQuery::new(term, edits, true)),
            };
            all.push(any(fields.iter().cartesian_product(0..=edits).map(within)));
        }
        Ok((!all.is_empty()).then(|| Box::new(BooleanQuery::intersection(all)) as _))
    }

    fn wildcard(&mut self, word: &[(char, bool)], fields: &[Field]) -> Result<Box<dyn Query>> {
        self.count_inexact(word.len())?;
        at_most(word.iter().filter(|part| is_wildcard(part)).count(), MOST_WILDCARDS, "wildcards in a word")?;
        let piece = |part: &(char, bool)| match part.0 {
            '*' if is_wildcard(part) => ".*".to_owned(),
            '?' if is_wildcard(part) => ".".to_owned(),
            letter => lower_case(&letter.to_string()).map(|letter| format!("\\x{{{:x}}}", u32::from(letter))).join(""),
        };
        let pattern = word.iter().map(piece).join("");
        let too_many = |_| format!("`{}` has too many wildcards", literal(word));
        let in_field = |field: &Field| Ok(Box::new(RegexQuery::from_pattern(&pattern, *field).map_err(too_many)?) as _);
        fields.iter().map(in_field).collect::<Result<Vec<_>>>().map(any)
    }

    /// Takes the characters before the first that ends them, each with whether a backslash came before it.
    fn until(&mut self, ends: impl Fn(char) -> bool) -> Vec<(char, bool)> {
        let (mut taken, mut letters) = (Vec::new(), self.rest.chars());
        while let Some(letter) = letters.next().filter(|letter| !ends(*letter)) {
            taken.push(if letter == '\\' { (letters.next().unwrap_or(letter), true) } else { (letter, false) });
            self.rest = letters.as_str();
        }
        taken
    }

    fn number(&mut self) -> Result<Option<f32>> {
        let digits = literal(&self.until(|letter| !letter.is_ascii_digit() && letter != '.'));
        let number =
            || digits.parse().ok().filter(|number| *number <= 1e6).ok_or("a number is malformed, or above a million");
        Ok((!digits.is_empty()).then(number).transpose()?)
    }

    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty() || self.rest.starts_with(')')
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn eat_operator(&mut self, [word, symbol]: [&str; 2]) -> bool {
        self.rest = self.rest.trim_start();
        let ends_word =
            |rest: &&str| rest.chars().next().is_none_or(|next| next.is_whitespace() || "()\"".contains(next));
        let rest = self.rest.strip_prefix(word).filter(ends_word).or_else(|| self.rest.strip_prefix(symbol));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn count_words(&mut self, more: usize) -> Result<()> {
        self.words += more;
        at_most(self.words, MOST_WORDS, "words")
    }

    fn count_inexact(&mut self, length: usize) -> Result<usize> {
        self.inexact_words += 1;
        at_most(self.inexact_words, MOST_INEXACT_WORDS, "words with a wildcard or `~`")?;
        at_most(length, LONGEST_INEXACT_WORD, "letters in a word with a wildcard or `~`").map(|()| length)
    }
}

fn at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count > limit { Err(format!("there are more than {limit} {what}")) } else { Ok(()) }
}

fn is_wildcard(&(letter, is_escaped): &(char, bool)) -> bool {
    !is_escaped && matches!(letter, '*' | '?')
}

fn literal(letters: &[(char, bool)]) -> String {
    letters.iter().map(|(letter, _)| letter).collect()
}

fn exactly(term: Term) -> Box<dyn Query> {
    Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs))
}

fn any(queries: impl IntoIterator<Item = Box<dyn Query>>) -> Box<dyn Query> {
    Box::new(BooleanQuery::union(queries.into_iter().collect()))
}
