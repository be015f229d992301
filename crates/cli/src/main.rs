//! `dfcypher`: Cypher graph queries from the command line.

mod arguments;
mod query;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use datafusion_cypher::CypherError;
use datafusion_cypher::output::OutputError;

use arguments::{Command, GraphArguments};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Query(arguments) => query::run(arguments),
        Command::Check(arguments) => check(&arguments),
        Command::Completions { shell } => completions(shell),
    };
    outcome.map_or_else(|error| report(&error), |()| ExitCode::SUCCESS)
}

fn check(arguments: &GraphArguments) -> Result<()> {
    let warnings = arguments.open()?.check()?;
    warn(&warnings);
    let verdict = match warnings.len() {
        0 => "no problems".to_owned(),
        1 => "usable, with 1 warning".to_owned(),
        count => format!("usable, with {count} warnings"),
    };
    Ok(writeln!(io::stdout(), "{}: {verdict}", arguments.manifest.display())?)
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "dfcypher", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn report(error: &anyhow::Error) -> ExitCode {
    let (query_error, io_error) = match error.downcast_ref() {
        Some(OutputError::Query(cause)) => (Some(cause), None),
        Some(OutputError::Io(cause)) => (None, Some(cause)),
        _ => (error.downcast_ref::<CypherError>(), error.downcast_ref::<io::Error>()),
    };
    // A reader such as `head` has all that it wants.
    if io_error.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    match query_error {
        Some(cause) => tell(format_args!("error[{}]: {cause}", cause.kind())),
        None => tell(format_args!("error: {error:#}")),
    }
    ExitCode::FAILURE
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| tell(format_args!("warning: {warning}")));
}

fn tell(message: std::fmt::Arguments) {
    // If standard error is closed, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{message}");
}
