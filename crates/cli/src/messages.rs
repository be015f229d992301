//! What goes to standard error.

use std::fmt::Display;
use std::io::{self, Write};

use datafusion_cypher::CypherError;
use datafusion_cypher::output::OutputError;

pub fn report(error: &anyhow::Error) {
    let cause = match error.downcast_ref() {
        Some(OutputError::Query(cause)) => Some(cause),
        _ => error.downcast_ref::<CypherError>(),
    };
    match cause {
        Some(cause) if cause.code() == "Cancelled" => tell("cancelled"),
        Some(cause) => tell(format_args!("error[{}]: {cause}", cause.kind())),
        None => tell(format_args!("error: {error:#}")),
    }
}

/// Whether a reader such as `head` has all that it wants.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(OutputError::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell(format_args!("warning: {warning}")));
}

pub fn tell(message: impl Display) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{message}");
}

/// That of the terminal on standard output. A pipe has no limit, but long lists are shortened there too.
pub fn terminal_width() -> Option<u16> {
    Some(console::Term::stdout().size_checked().map_or(u16::MAX, |(_, columns)| columns))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
