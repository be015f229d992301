//! Colours the input, and tells the line editor when it is complete.

use std::borrow::Cow;

use clap::builder::styling::{AnsiColor, Style};
use rustyline::completion::Completer;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Context, Helper, Hinter};

use super::completion::{KEYWORDS, Names};
use super::tokens::{Kind, statements, tokens};

#[derive(Helper, Hinter)]
pub struct Assistant(pub Names);

impl Completer for Assistant {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.0.complete(&line[..cursor]))
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let input = context.input();
        let is_complete = input.ends_with('\n') || statements(input).all(|statement| statement.is_ended);
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Highlighter for Assistant {
    fn highlight<'a>(&self, line: &'a str, _: usize) -> Cow<'a, str> {
        let mut previous = "";
        let coloured = tokens(line).map(|token| {
            let style = match (token.kind, std::mem::replace(&mut previous, token.text)) {
                (Kind::Comment, _) => Style::new().dimmed(),
                (Kind::Text, _) => AnsiColor::Green.on_default(),
                (Kind::Number | Kind::Parameter, _) => AnsiColor::Magenta.on_default(),
                (Kind::Word | Kind::Quoted, ":" | "|") => AnsiColor::Cyan.on_default(),
                (Kind::Word, before) if before != "." && is_keyword(token.text) => Style::new().bold(),
                _ => Style::new(),
            };
            format!("{style}{}{style:#}", token.text)
        });
        coloured.collect()
    }

    fn highlight_char(&self, _: &str, _: usize, change: CmdKind) -> bool {
        change != CmdKind::MoveCursor
    }
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word))
}
