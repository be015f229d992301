use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub(crate) type Result<T> = std::result::Result<T, ParseError>;

/// Why a text is not Cypher, and where. `Display` shows the source line with a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(Box<Details>);

// Boxed, so that the results on the parser's stack stay small.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ParseErrorKind,
    message: String,
    span: Range<usize>,
    line: usize,
    source_line: String,
    span_in_line: Range<usize>,
}

/// The kinds of [`ParseError`]. All but the last two are detail codes of the openCypher TCK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// A token that the grammar does not allow there.
    UnexpectedSyntax,
    /// A malformed number.
    InvalidNumberLiteral,
    /// An integer outside 64 bits.
    IntegerOverflow,
    /// A float too large for 64 bits.
    FloatingPointOverflow,
    /// A malformed `\u` escape.
    InvalidUnicodeLiteral,
    /// A character outside ASCII where Cypher has no use for it.
    InvalidUnicodeCharacter,
    /// A malformed hop range.
    InvalidRelationshipPattern,
    /// Clauses that cannot go together.
    InvalidClauseComposition,
    /// The text is longer than [`MAX_LENGTH`](crate::MAX_LENGTH) or deeper than [`MAX_NESTING`](crate::MAX_NESTING).
    LimitExceeded,
    /// A command that writes and has no syntax tree, such as `CREATE INDEX`.
    UpdatingCommand,
}

impl ParseError {
    pub(crate) fn new(text: &str, kind: ParseErrorKind, span: Range<usize>, message: impl Into<String>) -> Self {
        let before = &text[..span.start];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[span.start..].find(['\r', '\n']).map_or(text.len(), |length| span.start + length);
        Self(Box::new(Details {
            kind,
            message: message.into(),
            line: before.matches('\n').count() + 1,
            source_line: text[line_start..line_end].to_owned(),
            span_in_line: span.start - line_start..span.end.min(line_end) - line_start,
            span,
        }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ParseErrorKind {
        self.0.kind
    }

    /// The name of the kind, such as `"IntegerOverflow"`.
    pub fn code(&self) -> &'static str {
        match self.0.kind {
            ParseErrorKind::UnexpectedSyntax => "UnexpectedSyntax",
            ParseErrorKind::InvalidNumberLiteral => "InvalidNumberLiteral",
            ParseErrorKind::IntegerOverflow => "IntegerOverflow",
            ParseErrorKind::FloatingPointOverflow => "FloatingPointOverflow",
            ParseErrorKind::InvalidUnicodeLiteral => "InvalidUnicodeLiteral",
            ParseErrorKind::InvalidUnicodeCharacter => "InvalidUnicodeCharacter",
            ParseErrorKind::InvalidRelationshipPattern => "InvalidRelationshipPattern",
            ParseErrorKind::InvalidClauseComposition => "InvalidClauseComposition",
            ParseErrorKind::LimitExceeded => "LimitExceeded",
            ParseErrorKind::UpdatingCommand => "UpdatingCommand",
        }
    }

    /// The message alone, without position or source.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Byte offsets into the text. Empty where the text ends too soon.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// The line where the span starts, from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The column where the span starts, in characters from 1.
    pub fn column(&self) -> usize {
        self.0.source_line[..self.0.span_in_line.start].chars().count() + 1
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippet = Snippet::source(&self.0.source_line)
            .line_start(self.line())
            .annotation(AnnotationKind::Primary.span(self.0.span_in_line.clone()));
        let source = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        write!(f, "{} (line {}, column {})\n{source}", self.message(), self.line(), self.column())
    }
}

impl std::error::Error for ParseError {}
