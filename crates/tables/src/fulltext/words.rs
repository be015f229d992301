//! Splits texts and queries into words alike.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};

/// The runs of letters and digits, in lower case.
pub(super) fn words(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || next_word(&mut text).map(|word| lower_case(word).collect()))
}

/// Unlike `str::to_lowercase`, it gives a letter the same form wherever it stands, so that prefixes match.
pub(super) fn lower_case(word: &str) -> impl Iterator<Item = char> {
    word.chars().flat_map(char::to_lowercase).map(|letter| if letter == 'ς' { 'σ' } else { letter })
}

fn next_word<'a>(text: &mut &'a str) -> Option<&'a str> {
    let rest = &text[text.find(char::is_alphanumeric)?..];
    let end = match rest.chars().next()? {
        first if stands_alone(first) => first.len_utf8(),
        _ => rest.find(|letter: char| !letter.is_alphanumeric() || stands_alone(letter)).unwrap_or(rest.len()),
    };
    *text = &rest[end..];
    Some(&rest[..end])
}

/// Chinese characters and hiragana are written without spaces, so each counts as a word.
fn stands_alone(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{309f}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// [`words`] for tantivy.
#[derive(Clone, Default)]
pub(super) struct Words(Token);

pub(super) struct WordStream<'a> {
    rest: &'a str,
    token: &'a mut Token,
}

impl Tokenizer for Words {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        self.0.reset();
        WordStream { rest: text, token: &mut self.0 }
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(word) = next_word(&mut self.rest) else { return false };
        // A token that was reset is just before position 0.
        self.token.position = self.token.position.wrapping_add(1);
        self.token.text.clear();
        if word.is_ascii() {
            self.token.text.push_str(word);
            self.token.text.make_ascii_lowercase();
        } else {
            self.token.text.extend(lower_case(word));
        }
        true
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
